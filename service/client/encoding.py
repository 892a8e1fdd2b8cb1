"""A call's keywords as a JSON body or a query string."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel

from service.errors import InvalidRequest
from service.schemas.base import pointer_to
from service.schemas.model import Model

Location = tuple[str | int, ...]

# NaN and infinity are written as null. That is allowed only where null means the same.
_MEANT_BY_NULL = {
    r"(/reference|/current)?/(upper/\d+|truncated_above/\d+)": (math.nan, math.inf),
    r"(/reference|/current)?/truncated_below/\d+": (math.nan, -math.inf),
    r"(/reference|/current)?/truncated_above": (math.inf,),
    r"(/reference|/current)?/truncated_below": (-math.inf,),
    r"/features/[^/]*(/data)?(/\d+)+": (math.nan,),
    r".*/parameters/[^/]*": (math.inf,),
}


def as_json(value: Any, *location: str) -> bytes:
    """Arrays are written straight from their memory, with no Python object for each number."""
    try:
        return orjson.dumps(
            _plain(value, location), option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        )
    except TypeError as error:
        raise InvalidRequest(f"The request has no JSON form: {error}.") from None


def as_query(fields: Mapping[str, Any]) -> str:
    """Text goes as it is, and so do the column names in `data`. The rest goes as JSON."""
    texts = {
        name: value if isinstance(value, str) or name == "data" else as_json(value, name)
        for name, value in fields.items()
        if value is not None
    }
    return urlencode(texts, doseq=True)


def _plain(value: Any, location: Location) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            _check_gaps(np.array(value), location)
        return float(value)
    if isinstance(value, Model):
        value = {"family": value.family, "parameters": value.parameters}
    if isinstance(value, Mapping | BaseModel):
        return {_key(key): _plain(item, (*location, key)) for key, item in dict(value).items()}
    if hasattr(value, "__array__"):
        return _plain_array(np.asanyarray(value), location)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        with suppress(TypeError):  # A list of plain, finite values needs no walk.
            if b"null" not in (text := orjson.dumps(value)):
                return orjson.Fragment(text)
        return [_plain(item, (*location, index)) for index, item in enumerate(value)]
    return value


def _key(key: Any) -> Any:
    return key.item() if isinstance(key, np.generic) else key


def _plain_array(array: NDArray[Any], location: Location) -> Any:
    if array.dtype.kind in "mM":  # They would become counts of an unstated unit.
        raise _refusal(location, "Dates and durations are not numbers; divide by a unit of time.")
    if array.dtype.kind not in "biuf" or array.ndim == 0 or hasattr(array, "mask"):
        items = array.tolist()  # with None for what is masked
        return items if array.ndim == 0 and array.dtype.kind != "f" else _plain(items, location)
    if array.dtype.kind != "f":
        return np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    array = np.ascontiguousarray(array, np.float64)
    _check_gaps(array, location)
    return array


def _check_gaps(numbers: NDArray[Any], location: Location) -> None:
    wrong = ~np.isfinite(numbers)
    if not wrong.any():
        return
    pointer = pointer_to(location) + "/0" * numbers.ndim
    for pattern, meanings in _MEANT_BY_NULL.items():
        if re.fullmatch(pattern, pointer):
            for meaning in meanings:
                wrong &= ~np.isnan(numbers) if math.isnan(meaning) else numbers != meaning
    if wrong.any():
        index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        detail = f"Input should be a finite number, not {numbers[index]}; remove or replace it."
        raise _refusal((*location, *index), detail)


def _refusal(location: Location, detail: str) -> Exception:
    pointer = pointer_to(location)
    return InvalidRequest.at(pointer, f"{pointer}: {detail}")
