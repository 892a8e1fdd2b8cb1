"""The array types of the numerical core.

A batch holds many samples, and every estimator answers for all of them at once. Observations have
the shape (batch, n) and parameters the shape (k, batch). Memory order is free: Fortran order is
the faster one when there are more samples than observations in each.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs type arithmetic on an array of unknown dtype as Any. The union accepts such a result
# as an array, and still checks every use of one.
Array: TypeAlias = NDArray[Any] | Any
Mask: TypeAlias = NDArray[np.bool_] | Any
Rows: TypeAlias = NDArray[np.intp] | slice
# Parameters along the first axis, so that `shape, scale = theta` unpacks them.
Theta: TypeAlias = Array

# One sample's overflow or 0/0 is that sample's status, not a warning for the whole batch.
quietly = np.errstate(all="ignore")


def stack(*rows: Array | float) -> Array:
    """The rows along a new first axis, broadcast to one shape."""
    stacked = np.empty((len(rows), *np.broadcast(*rows).shape))
    for index, row in enumerate(rows):
        stacked[index] = row
    return stacked


def dot(left: Array, right: Array) -> Array:
    """Σ left × right over the last axis, without storing the products."""
    is_contiguous = left.strides[-1] == left.itemsize
    summed: Array = (
        np.vecdot(left, right) if is_contiguous else np.einsum("...n,...n->...", left, right)
    )
    return summed


def some(mask: Array) -> bool:
    """`mask.any()`, at a quarter of the overhead that small fits are made of."""
    return bool(np.count_nonzero(mask))


def every(mask: Array) -> bool:
    return int(np.count_nonzero(mask)) == int(mask.size)


def take(column: Array, rows: Rows) -> Array:
    """Some samples of a (batch, n) array, in its memory order. One shared sample stays itself."""
    if len(column) == 1:
        return column
    if isinstance(rows, slice) or column.flags.c_contiguous:
        return column[rows]
    return column.T.take(rows, axis=-1).T


def by_distinct(function: Callable[[Array, Any], Array], n: Array | float, rest: Any) -> Array:
    """`function(n, rest)`, evaluated once for each distinct n, since sample sizes repeat."""
    n = np.atleast_1d(n)
    if len(n) == 1:
        return function(n, rest)
    distinct, positions = np.unique(n, return_inverse=True)
    return function(distinct, rest)[..., positions]


def blocks(count: int, size: int) -> list[slice]:
    """`count` items of `size` elements each, in runs that stay in the L2 cache."""
    step = max(2**15 // size, 1)
    return [slice(first, first + step) for first in range(0, count, step)]
