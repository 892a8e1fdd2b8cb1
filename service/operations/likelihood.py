"""`POST /likelihood/{family}`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from service.errors import InvalidRequest, NoEstimate, TooLarge
from service.estimation.checks import curve
from service.estimation.fit import Fit
from service.estimation.outcome import Status
from service.families.parameter import Parameter
from service.families.registry import family_named
from service.numerics.arrays import Array, quietly
from service.operations.models import parameter_named, read_fixed
from service.operations.observations import read_observations
from service.schemas.likelihood import LikelihoodRequest
from service.schemas.limits import MOST_CURVE_WORK


@quietly
def likelihood(family_name: str, request: LikelihoodRequest) -> dict[str, Any]:
    family = family_named(family_name)
    parameter = parameter_named(family, request.parameter, "/parameter")
    if parameter.shape:
        raise InvalidRequest.at(
            "/parameter",
            f"`{parameter.name}` of {family.name} is not one number, so it has no curve. Trace a "
            "family of scalars, such as bernoulli for one label or normal for one column.",
        )
    family, sample = read_observations(family, request)
    fit = Fit(read_fixed(family, request.fixed), sample)
    row, values = family.rows[parameter.name].start, _asked_values(request, parameter)
    if not fit.likelihood.observed:
        raise NoEstimate("No observation holds any information, so the likelihood is always 1.")
    work = curve.work(fit, curve.POINTS if values is None else len(values))
    if work > MOST_CURVE_WORK:
        raise TooLarge.at(
            "/grid" if request.values is None else "/values",
            f"This curve takes {work / MOST_CURVE_WORK:.2g} times the work that is allowed. Ask "
            "for fewer points, or hold the other parameters with `fixed`.",
        )
    values = curve.chosen_grid(fit, row) if values is None else values
    logs = curve.heights_along(fit, row, values)
    logs[logs == np.inf] = np.nan
    best = np.fmax(logs, -np.inf).argmax()
    has_best = np.isfinite(logs[best])
    return {
        "family": family.name,
        "parameter": parameter.name,
        "values": values,
        "log_likelihood": logs,
        "likelihood": np.exp(logs),
        "relative_likelihood": np.exp(logs - logs[best] if has_best else logs),
        "maximum": {"value": values[best], "log_likelihood": logs[best]} if has_best else None,
        "warnings": [{"code": code, "detail": detail} for code, detail in _caveats(fit, logs)],
    }


def _asked_values(request: LikelihoodRequest, parameter: Parameter) -> Array | None:
    detail = f"`{parameter.name}` should lie in {parameter.domain}."
    if request.grid is not None:
        for end in ("start", "stop"):
            if not parameter.domain.contains(np.array(getattr(request.grid, end))):
                raise InvalidRequest.at(f"/grid/{end}", detail)
        # Unlike adding up steps, this cannot overflow, and makes 700/1000 exactly 0.7.
        shares = np.arange(request.grid.points) / (request.grid.points - 1)
        return request.grid.start * shares[::-1] + request.grid.stop * shares
    if request.values is None:
        return None
    values = np.array(request.values)
    if not (inside := parameter.domain.contains(values)).all():
        raise InvalidRequest.at(f"/values/{inside.argmin()}", detail)
    return values


def _caveats(fit: Fit, logs: Array) -> Iterator[tuple[str, str]]:
    if fit.mle.status[0] not in (Status.FOUND, Status.NOT_CONVERGED):
        yield "no_mle", f"`maximum` is only the best of these values. {fit.why_no_mle()}"
    elif np.isinf(fit.mle.theta).any():
        yield "limit_reached", "The likelihood is highest with a parameter at its infinite limit."
    if np.isnan(logs).any():
        yield (
            "no_maximum",
            "Where both the likelihood and its log are null, the other parameters have no verified "
            "maximum. Hold them with `fixed`.",
        )
    if (logs == -np.inf).any():
        yield "impossible", "A likelihood of 0 with a null log: the data cannot occur there."
    linear = np.exp(logs[np.isfinite(logs)])
    if (linear == 0).any():
        yield "underflow", "A likelihood below 1e-323 is written as 0. Use `log_likelihood`."
    if np.isinf(linear).any():
        yield "overflow", "A likelihood above 1e308 is written as null. Use `log_likelihood`."
