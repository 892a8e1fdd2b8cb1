"""The inverse-gamma distribution."""

import numpy as np
from scipy.special import xlogy

from service.families.common.gamma_base import GammaBase, Statistics
from service.families.common.summaries import remembered
from service.families.domains import POSITIVE
from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Theta
from service.numerics.stirling import deviance


class InverseGamma(GammaBase):
    name = "inverse-gamma"
    about = About(
        suits="Positive amounts with a power-law upper tail; the usual prior for a variance.",
        density="scale^shape x^(−shape − 1) exp(−scale / x) / Γ(shape)",
        estimators="Those of the gamma, applied to 1/x.",
        scipy="invgamma(a=shape, scale=scale)",
        r="dgamma(1 / x, shape, rate = scale) / x^2",
    )
    parameters = (Parameter("shape", POSITIVE), Parameter("scale", POSITIVE))
    improper_at_zero = ("shape", "scale")
    power = -1

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        shape, scale = theta
        mean = scale / np.maximum(shape - 1, 0)
        return mean, mean / np.sqrt(np.maximum(shape - 2, 0))

    def log_prior(self, x: Array, theta: Theta) -> Array:
        shape, scale = theta
        return -deviance(shape + 1, scale / x) if scale > 0 else -xlogy(shape + 1, x)

    def _statistics(self, values: Values) -> Statistics:
        return _reciprocal_statistics(values)


@remembered
def _reciprocal_statistics(values: Values) -> Statistics:
    return Statistics.of(values.like(1 / values.x))
