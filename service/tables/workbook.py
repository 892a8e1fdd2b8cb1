"""Excel workbooks, from bytes to a grid of text."""

from typing import Literal

import fastexcel
import polars as pl

from service.errors import InvalidRequest
from service.tables.grid import Grid
from service.tables.table import Layout, fold, listed, quoted


def read_workbook(content: bytes, layout: Layout) -> Grid:
    book = fastexcel.read_excel(content)
    name = _choose_sheet(book, layout.sheet)
    texts, numbers = _load(book, name, "string"), _load(book, name, "float")
    return Grid(pl.DataFrame(list(map(_restore_digits, map(_plain_dates, texts), numbers))))


def _load(book: fastexcel.ExcelReader, name: str, kind: Literal["string", "float"]) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()


def _plain_dates(texts: pl.Series) -> pl.Series:
    """The reader gives every date a time of day."""
    dates = texts.str.strip_suffix(" 00:00:00")
    return texts if dates.str.contains(r" \d\d:\d\d:").any() else dates


def _restore_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The reader rounds to nine decimals when it writes a number as text: 1e-12 becomes 0."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts)


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> str:
    """The first sheet with content, provided that any others are notes without numbers."""
    names = book.sheet_names
    if wanted is not None:
        for name in names:
            if fold(name) == fold(wanted):
                return name
        detail = f"The workbook has no sheet {quoted(wanted)}. Its sheets are {listed(names)}."
        raise InvalidRequest.at("/sheet", detail)
    if len(names) == 1:
        return names[0]
    sheets = {name: _load(book, name, "float") for name in names}
    filled = [name for name, sheet in sheets.items() if sheet.height] or names[:1]
    numeric = [name for name in filled if any(column.count() for column in sheets[name])]
    if len(filled) > 1 and numeric != filled[:1]:
        detail = f"The workbook has several sheets: {listed(filled)}. Choose one with sheet=NAME."
        raise InvalidRequest.at("/sheet", detail)
    return filled[0]
