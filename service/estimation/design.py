"""How a sample was recorded, and the sample that a model leads one to expect under that design."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

from service.estimation.likelihood import Likelihood
from service.estimation.sample import Sample
from service.estimation.terms import Kind, log_probability
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta

# Censoring limits that vary are represented by these quantiles of their distribution.
_LIMIT_QUANTILES = np.array([1, 3, 5, 7]) / 8
_COUNT_CELLS = 64


@dataclass(frozen=True, eq=False)
class Design:
    """Values in (left, right] are seen exactly, and the rest of (below, above] are censored.

    Each field broadcasts to (batch, schemes); an equal share of the sample follows each scheme.
    """

    left: Array | float = -np.inf
    right: Array | float = np.inf
    below: Array | float = -np.inf
    above: Array | float = np.inf

    @classmethod
    def behind(cls, likelihood: Likelihood) -> "Design | None":
        """The design that the samples suggest, unless it is too intricate to tell."""
        if any(term.values.sizes is not None for term in likelihood.terms):
            return None
        if any(term.kind is Kind.BETWEEN for term in likelihood.observed):
            return None
        below, above = (
            np.full((likelihood.batch, 1), -np.inf),
            np.full((likelihood.batch, 1), np.inf),
        )
        for window in (term for term in likelihood.terms if term.is_window):
            x, applies = window.values.x, window.values.n[:, None] > 0
            share = window.values.n / likelihood.n
            if x.shape[1] > 1 or (np.abs(share - np.round(share)) > 1e-9).any():
                return None
            if window.kind is not Kind.AT_MOST:
                below = np.where(applies, x, below)
            if window.kind is not Kind.ABOVE:
                above = np.where(applies, x if window.upper is None else window.upper, above)
        left, right = -_limits(likelihood, Kind.AT_MOST, -1), _limits(likelihood, Kind.ABOVE, 1)
        return cls(np.minimum(left, right), right, below, above)


def _limits(likelihood: Likelihood, kind: Kind, sign: int) -> Array:
    """Quantiles of the censoring limit of sign × X, by Kaplan–Meier with the roles reversed."""
    parts = [t.values for k in (Kind.EXACT, kind) for t in likelihood.observed if t.kind is k]
    if not any(term.kind is kind for term in likelihood.observed):
        return np.full((1, 1), np.inf)
    censored = parts[-1]
    if censored.x.shape[1] == 1 and len(parts) == 2:
        reach = parts[0].largest if sign > 0 else -parts[0].smallest
        if (reach <= sign * censored.x[:, 0])[censored.n > 0].all():  # one limit for all
            return np.where(censored.n[:, None] > 0, sign * censored.x, np.inf)
    x = sign * np.hstack([part.x for part in parts])
    weights = np.hstack([np.ones_like(p.x) if p.weights is None else p.weights for p in parts])
    order = np.argsort(x, axis=1, kind="stable")
    x, weights = np.take_along_axis(x, order, 1), np.take_along_axis(weights, order, 1)
    is_limit = (order >= x.shape[1] - censored.x.shape[1]) & (weights > 0)
    at_risk = np.cumsum(weights[:, ::-1], axis=1)[:, ::-1]
    passed = 1 - np.cumprod(np.where(is_limit, 1 - weights / at_risk, 1), axis=1)
    return np.stack([np.where(passed >= p, x, np.inf).min(axis=1) for p in _LIMIT_QUANTILES], 1)


def expected_sample(
    family: Univariate, theta: Theta, n: Array, design: Design, nodes: int = 12
) -> Sample:
    """Quadrature nodes as weighted observations: a sum over them is an expectation under theta.

    Its MLE is theta, and its observed information is the expected information of n observations.
    """
    batch, theta = theta.shape[1], theta[:, :, None, None]
    fields = design.left, design.right, design.below, design.above
    left, right, below, above = (
        np.asarray(np.floor(field) if family.discrete else field)[..., None]
        for field in np.broadcast_arrays(*fields, np.empty((batch, 1)))[:4]
    )
    left, right = np.clip(left, below, above), np.clip(right, below, above)

    def probability(low: Array, high: Array) -> Array:
        real = low < high
        ends = np.where(real, low, -np.inf), np.where(real, high, np.inf)
        return np.where(real, np.exp(log_probability(family, *ends, theta)), 0)

    before, seen = probability(np.full_like(left, -np.inf), left), probability(left, right)
    if family.discrete:
        ends = family.quantile(before + seen * np.array([1e-12, 1 - 1e-12]), theta)
        first, last = np.maximum(ends[..., :1], left + 1), np.minimum(ends[..., 1:], right)
        # Cells are single counts at first, and widen if the support is long.
        steps, spare = np.arange(_COUNT_CELLS + 1), np.maximum(last - first + 1 - _COUNT_CELLS, 0)
        cuts = np.minimum(first - 1 + steps + np.floor(spare * (steps / _COUNT_CELLS) ** 3), last)
        x = np.minimum(np.floor((cuts[..., :-1] + 1 + cuts[..., 1:]) / 2), last)
        mass = probability(cuts[..., :-1], cuts[..., 1:])
    else:
        levels, shares = _quadrature(nodes)
        x, mass = family.quantile(before + seen * levels, theta), seen * shares
        lower, upper = family.support.lower, family.support.upper
        x = np.clip(x, lower + 1e-300, np.nextafter(upper, lower))
    lows, highs, masses = [x], [x], [mass]
    for low, high in ((below, left), (right, above)):
        if (low < high).any():
            empty = low >= high
            lows.append(np.where(empty, x[..., :1], low))
            highs.append(np.where(empty, x[..., :1], high))
            masses.append(probability(low, high))
    x, upper_ends, weights = (
        np.concatenate(p, -1).reshape(batch, -1) for p in (lows, highs, masses)
    )
    weights *= (n / weights.sum(axis=1))[:, None]
    window = [b[:, 0] if np.isfinite(b).any() else None for b in (below, above)]
    return Sample(x, weights, None, upper_ends if len(lows) > 1 else None, *window)


@cache
def _quadrature(nodes: int) -> tuple[Array, Array]:
    """Gauss–Hermite nodes as probabilities, which crowd into both tails, and their weights."""
    z, weights = np.polynomial.hermite_e.hermegauss(nodes)
    return ndtr(z), weights / weights.sum()
