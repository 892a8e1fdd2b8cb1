"""Reads a column's cells as numbers, flags or labels. A missing cell becomes null."""

from typing import NoReturn

import polars as pl

from service.errors import MOST_FAULTS_LISTED, Fault, InvalidRequest
from service.tables.spelling import (
    MINUS_SIGNS,
    MISSING_LABELS,
    MISSING_NUMBERS,
    SPACING,
    TRUTH_WORDS,
    WITH_COMMA,
    WITH_POINT,
    Mark,
    evident_marks,
    is_mostly_numbers,
    is_number,
)
from service.tables.table import HEAD_ROWS, Layout, Table, quoted

FLAGS = {word: word[0] in "ty1" for word in (*TRUTH_WORDS, *"tyfn10")}
PATTERNS: dict[Mark, str] = {"point": WITH_POINT, "comma": WITH_COMMA}


def is_numeric(table: Table, index: int) -> bool:
    """Whether most of the column's first cells are numbers."""
    if table.typed:
        return table.cells.collect_schema().dtypes()[index].is_numeric()
    return is_mostly_numbers(table.column(index).drop_nulls().head(10 * HEAD_ROWS).to_list())


def read_labels(table: Table, index: int, pointer: str) -> pl.Series:
    """Text as it is written, so that 007 is not 7."""
    cells = table.column(index)
    if not table.typed:
        return cells.replace(MISSING_LABELS, None).str.normalize("NFC")
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        _refuse_type(table, index, pointer, "labels")
    return cells.cast(pl.String)


def read_tokens(table: Table, index: int, pointer: str) -> pl.Series:
    """A list of text as it is, or the words of a text."""
    cells = table.column(index)
    if cells.dtype == pl.List(pl.String):
        return cells
    return read_labels(table, index, pointer).str.extract_all(r"\S+")


def read_numbers(
    table: Table, index: int, pointer: str, layout: Layout, flags: bool = False
) -> pl.Series:
    """With `flags`, a column of true and false, or of yes and no, is read as booleans."""
    cells = table.column(index)
    if flags and cells.dtype == pl.Boolean:
        return cells
    if cells.dtype.is_numeric() or cells.dtype == pl.Null:
        return _nan_as_missing(cells.cast(pl.Float64, strict=False))
    if cells.dtype != pl.String:
        _refuse_type(table, index, pointer, "numbers")

    parsed = cells.to_frame().lazy().cast(pl.Float64, strict=False)
    numbers = _nan_as_missing(parsed.collect(engine="streaming").to_series())  # on every core
    others = cells.filter(numbers.is_null()).drop_nulls().str.to_lowercase()
    is_plain = others.is_in(MISSING_NUMBERS).all()
    if not is_plain:
        lowered = cells.str.strip_chars().str.to_lowercase()
        cells = lowered.replace(MISSING_NUMBERS, None)
        if flags and cells.drop_nulls().is_in(list(FLAGS)).all():
            return cells.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean)
    mark = layout.decimal or _find_decimal_mark(table, index, cells, pointer)
    if not is_plain or mark == "comma":
        numbers = _convert(table, index, cells, mark, pointer)
    return numbers


def _nan_as_missing(numbers: pl.Series) -> pl.Series:
    return numbers.fill_nan(None) if numbers.is_nan().any() else numbers


def read_flags(table: Table, index: int, pointer: str, layout: Layout) -> pl.Series:
    """As booleans, or as numbers that are yet to be checked."""
    try:
        return read_numbers(table, index, pointer, layout, flags=True)
    except InvalidRequest:
        words = read_labels(table, index, pointer).str.to_lowercase()
        position = (~words.is_in([*FLAGS, *MISSING_NUMBERS])).arg_max() or 0
        raise InvalidRequest.at(
            pointer,
            f"{table.place(position, index)}, is not 0 or 1, true or false, or yes or no. Recode "
            "the column, or set skip_rows for a row that is not data.",
        ) from None


def _convert(table: Table, index: int, cells: pl.Series, mark: Mark, pointer: str) -> pl.Series:
    cells = cells.str.to_lowercase().replace(MISSING_NUMBERS, None)
    wrong = ~cells.str.contains(PATTERNS[mark])
    if mark == "comma" and table.separator is None:
        wrong |= cells.str.contains(".", literal=True)  # A workbook's true numbers have a point.
    if wrong.any():
        places = [
            table.place(position, index) for position in wrong.arg_true()[:MOST_FAULTS_LISTED]
        ]
        faults = [Fault(pointer, f"{place}, is not a number.") for place in places]
        raise InvalidRequest(f"{places[0]}, {_why_no_number(cells.filter(wrong), mark)}", faults)
    decimal, group = ".," if mark == "point" else ",."
    replacements = {decimal: "."} | dict.fromkeys(group + SPACING, "")
    replacements |= dict.fromkeys(MINUS_SIGNS, "-")
    return cells.str.replace_many(replacements).cast(pl.Float64)


def _why_no_number(wrong: pl.Series, mark: Mark) -> str:
    if is_number(wrong[0]):
        return (
            f"is not a number with a decimal {mark}. Write the whole column in one way, or set "
            "decimal=point or decimal=comma."
        )
    return (
        "is not a plain number: units, currency signs, percentages and dates are not read. Correct "
        "or empty the cell, or set skip_rows for a row that is not data, header_row or separator."
    )


def _find_decimal_mark(table: Table, index: int, cells: pl.Series, pointer: str) -> Mark:
    """From a cell that can be read in one way only: in this column, or else in another."""
    if evident := evident_marks(cells.head(HEAD_ROWS)):
        return evident[0]
    marked = cells.str.contains("[.,]")
    if not marked.any():
        return "point"
    if evident := evident_marks(cells.filter(marked)):
        return evident[0]
    # Every mark is now followed by exactly three digits, as in 1,234 or 1.234.
    doubtful = cells.str.contains(WITH_POINT) & marked
    has_commas = cells.filter(doubtful).str.contains(",", literal=True).any()
    elsewhere = table.decimal_marks
    if not doubtful.any() or (not has_commas and table.separator is None):
        return "point"
    if len(elsewhere) == 1:
        return elsewhere[0]
    if table.separator != ";" and not elsewhere:
        # A bare 950 beside 1,200 or 1.200 speaks for thousands.
        wholes = cells.filter(cells.str.contains(r"^-?\d\d\d?$"))
        if has_commas and len(wholes) and table.separator == ",":
            return "point"
        if not has_commas and not _could_be_thousands(cells.filter(doubtful), wholes):
            return "point"
    mark = "comma" if has_commas else "point"
    raise InvalidRequest.at(
        pointer,
        f"{table.place(doubtful.arg_true()[0], index)}, can be read in two ways: its {mark} marks "
        "either decimals or thousands. Name the decimal mark with decimal=point or decimal=comma.",
    )


def _could_be_thousands(pointed: pl.Series, wholes: pl.Series) -> bool:
    """Beside 950, 1.200 would have been written 1.2, and 1.234 would be far smaller."""
    if wholes.is_empty():
        return False
    largest = pointed.cast(pl.Float64, strict=False).abs().max()
    return pointed.str.ends_with("0").any() or (wholes.cast(pl.Float64).abs() / 2 > largest).any()


def _refuse_type(table: Table, index: int, pointer: str, expected: str) -> NoReturn:
    kind = table.cells.collect_schema().dtypes()[index].base_type()
    raise InvalidRequest.at(
        pointer,
        f"Column {quoted(table.names[index])} is of type {kind} and cannot be read as {expected}. "
        "Convert it, or name another column.",
    )
