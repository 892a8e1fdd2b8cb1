"""Short stand-ins for the terms of one large sample."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from service.estimation.terms import Term
from service.families.values import Values
from service.numerics.arrays import Array, quietly

# A bin holds this share of the values beyond it, so the tails are kept value by value.
_BIN_SHARE = 0.04


def without_ties(term: Term) -> Term:
    """The same term with equal observations merged into one weight."""
    values = term.values
    key = values.x[0]
    for column in (term.upper, values.sizes):
        if column is not None:
            key = _ranks(key) * float(len(key)) + _ranks(column[0])
    ranks = _ranks(key)
    weights = np.bincount(ranks, None if values.weights is None else values.weights[0])
    members = np.zeros(len(weights), dtype=np.intp)
    members[ranks] = np.arange(len(ranks))
    return _represented(term, members[weights > 0], weights[weights > 0].astype(float))


def is_summarised_closely(term: Term) -> bool:
    return term.upper is None and term.values.sizes is None


@quietly
def summarised(term: Term) -> Term:
    """About a thousand points in place of many.

    Each bin of neighbouring values becomes the two points that match its first three moments, which
    gives sums of smooth functions to about nine digits. Observations that are more than one number
    are only thinned.
    """
    values = term.values
    count = values.x.shape[1]
    steps = np.arange(-np.log(count), np.log(count), _BIN_SHARE)
    starts = np.unique(np.append((count * expit(steps)).astype(np.intp), [0, count - 1]))
    lengths = np.diff(starts, append=count)
    if not is_summarised_closely(term):
        order = np.argsort(values.x[0])
        weights = np.ones(count) if values.weights is None else values.weights[0, order]
        return _represented(term, order[starts + lengths // 2], np.add.reduceat(weights, starts))

    ordered = values.ordered
    x, weights = ordered.x[0], 1.0 if ordered.weights is None else ordered.weights[0]
    mass = lengths.astype(float) if ordered.weights is None else np.add.reduceat(weights, starts)
    first = x[starts]
    width = x[starts + lengths - 1] - first
    position = (x - np.repeat(first, lengths)) / np.repeat(np.where(width > 0, width, 1), lengths)
    powers, moments = weights * position, []
    for _ in range(3):
        moments.append(np.add.reduceat(powers, starts) / mass)
        powers *= position
    mean, second, third = moments
    variance = np.maximum(second - mean * mean, 0)
    lean = np.where(variance > 1e-12, (third - mean * (3 * variance + mean**2)) / variance / 2, 0)
    reach = np.sqrt(variance + lean * lean)
    upper_share = np.where(reach > 0, (1 - lean / reach) / 2, 0)
    nodes = first + width * np.clip(mean + lean + np.array([[-1], [1]]) * reach, 0, 1)
    shares = mass * np.array([1 - upper_share, upper_share])
    kept = shares.T > 0
    return replace(term, values=Values(nodes.T[kept][None], shares.T[kept][None]))


def _ranks(column: Array) -> Array:
    """Whole numbers below the column's length that are equal just where its values are."""
    lowest = column.min()
    if column.max() - lowest < len(column):
        ranks = (column - lowest).astype(np.intp)
        if (ranks + lowest == column).all():
            return ranks
    return np.unique(column, return_inverse=True)[1]


def _represented(term: Term, members: Array, weights: Array) -> Term:
    upper, sizes = (c if c is None else c[:, members] for c in (term.upper, term.values.sizes))
    values = Values(term.values.x[:, members], weights[None], sizes)
    return replace(term, values=values, upper=upper)
