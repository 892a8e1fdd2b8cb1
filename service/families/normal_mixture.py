"""The mixture of normal distributions."""

from service.families.common.mixture import ESTIMATORS, Mixture
from service.families.domains import REAL
from service.families.normal import Normal
from service.families.parameter import About
from service.numerics.arrays import Array


class NormalMixture(Mixture):
    name = "normal-mixture"
    about = About(
        suits="Measurements from a few unlabelled populations, which show as several humps.",
        density="Σ weights[j] × normal(x; means[j], variances[j])",
        estimators=ESTIMATORS,
        scipy="sum(weights * norm.pdf(x, means, sqrt(variances)))",
        r="sum(weights * dnorm(x, means, sqrt(variances)))",
    )
    support = REAL
    part = Normal()

    def as_normal(self, x: Array) -> Array:
        return x
