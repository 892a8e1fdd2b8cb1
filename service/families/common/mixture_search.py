"""The search for a normal mixture's best maxima, which adds one component at a time.

The best few mixtures of each size are extended in two ways: by splitting a component, and by
placing one on a run of values that the mixture finds surprisingly crowded.
"""

import numpy as np
from scipy.special import ndtr, xlogy

from service.families.common.mixture_climb import (
    FEWEST,
    FEWEST_IF_NARROW,
    NARROW,
    Climbs,
    climb,
    collapsed,
)
from service.families.common.ranking import positions_of, quantiles_of, weight_below
from service.families.values import Values
from service.numerics.arrays import Array

_PARENTS, _OTHERS = 3, 2
_CLUSTERS = 6
_SCATTERED = 8
# Each part's share of the weight, its mean in sds from the whole's, and its sd relative to that.
_SPLITS = np.array(
    [
        [[0.5, 0.5], [-0.8, 0.8], [0.6, 0.6]],
        [[0.7, 0.3], [0.0, 0.0], [0.6, 1.6]],
        [[0.8, 0.2], [-0.35, 1.4], [0.7, 0.8]],
        [[0.8, 0.2], [0.35, -1.4], [0.7, 0.8]],
    ]
)


def candidates(values: Values, components: int) -> Array:
    """Starts of shape (batch, candidates, 3, components), for values in ascending order."""
    starts = _single(values)
    for size in range(1, components):
        parents = starts if size == 1 else _parents(climb(values, starts), values.n)
        starts = _children(values, parents)
    starts = np.hstack([starts, scattered(values, components, _SCATTERED * (components - 1))])
    if components > 3:  # an early choice may prove poor by now, so each component is placed anew
        leading = best(climb(values, starts), values.n, _PARENTS)
        fewer = [np.delete(leading[:, :1], index, axis=-1) for index in range(components)]
        starts = np.hstack([leading, _children(values, _rescaled(np.hstack(fewer)))])
    return starts


def scattered(values: Values, components: int, count: int) -> Array:
    """Starts all over the data. They are the same at every call, and depend on no climb."""
    random, shape = np.random.default_rng(0), (count, components)
    starts = np.empty((len(values.x), count, 3, components))
    starts[:, :, 0] = np.log(random.dirichlet(np.full(components, 2.0), count))
    levels = random.random(count * components)
    starts[:, :, 1] = quantiles_of(values, levels).reshape(len(starts), *shape)
    starts[:, :, 2] = _single(values)[:, :, 2] + random.uniform(-2.2, 0.2, shape)
    return starts


def without_ties(values: Values, count: int) -> Values:
    """Evenly spaced quantiles, with the weight of each value spread halfway to its neighbours.

    Stand-ins for censored values are heavily tied, and components would collapse onto them.
    """
    levels = (np.arange(count) + 0.5) / count
    positions = positions_of(values, levels)
    before, through, low, high = _cells(values, positions, positions)
    # The more values are tied at an end, the further beyond it they are likely to lie.
    n = values.n[:, None]
    beyond = 2 * (values.x[:, -1:] - values.x[:, :1]) * (through - before) / n
    low, high = low - beyond * (before == 0), high + beyond * (through > n * (1 - 1e-9))
    x = low + (high - low) * (levels * n - before) / (through - before)
    return Values(x, np.broadcast_to(n / count, x.shape))


def best(climbs: Climbs, n: Array, count: int) -> Array:
    """The highest ends of the climbs, admissible maxima first."""
    return _highest(climbs, _flaws(climbs, n), count)


def _parents(climbs: Climbs, n: Array) -> Array:
    """A collapsed component may recover beside a new one, so not every parent is admissible."""
    flaws = _flaws(climbs, n)
    return np.hstack([_highest(climbs, flaws, _PARENTS), _highest(climbs, flaws == 0, _OTHERS)])


def _highest(climbs: Climbs, flaws: Array, count: int) -> Array:
    """The mixtures with the fewest flaws, in order of height. Being a repeat is the worst flaw."""
    order = np.argsort(-climbs.heights, axis=1)
    heights, flaws = (np.take_along_axis(c, order, axis=1) for c in (climbs.heights, flaws))
    repeats = np.diff(heights, axis=1, prepend=np.inf) > -1e-8
    ranks = np.argsort(flaws + 4 * repeats, axis=1, kind="stable")[:, :count]
    chosen = np.take_along_axis(order, ranks, axis=1)
    return np.take_along_axis(climbs.mixtures, chosen[:, :, None, None], axis=1)


def _flaws(climbs: Climbs, n: Array) -> Array:
    """0 for an admissible maximum, 1 for a collapsed one, and more for no maximum."""
    log_weights, _, log_sds = np.moveaxis(climbs.mixtures, 2, 0)
    is_collapsed = collapsed(np.exp(log_weights) * n[:, None, None], np.exp(2 * log_sds), axis=-1)
    return is_collapsed + 2 * ~climbs.at_maximum


