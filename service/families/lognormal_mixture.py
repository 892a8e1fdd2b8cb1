"""The mixture of lognormal distributions."""

import numpy as np

from service.families.common.mixture import ESTIMATORS, Mixture
from service.families.domains import POSITIVE
from service.families.lognormal import Lognormal
from service.families.parameter import About
from service.numerics.arrays import Array


class LognormalMixture(Mixture):
    name = "lognormal-mixture"
    about = About(
        suits="Positive amounts with several modes, such as latencies of cache hits and misses.",
        density="Σ weights[j] × lognormal(x; log_means[j], log_variances[j])",
        estimators=ESTIMATORS,
        scipy="sum(weights * lognorm.pdf(x, s=sqrt(log_variances), scale=exp(log_means)))",
        r="sum(weights * dlnorm(x, log_means, sqrt(log_variances)))",
    )
    support = POSITIVE
    part = Lognormal()

    def as_normal(self, x: Array) -> Array:
        return np.log(x)
