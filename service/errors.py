"""The reasons for which a request is refused. HTTP statuses are the API layer's business."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

MOST_FAULTS_LISTED = 20


class Fault(NamedTuple):
    """One wrong place in a request, as a JSON pointer."""

    pointer: str
    detail: str


class Refusal(Exception):
    """A request that gets no answer. `detail` names the cause and the remedy."""

    code: ClassVar[str]

    def __init__(self, detail: str, faults: Sequence[Fault] = ()) -> None:
        self.detail = detail
        self.faults = list(faults[:MOST_FAULTS_LISTED])
        super().__init__(detail, self.faults)

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def at(cls, pointer: str, detail: str) -> "Refusal":
        """A refusal with a single fault."""
        return cls(detail, [Fault(pointer, detail)])

    def under(self, prefix: str, context: str = "") -> "Refusal":
        """The same refusal for a part that sits at `prefix` in a larger request."""
        faults = [Fault(prefix + pointer, detail) for pointer, detail in self.faults]
        return type(self)(context + self.detail, faults or [Fault(prefix, self.detail)])


class InvalidRequest(Refusal):
    code = "invalid_request"


class OutsideSupport(Refusal):
    code = "outside_support"


class NoEstimate(Refusal):
    code = "no_estimate"


class NotConverged(Refusal):
    code = "not_converged"


class UnknownFamily(Refusal):
    code = "unknown_family"


class NotFound(Refusal):
    code = "not_found"


class TooLarge(Refusal):
    code = "too_large"


class UnsupportedMediaType(Refusal):
    code = "unsupported_media_type"


class Unauthorized(Refusal):
    code = "unauthorized"


class Busy(Refusal):
    code = "busy"