def _cells(values: Values, first: Array, last: Array) -> list[Array]:
    """For runs between these positions: the weight before and through each, and its two ends.

    A run takes in the ties of its ends, and reaches halfway to the next values.
    """
    x, width = values.x, values.x.shape[1]
    rises, positions = np.diff(x, axis=1, prepend=-np.inf, append=np.inf) > 0, np.arange(width + 1)
    opening = np.maximum.accumulate(np.where(rises, positions, 0), axis=1)
    closing = np.minimum.accumulate(np.where(rises, positions, width)[:, ::-1], axis=1)[:, ::-1]
    ends = np.take_along_axis(opening, first, axis=1), np.take_along_axis(closing, last + 1, axis=1)
    fences = np.hstack([x[:, :1], x[:, :-1] / 2 + x[:, 1:] / 2, x[:, -1:]])
    columns = weight_below(values), fences
    return [np.take_along_axis(column, end, axis=1) for column in columns for end in ends]


def _single(values: Values) -> Array:
    rows = [np.zeros_like(values.mean), values.mean, np.log(values.variance) / 2]
    return np.stack(rows, axis=-1)[:, None, :, None]


def _rescaled(mixtures: Array) -> Array:
    """With weights that sum to 1."""
    mixtures[:, :, 0] -= np.log(np.exp(mixtures[:, :, 0]).sum(axis=-1, keepdims=True))
    return mixtures


def _children(values: Values, parents: Array) -> Array:
    return np.hstack([_splits(parents), _with_clusters(values, parents)])


def _splits(parents: Array) -> Array:
    """Every split of every component of every parent."""
    children = []
    for index in range(parents.shape[-1]):
        log_weight, mean, log_sd = np.moveaxis(parents[..., index, None], 2, 0)
        rest = np.delete(parents, index, axis=-1)
        for share, shift, stretch in _SPLITS:
            parts = (
                log_weight + np.log(share),
                mean + np.exp(log_sd) * shift,
                log_sd + np.log(stretch),
            )
            children.append(np.concatenate([rest, np.stack(parts, axis=2)], axis=-1))
    return np.hstack(children)


def _runs(width: int) -> tuple[Array, Array]:
    """The first and last positions of overlapping runs of all lengths."""
    lengths = np.unique(np.geomspace(1, max(0.8 * width, 1), 16).astype(int))
    firsts = [
        np.append(np.arange(0, width - length, length // 5 + 1), width - length)
        for length in lengths
    ]
    first = np.concatenate(firsts)
    return first, first + np.repeat(lengths - 1, list(map(len, firsts)))


def _with_clusters(values: Values, parents: Array) -> Array:
    """Each parent with one more component, on each of the runs that it explains worst."""
    n, (first, last) = values.n[:, None, None], _runs(values.x.shape[1])
    before, through, low, high = (c[:, None] for c in _cells(values, first[None], last[None]))
    count, centre = through - before, (low + high) / 2

    log_weights, means, log_sds = np.moveaxis(parents, 2, 0)[..., None]
    narrowest = np.sqrt(NARROW) * np.exp(log_sds.max(axis=2))
    reach = np.maximum((high - low) / 2, np.where(count < FEWEST_IF_NARROW, 1.2 * narrowest, 0))
    upper, lower = (
        ((centre + side * reach)[:, :, None] - means) / np.exp(log_sds) for side in (1, -1)
    )
    expected = np.maximum(
        n * (np.exp(log_weights) * (ndtr(upper) - ndtr(lower))).sum(axis=2), 1e-12
    )
    surprise = xlogy(count, count / expected) + xlogy(n - count, (n - count) / (n - expected))
    surprise = np.where(count >= FEWEST, np.copysign(surprise, count - expected), -np.inf)
    share = np.clip(np.maximum(count - expected / 2, FEWEST) / n, 0, 0.9)
    clusters = np.stack(np.broadcast_arrays(np.log(share), centre, np.log(reach / 1.5)), axis=2)

    children = []
    for _ in range(_CLUSTERS):
        chosen = surprise.argmax(axis=-1, keepdims=True)
        new = np.take_along_axis(clusters, chosen[:, :, None], axis=-1)
        child = np.concatenate([parents, new], axis=-1)
        child[:, :, 0, :-1] += np.log1p(-np.exp(new[:, :, 0]))
        children.append(child)
        # Runs that are much the same as this one would climb to the same maximum.
        start, stop = (np.take_along_axis(column, chosen, axis=-1) for column in (before, through))
        shared = np.minimum(through, stop) - np.maximum(before, start)
        surprise[shared > 0.4 * (np.maximum(through, stop) - np.minimum(before, start))] = -np.inf
    return np.hstack(children)
