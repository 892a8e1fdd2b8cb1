"""Many normal mixtures climbed at once, by Newton steps with exact derivatives.

EM needs thousands of steps where components overlap, and differences cost (3k)² evaluations a step.
A mixture here is an array (..., 3, components) of ln weight, mean and ln sd. The weights move
freely, since Σ ln f − n Σ weight has its maxima where they sum to 1.
"""

from typing import NamedTuple

import numpy as np

from service.families.values import Values
from service.numerics.arrays import Array, Mask, blocks, take

# A component is collapsed with fewer observations than the first, or with fewer than the second
# and under this share of the largest variance.
FEWEST, FEWEST_IF_NARROW, NARROW = 5, 30, 0.01

_ITERATIONS = 80
_LAST_GAIN = 1e-9  # of ln L for each observation
_LEAST_CURVATURE = 1e-9
_ALL_FREE = np.ones(3, dtype=bool)


class Climbs(NamedTuple):
    mixtures: Array
    heights: Array  # ln L / n, up to a constant
    at_maximum: Mask


def collapsed(counts: Array, variances: Array, axis: int) -> Mask:
    """Whether any of the components along `axis` is collapsed."""
    narrow = variances < NARROW * variances.max(axis=axis, keepdims=True)
    # The slack lets a separate cluster of exactly that many survive rounding.
    fewest = np.where(narrow, FEWEST_IF_NARROW, FEWEST) * (1 - 1e-5)
    return np.asarray((counts < fewest).any(axis=axis))


def climb(values: Values, starts: Array, free: Mask = _ALL_FREE) -> Climbs:
    """From starts of shape (batch, candidates, 3, components), moving the `free` ones of the 3."""
    batch, candidates, _, components = starts.shape
    ends = starts.reshape(-1, 3, components).copy()
    heights, at_maximum = np.full(len(ends), -np.inf), np.zeros(len(ends), dtype=bool)
    shares = (np.ones_like(values.x) if values.weights is None else values.weights) / values.n[
        :, None
    ]
    moving = np.repeat(free, components)

    active = np.flatnonzero(np.isfinite(ends).all(axis=(1, 2)))
    step, radius = np.zeros((len(active), 3, components)), np.full(len(active), 0.4)
    for _ in range(_ITERATIONS):
        if not active.size:
            break
        owners, trial = active // candidates, ends[active] + step
        parts = (
            _derivatives(take(values.x, owners[part]), take(shares, owners[part]), trial[part])
            for part in blocks(len(active), components * values.x.shape[1])
        )
        height, gradient, curvature, held = map(np.concatenate, zip(*parts, strict=True))
        better = (height >= heights[active]) & np.isfinite(curvature).all(axis=(1, 2))
        radius = np.where(better, np.minimum(1.5 * radius, 1.5), radius / 4)
        step /= 4
        kept = active[better]
        ends[kept], heights[kept] = trial[better], height[better]
        step[better], gain, least = _newton(
            trial[better], gradient[better], curvature[better], moving, radius[better]
        )
        level = gain < _LAST_GAIN
        at_maximum[kept] = level & (least > _LEAST_CURVATURE)
        ends[kept[level]] += step[better][level] * at_maximum[kept[level], None, None]
        going = radius > 1e-6
        going[better] = ~(level | _is_lost(trial, held, values.n[owners])[better])
        active, step, radius = active[going], step[going], radius[going]
    shape = (batch, candidates)
    return Climbs(ends.reshape(starts.shape), heights.reshape(shape), at_maximum.reshape(shape))


def _derivatives(x: Array, shares: Array, mixtures: Array) -> tuple[Array, ...]:
    """The height, its gradient and negative Hessian with each mean in units of its sd, and the
    sums of 1, z and z² − 1 over what each component holds.
    """
    count, _, components = mixtures.shape
    log_weights, means, log_sds = mixtures.transpose(1, 0, 2)[..., None]
    z = x[:, None] - means
    z *= np.exp(-log_sds)
    squares = z * z
    held = squares * -0.5
    held += log_weights - log_sds
    top = held.max(axis=1)
    held -= top[:, None]
    np.exp(np.maximum(held, -100, out=held), out=held)  # subnormal numbers are slow
    total = held.sum(axis=1)
    weights = np.exp(log_weights[..., 0])
    height = np.vecdot(np.log(total) + top, shares) - weights.sum(axis=1)

    # Each score carries the root of its value's share, so that their products carry all of it.
    roots = np.sqrt(shares)
    scores = np.empty((count, 3, *z.shape[1:]))
    squares -= 1
    np.multiply(held, (roots / total)[:, None], out=scores[:, 0])
    np.multiply(scores[:, 0], z, out=scores[:, 1])
    np.multiply(scores[:, 0], squares, out=scores[:, 2])
    flat = scores.reshape(count, 3 * components, -1)
    sums = (flat @ roots[..., None]).reshape(mixtures.shape)
    mass, first, second = sums.transpose(1, 0, 2)
    weighted = np.multiply(scores[:, 2], roots[:, None], out=held)
    third = np.vecdot(weighted, z) - 2 * first
    fourth = np.vecdot(weighted, squares) - 2 * (second + mass)
    curvature = flat @ flat.transpose(0, 2, 1)
    own = np.array(
        [[mass - weights, first, second], [first, second, third], [second, third, fourth]]
    )
    blocks = np.einsum("cakbk->abck", curvature.reshape(count, 3, components, 3, components))
    blocks -= own
    gradient = sums.copy()
    gradient[:, 0] -= weights
    return height, gradient, curvature, sums


def _newton(
    mixtures: Array, gradient: Array, curvature: Array, moving: Mask, radius: Array
) -> tuple[Array, Array, Array]:
    """A step uphill within the radius, the gain that a full one promises, and the least bend."""
    # In units in which known memberships would give a curvature of 1, and EM steps by the gradient.
    units = np.exp(-mixtures[:, :1] / 2) * np.sqrt([[1.0], [1.0], [0.5]])
    units = units.reshape(len(mixtures), len(moving)) * moving
    bends, axes = np.linalg.eigh(curvature * units[:, None] * units[..., None] + np.diag(~moving))
    slopes = np.einsum("ci,cij->cj", gradient.reshape(units.shape) * units, axes)
    axes *= units[..., None]
    distances = slopes / np.maximum(np.abs(bends), _LEAST_CURVATURE)
    longest = radius[:, None] / np.abs(axes).max(axis=1)
    step = np.einsum("cij,cj->ci", axes, np.clip(distances, -longest, longest))
    step = step.reshape(mixtures.shape)
    step[:, 1] *= np.exp(mixtures[:, 2])
    return step, (slopes * distances).sum(axis=1), bends[:, 0]


def _is_lost(mixtures: Array, sums: Array, n: Array) -> Mask:
    """Whether a component has faded away or is shrinking onto one value."""
    mass, first, second = sums.transpose(1, 0, 2)
    variance_of_z = 1 + second / mass - (first / mass) ** 2
    return np.asarray(((mass * n[:, None] < 1.5) | (variance_of_z < 1e-4)).any(axis=1))
