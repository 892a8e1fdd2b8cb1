"""Finds the table in a grid of text cells: below any title, and without blank or totals rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import NamedTuple

import polars as pl

from service.errors import InvalidRequest
from service.tables.spelling import TRUTH_WORDS, is_missing, is_mostly_numbers, is_number, is_value
from service.tables.table import HEAD_ROWS, Layout, Table, fold, positional_name, quoted
from service.tables.totals import is_closing_summary, is_total

ROW = "row"

_YEAR = re.compile(r"(19|20)\d\d")
_RULE = re.compile(r"(:?[-=]{3,}:?,+){2,}")  # drawn under a header, as in Markdown


@dataclass(frozen=True)
class Grid:
    """Every cell of a text file or sheet, as text or null. Row i of the frame is row i + 1."""

    cells: pl.DataFrame
    separator: str | None = None
    field_counts: Sequence[int] = ()
    """How many fields each of a text file's first rows has."""


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def extent(self) -> int:
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)

    @property
    def holds_flags(self) -> bool:
        return all(cell.lower() in TRUTH_WORDS for cell in self.cells if cell)

    @property
    def is_rule(self) -> bool:
        return bool(_RULE.fullmatch(",".join([*self.cells, ""]).lstrip(",")))


def find_table(grid: Grid, layout: Layout, wanted: Collection[str]) -> Table:
    """`wanted` holds the column names that the caller asked for, which mark the header."""
    columns = grid.cells.columns
    cells = _trimmed(grid.cells).with_row_index(ROW, offset=1)
    cells = _without(cells, layout.skip_rows)
    filled = cells.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
    lines = [
        Line(number, [cell or "" for cell in rest])
        for number, *rest in _from(filled, layout.header_row or 0).head(HEAD_ROWS).iter_rows()
    ]
    filled = _without(filled, [line.number for line in lines if line.is_rule])
    if not (lines := [line for line in lines if not line.is_rule]):
        raise InvalidRequest("The file holds no data.")
    top, is_header = _find_top(lines, layout, wanted)
    if not is_header:
        top = _first_row(top, lines, grid.field_counts)
    if top.number <= len(grid.field_counts) and is_header:
        _refuse_overflow(filled, columns[grid.field_counts[top.number - 1] :], top.number)
    body = _from(filled, top.number + is_header)
    if body.is_empty():
        raise InvalidRequest(f"The file has a header in row {top.number} and no data below it.")

    titles = top.cells if is_header else [""] * len(columns)
    kept = [pair for pair in zip(columns, titles, strict=True) if pair[1] or body[pair[0]].count()]
    names = {column: title or positional_name(index) for index, (column, title) in enumerate(kept)}
    if len(names) == 1:  # A blank row among the values is then an empty cell, and counts as one.
        body = _from(cells[: cells[ROW].search_sorted(body[ROW][-1]) + 1], top.number + is_header)
    numeric = _numeric_columns([line for line in lines if line.number >= body[ROW][0]])
    totals = _find_totals(body, names, layout) if numeric and len(names) > 1 else []
    body = _without(body, totals)
    guessed = is_header and layout.header_row is None and not _names(top, wanted)
    return Table(
        list(names.values()),
        body.select(list(names)).lazy(),
        body[ROW].to_numpy(),
        separator=grid.separator,
        totals=totals,
        doubtful_header=top.number if guessed and _could_be_data(top, lines, numeric) else None,
    )


def _trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    cells = cells.lazy().select(pl.all().str.strip_chars()).collect(engine="streaming")
    return cells.with_columns(column.replace("", None) for column in cells if (column == "").any())


def _from(cells: pl.DataFrame, row: int) -> pl.DataFrame:
    return cells[cells[ROW].search_sorted(row) :]


def _without(cells: pl.DataFrame, rows: list[int]) -> pl.DataFrame:
    return cells.filter(~pl.col(ROW).is_in(rows)) if rows else cells


