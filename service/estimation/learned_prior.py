"""The prior that a batch of rates suggests: the one with the greatest marginal likelihood.

Integrating a beta prior out of binomial counts leaves the beta-binomial family, and integrating a
gamma prior out of Poisson counts the negative binomial. So the prior is their MLE.
"""

from typing import NamedTuple

import numpy as np

from service.errors import NoEstimate
from service.estimation.fit import Fit
from service.estimation.sample import Sample
from service.families.beta import Beta
from service.families.beta_binomial import BetaBinomial
from service.families.binomial import Binomial
from service.families.family import Family, Model
from service.families.gamma import Gamma
from service.families.negative_binomial import NegativeBinomial
from service.families.poisson import Poisson
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Mask

FEWEST_GROUPS = 10


class LearnedPrior(NamedTuple):
    distribution: Model
    """Of the groups' true rates."""
    for_mode: Model
    """The prior whose posterior mode is the posterior mean under `distribution`."""


def has_rate(family: Family) -> bool:
    return isinstance(family, Binomial | Poisson) and not family.fixed


def totals(family: Univariate, sample: Sample, index: Array, usable: Mask) -> tuple[Array, Array]:
    """Each group's events, and its trials or exposure."""
    if not sample.is_plain:
        raise NoEstimate("A prior is not learned from censored or truncated counts.")
    weights = 1.0 if sample.weights is None else sample.weights
    events, sizes = (
        np.bincount(index, np.where(usable, weights * column, 0)[0])
        for column in (sample.x, family.sizes_of(sample))
    )
    return events, sizes


def learn_prior(family: Family, events: Array, sizes: Array) -> LearnedPrior | None:
    """From the groups' totals. None if the groups do not differ."""
    events, sizes = events[sizes > 0], sizes[sizes > 0]
    if not len(sizes):
        raise NoEstimate("No group has any trials or exposure.")
    among_trials = isinstance(family, Binomial)
    # Single trials look the same whether or not their chances differ.
    if np.ptp(events / sizes) == 0 or (among_trials and sizes.max() <= 1):
        return None
    marginal = BetaBinomial() if among_trials else NegativeBinomial()
    estimate = Fit(marginal, Sample(events[None], sizes=sizes[None])).mle
    if not estimate.found[0]:
        raise NoEstimate(
            "The marginal likelihood has no maximum, as when each group's trials all failed or "
            "all succeeded."
        )
    mean, strength = estimate.theta[:, 0]
    if np.isinf(strength):
        return None
    if among_trials:
        shapes = strength * np.array([mean, 1 - mean])
        return LearnedPrior(Model(Beta(), shapes), Model(Beta(), shapes + 1))
    shape_and_rate = np.array([strength, strength / mean])
    return LearnedPrior(
        Model(Gamma(), shape_and_rate), Model(Gamma(), np.add(shape_and_rate, (1, 0)))
    )
