"""The Gumbel distribution of maxima."""

import math

import numpy as np

from service.families.common import extreme_value
from service.families.common.location_scale import LocationScale, standardised
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About
from service.families.values import Values
from service.numerics.arrays import Array, Theta
from service.numerics.logs import log_failure


class Gumbel(LocationScale):
    name = "gumbel"
    about = About(
        suits="Maxima of light-tailed quantities: annual floods, wind speeds, peak loads.",
        density="exp(−z − exp(−z)) / scale, z = (x − location) / scale",
        estimators="Halley's method on the scale's profile, which has one maximum. "
        "Cox–Snell correction in closed form. Profile intervals.",
        scipy="gumbel_r(loc=location, scale=scale)",
        r="evd::dgumbel(x, loc = location, scale)",
    )

    def log_density(self, x: Array, theta: Theta) -> Array:
        log_exceedances = -standardised(x, theta)
        return log_exceedances - np.exp(log_exceedances) - np.log(theta[1])

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return -np.exp(-standardised(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return log_failure(-standardised(x, theta))

    def standard_quantile(self, probability: Array, theta: Theta) -> Array:
        return -np.log(-np.log(probability))

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        location, scale = theta
        return location + scale * np.euler_gamma, scale * (math.pi / math.sqrt(6))

    def estimate(self, values: Values) -> Theta:
        mirrored, unit = _mirrored(values)
        shape, location = extreme_value.fit(mirrored)
        return np.array([values.smallest - unit * location, unit / shape])

    def error_axes(self, values: Values, theta: Theta) -> Array:
        mirrored, unit = _mirrored(values)
        relative, drag, own = extreme_value.error_axes(mirrored, unit / theta[1])
        return np.array([[unit * drag, unit * own], [theta[1] * relative, 0 * own]])

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        scale_bias = extreme_value.SHAPE_VARIANCE - extreme_value.SHAPE_BIAS
        scale = theta[1] / (1 + scale_bias / values.n)
        location = theta[0] + scale * extreme_value.LOCATION_BIAS / values.n
        return labelled(np.array([location, scale]), Method.CORRECTED)


def _mirrored(values: Values) -> tuple[Values, Array]:
    """The maxima as minima between −1 and 0, and the unit that they are then in."""
    unit = values.largest - values.smallest
    return values.like((values.smallest[:, None] - values.x) / unit[:, None]), unit
