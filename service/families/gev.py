"""The generalized extreme-value distribution."""

import numpy as np
from scipy.special import gammaln, zeta

from service.families.common import extreme_value
from service.families.common.location_scale import (
    LOCATION,
    SCALE,
    LocationScale,
    quartile_range,
    standardised,
)
from service.families.common.tail_shape import (
    ESTIMATORS,
    REGULAR_ABOVE,
    SHAPE,
    SPARE_SHAPES,
    bent,
    is_correctable,
    nonzero,
    profile_starts,
    straightened,
)
from service.families.parameter import About
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, stack
from service.numerics.logs import log_failure


class Gev(LocationScale):
    name = "gev"
    about = About(
        suits="Block maxima, such as annual floods or sea levels. A positive shape is a heavy "
        "tail, and a negative one an upper end.",
        density="t^(shape + 1) exp(−t) / scale, "
        "t = (1 + shape (x − location) / scale)^(−1 / shape)",
        estimators=ESTIMATORS,
        scipy="genextreme(c=-shape, loc=location, scale=scale)",
        r="evd::dgev(x, loc = location, scale, shape)",
    )
    parameters = (LOCATION, SCALE, SHAPE)
    unbounded = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        y = _gumbel_variate(x, theta)
        inside = (-1 - theta[2]) * y - np.exp(-y) - np.log(theta[1])
        return np.where(np.isinf(y), -np.inf, inside)

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return -np.exp(-_gumbel_variate(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return log_failure(-_gumbel_variate(x, theta))

    def standard_quantile(self, probability: Array, theta: Theta) -> Array:
        return bent(_gumbel_quantile(probability), theta[2])

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        location, scale, shape = theta[0], theta[1], nonzero(theta[2])
        series = shape * (np.euler_gamma + shape * (zeta(2) / 2 + shape * zeta(3) / 3))
        log_gamma = np.where(np.abs(shape) < 1e-4, series, gammaln(1 - shape))
        mean = location + scale * np.expm1(log_gamma) / shape
        spread = np.sqrt(np.expm1(extreme_value.log_moment_ratio(-shape))) / np.abs(shape)
        sd = scale * np.exp(log_gamma) * spread
        return np.where(shape >= 1, np.inf, mean), np.where(shape >= 0.5, np.inf, sd)

    def starts(self, values: Values) -> list[Theta]:
        if "shape" in self.fixed:
            return [self._start(values, self.fixed["shape"])]
        return profile_starts(values, values.smallest, _gumbel_fit)

    def spare_starts(self, values: Values) -> list[Theta]:
        return [] if "shape" in self.fixed else [self._start(values, s) for s in SPARE_SHAPES]

    def regular(self, theta: Theta) -> Mask:
        return theta[2] > REGULAR_ABOVE

    def correctable(self, theta: Theta, n: Array) -> Mask:
        return is_correctable(theta[2], n)

    def corners(self, theta: Theta) -> tuple[float, ...]:
        location, scale, shape = theta.ravel()
        return (location - scale / shape,) if shape else ()

    def _start(self, values: Values, shape: Array) -> Theta:
        """The fit of the quartiles, widened or moved until the extremes are plausible."""
        rarest = 0.5 / np.maximum(values.n, 2)
        probabilities = stack(rarest, 0.25, 0.5, 0.75, 1 - np.maximum(rarest, 1e-6))
        first, lower, z, upper, last = bent(_gumbel_quantile(probabilities), shape)
        last = np.where(shape < 0, last, np.inf)
        anchor = values.quantile(0.5)
        if "location" in self.fixed:
            anchor, z = self.fixed["location"], np.zeros(1)
        if "scale" in self.fixed:
            scale = self.fixed["scale"]
            location = np.minimum(anchor - scale * z, values.smallest - scale * first)
            return stack(np.maximum(location, values.largest - scale * last), scale, shape)
        needed = np.maximum(
            (values.smallest - anchor) / (first - z), (values.largest - anchor) / (last - z)
        )
        scale = np.maximum(quartile_range(values) / (upper - lower), needed)
        return stack(anchor - scale * z, scale, shape)


def _gumbel_variate(x: Array, theta: Theta) -> Array:
    return straightened(standardised(x, theta), theta[2])


def _gumbel_quantile(probability: Array) -> Array:
    return -np.log(-np.log(probability))


def _gumbel_fit(y: Values) -> tuple[Array, Array]:
    """The location and scale of values whose smallest is 0."""
    shape, location = extreme_value.fit(y.like(-y.x))
    return -location, 1 / shape
