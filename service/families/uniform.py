"""The continuous uniform distribution."""

import math

import numpy as np

from service.families.domains import REAL
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate, tails
from service.families.values import Values
from service.numerics.arrays import Array, Theta

_OUTWARD = np.array([[-1.0], [1.0]])


class Uniform(Univariate):
    name = "uniform"
    about = About(
        suits="Values equally likely between two unknown ends: rounding error, random delays.",
        density="1 / (upper − lower)",
        estimators="The smallest and the largest value; moving each out by the mean gap makes it "
        "unbiased. Intervals are exact, and those of the ends begin at the estimate. Standard "
        "errors are the estimates' own sd, since there is no information matrix.",
        scipy="uniform(loc=lower, scale=upper - lower)",
        r="dunif(x, min = lower, max = upper)",
    )
    parameters = tuple(
        Parameter(name, REAL, shifts=True, rough=True, is_endpoint=True)
        for name in ("lower", "upper")
    )
    support = REAL
    solves_fixed = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        lower, upper = theta
        return np.where((x < lower) | (x > upper), -np.inf, -np.log(upper - lower))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return _log_share(x - theta[0], theta[1] - x)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return _log_share(theta[1] - x, x - theta[0])

    def quantile(self, probability: Array, theta: Theta) -> Array:
        return theta[0] + probability * _width(theta)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        return theta[0] + _width(theta) / 2, _width(theta) / math.sqrt(12)

    def conflict(self, theta: Theta) -> str | None:
        return "`lower` must be below `upper`." if np.any(theta[0] >= theta[1]) else None

    def step_units(self, theta: Theta) -> tuple[Array, Array]:
        return _width(theta), _width(theta)

    def bracket(self, row: int, lowest: Array, highest: Array) -> tuple[Array, Array]:
        far = np.full_like(lowest, np.inf)
        return (highest, far) if row else (-far, lowest)

    def corners(self, theta: Theta) -> tuple[float, ...]:
        return tuple(theta.ravel())

    def starts(self, values: Values) -> list[Theta]:
        ends = np.array([values.smallest, values.largest])
        return [ends + _OUTWARD * _width(ends) / 2]

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        outside = (values.smallest < theta[0]) | (values.largest > theta[1])
        return np.where(outside & (values.n > 0), -np.inf, -values.n * np.log(_width(theta)))

    def estimate(self, values: Values) -> Theta:
        theta = self.with_fixed(np.array([values.smallest, values.largest]))
        return np.where(np.isfinite(self.log_likelihood(values, theta)), theta, np.nan)

    def standard_errors(self, values: Values, theta: Theta) -> Theta:
        # The gap at either end is width × Beta(1, n).
        n = values.n
        error = _width(theta) / (n + 1) * np.sqrt(n / (n + 2))
        return np.abs(self._outward) * error

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        return labelled(theta + self._outward * _width(theta) / self._gaps(values), Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        inward = -self._outward.reshape(2, *(1,) * (truth.ndim - 1))
        return inward * _width(truth) / (n + 1)

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        # An end lies more than t estimated widths beyond its estimate with chance (1 + t)^−gaps.
        reach = _width(theta) * np.expm1(-math.log1p(-confidence) / self._gaps(values))
        return np.sort(np.stack([theta, theta + self._outward * reach], axis=1), axis=1)

    def exact_quantile_intervals(
        self, values: Values, theta: Theta, confidence: float, probabilities: Array
    ) -> Array:
        p = probabilities[:, None, None]
        if self.fixed:
            return self.quantile(p, self.exact_intervals(values, theta, confidence))
        # The quantile's position T between the extremes has P(T ≤ t) = (1 − p)ⁿ / (1 − t)ⁿ⁻¹ up to
        # t = p, and P(T > t) = pⁿ / tⁿ⁻¹ from there on.
        level, power = tails(confidence), 1 / self._gaps(values)
        below = 1 - (1 - p) * ((1 - p) / level) ** power
        above = p * (p / (1 - level)) ** power
        return self.quantile(np.where(level <= 1 - p, below, above), theta)

    @property
    def _outward(self) -> Array:
        """The direction in which each end lies from its estimate; 0 if it is fixed."""
        return _OUTWARD * [[parameter.name not in self.fixed] for parameter in self.parameters]

    def _gaps(self, values: Values) -> Array:
        """How many of the n + 1 gaps that the values leave lie within the estimated range."""
        gaps = values.n + 1 - len(self.free_rows)
        return np.where(gaps > 0, gaps, np.nan)


def _width(theta: Theta) -> Array:
    return theta[1] - theta[0]


def _log_share(part: Array, rest: Array) -> Array:
    """ln(part / (part + rest)), where a negative length counts as none."""
    return -np.log1p(np.maximum(rest, 0) / np.abs(np.maximum(part, 0)))
