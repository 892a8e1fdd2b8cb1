"""`POST /fit/{family}`."""

from collections.abc import Collection
from typing import Any

from service.errors import NoEstimate, NotConverged
from service.estimation.fit import Fit
from service.families.family import Family
from service.families.registry import family_named
from service.families.univariate import Univariate
from service.operations.observations import read_observations
from service.operations.options import read_options
from service.operations.report import Report
from service.schemas.fit import FitRequest

_QUICK_FIELDS = frozenset(
    ("data", "weights", "successes", "trials", "exposure", "smoothing", "confidence", "include")
)
# Below this the profile of a likelihood is too skewed to be quick.
_QUICK_FROM = 10


def fit(family_name: str, request: FitRequest) -> dict[str, Any]:
    family = family_named(family_name)
    for labels in request.fixed.values():
        if (
            isinstance(labels, dict)
            and request.categories is None
            and not isinstance(family, Univariate)
        ):
            request = request.model_copy(update={"categories": list(labels)})
    family, sample = read_observations(family, request)
    family, options = read_options(family, request)
    return answer(Fit(family, sample, options), request.include)


def answer(fit: Fit, include: Collection[str]) -> dict[str, Any]:
    """The response for a single sample, or a refusal if it has no estimate."""
    report = Report(fit, include, single=True)
    body = report.body
    for code, detail, _ in report.caveats:
        if code in _REFUSALS:
            raise _REFUSALS[code](detail)
        if code == "no_mle":
            body["mle"] = body["unbiased"] = None
        elif code == "no_map":
            body["map"] = None
    body["warnings"] = [{"code": code, "detail": detail} for code, detail, _ in report.caveats]
    return body


_REFUSALS = {refusal.code: refusal for refusal in (NoEstimate, NotConverged)}


def is_quick(family_name: str, request: FitRequest) -> bool:
    """Whether a short request needs no search, and so about a millisecond at most."""
    family = family_named(family_name)
    if not request.model_fields_set <= _QUICK_FIELDS or set(request.include) - {"intervals"}:
        return False
    if not isinstance(family, Univariate) or any(p.limit or p.rough for p in family.parameters):
        return False
    has_pivot = type(family).exact_intervals is not Family.exact_intervals
    is_well_behaved = request.row_count >= _QUICK_FROM and request.weights is None
    return type(family).estimate is not Family.estimate and (has_pivot or is_well_behaved)
