"""The Model, the one noun of the API, and the shapes that its parameters take."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator, TypeAdapter

from service.schemas.base import Name, Number, Response, at_most, check_count
from service.schemas.columns import read_numbers, read_rows
from service.schemas.limits import MOST_CATEGORIES, MOST_DIMENSIONS, MOST_PARAMETERS

Value = float | list[float] | list[list[float]] | dict[str, float]

_NUMBER: TypeAdapter[float] = TypeAdapter(Number)
_BY_LABEL: TypeAdapter[dict[str, float]] = TypeAdapter(
    Annotated[dict[str, Number], Field(fail_fast=True), at_most(MOST_CATEGORIES, "labels")]
)


def _read_value(value: Any, nullable: bool = False) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if value is None and nullable:
        return None
    if isinstance(value, dict):
        return _BY_LABEL.validate_python(value)
    if not isinstance(value, list):
        return _NUMBER.validate_python(value)
    check_count(len(value), MOST_DIMENSIONS, "dimensions")
    is_matrix = value and isinstance(value[0], list) and value[0]
    return (read_rows(value) if is_matrix else read_numbers(value)).tolist()


def _unchanged(value: Any) -> Any:
    return value


FixedValue = Annotated[
    Value,
    PlainValidator(lambda value: _read_value(value), json_schema_input_type=Value),
    PlainSerializer(_unchanged, return_type=Value),
]
ParameterValue = Annotated[
    Value | None,
    PlainValidator(partial(_read_value, nullable=True), json_schema_input_type=Value | None),
    PlainSerializer(_unchanged, return_type=Value | None),
]
Fixed = Annotated[dict[Name, FixedValue], at_most(MOST_PARAMETERS, "parameters")]

# Results mirror the shape of the parameter that they describe.
Figure = float | None
Figures = Figure | list[Figure] | list[list[Figure]] | dict[str, Figure]
Interval = Annotated[list[Figure], Field(min_length=2, max_length=2)]
Intervals = Interval | list[Interval] | list[list[Interval]] | dict[str, Interval] | None


class Model(Response):
    """A distribution. Other fields are ignored, so any estimate can be posted back unchanged."""

    model_config = ConfigDict(extra="ignore")

    family: Name
    parameters: Annotated[dict[Name, ParameterValue], at_most(MOST_PARAMETERS, "parameters")]
    """A number, list, matrix or map from label to number; null is a parameter's infinite limit."""
