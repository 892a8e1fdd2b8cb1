"""Column types: JSON lists on the wire, NumPy arrays once validated.

Each also takes a ready array. A reader picks the one list type that applies and validates
against that alone, because a Pydantic union would blur which item is at fault.
"""

import struct
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from math import isfinite
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, PlainValidator, StrictBool, StrictStr, TypeAdapter

from service.schemas.base import NonNegative, Number, check_count, reject
from service.schemas.limits import MOST_DIMENSIONS, MOST_VALUES

Floats = NDArray[np.float64]
Booleans = NDArray[np.bool_]


def _list_type(item: Any) -> Any:
    return Annotated[list[item], Field(strict=True, fail_fast=True)]


_ITEM_TYPES: dict[str, Any] = {
    "number": Number,
    "boolean": StrictBool,
    "text": StrictStr,
    "tokens": _list_type(StrictStr),
    "row": _list_type(Number),
    "row with gaps": _list_type(Number | None),
}
_ITEMS_POLLED = 9


@cache
def _list_of(kind: str, gaps: bool) -> TypeAdapter[list[Any]]:
    return TypeAdapter(_list_type(_ITEM_TYPES[kind] | None if gaps else _ITEM_TYPES[kind]))


def reject_first(wrong: Booleans | np.bool_, detail: str, *location: str) -> None:
    """Fail at the first item for which `wrong` holds, if any."""
    if wrong.any():
        reject(detail, *location, *map(int, np.unravel_index(wrong.argmax(), wrong.shape)))


def _checked_array(array: NDArray[Any], gaps: bool) -> Floats:
    if array.dtype.kind not in "fiu":
        reject("Input should hold numbers")
    array = np.ascontiguousarray(array, dtype=np.float64)
    reject_first(np.isinf(array) if gaps else ~np.isfinite(array), "Input should be finite")
    return array


def read_numbers(value: Any, gaps: bool = False) -> Floats:
    """A list of numbers. With `gaps`, null is allowed and becomes NaN."""
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return _checked_array(value, gaps)
    numbers = _list_of("number", gaps).validate_python(value)
    if gaps:
        return np.array(numbers, dtype=np.float64)
    array = np.empty(len(numbers))
    struct.pack_into(f"{len(numbers)}d", array.data, 0, *numbers)  # faster than np.array
    return array


def read_rows(value: Any, gaps: bool = False) -> Floats:
    """Rows of numbers, all of one length. With `gaps`, a cell or a whole row may be null."""
    if isinstance(value, np.ndarray):
        check_count(value.shape[1], MOST_DIMENSIONS, "dimensions", 0)
        if not value.shape[1]:
            reject("A row needs at least one number", 0)
        return _checked_array(value, gaps)
    rows = _list_of("row with gaps" if gaps else "row", gaps).validate_python(value)
    width = next(len(row) for row in rows if row)
    check_count(width, MOST_DIMENSIONS, "dimensions", 0)
    check_count(width * len(rows), MOST_VALUES, "values")
    for index, row in enumerate(rows):
        if row is None:
            rows[index] = [None] * width
        elif len(row) != width:
            reject(f"Every row needs the same number of values, here {width}", index)
    return np.array(rows, dtype=np.float64)


def _kind_of_item(item: Any) -> str:
    if isinstance(item, list):
        return "tokens" if item and isinstance(item[0], str) else "row"
    if isinstance(item, bool):
        return "boolean"
    return "text" if isinstance(item, str) else "number"


def _kind_of_list(items: list[Any]) -> str:
    """What most of the leading items are, so that the odd one out gets the blame."""
    if set(map(type, items[:_ITEMS_POLLED])) <= {float, int}:
        return "number"
    telling = (item for item in items if item is not None and item != [])
    kinds = [_kind_of_item(item) for item in islice(telling, _ITEMS_POLLED)]
    if not kinds:
        return "tokens" if [] in items else "number"
    return max(dict.fromkeys(["number", *kinds]), key=kinds.count)


def _read_data(value: Any, gaps: bool = False) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "UOT":
        value = value.tolist()
    if not (isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim in (1, 2))):
        reject("Input should be a list of numbers, booleans, labels, rows or token lists")
    if len(value) == 0:
        reject("There are no observations; send at least one")
    if isinstance(value, np.ndarray):
        check_count(value.size, MOST_VALUES, "values")
        if value.ndim == 2:
            return read_rows(value, gaps)
        return value if value.dtype == np.bool_ else read_numbers(value, gaps)
    check_count(len(value), MOST_VALUES, "values")
    kind = _kind_of_list(value)
    if kind == "number":
        return read_numbers(value, gaps)
    if kind == "row":
        return read_rows(value, gaps)
    items = _list_of(kind, gaps).validate_python(value)
    return np.array(items, dtype=np.bool_) if kind == "boolean" and None not in items else items


