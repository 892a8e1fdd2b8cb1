"""A query string as the fields that a JSON body would hold."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from service.errors import InvalidRequest, Refusal
from service.schemas.base import pointer_to, validate
from service.schemas.files import FileLayout
from service.tables.table import Layout

Query = Sequence[tuple[str, str]]

LISTS = ("quantiles", "values", "include", "families", "categories", "skip_rows")
TEXTS = ("categories", "sheet")
DEEPEST_NAME = 4  # prior.p.parameters.alpha


def split_layout(query: Query) -> tuple[Layout, Query]:
    """How to read the file, and the rest of the query."""
    own = read_options([(key, text) for key, text in query if key in FileLayout.model_fields])
    rest = [(key, text) for key, text in query if key not in FileLayout.model_fields]
    return Layout(**dict(validate(FileLayout, own))), rest


def read_options(query: Query) -> dict[str, Any]:
    """A list is repeated, comma-separated or JSON. An object is JSON or dotted: fixed.mean=0."""
    options: dict[str, Any] = {}
    for key, text in query:
        if key in LISTS:
            options.setdefault(key, []).extend(_read_list(key, text))
            continue
        *parents, last = path = key.split(".", DEEPEST_NAME - 1)
        holder = options
        for parent in parents:
            holder = holder.setdefault(parent, {}) if isinstance(holder, dict) else holder
        if not isinstance(holder, dict) or last in holder:
            raise given_twice(*path)
        holder[last] = _read_value(key, text)
    return options


def given_twice(*path: str) -> Refusal:
    pointer = pointer_to(path)
    return InvalidRequest.at(pointer, f"{pointer}: The query gives this twice; give it once.")


def _read_list(key: str, text: str) -> list[Any]:
    if isinstance(whole := _read_value("", text), list):
        return whole
    return [_read_value(key, item.strip()) for item in text.split(",") if item.strip()]


def _read_value(key: str, text: str) -> Any:
    if key in TEXTS:
        return text
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        number = read_constant(text)  # .5 and +1 are not JSON
        return text if number is None else number


def read_constant(text: str) -> float | None:
    """The finite number that `text` spells, if any."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if abs(number) < float("inf") else None
