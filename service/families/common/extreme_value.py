"""The smallest-extreme-value fit, which is the Weibull's in ln x and the Gumbel's in −x.

The standard variable z = shape × (y − location) has the density exp(z − eᶻ).
"""

import math

import numpy as np
from scipy.special import gammaln, zeta

from service.families.values import Values
from service.numerics.arrays import Array, dot, take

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


def fit(y: Values, failures: Values | None = None) -> tuple[Array, Array]:
    """The shape and location for values whose largest is 0; NaN where no maximum is verified.

    If some of the values are right-censored, `failures` are the others. The shape k solves
    g(k) = Σ y eᵏʸ / Σ eᵏʸ − mean(failures) − 1/k = 0. Since g rises, its root is the one maximum.
    """
    failures = failures or y
    x, weights, mean, n = y.x, y.weights, failures.mean, failures.n
    # The start matches the variance. No root lies below −1/mean.
    k = np.maximum(np.sqrt(_ZETA_2 / y.variance), -1 / mean) if failures is y else -1 / mean
    results, rows = np.empty((2, len(k))), np.arange(len(k))
    for iteration in range(_ITERATIONS):
        total, centre, variance, skew = _tilted_cumulants(x, weights, k)
        # k × g, and its first two derivatives in the relative step.
        square = k * k
        score, slope = k * (centre - mean) - 1, square * variance + 1
        halley = slope - score * (square * k * skew / 2 - 1) / slope
        step = np.maximum(score / -np.maximum(halley, slope / 2), -0.5)
        change, going = k * step, np.abs(step) >= _LAST_STEP
        k, count = k + change, np.count_nonzero(going)
        if 2 * count < len(k) or iteration == _ITERATIONS - 1:
            log_total = np.log(total / n) + change * (centre + change * variance / 2)
            results[:, rows] = k, log_total / k
            if not count:
                break
            left = np.flatnonzero(going)
            x, weights = take(x, left), None if weights is None else take(weights, left)
            rows, mean, n, k = rows[left], mean[left], n[left], k[left]
    else:
        results[:, rows] = np.nan
    return results[0], results[1]


def error_axes(y: Values, shape: Array) -> tuple[Array, Array, Array]:
    """At the MLE: the shape's relative error, how far the location moves with it, and its own."""
    total, centre, variance, _ = _tilted_cumulants(y.x, y.weights, shape)
    relative = (y.n * (1 + shape * shape * variance)) ** -0.5
    return relative, relative * (centre - np.log(total / y.n) / shape), y.n**-0.5 / shape


def _tilted_cumulants(y: Array, weights: Array | None, k: Array) -> tuple[Array, ...]:
    """Σ weight × eᵏʸ, and the first three cumulants of y under those terms as weights."""
    terms = y * k[:, None]
    np.exp(terms, out=terms)
    if weights is not None:
        terms *= weights
    total = np.add.reduce(terms, axis=-1)
    centre = dot(terms, y) / total
    terms *= y
    second = dot(terms, y) / total
    terms *= y
    squared = centre * centre
    variance = second - squared
    return total, centre, variance, dot(terms, y) / total - centre * (3 * variance + squared)


def log_moment_ratio(t: Array) -> Array:
    """ln Γ(1 + 2t) − 2 ln Γ(1 + t), by its series where the two cancel."""
    series = t * t * (_ZETA_2 - t * (2 * _ZETA_3 - t * (7 * math.pi**4 / 180 - t * 6 * _ZETA_5)))
    return np.where(np.abs(t) < 1e-3, series, gammaln(1 + 2 * t) - 2 * gammaln(1 + t))
