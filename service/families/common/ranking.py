"""Order among values, and among the candidates that a family picks its starts from."""

import numpy as np

from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta


def weight_below(ordered: Values) -> Array:
    """Before each value, and after the last."""
    weights = np.ones_like(ordered.x) if ordered.weights is None else ordered.weights
    return np.hstack([np.zeros((len(weights), 1)), np.cumsum(weights, axis=1)])


def positions_of(ordered: Values, levels: Array) -> Array:
    """Where the quantiles at levels in [0, 1) stand: (batch, levels)."""
    batch, width = ordered.x.shape
    if ordered.weights is None:
        return np.broadcast_to((levels * width).astype(np.intp), (batch, len(levels)))
    # With its number added to its shares, each sample continues one ascending sequence.
    rows = np.arange(batch)[:, None]
    shares = np.nan_to_num(weight_below(ordered)[:, 1:] / ordered.n[:, None]).clip(0, 1) + rows
    found = np.searchsorted(shares.ravel(), levels + rows, side="right") - rows * width
    return np.clip(found, 0, width - 1)


def quantiles_of(ordered: Values, levels: Array) -> Array:
    return np.take_along_axis(ordered.x, positions_of(ordered, levels), axis=1)


def leaders(candidates: Theta, heights: Array, worthy: Mask, most: int) -> list[Theta]:
    """The highest worthy candidates of shape (k, candidates, batch), as many as any sample has.

    A sample with fewer repeats its first, so that its result does not depend on the batch.
    """
    count = min(int(worthy.sum(axis=0).max()), most)
    order = np.argsort(np.where(worthy, -heights, np.inf), axis=0)[:count]
    samples = np.arange(heights.shape[1])
    order = np.where(worthy[order, samples], order, order[:1])
    return [candidates[:, chosen, samples] for chosen in order]
