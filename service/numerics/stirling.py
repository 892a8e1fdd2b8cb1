"""Ratios of gamma functions, split by Stirling's formula into parts that do not cancel.

This is Loader's saddle-point form. The plain sum of ln Γ terms loses a digit for each factor of
ten in its arguments, and has none left at 1e14.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from service.numerics.arrays import Array, every, some
from service.numerics.logs import LOG_2PI, log_ratio

# B₂, B₄, …, which bring Stirling's series to rounding error from SERIES_FROM on.
BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
SERIES_FROM = 10
# Up to here the plain sums are good to 3e-14, and several times cheaper.
_PLAIN_BELOW = 40
_LARGEST = np.finfo(float).max
_REMAINDER = tuple(b / (2 * k * (2 * k - 1)) for k, b in enumerate(BERNOULLI, 1))
_ATANH = tuple(2 / odd for odd in range(3, 15, 2))


def polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """c₀ + c₁x + …, by Horner's rule in place."""
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= x
    return total + coefficients[0]


def stirling_remainder(a: Array | float) -> Array:
    """ln Γ(a) − ((a − ½) ln a − a + ½ ln 2π), which is about 1/(12a), and 0 at ∞."""
    a = np.asarray(a, dtype=float)
    small = a < SERIES_FROM
    count = np.count_nonzero(small)
    if count < a.size:
        inverse = 1 / a
        series = inverse * polynomial(inverse * inverse, _REMAINDER)
        if not count:
            return series
    plain = gammaln(a) - (a - 0.5) * np.log(a) + (a - LOG_2PI / 2)
    return plain if count == a.size else np.where(small, plain, series)


def log1p_minus(t: Array) -> Array:
    """ln(1 + t) − t, with its relative precision near 0, where it is −t²/2."""
    v = t / (2 + t)  # ln(1 + t) = 2 atanh v
    square = v * v
    return np.where(square < 2e-3, v * (square * polynomial(square, _ATANH) - t), np.log1p(t) - t)


def deviance(x: Array | float, mean: Array | float, excess: Array | None = None) -> Array:
    """x ln(x / mean) + mean − x for x ≥ 0, which is about (mean − x)² / (2x).

    `excess` is mean − x, for callers who know it to more digits than the subtraction leaves.
    """
    x = np.asarray(x)
    excess = mean - x if excess is None else excess
    plain = x * log_ratio(x, mean) + excess
    # Its error is a rounding of the excess, which matters only for a large x.
    if some(x > 1e4):
        plain = np.where(np.abs(excess) < x / 10, -x * log1p_minus(excess / x), plain)
    if np.isfinite(plain).all():
        return plain
    extreme = np.where(np.isinf(mean), np.inf, xlogy(x, x) - xlogy(x, mean) + excess)
    return np.where(np.isfinite(plain), plain, extreme)


def log_peak(a: Array | float) -> Array:
    """ln(aᵃ e⁻ᵃ / Γ(a)), the density of ln X at its mode for a gamma variable of shape a."""
    return 0.5 * (np.log(a) - LOG_2PI) - stirling_remainder(a)


def log_gamma_kernel(a: Array | float, x: Array | float) -> Array:
    """ln(xᵃ e⁻ˣ / Γ(a)). Less ln a, it is the Poisson probability of a > 0 at the mean x."""
    if every(np.less(a, _PLAIN_BELOW)):
        return a * np.log(np.minimum(x, _LARGEST)) - x - gammaln(a)
    return log_peak(a) - deviance(a, x)


def beta_deviance(a: Array | float, b: Array | float, x: Array, y: Array) -> Array:
    """How far ln(xᵃ yᵇ) lies below its maximum, where y = 1 − x is given to its own precision."""
    total, excess = a + b, b * x - a * y
    return deviance(a, total * x, excess) + deviance(b, total * y, -excess)


def log_beta_kernel(a: Array | float, b: Array | float, x: Array, y: Array) -> Array:
    """ln(xᵃ yᵇ / B(a, b)) for a, b > 0."""
    if every(np.less(a + b, _PLAIN_BELOW)):
        return a * np.log(x) + b * np.log(y) - betaln(a, b)
    return log_peak(a) + log_peak(b) - log_peak(a + b) - beta_deviance(a, b, x, y)


def log_gamma_ratio(a: Array | float, step: Array | float) -> Array:
    """ln(Γ(a + step) / (Γ(a) a^step)), which is about step (step − 1) / (2a), and 0 at a = ∞."""
    t = np.asarray(step / a)
    leading = np.where(t == 0, 0, a * log1p_minus(t)) + (step - 0.5) * np.log1p(t)
    return leading + (stirling_remainder(a + step) - stirling_remainder(a))
