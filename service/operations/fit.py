"""`POST /fit/{family}`."""

from typing import Any

from service.errors import NoEstimate, NotConverged
from service.estimation.fit import Fit
from service.families.registry import family_named
from service.operations.diagnostics import diagnostics
from service.operations.observations import read_observations
from service.operations.options import read_options
from service.operations.report import Report
from service.schemas.fit import FitRequest

_REFUSALS = {refusal.code: refusal for refusal in (NoEstimate, NotConverged)}
_ABSENT = {"no_mle": ("mle", "unbiased"), "no_map": ("map",)}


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
