"""A rough model of the processor time that a study takes, for limits and for cutting it up.

It is never a measurement, which would make the cuts, and so the last bits of a result, vary.
"""

import math
from typing import NamedTuple

import numpy as np

from service.estimation.sample import Sample
from service.families.univariate import Univariate
from service.numerics.arrays import Array, quietly
from service.simulation.study import ESTIMATORS, Study

# In microseconds for one replication: a constant, and a part for each observation.
_CLOSED_FORM = np.array([0, 0.012])
_SEARCH = np.array([4, 0.06])  # times the square of the number of parameters
_PER_ROW = np.array([0.003, 0])
_PER_EXACT_INTERVAL = np.array([0.2, 0])
_PER_BISECTED_QUANTILE = np.array([30, 0])
_PER_UNBOUNDED_PROFILE = np.array([500, 0])
# In searches for a maximum.
_SEARCHES_UNDER_PRIOR = 8
_SEARCHES_PER_INTERVAL = 0.6
_SEARCHES_PER_ROUGH_QUANTILE = 100
_SLOW_LIKELIHOOD = 4  # a count's CDF, or a likelihood with kinks
_MIXTURE_STARTS = 8
_PROBE_SIZE = 8


class Cost(NamedTuple):
    constant: float
    per_observation: float

    def seconds(self, n: int) -> float:
        """For one replication."""
        return 1e-6 * (self.constant + self.per_observation * n)


@quietly
def cost_of(study: Study) -> Cost:
    family, rows = study.family, len(ESTIMATORS) * len(study.truth)
    cost = _PER_ROW * rows * (5 if study.wants_histograms else 1)
    cost += _PER_EXACT_INTERVAL * len(study.truth) * study.wants_coverage
    if isinstance(family, Univariate):
        cost += _CLOSED_FORM * (3 if family.discrete or study.uses_lcg else 1)
        cost += _searching(study, family)
    else:
        cost += _CLOSED_FORM * study.width * math.log2(2 + len(study.theta))
        cost += 10 * _PER_ROW * rows
    return Cost(*cost.tolist())


def _searching(study: Study, family: Univariate) -> Array:
    """The cost of all that the family has no formula for, which a tiny sample reveals."""
    options, theta = study.options, study.theta[:, None]
    probe = Sample(family.draw(np.random.default_rng(0), study.theta, (1, _PROBE_SIZE)))
    is_censored = study.censor_at is not None
    has_formulas = not is_censored and (family.solves_fixed or not family.fixed)
    free, quantiles = len(family.moving_rows), len(options.probabilities)
    search = _SEARCH * max(free, 2) ** 2
    if family.is_rough or (family.discrete and is_censored):
        search = search * _SLOW_LIKELIHOOD
    if any(parameter.shape for parameter in family.parameters):  # a mixture has many starts
        search = search * _MIXTURE_STARTS

    searches, cost = 0.0, np.zeros(2)
    if not has_formulas or family.estimate(probe) is None or family.unbiased(probe, theta) is None:
        searches += 1
    if options.belief.priors and not (
        has_formulas and family.posterior_mode(probe, options.belief) is not None
    ):
        searches += _SEARCHES_UNDER_PRIOR if options.belief.smoothing is None else 1
    if study.wants_coverage and options.interval_method == "wald":
        searches += family.error_axes(probe, theta) is None
    elif study.wants_coverage:
        has_pivots = has_formulas and options.interval_method == "auto"
        asked = probe, theta, options.confidence
        profiles = 0
        if not has_pivots or family.exact_intervals(*asked) is None:
            profiles += free
        if free > 1 and not (
            has_pivots
            and family.exact_quantile_intervals(*asked, options.probabilities) is not None
        ):
            is_slow = family.is_rough or family.discrete
            profiles += quantiles * (_SEARCHES_PER_ROUGH_QUANTILE if is_slow else 1)
        searches += _SEARCHES_PER_INTERVAL * profiles
        cost += _PER_UNBOUNDED_PROFILE * family.unbounded * profiles
    if type(family).quantile is Univariate.quantile:
        cost += _PER_BISECTED_QUANTILE * quantiles
    return cost + searches * search
