"""Reads any supported file. Its first bytes tell the format, as media types are often wrong."""

from collections.abc import Collection

import polars as pl

from service.errors import InvalidRequest
from service.tables import limits
from service.tables.delimited import read_delimited
from service.tables.grid import find_table
from service.tables.table import Layout, Table, damage_refused
from service.tables.workbook import read_workbook

PARQUET, ARROW_FILE, ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(content: bytes, layout: Layout, wanted: Collection[str] = ()) -> Table:
    """`wanted` holds the names of the columns that the caller will use."""
    if content.startswith(PARQUET) and b"\0" in content:  # A CSV's header may start with PAR1.
        with damage_refused():
            limits.check_parquet(content)
            return _typed_table(pl.scan_parquet(content), layout, wanted)
    if content.startswith((ARROW_FILE + b"\0", ARROW_STREAM)):
        limits.check_arrow(content)
        read = pl.read_ipc if content.startswith(ARROW_FILE) else pl.read_ipc_stream
        with damage_refused():
            return _typed_table(read(content).lazy(), layout, wanted)
    if content.startswith((XLSX, XLS)):
        with damage_refused():
            if content.startswith(XLSX):
                limits.check_workbook(content)
            grid = read_workbook(content, layout)
    else:
        grid = read_delimited(content, layout)
    return find_table(grid, layout, wanted)


def _typed_table(cells: pl.LazyFrame, layout: Layout, wanted: Collection[str]) -> Table:
    """A format with its own names and types leaves nothing to detect."""
    if layout.skip_rows or layout.header_row is not None:
        raise InvalidRequest("header_row and skip_rows apply to text files and workbooks only.")
    names = cells.collect_schema().names()
    height = cells.select(pl.len()).collect().item()
    limits.check_shape(height, len(wanted) or len(names))
    if not height:
        raise InvalidRequest("The file holds no data.")
    return Table(names, cells, range(1, height + 1), typed=True)
