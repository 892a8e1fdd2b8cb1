"""The shape of the GEV and the generalized Pareto, which bends a Gumbel or exponential variate y
into z = (exp(shape × y) − 1) / shape.
"""

import numpy as np

from service.families.arrays import Array
from service.families.domains import REAL, Above
from service.families.parameter import Parameter

# Below −1 the likelihood grows without bound as the upper end approaches the largest value.
SHAPE = Parameter("shape", REAL, search=Above(-1))
# The MLE is asymptotically normal above this shape.
REGULAR_ABOVE = -0.5
SPARE_SHAPES = np.array([[-0.7], [-0.35], [0.5], [1.2], [3.0]])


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


def shape_through(low: Array, middle: Array, high: Array, gap: float) -> Array:
    """A first guess at the shape, from three quantiles whose y lie `gap` apart."""
    shape = np.log((high - middle) / (middle - low)) / gap
    return np.where(np.isfinite(shape), np.maximum(shape, -0.7), 0.0)
