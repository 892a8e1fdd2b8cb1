"""The columns of a file that a query names, as a request's fields."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from service.errors import Fault, InvalidRequest, Refusal
from service.operations.query import Query, given_twice, read_constant
from service.schemas.base import pointer_to
from service.schemas.groups import Grouping
from service.schemas.limits import MOST_DIMENSIONS
from service.schemas.observations import Observations
from service.tables.cells import is_numeric, read_flags, read_labels, read_numbers, read_tokens
from service.tables.limits import check_shape
from service.tables.table import Layout, Table, listed, positional_name
from service.tables.totals import ends_in_total

FLAGS = ("event", "right_censored", "left_censored")
CONSTANT_OR_COLUMN = ("trials", "exposure", "truncated_below", "truncated_above")
# In these a missing cell means no bound, and so does this infinity.
BOUNDS = {"upper": np.inf, "truncated_above": np.inf, "truncated_below": -np.inf}
MOST_ROWS_LISTED = 10

Names = dict[str, list[str]]


def split_columns(query: Query, grouped: bool) -> tuple[Names, Query]:
    """The column names by field, and the rest of the query."""
    fields = {*Observations.model_fields, *(["groups"] if grouped else [])}
    names: Names = {}
    for key, text in query:
        if key in fields:
            if key in names and key != "data":
                raise given_twice(key)
            names.setdefault(key, []).append(text)
    return names, [(key, text) for key, text in query if key not in fields]


def wanted_names(names: Names) -> set[str]:
    """Everything in the query that may be the name of a column."""
    wanted = {
        text for key, texts in names.items() for text in texts if _constant(key, text) is None
    }
    return wanted | {part for text in names.get("data", ()) for part in text.split(",")}


def _constant(key: str, text: str) -> float | None:
    return read_constant(text) if key in CONSTANT_OR_COLUMN else None


@dataclass(frozen=True)
class Selection:
    table: Table
    columns: dict[str, list[int]]
    """The table's columns behind each field."""
    used: NDArray[np.intp] | range
    """The positions of the rows that have every cell needed."""
    fields: dict[str, Any] = field(repr=False)
    warnings: list[dict[str, Any]]

    def restated(self, refusal: Refusal) -> Refusal:
        """The refusal with pointers such as /data/3 explained as the file's row and column."""
        detail = refusal.detail
        faults: list[Fault] = []
        for pointer, reason in refusal.faults:
            cell = re.fullmatch(r"/(\w+)/(\d+)(?:/(\d+))?", pointer)
            if cell and cell[1] in self.columns:
                columns = self.columns[cell[1]]
                index = columns[int(cell[3] or 0) % len(columns)]
                place = self.table.place(self.used[int(cell[2])], index)
                reason = f"{place}: {reason.removeprefix(f'{pointer}: ')}"
                if not faults:
                    detail = f"{place}: {detail.removeprefix(f'{pointer}: ')}"
            faults.append(Fault(pointer, reason))
        return type(refusal)(detail, faults)


def select(table: Table, layout: Layout, names: Names, observation: str) -> Selection:
    """`observation` is the family's kind of observation: a number, row, label or tokens."""
    constants, columns = _locate(table, names, observation)
    cells = {
        key: [_read(table, index, key, layout, observation) for index in indices]
        for key, indices in columns.items()
    }
    keep = pl.repeat(True, len(table.rows), eager=True)
    for key, series in cells.items():
        for column in series:
            if key not in BOUNDS and column.has_nulls():
                keep &= column.is_not_null()
    gaps = [table.rows[position] for position in (~keep).arg_true()[:MOST_ROWS_LISTED]]
    gap_count, totals = len(keep) - int(keep.sum()), table.totals
    if _closes_with_total(table, layout, columns, cells):
        keep[len(keep) - 1] = False
        totals = [*totals, table.rows[-1]]
    if not keep.any():
        needed = [table.names[i] for key in columns if key not in BOUNDS for i in columns[key]]
        raise InvalidRequest(f"No row has a value in each of the columns {listed(needed)}.")

    used: NDArray[np.intp] | range = range(len(keep))
    if not keep.all():
        used = keep.arg_true().to_numpy()
        cells = {key: [column.filter(keep) for column in series] for key, series in cells.items()}
    fields = constants | {key: _as_field(key, series, observation) for key, series in cells.items()}

    notes = []
    if gap_count:
        notes.append(f"Left out for an empty or NA cell: {_rows(gaps, gap_count)}.")
    if totals:
        notes.append(f"Left out as totals: {_rows(totals, len(totals))}.")
    if table.doubtful_header:
        notes.append(
            f"Row {table.doubtful_header} was read as the header. If it is data, set header_row=0."
        )
    count = gap_count + len(totals)
    warnings = (
        [{"code": "rows_skipped", "detail": " ".join(notes), "count": count}] if notes else []
    )
    return Selection(table, columns, used, fields, warnings)


