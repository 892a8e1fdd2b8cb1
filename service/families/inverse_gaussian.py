"""The inverse Gaussian distribution."""

import math

import numpy as np
from scipy.special import erfcx, ndtri, stdtrit

from service.families.common.rates import RateEvidence
from service.families.common.summaries import mean_log, remembered
from service.families.domains import POSITIVE, POSITIVE_OR_INFINITE
from service.families.family import Method, Model, Unbiased, labelled
from service.families.inverse_gamma import InverseGamma
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate, tails
from service.families.values import Values
from service.numerics.arrays import Array, Theta, by_distinct, some, stack
from service.numerics.logs import LOG_2PI, log_complement
from service.numerics.stirling import polynomial

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)
_ITERATIONS = 50


class InverseGaussian(Univariate):
    name = "inverse-gaussian"
    about = About(
        suits="The time that a drifting process takes to reach a level: repairs, reactions, wear.",
        density="√(shape / (2π x³)) exp(−shape (x − mean)² / (2 mean² x))",
        estimators="Closed form. The factor (n − 3) / n makes the shape unbiased. "
        "Intervals are exact: t for the mean and χ² for the shape.",
        scipy="invgauss(mu=mean / shape, scale=shape)",
        r="statmod::dinvgauss(x, mean, shape)",
    )
    # Censored data may show no drift at all, which is an infinite mean.
    parameters = (
        Parameter("mean", POSITIVE_OR_INFINITE, limit="Lévy"),
        Parameter("shape", POSITIVE),
    )
    support = POSITIVE
    solves_fixed = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        mean, shape = theta
        excess = _excess(x, mean)
        return -0.5 * (shape / x * excess * excess + 3 * np.log(x) + (LOG_2PI - np.log(shape)))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        log_tail, is_upper = _log_smaller_tail(x, theta)
        return np.where(is_upper, log_complement(log_tail), log_tail)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        log_tail, is_upper = _log_smaller_tail(x, theta)
        return np.where(is_upper, log_tail, log_complement(log_tail))

    def quantile(self, probability: Array, theta: Theta) -> Array:
        """Newton's method in ln x. Both log-tails are concave in it, so from a bound on the far
        side the steps never overshoot. The bounds are Φ(z) ≤ CDF ≤ 2Φ(z), and the Lévy limit.
        """
        upper, half = probability > 0.5, ndtri(probability / 2)
        above = np.fmin(_at_score(ndtri(probability), theta), theta[1] / half**2)
        x = np.where(upper, above, _at_score(half, theta))
        level = np.where(upper, np.log1p(-probability), np.log(probability))
        for _ in range(_ITERATIONS):
            log_tail, is_upper = _log_smaller_tail(x, theta)
            log_tail = np.where(is_upper == upper, log_tail, log_complement(log_tail))
            step = (log_tail - level) * np.exp(log_tail - self.log_density(x, theta) - np.log(x))
            x = np.where(np.isnan(step), x, x * np.exp(np.where(upper, step, -step)))
            if not np.any(np.abs(log_tail - level) > 1e-7):
                break
        return x

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        mean, shape = theta
        return mean, mean * np.sqrt(mean / shape)

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        # z² is χ² with one degree of freedom, and each z² has two roots whose product is mean².
        root = _at_score(-np.abs(random.standard_normal(shape)), theta)
        ratio = root / theta[0]
        return np.where(random.random(shape) * (1 + ratio) <= 1, root, theta[0] / ratio)

    def reference_priors(self) -> dict[str, Model]:
        """Jeffreys' mean^(−3/2): under 1/mean the posterior is improper at the limit."""
        return {"mean": Model(InverseGamma(), np.array([0.5, 0.0]))}

    def log_prior(self, x: Array, theta: Theta) -> Array:
        return np.where(x > 0, self.log_density(x, theta), -np.inf)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        mean, shape = theta
        squares = shape * _dispersion_about(values, mean)
        return -0.5 * values.n * (squares + 3 * mean_log(values) + (LOG_2PI - np.log(shape)))

    def estimate(self, values: Values) -> Theta:
        mean = self.fixed.get("mean", values.mean)
        return self.with_fixed(stack(mean, 1 / _dispersion_about(values, mean)))

    def error_axes(self, values: Values, theta: Theta) -> Array:
        axes = np.zeros((2, *theta.shape))
        axes[0, 0] = self.mean_and_sd(theta)[1] / np.sqrt(values.n)
        axes[1, 1] = theta[1] * np.sqrt(2 / values.n)
        return axes[:, self.free_rows] if self.fixed else axes

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        return labelled(np.array([theta[0], self._evidence(values, theta).mode]), Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return stack(0.0, truth[1] * (n / np.maximum(self._freedom(n) - 2, 0) - 1))

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        mean, shape = theta
        if "shape" in self.fixed:
            reach = ndtri(tails(confidence)) / np.sqrt(values.n)
        else:
            freedom = self._freedom(values.n)
            reach = by_distinct(stdtrit, freedom, tails(confidence)) / np.sqrt(freedom)
        means = mean / np.maximum(1 - reach * np.sqrt(mean / shape), 0)
        return np.array([means, self._evidence(values, theta).interval(confidence)])

    def _freedom(self, n: Array | float) -> Array | float:
        return n if "mean" in self.fixed else n - 1

    def _evidence(self, values: Values, theta: Theta) -> RateEvidence:
        """n × shape / its estimate is χ²."""
        return RateEvidence(np.divide(self._freedom(values.n), 2), values.n / (2 * theta[1]))


def _excess(x: Array, mean: Array) -> Array:
    """x / mean − 1, without cancellation, and also for an infinite mean."""
    mean = np.minimum(mean, np.finfo(float).max)
    return (x - mean) / mean


@remembered
def _dispersion(values: Values) -> Array:
    """The mean of 1/x less 1/mean, as a sum of positive terms."""
    terms = _excess(values.x, values.mean[:, None])
    terms *= terms
    terms /= values.x
    return values.average(terms)


def _dispersion_about(values: Values, mean: Array) -> Array:
    """The mean of (x / mean − 1)² / x."""
    return _dispersion(values) + _excess(values.mean, mean) ** 2 / values.mean


def _at_score(z: Array, theta: Theta) -> Array:
    """The x at which √(shape / x) (x / mean − 1) = z."""
    mean, shape = theta
    drift = shape / mean
    root = (np.abs(z) + np.sqrt(z * z + 4 * drift)) / 2
    return shape * np.where(z > 0, root / drift, 1 / root) ** 2


def _mills(z: Array) -> Array:
    """Φ(−z) / φ(z)."""
    return math.sqrt(math.pi / 2) * erfcx(z / math.sqrt(2))


def _mills_descent(z: Array) -> Array:
    """−d/dz of `_mills`."""
    inverse = 1 / (z * z)
    return np.where(z > 100, polynomial(inverse, (0, 1, -3, 15, -105)), 1 - z * _mills(z))


def _log_smaller_tail(x: Array, theta: Theta) -> tuple[Array, Array]:
    """ln of a tail below 0.7, and whether it is the upper one.

    With Mills' ratio R, the CDF is φ(z) (R(−z) + R(z + 2h)) and the rest φ(z) (R(z) − R(z + 2h)).
    """
    mean, shape = theta
    h = np.sqrt(shape / x)
    z = h * _excess(x, mean)
    is_upper = z > -0.5
    sign = np.where(is_upper, 1, -1)
    ratios = _mills(sign * z) - sign * _mills(z + 2 * h)
    cancels = h < 0.01 * np.maximum(z, 1)
    if some(cancels):
        slopes = (
            w * _mills_descent(z + h * (1 + t)) for t, w in zip(_NODES, _WEIGHTS, strict=True)
        )
        ratios = np.where(cancels & is_upper, h * sum(slopes), ratios)
    return np.log(ratios) - 0.5 * (z * z + LOG_2PI), is_upper