def _find_top(lines: list[Line], layout: Layout, wanted: Collection[str]) -> tuple[Line, bool]:
    """The table's first row, and whether it is a header."""
    if layout.header_row is not None:
        if layout.header_row not in (0, lines[0].number):
            raise InvalidRequest.at("/header_row", f"Row {layout.header_row} is blank or skipped.")
        return lines[0], layout.header_row > 0

    numeric = _numeric_columns(lines[len(lines) // 2 :])
    extents = Counter(line.extent for line in lines[len(lines) // 2 :])
    width = max(extents, key=lambda extent: (extents[extent], extent))
    # A title is narrower than the table, or has a gap below it, or is a comment.
    start = next(
        index
        for index, line in enumerate(lines)
        if line.extent >= width or _starts_with_value(line, numeric)
    )
    first_data = next(
        (index for index in range(start, len(lines)) if _is_data(lines[index], numeric)), len(lines)
    )
    after_gaps = [line for above, line in pairwise(lines) if line.number > above.number + 1]
    early = sorted(lines[: first_data + 1], key=lambda line: -line.extent)
    late = [line for line in after_gaps if not _is_data(line, numeric)]
    # Of two tables with the wanted names the first is taken, so that neither is passed over.
    named = max(early + late, key=lambda line: (_names(line, wanted), line.extent > 1))
    if _names(named, wanted):
        return named, True
    if not numeric:
        top = lines[start]
        return top, not (top.holds_flags or _recurs(top, lines[start + 1 :]))
    if first_data > start:
        return _choose_header(lines[start:first_data]), True
    if start and sum(map(bool, lines[start - 1].cells)) > 1:  # A header with unnamed last columns.
        return lines[start - 1], not _is_data(lines[start - 1], numeric)
    _refuse_numeric_header(lines[start], lines[start + 1 :], numeric)
    return lines[start], False


def _first_row(top: Line, lines: list[Line], field_counts: Sequence[int]) -> Line:
    """With no header, a row just above that has room for numbers and lacks them is no title."""
    numeric, fields = _numeric_columns(lines[lines.index(top) :]), dict(enumerate(field_counts, 1))
    for line in reversed(lines[: lines.index(top)]):
        if line.number < top.number - 1 or fields.get(line.number) != fields.get(top.number):
            break
        if not numeric or any(line.cells[index] for index in numeric):
            break
        top = line
    return top


def _numeric_columns(lines: list[Line]) -> set[int]:
    columns = zip(*(line.cells for line in lines), strict=True)
    return {index for index, cells in enumerate(columns) if is_mostly_numbers(list(cells))}


def _starts_with_value(line: Line, numeric: set[int]) -> bool:
    """A row with its last cells empty, as opposed to a title."""
    return any(is_number(line.cells[index]) for index in numeric) and _is_data(line, numeric)


def _is_data(line: Line, numeric: set[int]) -> bool:
    cells = [line.cells[index] for index in numeric if line.cells[index]]
    return bool(cells) and all(is_value(cell) or is_missing(cell) for cell in cells)


def _names(line: Line, wanted: Collection[str]) -> int:
    """How many wanted names a row holds. A number is a position or a constant, unless a year."""
    names = {fold(name) for name in wanted if not is_number(name) or _YEAR.fullmatch(name)}
    return len(names.intersection(map(fold, line.cells)))


def _could_be_data(header: Line, lines: list[Line], numeric: set[int]) -> bool:
    if not numeric:
        return not all(line.holds_flags for line in lines if line.number > header.number)
    cells = [header.cells[index] for index in numeric]
    return any(is_number(cell) and not _YEAR.fullmatch(cell) for cell in cells)


def _recurs(line: Line, below: list[Line]) -> bool:
    return all(
        any(cell == other.cells[index] for other in below)
        for index, cell in enumerate(line.cells)
        if cell
    )


def _choose_header(candidates: list[Line]) -> Line:
    """The last row of words above the data, unless it might be a flawed row of data."""
    header = candidates[0]
    for line in candidates[1:]:
        is_title = line.number > header.number + 1 or header.cells[0].startswith("#")
        is_title |= " " in header.cells[0] and not re.search(r"\d", "".join(line.cells))
        if is_title or sum(map(bool, header.cells)) < sum(map(bool, line.cells)):
            header = line
    return header


def _refuse_numeric_header(top: Line, below: list[Line], numeric: set[int]) -> None:
    """Years, doses, or the 0, 1, 2 that pandas writes, above values of another kind."""
    are_whole = len(numeric) > 1 and all(
        line.cells[index].isdigit() == (line is top) for line in (top, *below) for index in numeric
    )
    for place, index in enumerate(sorted(numeric)):
        cell, others = top.cells[index], [line.cells[index] for line in below]
        is_year = _YEAR.fullmatch(cell) and not any(re.match(r"\d{4}\b", other) for other in others)
        is_name = (are_whole or cell in (str(place), str(index - 1))) and len(others) >= 10
        if others and (is_year or (is_name and not any(map(str.isdigit, others)))):
            raise InvalidRequest.at(
                "/header_row",
                f"Row {top.number}, column {index + 1}, could be a column's name or a value. "
                f"Set header_row={top.number} for a header, or header_row=0 if the row is data.",
            )


def _refuse_overflow(filled: pl.DataFrame, unnamed: list[str], header_row: int) -> None:
    for column in unnamed:
        rows = filled.filter(pl.col(ROW) > header_row, pl.col(column).is_not_null())[ROW]
        if len(rows):
            raise overflow(rows[0])


def overflow(row: int) -> InvalidRequest:
    return InvalidRequest(
        f"Row {row} has more cells than the table has columns. Put quotes around a cell that "
        "holds the separator, or set separator, decimal or header_row."
    )


def _find_totals(body: pl.DataFrame, names: dict[str, str], layout: Layout) -> list[int]:
    """Rows labelled as totals anywhere, and a closing run of rows labelled as summaries."""
    if layout.totals == "keep":
        return []
    rows: set[int] = set()
    # A lone cell is a note, which may follow the summaries.
    last = body.tail(HEAD_ROWS).filter(pl.sum_horizontal(pl.exclude(ROW).is_not_null()) > 1)
    cells = pl.col(list(names))  # Digits sort before letters, so bare numbers cost no more.
    worded = body.select(((cells >= "A") | cells.str.contains(" ", literal=True)).any()).row(0)
    for column, name in compress(names.items(), worded):
        rows.update(last[ROW].filter(is_closing_summary(last[column])))
        rows.update(body[ROW].filter(is_total(body[column])))
        if rows and layout.totals is None:
            raise InvalidRequest.at(
                "/totals",
                f"Row {min(rows)}, column {quoted(name)}, is labelled like a total or a summary. "
                "Set totals=skip to leave such rows out, or totals=keep if they are data.",
            )
    return sorted(rows)
