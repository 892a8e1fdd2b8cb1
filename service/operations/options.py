"""A request's estimator options, checked against the family."""

import numpy as np

from service.errors import InvalidRequest
from service.estimation.fit import Options
from service.families.family import Belief, Family, Model
from service.families.univariate import Univariate
from service.numerics.arrays import quietly
from service.operations.models import parameter_named, read_fixed, read_model
from service.schemas.base import pointer_to
from service.schemas.fit import EstimatorOptions


def read_options(family: Family, request: EstimatorOptions) -> tuple[Family, Options]:
    """The family holding the `fixed` parameters, and the other options."""
    family = read_fixed(family, request.fixed)
    if request.quantiles and not isinstance(family, Univariate):
        raise InvalidRequest.at("/quantiles", f"{family.name} has no quantiles. Leave them out.")
    belief = _priors(family, request) if request.prior else smoothed(family, request.smoothing)
    probabilities = np.array(request.quantiles)
    return family, Options(belief, request.confidence, request.interval_method, probabilities)


def smoothed(family: Family, smoothing: float | None) -> Belief:
    """The belief that `smoothing` stands for, or the family's default."""
    if not family.smooths:
        if smoothing:
            raise InvalidRequest.at(
                "/smoothing",
                f"{family.name} has no smoothing, since no imagined observation suits every unit. "
                "Give a `prior` instead.",
            )
        return Belief({})
    k = 1.0 if smoothing is None else smoothing
    priors = family.smoothing_priors(k)
    return Belief({name: prior for name, prior in priors.items() if name not in family.fixed}, k)


@quietly
def _priors(family: Family, request: EstimatorOptions) -> Belief:
    priors = {}
    for name, model in (request.prior or {}).items():
        pointer = pointer_to(("prior", name))
        parameter = parameter_named(family, name, pointer)
        if parameter.shape:
            remedy = " Use `smoothing`." if family.smooths else ""
            raise InvalidRequest.at(pointer, f"Only a scalar parameter takes a prior.{remedy}")
        if name in family.fixed:
            raise InvalidRequest.at(pointer, f"`{name}` is fixed, so it cannot also have a prior.")
        prior, theta = read_model(model, pointer, as_prior=True)
        if not isinstance(prior, Univariate) or prior.discrete:
            raise InvalidRequest.at(
                f"{pointer}/family",
                f"`{name}` is continuous, so its prior needs a continuous one-dimensional family.",
            )
        least, most = prior.quantile(np.array([1e-300, 1 - 1e-16]), theta)
        domain = parameter.domain
        if least < most and (most <= domain.lower or least >= domain.upper):
            raise InvalidRequest.at(
                pointer, f"This prior has no weight in {domain}, where `{name}` lies."
            )
        priors[name] = Model(prior, theta)
    return Belief(priors)
