"""The smallest-extreme-value fit, which is the Weibull's in ln x and the Gumbel's in −x.

The standard variable z = shape × (y − location) has the density exp(z − eᶻ).
"""

import math

import numpy as np
from scipy.special import gammaln, zeta

from service.families.arrays import Array, take
from service.families.values import Values

_ITERATIONS = 100
# Halley's method triples the digits, so the step after this one would be below rounding.
_LAST_STEP = 3e-5

# First-order biases of the MLE, times n (Cox–Snell): of the location in units of 1/shape, and of
# the shape relative to itself. Likewise n × the variances, of the location and of 1/shape.
_ZETA_2, _ZETA_3, _ZETA_5 = (float(zeta(power)) for power in (2, 3, 5))
_SCORE = 1 - float(np.euler_gamma)
SHAPE_BIAS = (3 * _ZETA_2 - _ZETA_3) / _ZETA_2**2
SHAPE_VARIANCE = 1 / _ZETA_2
LOCATION_VARIANCE = 1 + _SCORE**2 / _ZETA_2
LOCATION_BIAS = _SCORE * (SHAPE_BIAS - SHAPE_VARIANCE) + SHAPE_VARIANCE / 2 - 1


def fit(y: Values) -> tuple[Array, Array]:
    """The shape and location for values whose largest is 0; NaN where there is no maximum.

    The shape k solves g(k) = Σ y eᵏʸ / Σ eᵏʸ − mean(y) − 1/k = 0. Since g rises, the root is the
    one maximum, and it is at least −1/mean(y).
    """
    shape, location = np.full((2, len(y.x)), np.nan)
    rows, mean, n = np.arange(len(y.x)), y.mean, y.n
    x, weights = y.x, y.weights
    low, high = -1 / mean, np.full(len(rows), np.inf)
    k = np.maximum(math.sqrt(_ZETA_2) / np.sqrt(y.variance), low)
    for _ in range(_ITERATIONS):
        total, centre, variance, skew = _tilted_cumulants(x, weights, k)
        # k × g, and its first two derivatives in the relative step.
        score, slope, bend = k * (centre - mean) - 1, k * k * variance + 1, k * k * k * skew - 2
        step = -score / np.maximum(slope - score * bend / (2 * slope), slope / 2)
        done = np.abs(step) < _LAST_STEP
        change = k * step
        finished = np.count_nonzero(done | np.isnan(step))
        if finished:
            log_total = np.log(total / n) + change * (centre + change * variance / 2)
            shape[rows] = np.where(done, k + change, np.nan)
            location[rows] = log_total / shape[rows]
            if finished == len(rows):
                break
        low, high = np.where(score < 0, k, low), np.where(score > 0, k, high)
        k = k + change
        k = np.where(done | ((low <= k) & (k <= high)), k, np.sqrt(low) * np.sqrt(high))
        if 2 * finished > len(rows):
            left = np.flatnonzero(np.abs(step) >= _LAST_STEP)
            x, weights = take(x, left), None if weights is None else take(weights, left)
            rows, mean, n, low, high, k = (a[left] for a in (rows, mean, n, low, high, k))
    return shape, location


def error_axes(y: Values, shape: Array) -> tuple[Array, Array, Array]:
    """At the MLE: the shape's relative error, how far the location moves with it, and its own."""
    total, centre, variance, _ = _tilted_cumulants(y.x, y.weights, shape)
    relative = 1 / np.sqrt(y.n * (1 + shape * shape * variance))
    return relative, relative * (centre - np.log(total / y.n) / shape), 1 / (shape * np.sqrt(y.n))


def _tilted_cumulants(y: Array, weights: Array | None, k: Array) -> tuple[Array, ...]:
    """Σ weight × eᵏʸ, and the first three cumulants of y under those terms as weights."""
    terms = y * k[:, None]
    np.exp(terms, out=terms)
    if weights is not None:
        terms *= weights
    total = np.add.reduce(terms, axis=-1)
    moments = []
    for _ in range(3):
        terms *= y
        moments.append(np.add.reduce(terms, axis=-1) / total)
    centre, second, third = moments
    variance = second - centre * centre
    return total, centre, variance, third - centre * (3 * variance + centre * centre)


def log_moment_ratio(t: Array) -> Array:
    """ln Γ(1 + 2t) − 2 ln Γ(1 + t), by its series where the two cancel."""
    series = t * t * (_ZETA_2 - t * (2 * _ZETA_3 - t * (7 * math.pi**4 / 180 - t * 6 * _ZETA_5)))
    return np.where(np.abs(t) < 1e-3, series, gammaln(1 + 2 * t) - 2 * gammaln(1 + t))