def _read_flags(value: Any) -> Booleans:
    if isinstance(value, np.ndarray) and value.dtype == np.bool_ and value.ndim == 1:
        return value
    if isinstance(value, list) and bool in (types := set(map(type, value))):
        if types == {bool}:
            return np.array(value, dtype=np.bool_)
        value = [int(item) if isinstance(item, bool) else item for item in value]
    numbers = read_numbers(value)
    reject_first((numbers != 0) & (numbers != 1), "Input should be true, false, 0 or 1")
    return numbers.astype(np.bool_)


_NUMBER: TypeAdapter[float] = TypeAdapter(Number)


def _read_number_or_list(value: Any, gaps: bool = False) -> float | Floats:
    if isinstance(value, list | np.ndarray):
        return read_numbers(value, gaps)
    return _NUMBER.validate_python(value)


def _read_amounts(value: Any, read: Callable[[Any], Any] = _read_number_or_list) -> Any:
    amounts = read(value)
    reject_first(np.less(amounts, 0), "Input should not be negative")
    return amounts


def _read_counts(value: Any) -> Any:
    counts = _read_amounts(value)
    reject_first(np.floor(counts) != counts, "Input should be a whole number")
    return counts


def label_text(label: str | float | bool) -> str:
    """A label as it appears among the keys of a JSON object: 2.0 is "2" and True is "true"."""
    if isinstance(label, bool):
        return "true" if label else "false"
    if isinstance(label, float) and label.is_integer() and abs(label) < 2**53:
        return str(int(label))
    return str(label)


def read_labels(value: Any) -> list[str]:
    labels = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(labels, list):
        reject("Input should be a list of labels")
    if set(map(type, labels)) <= {str}:
        return labels
    for index, label in enumerate(labels):
        if not (isinstance(label, str | int) or (isinstance(label, float) and isfinite(label))):
            reject("A label should be text, a number or a boolean", index)
    return [label_text(label) for label in labels]


def _as_json(column: Any) -> Any:
    if not isinstance(column, np.ndarray):
        return column
    return np.where(np.isnan(column), np.array(None), column).tolist()


def _reader(read: Callable[[Any], Any], wire_type: Any) -> PlainValidator:
    return PlainValidator(lambda value: read(value), json_schema_input_type=wire_type)


_WRITER = PlainSerializer(_as_json, when_used="json")
_Count = Annotated[int, Field(ge=0)]

Data = Annotated[
    Floats | Booleans | list[str] | list[list[str]],
    _reader(_read_data, list[float] | list[bool] | list[str] | list[list[float]] | list[list[str]]),
    _WRITER,
]
# Null marks a missing value: NaN in an array (a row of NaN for a null row), None in a list.
DataWithGaps = Annotated[
    Floats | Booleans | list[bool | None] | list[str | None] | list[list[str] | None],
    _reader(
        partial(_read_data, gaps=True),
        list[float | None]
        | list[bool | None]
        | list[str | None]
        | list[list[float | None] | None]
        | list[list[str] | None],
    ),
    _WRITER,
]
Numbers = Annotated[Floats, _reader(read_numbers, list[float]), _WRITER]
NumbersWithGaps = Annotated[
    Floats, _reader(partial(read_numbers, gaps=True), list[float | None]), _WRITER
]
Weights = Annotated[
    Floats, _reader(partial(_read_amounts, read=read_numbers), list[NonNegative]), _WRITER
]
Flags = Annotated[
    Booleans, _reader(_read_flags, list[bool | Annotated[int, Field(ge=0, le=1)]]), _WRITER
]
Bounds = Annotated[
    float | Floats,
    _reader(partial(_read_number_or_list, gaps=True), float | list[float | None]),
    _WRITER,
]
Amounts = Annotated[
    float | Floats, _reader(_read_amounts, NonNegative | list[NonNegative]), _WRITER
]
Counts = Annotated[float | Floats, _reader(_read_counts, _Count | list[_Count]), _WRITER]
Labels = Annotated[list[str], _reader(read_labels, list[str | float | bool]), _WRITER]
