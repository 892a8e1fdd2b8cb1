"""Logarithms of the regularised incomplete gamma and beta functions, precise in both tails.

SciPy gives the body. A far tail is the kernel at its start times an integral that decays almost
exponentially, which Gauss–Laguerre quadrature finds to rounding error, with nothing to underflow.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc, betaincc, gammainc, gammaincc, ndtr

from service.numerics.arrays import Array, Mask, some
from service.numerics.logs import log_complement
from service.numerics.stirling import beta_deviance, log_beta_kernel, log_gamma_kernel

_NODES, _WEIGHTS = np.polynomial.laguerre.laggauss(16)
_UNDERFLOW = 1e-200
# Past this shape SciPy's series stops short, from 4.5 standard deviations below the mean.
HUGE_SHAPE, _FOUR_SIGMA = 1e5, 3e-5
# With both parameters past this, SciPy's beta functions grow slow, and in the end fail.
HUGE_BETA = 1e8


def log_lower_gamma(a: Array | float, x: Array | float) -> Array:
    """ln P(a, x), the log-CDF of a gamma variable with shape a and rate 1."""
    return _log_gamma_tail(a, x, upper=False)


def log_upper_gamma(a: Array | float, x: Array | float) -> Array:
    """ln Q(a, x) = ln(1 − P(a, x))."""
    return _log_gamma_tail(a, x, upper=True)


def log_incomplete_beta(a: Array | float, b: Array | float, x: Array, y: Array) -> Array:
    """ln Iₓ(a, b), with y = 1 − x to its own precision. The complement is at (b, a, y, x)."""
    upper = np.asarray(x > y)
    # SciPy takes only one of x and y, so it gets the one that has all its digits.
    arguments = np.where(upper, b, a), np.where(upper, a, b), np.minimum(x, y), np.maximum(x, y)
    huge = np.minimum(a, b) > HUGE_BETA
    tail, is_upper = _smaller_tail(
        betainc, _upper_beta, *arguments[:2], np.where(huge, 0, arguments[2])
    )
    if some(huge):
        z = _normal_score(*arguments)
        tail, is_upper = np.where(huge, ndtr(-np.abs(z)), tail), np.where(huge, z > 0, is_upper)
    log_tail = _replaced(np.log(tail), tail < _UNDERFLOW, _far_beta_tail, *arguments)
    return _side(log_tail, is_upper == upper)


def _log_gamma_tail(a: Array | float, x: Array | float, upper: bool) -> Array:
    tail, is_upper = _smaller_tail(gammainc, gammaincc, a, x)
    far = tail < np.where(a > HUGE_SHAPE, _FOUR_SIGMA, _UNDERFLOW)
    return _side(_replaced(np.log(tail), far, _far_gamma_tail, a, x), is_upper == upper)


def _smaller_tail(
    lower: Callable[..., Array], upper: Callable[..., Array], *arguments: Array | float
) -> tuple[Array, Mask]:
    """A tail that determines both, and whether it is the upper one, which SciPy is slower at."""
    tail = lower(*arguments)
    is_upper = tail > 0.9
    return _replaced(tail, is_upper, upper, *arguments), is_upper


def _replaced(
    result: Array, where: Mask, function: Callable[..., Array], *arguments: Array | float
) -> Array:
    """The result, with `function` evaluated only at the places where it takes over."""
    if some(where):
        result = np.asarray(result)
        result[where] = function(*(np.broadcast_to(a, result.shape)[where] for a in arguments))
    return result


def _side(log_tail: Array, wanted: Mask) -> Array:
    return _replaced(log_tail, ~wanted, log_complement, log_tail)


def _upper_beta(a: Array, b: Array, x: Array) -> Array:
    """1 − Iₓ(a, b). SciPy's is far slower, so it serves only where rounding 1 − x would show."""
    delicate = (x < 1e-3) | (b > 1e3)
    return _replaced(betainc(b, a, 1 - x), delicate, betaincc, a, b, x)


def _normal_score(a: Array, b: Array, x: Array, y: Array) -> Array:
    """The z with Φ(z) = Iₓ(a, b), to order min(a, b)^(−3/2): the signed root, adjusted for skew."""
    excess, skew = b * x - a * y, 1 / a - 1 / b
    root = np.copysign(np.sqrt(2 * beta_deviance(a, b, x, y)), excess)
    return root + (skew / 3 - excess * (skew * skew / 36 + 1 / (4 * a * b))) / np.sqrt(
        1 / a + 1 / b
    )


def _far_gamma_tail(a: Array, x: Array) -> Array:
    """The tail beyond x, as an integral over s = ln(t / x)."""
    slope = x - a
    return _log_tail(log_gamma_kernel(a, x), slope, lambda s: x * (np.expm1(s) - s))


def _far_beta_tail(a: Array, b: Array, x: Array, y: Array) -> Array:
    """The tail beyond x ≤ ½, as an integral over s = logit t − logit x."""

    def bend(s: Array) -> Array:
        return (a + b) * (np.log1p(x * np.expm1(s)) - x * s)

    return _log_tail(log_beta_kernel(a, b, x, y), b * x - a * y, bend)


def _log_tail(log_kernel: Array, slope: Array, bend: Callable[[Array], Array]) -> Array:
    """ln ∫ kernel × exp(−slope × s − bend(s)) ds, from 0 in the direction in which it falls."""
    integral = sum(w * np.exp(-bend(t / slope)) for t, w in zip(_NODES, _WEIGHTS, strict=True))
    log_tail = log_kernel + np.log(integral) - np.log(np.abs(slope))
    return np.where(log_kernel == -np.inf, -np.inf, log_tail)
