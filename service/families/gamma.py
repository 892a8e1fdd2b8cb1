"""The gamma distribution."""

import numpy as np
from scipy.special import xlogy

from service.families.common.gamma_base import GammaBase, Statistics
from service.families.common.rates import GammaKernel
from service.families.common.summaries import remembered
from service.families.domains import POSITIVE
from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Theta
from service.numerics.stirling import deviance

_statistics = remembered(Statistics.of)


class Gamma(GammaBase, GammaKernel):
    name = "gamma"
    about = About(
        suits="Positive amounts with a right skew: waiting times, rainfall, claim sizes.",
        density="rate^shape x^(shape − 1) exp(−rate x) / Γ(shape)",
        estimators="Newton's method on the shape's profile, which has one maximum. Cox–Snell "
        "correction in closed form. Profile intervals; with the shape fixed, all is exact.",
        scipy="gamma(a=shape, scale=1 / rate)",
        r="dgamma(x, shape, rate)",
    )
    parameters = (Parameter("shape", POSITIVE), Parameter("rate", POSITIVE))
    improper_at_zero = ("shape", "rate")
    power = 1

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        shape, rate = theta
        return shape / rate, np.sqrt(shape) / rate

    def log_prior(self, x: Array, theta: Theta) -> Array:
        shape, rate = theta
        if shape > 1 and rate > 0:
            return -deviance(shape - 1, rate * x)
        return xlogy(shape - 1, x) - (rate * x if rate > 0 else 0)

    def as_gamma(self, theta: Theta) -> Theta:
        return theta

    def _statistics(self, values: Values) -> Statistics:
        return _statistics(values)
