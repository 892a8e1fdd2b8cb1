"""`POST /drift/{family}`."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from service.errors import Fault, InvalidRequest, NoEstimate, NotConverged, Refusal, TooLarge
from service.estimation.checks import labels
from service.estimation.checks.drift import Pair, significance
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.families.categorical import Categorical
from service.families.family import Family
from service.families.registry import family_named
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import quietly
from service.operations.diagnostics import Warnings, warn, warn_of_fractions
from service.operations.models import read_fixed
from service.operations.observations import read_observations
from service.schemas.drift import DriftRequest
from service.schemas.limits import MOST_DRIFT_WEIGHT
from service.schemas.observations import Constants

_SIDES = ("reference", "current")


@quietly
def drift(family_name: str, request: DriftRequest) -> dict[str, Any]:
    family, own_families, samples = _read(family_named(family_name), request)
    family = read_fixed(family, request.fixed)
    if request.fixed and family.parameter_count == 0:
        raise InvalidRequest.at(
            "/fixed", "With every parameter fixed, nothing can drift. Free one."
        )
    pair = Pair.of(family, *samples)
    if pair.pooled.sample.n[0] > MOST_DRIFT_WEIGHT:
        raise TooLarge(
            f"Past {MOST_DRIFT_WEIGHT:g} observations, rounding error swamps the likelihood ratio. "
            "Compare the two fits instead."
        )
    _check_estimates(pair)
    warnings: Warnings = []
    body: dict[str, Any] = {}
    for name, side, own in zip(_SIDES, pair.sides, own_families, strict=True):
        body[name] = own.describe(side.mle.theta[:, 0]) if side.mle.found[0] else None
        if body[name] is None:
            warn(warnings, "no_mle", f"`{name}` has no MLE of its own. {side.why_no_mle()}")
    body["pooled"] = family.describe(pair.pooled.mle.theta[:, 0])
    if any(np.isinf(fit.mle.theta).any() for fit in (*pair.sides, pair.pooled)):
        warn(warnings, "limit_reached", "A null parameter is at its infinite limit.")
    warn_of_fractions(warnings, *pair.sides)
    return body | _test(pair, request.seed) | {"warnings": warnings}


def _read(family: Family, request: DriftRequest) -> tuple[Family, list[Family], list[Values]]:
    """The family of both sides together, that of each with its own constants, and the samples."""
    constants = {name: getattr(request, name) for name in Constants.model_fields}
    constants = {name: value for name, value in constants.items() if value is not None}
    families, samples = [], []
    for name in _SIDES * (2 if isinstance(family, Categorical) else 1):
        try:
            own, sample = read_observations(
                family, getattr(request, name).model_copy(update=constants)
            )
        except Refusal as refusal:
            if faults := [f for f in refusal.faults if f.pointer[1:] in constants]:
                raise type(refusal)(refusal.detail, faults) from None
            raise refusal.under(f"/{name}", f"In `{name}`: ") from None
        families.append(own)
        samples.append(sample)
        if isinstance(own, Categorical):  # read again, once the labels of both are known
            constants["categories"] = list(own.labels)
    families, samples = families[-2:], samples[-2:]
    if samples[0].x.shape[2:] != samples[1].x.shape[2:]:
        detail = "The rows of `current` should be as long as those of `reference`."
        raise InvalidRequest(detail, [Fault("/current/data/0", detail)])
    first, second = families
    if not isinstance(family, Univariate) or not isinstance(first, Univariate):
        return first, families, samples
    if first.constants == second.constants and len({s.sizes is None for s in samples}) == 1:
        return first, families, samples
    sized = [
        replace(cast(Sample, sample), sizes=cast(Univariate, own).sizes_of(sample))
        for own, sample in zip(families, samples, strict=True)
    ]
    return family, families, list(sized)


def _check_estimates(pair: Pair) -> None:
    for name, fit in zip((*_SIDES, "pooled"), (*pair.sides, pair.pooled), strict=True):
        if fit.mle.status[0] == Status.NOT_CONVERGED:
            raise NotConverged(f"For the {name} observations: {fit.why_no_mle()}")
        if fit.mle.status[0] == Status.NO_DATA:
            raise NoEstimate(f"For the {name} observations: {fit.why_no_mle()}")
    if not pair.pooled.mle.found[0]:
        raise NoEstimate(f"Even both samples together have no MLE. {pair.pooled.why_no_mle()}")


def _test(pair: Pair, seed: int) -> dict[str, Any]:
    family = pair.pooled.family
    if isinstance(family, Categorical):
        first, second = (family.counts(side.sample)[:, 0] for side in pair.sides)
        (ratio, result), method = labels.between_samples(first, second, seed), "permutation"
    else:
        ratio = float(pair.ratio()[0])
        result, method = significance(pair, ratio, seed), "bootstrap"
    if result is None:
        raise NoEstimate(
            "Samples like these rarely have an MLE, so the test cannot be calibrated. Add data, "
            "fix a parameter or use a simpler family."
        )
    return result._asdict() | {
        "statistic": ratio if pair.is_true_ratio else None,
        "method": method if result.refits else "chi-square",
    }
