"""`POST /fit/{family}`."""

from typing import Any

from service.errors import NoEstimate, NotConverged
from service.estimation.fit import Fit
from service.families.family import Family
from service.families.registry import family_named
from service.families.univariate import Univariate
from service.operations.diagnostics import diagnostics
from service.operations.observations import read_observations
from service.operations.options import read_options
from service.operations.report import Report
from service.schemas.fit import FitRequest

_REFUSALS = {refusal.code: refusal for refusal in (NoEstimate, NotConverged)}
_ABSENT = {"no_mle": ("mle", "unbiased"), "no_map": ("map",)}
_QUICK_FIELDS = frozenset(
    ("data", "weights", "successes", "trials", "exposure", "smoothing", "confidence", "include")
)
# Below this the profile of a likelihood is too skewed to be quick.
_QUICK_FROM = 10


def fit(family_name: str, request: FitRequest) -> dict[str, Any]:
    family, sample = read_observations(family_named(family_name), request)
    family, options = read_options(family, request)
    fitted = Fit(family, sample, options)
    report = Report(fitted, request.include, single=True)
    body = report.body
    for code, detail, _ in report.caveats:
        if code in _REFUSALS:
            raise _REFUSALS[code](detail)
        body |= dict.fromkeys(_ABSENT.get(code, ()))
    warnings = [{"code": code, "detail": detail} for code, detail, _ in report.caveats]
    extras = diagnostics(fitted, request.include, request.seed)
    return body | extras | {"warnings": warnings + extras["warnings"]}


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
