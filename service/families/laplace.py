"""The Laplace distribution."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import gammaln

from service.families.common.location_scale import SCALE, LocationScale, mean_distance, standardised
from service.families.domains import REAL
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Theta, stack
from service.numerics.logs import LOG_2


class Laplace(LocationScale):
    name = "laplace"
    about = About(
        suits="Symmetric data with a sharp peak and exponential tails: differences, errors.",
        density="exp(−|x − location| / scale) / (2 scale)",
        estimators="The median (midway between the middle values) and the mean distance from it. "
        "The expected order statistics make the scale exactly unbiased. Standard errors are from "
        "the expected information, since the likelihood has kinks. Profile intervals.",
        scipy="laplace(loc=location, scale=scale)",
        r="extraDistr::dlaplace(x, mu = location, sigma = scale)",
    )
    parameters = (Parameter("location", REAL, shifts=True, rough=True), SCALE)
    solves_fixed = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        return -np.log(2 * theta[1]) - np.abs(standardised(x, theta))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return _log_cdf(standardised(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return _log_cdf(-standardised(x, theta))

    def standard_quantile(self, probability: Array, theta: Theta) -> Array:
        return np.copysign(np.log(2 * np.minimum(probability, 1 - probability)), probability - 0.5)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        return theta[0], theta[1] * math.sqrt(2)

    def bracket(self, row: int, lowest: Array, highest: Array) -> tuple[Array, Array]:
        far = np.full_like(lowest, np.inf)
        return -far, far

    def corners(self, theta: Theta) -> tuple[float, ...]:
        return (theta.ravel()[0],)

    def estimate(self, values: Values) -> Theta:
        location = self.fixed["location"] if "location" in self.fixed else _median(values)
        return self.with_fixed(stack(location, mean_distance(values, location)))

    def error_axes(self, values: Values, theta: Theta) -> Array:
        return np.eye(2)[:, self.free_rows, None] * (theta[1] / np.sqrt(values.n))

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        scale = theta[1] / (1 + self._scale_bias(values.n))
        return labelled(np.array([theta[0], scale]), Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return stack(0.0, truth[1] * self._scale_bias(np.asarray(n)))

    def _scale_bias(self, n: Array) -> Array | float:
        """Relative to the scale."""
        if self.fixed:
            return 0.0
        # Past 1e8 the shortfall is too small a part of n for its changes to show.
        sizes, positions = np.unique(np.clip(np.rint(n), 1, 1e8), return_inverse=True)
        return -np.array([_shortfall(size) for size in sizes])[positions] / n


def _log_cdf(z: Array) -> Array:
    return np.where(z < 0, z - LOG_2, np.log1p(-0.5 * np.exp(-z)))


def _median(values: Values) -> Array:
    """The middle of the locations that all reach the maximum."""
    # The slack lets weights that split evenly survive rounding.
    low, high = values.quantile(0.5 - 1e-13), values.quantile(0.5 + 1e-13)
    return low + (high - low) / 2


@lru_cache(maxsize=1024)
def _shortfall(n: float) -> float:
    """n − E Σ |Z − median| = 2 Σ (2 − n / k) P(Binomial(n, ½) ≥ k), over k > n / 2.

    The sum of distances is ∫ min(K, n − K) dz, where K counts the values below z.
    """
    k = np.arange(min(n, n // 2 + 5 * math.isqrt(int(n)) + 5), n / 2, -1)
    chances = np.exp(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) - n * LOG_2)
    return float(2 * (2 - n / k) @ np.cumsum(chances))
