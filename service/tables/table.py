"""A file's table, and what a caller can say about how it is laid out."""

import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Literal
from zipfile import BadZipFile

import fastexcel
import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.errors import InvalidRequest
from service.tables.limits import check_unpacked
from service.tables.spelling import Mark, evident_marks, is_mostly_numbers

HEAD_ROWS = 100  # what the layout is judged by
MOST_NAMES_LISTED = 30
LONGEST_NAME_SHOWN = 60


@dataclass(frozen=True)
class Layout:
    """Each setting settles one question that is otherwise answered from the file."""

    sheet: str | None = None
    separator: Literal["comma", "semicolon", "tab", "pipe", "space", "none"] | None = None
    decimal: Mark | None = None
    header_row: int | None = None
    skip_rows: list[int] = field(default_factory=list)
    totals: Literal["skip", "keep"] | None = None


@dataclass(frozen=True)
class Table:
    """Named columns. Cells of text files and workbooks are still text."""

    names: list[str]
    cells: pl.LazyFrame
    rows: NDArray[np.integer] | range
    """The file's own number for each row, from 1."""
    typed: bool = False
    """Whether the format has its own types and nulls, as Parquet and Arrow do."""
    separator: str | None = None
    """Of a text file; it hints at the decimal mark."""
    totals: list[int] = field(default_factory=list)
    """Rows that were left out as totals."""
    doubtful_header: int | None = None
    """The row that was taken for the header, where it could as well be data."""

    def column(self, index: int) -> pl.Series:
        with damage_refused():
            column = self.cells.select(pl.nth(index)).collect().to_series()
        if self.typed and column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String)  # Its cells still share their dictionary's bytes.
            check_unpacked(int(column.str.len_bytes().cast(pl.Int64).sum()))
        return column

    def head(self, length: int) -> "Table":
        return replace(self, cells=self.cells.head(length), rows=self.rows[:length])

    @cached_property
    def decimal_marks(self) -> list[Mark]:
        """Those that the first cells of the numeric columns give evidence of."""
        head = [] if self.typed else self.cells.head(HEAD_ROWS).collect().get_columns()
        columns = [column.drop_nulls().to_list() for column in head]
        numbers = list(chain(*filter(is_mostly_numbers, columns)))
        return evident_marks(pl.Series(numbers, dtype=pl.String))

    def matches(self, name: str) -> list[int]:
        """The columns of this name: as spelt, or else in any letter case."""
        exact = [index for index, own in enumerate(self.names) if own == name]
        return exact or [index for index, own in enumerate(self.names) if fold(own) == fold(name)]

    def find(self, name: str, pointer: str) -> int:
        """The one column with this name or at this position, from 1."""
        found = self.matches(name) or [
            index
            for index in range(len(self.names))
            if name in (str(index + 1), positional_name(index))
        ]
        if len(found) == 1:
            return found[0]
        if found:
            choices = ", ".join(positional_name(index) for index in found[:MOST_NAMES_LISTED])
            detail = f"Several columns are named {quoted(name)}. Choose by position: {choices}."
        else:
            detail = (
                f"The file has no column {quoted(name)}. Its columns are {listed(self.names)}. "
                "If that is not how it is laid out, set header_row or separator."
            )
        raise InvalidRequest.at(pointer, detail)

    def place(self, position: int, index: int) -> str:
        """Where a cell is, in the file's own terms."""
        return f"Row {self.rows[position]}, column {quoted(self.names[index])}"


def positional_name(index: int) -> str:
    return f"column_{index + 1}"


def fold(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def quoted(name: str) -> str:
    return f"'{name[:LONGEST_NAME_SHOWN]}'"


def listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMES_LISTED
    return ", ".join(map(quoted, names[:MOST_NAMES_LISTED])) + f" and {more} more" * (more > 0)


@contextmanager
def damage_refused() -> Iterator[None]:
    try:
        yield
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        fastexcel.FastExcelError,
        BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InvalidRequest(
            "The file cannot be read as Excel, Parquet or Arrow: it is damaged, cut short or "
            "encrypted. Save it again, and with curl send it by --data-binary."
        ) from error
