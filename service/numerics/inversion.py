"""Bisection for the first point at which a monotone condition holds."""

from collections.abc import Callable

import numpy as np

from service.numerics.arrays import Array, Mask

_MAGNITUDE_BITS = np.int64(2**63 - 1)


def _rank(bits: Array) -> Array:
    """Maps the bits of floats to integers in the same order, and back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE_BITS)


def smallest_float(
    holds: Callable[[Array], Mask], shape: tuple[int, ...], lower: float, upper: float
) -> Array:
    """Halving the floats between the ends, not the distance, finds any magnitude in 64 steps."""
    low, high = (_rank(np.full(shape, float(end)).view(np.int64)) for end in (lower, upper))
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        reached = holds(np.asarray(_rank(middle)).view(np.float64))
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return np.asarray(_rank(high)).view(np.float64)


def smallest_whole(
    holds: Callable[[Array], Mask], shape: tuple[int, ...], ceiling: Array | float
) -> Array:
    """The first of 0, 1, … that holds. The ceiling holds by definition and is never tried."""
    low, high = np.full(shape, -1.0), np.full(shape, ceiling)
    while True:
        trial = np.minimum(np.floor(low / 2 + high / 2), 8 * low + 15)
        unsettled = (low < trial) & (trial < high)
        if not unsettled.any():
            return high
        reached = holds(np.where(unsettled, trial, 0))
        high = np.where(unsettled & reached, trial, high)
        low = np.where(unsettled & ~reached, trial, low)
