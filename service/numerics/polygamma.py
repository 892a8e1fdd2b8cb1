"""The derivatives of ln Γ, less the leading terms that cancel in likelihood equations."""

import math

import numpy as np
from scipy.special import digamma, zeta

from service.numerics.arrays import Array, some
from service.numerics.stirling import BERNOULLI, SERIES_FROM, polynomial

_DIGAMMA = tuple(b / (2 * k) for k, b in enumerate(BERNOULLI, 1))
_ZETA = {
    power: tuple(
        b * math.comb(2 * k + power - 2, 2 * k) / (power - 1) for k, b in enumerate(BERNOULLI, 1)
    )
    for power in (2, 3)
}
# SciPy's zeta is one call but slow for each element, so it serves only this few.
_FEW = 100


def digamma_gap(a: Array) -> Array:
    """ln a − ψ(a), which falls from 1/a near 0 to 1/(2a) at ∞."""
    plain = np.log(a) - digamma(a)
    large = a > SERIES_FROM
    if not some(large):
        return plain
    inverse = 1 / a
    series = inverse * (0.5 + inverse * polynomial(inverse * inverse, _DIGAMMA))
    return np.where(large, series, plain)


def trigamma_gap(a: Array) -> Array:
    """a² ψ′(a) − a, which falls from 1 at 0 to ½ at ∞."""
    return _zeta_gap(2, a)


def tetragamma_gap(a: Array) -> Array:
    """−a³ ψ″(a) − a, which falls from 2 at 0 to 1 at ∞."""
    return 2 * _zeta_gap(3, a)


def _zeta_gap(power: int, a: Array) -> Array:
    """aᵖ ζ(p, a) − a / (p − 1), to 13 digits."""
    if a.size <= _FEW and not some(a > 200):
        return 1 + a**power * zeta(power, a + 1) - a / (power - 1)
    # Stirling's series at a + SERIES_FROM, brought back to a by a recurrence of positive terms.
    at = a + SERIES_FROM
    inverse = 1 / at
    gap = 0.5 + inverse * polynomial(inverse * inverse, _ZETA[power])
    for offset in range(SERIES_FROM - 1, -1, -1):
        below = a + offset
        ratio = below / at
        if power == 2:
            gap = 1 / at + ratio * ratio * gap
        else:
            gap = (1 + ratio / 2) / at + ratio * ratio * ratio * gap
        at = below
    return gap
