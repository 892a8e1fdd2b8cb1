"""The shape of the GEV and the generalized Pareto, which bends a Gumbel or exponential variate y
into z = (exp(shape × y) − 1) / shape.
"""

from collections.abc import Callable

import numpy as np

from service.families.common.ranking import leaders
from service.families.domains import REAL, Above
from service.families.parameter import Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, blocks, stack

ESTIMATORS = (
    "Newton's method from each peak of the profile over the end of the support. The likelihood is "
    "unbounded, so the MLE is the best interior maximum with shape > −1. Cox–Snell correction for "
    "shapes from −0.2 to 1 and n ≥ 15. Profile intervals."
)

# Below −1 the likelihood grows without bound as the upper end approaches the largest value.
SHAPE = Parameter("shape", REAL, search=Above(-1))
# The MLE is asymptotically normal above this shape.
REGULAR_ABOVE = -0.5
SPARE_SHAPES = np.array([[-0.7], [-0.35], [0.0], [0.5], [1.2], [3.0]])

_BENDS = 32


def is_correctable(shape: Array, n: Array) -> Mask:
    """The first-order bias diverges at a shape of −⅓, and overshoots past 1 and in tiny samples."""
    return (shape > -0.2) & (shape < 1) & (n >= 15)


def nonzero(shape: Array) -> Array:
    """With a negligible shape in place of 0, the general formulas give their limits."""
    return np.where(np.abs(shape) < 1e-60, 1e-60, shape)


def bent(y: Array | float, shape: Array) -> Array:
    shape = nonzero(shape)
    return np.expm1(shape * y) / shape


def straightened(z: Array, shape: Array) -> Array:
    """The inverse of `bent`, and ±∞ at and past the end of the support."""
    shape = nonzero(shape)
    return np.log1p(np.maximum(shape * z, -1)) / shape


def profile_starts(
    values: Values, origin: Array, fit: Callable[[Values], tuple[Array, Array]]
) -> list[Theta]:
    """The location, scale and shape at the peaks of the profile over the end of the support.

    With t = (x − origin) / (largest − origin), each end is one bend u for which
    y = ln(1 + (eᵘ − 1) t) / u has a shape of 0. `fit` gives the MLE of y's location and scale.
    """
    width = values.largest - origin
    t = (values.x - origin[:, None]) / width[:, None]
    # No peak puts the end much closer to the values than they are to each other there.
    least, most = (np.arcsinh(5 - np.log(np.where(d > 0, d, 1).min(axis=1))) for d in (1 - t, t))
    bends = nonzero(np.sinh(np.linspace(-least, most, _BENDS)))
    growth = np.expm1(bends)

    locations, scales, means = np.empty((3, *bends.shape))
    for part in blocks(_BENDS, t.size):
        y = np.log1p(growth[part, :, None] * t) / bends[part, :, None]
        weights = None if values.weights is None else np.tile(values.weights, (len(y), 1))
        straight = Values(y.reshape(-1, t.shape[1]), weights)
        found = (*fit(straight), straight.mean)
        locations[part], scales[part], means[part] = np.reshape(found, (3, *y.shape[:2]))
    shapes = bends * scales
    heights = np.log(growth / shapes) - (means - locations) / scales - bends * means
    candidates = stack(
        origin + width * np.expm1(bends * locations) / growth,
        width * np.exp(bends * locations) * shapes / growth,
        np.maximum(shapes, -0.97),
    )

    # A peak may also hide between two points of a shoulder, where the slope is least.
    rises = np.diff(heights, axis=0)
    before, here, after = rises[:-2], rises[1:-1], rises[2:]
    is_peak = (before > 0) & (here <= 0)
    is_shoulder = np.abs(here) < np.minimum(before * np.sign(here), after * np.sign(here))
    worthy = (is_peak | is_shoulder) & (shapes[2:-1] > -1.1)
    heights = heights[1:-2]
    worthy &= is_peak | (heights > np.where(worthy & is_peak, heights, -np.inf).max(axis=0))
    worthy[np.abs(shapes[1:-2]).argmin(axis=0), np.arange(len(t))] |= ~worthy.any(axis=0)
    return leaders(candidates[:, 1:-2], heights, worthy, 3)
