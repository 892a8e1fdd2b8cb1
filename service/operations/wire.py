"""JSON bytes to Python values and back."""

import sys
from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import pydantic_core

from service.errors import InvalidRequest

# It has no wheels for later versions, and installing must not need a compiler.
HAS_COLUMN_READER = sys.version_info < (3, 14)
if HAS_COLUMN_READER:
    import simdjson

_LONG_BODY = 2**14
_LONG_COLUMN = 256
_NUMERIC_COLUMNS = frozenset(
    {"data", "weights", "upper", "successes", "trials", "exposure", "event", "features"}
    | {"right_censored", "left_censored", "truncated_below", "truncated_above"}
)


def read_json(body: bytes) -> Any:
    """The value in `body`. Long columns of plain numbers come back as NumPy arrays."""
    if HAS_COLUMN_READER and len(body) > _LONG_BODY:
        # Whatever the fast reader cannot vouch for is read again below, for an exact error.
        with suppress(ValueError, RuntimeError):
            return _ColumnReader().read(body)
    try:
        # NaN and Infinity are let through, so that validation can point at them.
        return pydantic_core.from_json(body.removeprefix(BOM_UTF8), cache_strings="keys")
    except ValueError as error:
        raise InvalidRequest.at("", f"The body is not valid JSON: {error}.") from None


class _ColumnReader:
    """Reads numeric columns with no Python object for each number, which is most of the cost."""

    def __init__(self) -> None:
        self._arrays_seen = 0

    def read(self, body: bytes) -> Any:
        value = self._value(simdjson.Parser().parse(body), numeric=False)
        # simdjson flattens [1, [2]] into two numbers, so every bracket has to be accounted for.
        brackets = np.count_nonzero(np.frombuffer(body, np.uint8) == ord("["))
        if brackets != self._arrays_seen:
            raise ValueError("there are more brackets than arrays")
        return value

    def _value(self, node: Any, numeric: bool, depth: int = 0) -> Any:
        if isinstance(node, simdjson.Object):
            return self._fields(node, numeric, depth)
        if not isinstance(node, simdjson.Array):
            return node
        if numeric and len(node) >= _LONG_COLUMN:
            with suppress(TypeError):
                return self._column(node)
        return self._counted(node.as_list())

    def _fields(self, node: Any, numeric: bool, depth: int) -> Any:
        # simdjson finds a key by scanning, which would be quadratic in a wide object.
        if len(node) > _LONG_COLUMN or depth > 2:
            return self._counted(node.as_dict())
        keys = dict.fromkeys(node)
        if len(keys) != len(node) or any("\0" in key for key in keys):
            raise ValueError("a key is repeated or holds a NUL, so it may find the wrong value")
        return {
            key: self._value(node[key], numeric or key in _NUMERIC_COLUMNS, depth + 1)
            for key in keys
        }

    def _column(self, node: Any) -> Any:
        numbers = np.frombuffer(node.as_buffer(of_type="d"))
        if isinstance(node[0], simdjson.Array):
            widths = set(map(len, node))
            if len(widths) > 1 or not numbers.size:
                raise TypeError("the rows make no matrix")
            numbers = numbers.reshape(len(node), widths.pop())
            self._arrays_seen += len(node)
        self._arrays_seen += 1
        return numbers

    def _counted(self, value: Any) -> Any:
        self._arrays_seen += isinstance(value, list)
        items = value if isinstance(value, list) else value.values()
        if not {list, dict}.isdisjoint(map(type, items)):
            for item in items:
                if isinstance(item, list | dict):
                    self._counted(item)
        return value


def _writable(value: Any) -> Any:
    """What orjson takes in place of an array that is strided, 0-d or not numeric."""
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return value.tolist() if value.flags.c_contiguous else np.ascontiguousarray(value)


def write_json(value: Any) -> bytes:
    """`value` as JSON, with null for infinity and NaN."""
    return orjson.dumps(value, _writable, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
