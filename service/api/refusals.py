"""The refusals that only a server makes."""

from service.errors import Refusal, TooLarge


class BodyTooLarge(TooLarge):
    """Past the limit on bytes, where other refusals of this code are past one on a count."""


class MethodNotAllowed(Refusal):
    code = "method_not_allowed"


class InternalError(Refusal):
    """A fault of the service's own. `detail` is the trace, for the log and not for the caller."""

    code = "internal_error"
