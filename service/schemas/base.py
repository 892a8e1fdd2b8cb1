"""What every schema stands on: strict scalars, and validation that ends in a Refusal."""

from collections.abc import Sequence
from typing import Annotated, Any, NoReturn, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from service.errors import MOST_FAULTS_LISTED, Fault, InvalidRequest, TooLarge
from service.schemas.limits import MOST_FIELDS

LONGEST_NAME_QUOTED = 80

Schema = TypeVar("Schema", bound=BaseModel)


def reject(detail: str, *location: str | int, kind: str = "invalid") -> NoReturn:
    """Fail from inside a validator, at `location` below the value being validated."""
    error = PydanticCustomError(kind, "{detail}", {"detail": detail})
    raise ValidationError.from_exception_data(
        "request", [{"type": error, "loc": location, "input": None}]
    )


def check_count(count: float, limit: int, noun: str, *location: str | int) -> None:
    """Fail from inside a validator as `too_large` when `count` is past `limit`."""
    if count > limit:
        reject(f"At most {limit:,} {noun} are allowed; use fewer", *location, kind=TooLarge.code)


def at_most(limit: int, noun: str) -> BeforeValidator:
    """An annotation that bounds a count, or a list's or map's size before its items are read."""

    def check(value: Any) -> Any:
        if isinstance(value, list | dict):
            check_count(len(value), limit, noun)
        elif isinstance(value, int | float):
            check_count(value, limit, noun)
        return value

    return BeforeValidator(check)


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


# JSON has one kind of number, so 5.0 is as good an integer as 5. Put it last in an Annotated.
WHOLE = BeforeValidator(_whole)

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
NonNegative = Annotated[Number, Field(ge=0)]
Probability = Annotated[Number, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(strict=True, ge=0, lt=2**53), WHOLE]
Name = Annotated[str, Field(max_length=200)]


def _without_repeats(items: list[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


DISTINCT = AfterValidator(_without_repeats)


class Request(BaseModel):
    """A request or a part of one. Unknown fields are refused, so a typo never passes."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _bound_fields(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            check_count(len(fields), MOST_FIELDS, "fields")
        return fields


class Response(BaseModel):
    """A response or a part of one."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Caveat(Response):
    """Something that the caller should know before acting on a result."""

    code: str
    """For example `zero_count`, `limit_reached`, `no_mle`, `poor_fit` or `rows_skipped`."""
    detail: str
    count: int | None = None
    """How many rows were left out, for `rows_skipped`."""


def pointer_to(location: Sequence[str | int]) -> str:
    """The JSON pointer (RFC 6901) for a path of keys and indices."""
    steps = (str(step)[:LONGEST_NAME_QUOTED] for step in location if step != "[key]")
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps)


_PLAINER_MESSAGES = {
    "extra_forbidden": "Unknown field; check its spelling against /docs",
    "missing": "This field is required",
    "model_type": "Input should be a JSON object",
    "dict_type": "Input should be a JSON object",
    "float_type": "Input should be a number, not null, text, a boolean or a list",
}


def _fault(error: ErrorDetails) -> Fault:
    return Fault(pointer_to(error["loc"]), _PLAINER_MESSAGES.get(error["type"], error["msg"]) + ".")


def validate(schema: type[Schema], fields: object) -> Schema:
    """`fields` as an instance of `schema`, or a Refusal that points at what is wrong."""
    try:
        return schema.model_validate(fields)
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False, include_context=False, include_input=False)
    oversized = [error for error in errors if error["type"] == TooLarge.code]
    faults = [_fault(error) for error in (oversized or errors)[:MOST_FAULTS_LISTED]]
    refusal = TooLarge if oversized else InvalidRequest
    raise refusal(f"{faults[0].pointer or 'The request'}: {faults[0].detail}", faults)