def _rows(first: list[int], count: int) -> str:
    numbers = ", ".join(map(str, first[:MOST_ROWS_LISTED])) + ", …" * (count > MOST_ROWS_LISTED)
    return f"1 row (row {numbers})" if count == 1 else f"{count} rows (rows {numbers})"


def _locate(
    table: Table, names: Names, observation: str
) -> tuple[dict[str, Any], dict[str, list[int]]]:
    """The fields that are one number, and the columns of the others."""
    constants, columns = {}, {}
    for key, texts in names.items():
        pointer = pointer_to([key])
        if (number := _constant(key, texts[0])) is not None:
            if namesakes := table.matches(texts[0]):
                raise InvalidRequest.at(
                    pointer,
                    f"`{key}` is both a number and a column's name. Write the number with a "
                    f"decimal point, or name the column as {positional_name(namesakes[0])}.",
                )
            constants[key] = number
            continue
        if key == "data" and len(texts) == 1 and not table.matches(texts[0]):
            texts = texts[0].split(",")
        columns[key] = [table.find(text, pointer) for text in texts]
    if "data" not in columns and "successes" not in columns:
        columns["data"] = [_only_candidate(table, columns, observation)]
    if len(columns.get("data", ())) > (MOST_DIMENSIONS if observation == "row" else 1):
        detail = "`data` names more columns than this family takes."
        raise InvalidRequest.at("/data", detail + _if_one_column(table))
    check_shape(len(table.rows), sum(map(len, columns.values())))
    return constants, columns


def _only_candidate(table: Table, columns: dict[str, list[int]], observation: str) -> int:
    """The column that can only be the data."""
    taken = {index for indices in columns.values() for index in indices}
    free = [index for index in range(len(table.names)) if index not in taken]
    numeric = [i for i in free if observation in ("number", "row") and is_numeric(table, i)]
    if len(candidates := numeric or free) == 1:
        return candidates[0]
    if not free:
        raise InvalidRequest.at("/data", "No column is left for the data. Name one with data=NAME.")
    detail = (
        f"The file has several {'numeric ' * bool(numeric)}columns: "
        f"{listed([table.names[index] for index in candidates])}. "
        f"Choose with {'data=NAME,NAME,…' if observation == 'row' else 'data=NAME'}."
    )
    raise InvalidRequest.at("/data", detail + _if_one_column(table))


def _if_one_column(table: Table) -> str:
    is_doubtful = len(table.names) == 2 and table.separator in (",", " ")
    return " If each line is one number, such as 1,5 or 1 500, set separator=none." * is_doubtful


def _read(table: Table, index: int, key: str, layout: Layout, observation: str) -> pl.Series:
    pointer = pointer_to([key])
    if key == "groups" or (key, observation) == ("data", "label"):
        return read_labels(table, index, pointer)
    if (key, observation) == ("data", "tokens"):
        return read_tokens(table, index, pointer)
    if key in FLAGS:
        return read_flags(table, index, pointer, layout)
    return read_numbers(table, index, pointer, layout, (key, observation) == ("data", "number"))


def _closes_with_total(
    table: Table, layout: Layout, columns: dict[str, list[int]], cells: dict[str, list[pl.Series]]
) -> bool:
    """Whether the last row is a total that no label gave away, and is to be left out."""
    key = "data" if "data" in cells else "successes"
    if table.typed or table.totals or layout.totals == "keep":
        return False
    if not (cells[key][0].dtype.is_float() and ends_in_total(cells[key][0])):
        return False
    if layout.totals is None:
        raise InvalidRequest.at(
            "/totals",
            f"{table.place(-1, columns[key][0])}, is the sum of the cells above it. "
            "Set totals=skip to leave the row out, or totals=keep if it is data.",
        )
    return True


def _as_field(key: str, series: list[pl.Series], observation: str) -> Any:
    column = series[0]
    if key == "groups":
        labels = column.unique(maintain_order=True)
        return Grouping(labels.to_list(), column.cast(pl.Enum(labels)).to_physical().to_numpy())
    if column.dtype in (pl.String, pl.List):
        return column.to_list()
    if (key, observation) == ("data", "row"):
        return np.column_stack([column.to_numpy() for column in series])
    return (column.replace(BOUNDS[key], None) if key in BOUNDS else column).to_numpy()
