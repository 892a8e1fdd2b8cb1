"""What the negative binomial and the beta-binomial share.

Each mixes a count over a gamma or beta distribution, whose shape acts like imagined counts.
"""

from collections.abc import Callable

import numpy as np

from service.families.common.count import Count, is_whole
from service.families.values import Values
from service.numerics.arrays import Array, Theta, stack
from service.numerics.stirling import deviance, log1p_minus, stirling_remainder

# This stands in for an infinite shape: it is the limit to rounding error, without ∞ × 0.
LIMIT = 1e200
_TINY = 1e-300
# Sums over the unit steps of counts cancel to about this many roundings for each observation.
_LARGEST_MEAN = 2000
_SCANNED = np.linspace(0, 1, 12)[:, None]
_SCAN_CELLS = 2**17


def log_rising_rest(shape: Array, count: Array | float) -> Array:
    """ln(Γ(shape + count) / Γ(shape)), less the terms a ln a − a of both gamma functions."""
    positive = np.maximum(shape, _TINY)
    remainders = stirling_remainder(positive + count) - stirling_remainder(positive)
    return np.where(count == 0, 0, remainders - 0.5 * np.log1p(count / shape))


def imagined_deviance(shape: Array, expected: Array, excess: Array) -> Array:
    """The deviance of a shape from expected = shape + excess, by the form that keeps its digits."""
    relative = excess / shape
    near = np.abs(relative) < 0.5
    if near.all():
        return -shape * log1p_minus(relative)
    return np.where(near, -shape * log1p_minus(relative), deviance(shape, expected))


class Steps:
    """The weight of the counts above each of 0, 1, …, which turns Σ ln Γ into a short sum."""

    def __init__(self, counts: Values) -> None:
        batch, width = len(counts.x), int(counts.x.max()) + 1
        cells = counts.x.astype(np.intp) + width * np.arange(batch)[:, None]
        weights = counts.weights
        if weights is not None:
            weights = np.broadcast_to(weights, cells.shape).ravel()
        tally = np.bincount(cells.ravel(), weights, batch * width).reshape(batch, width)
        self._above = np.cumsum(tally[:, :0:-1], axis=1, dtype=float)[:, ::-1].copy()
        self._steps = np.arange(width - 1.0)
        self.log_factorials = self.log_rising(np.ones(batch))

    def log_rising(self, shape: Array) -> Array:
        """Σ weight × ln(Γ(shape + count) / (Γ(shape) shape^count))."""
        terms = np.log1p(self._steps / np.maximum(shape, _TINY)[..., None])
        return np.asarray(np.einsum("...j,...j->...", terms, self._above))

    @staticmethod
    def suit(counts: Values) -> bool:
        """Whether the steps are both precise and cheaper than the density of each count."""
        few = counts.x.max() <= 8 * counts.x.shape[1] + 64
        return few and not (counts.mean > _LARGEST_MEAN).any() and is_whole(counts.x)


def scanned_starts(
    family: Count, values: Values, centre: Callable[[Array], Array], largest: Array
) -> list[Theta]:
    """The two highest peaks along a grid of shapes, each shape with its own `centre`.

    Where sizes differ, small and large observations can each support a maximum of their own.
    """
    shapes = 0.02 * (1000 * (largest + 1)) ** _SCANNED
    pieces = min(1 + shapes.size * values.x.shape[1] // _SCAN_CELLS, len(shapes))
    grids, heights = [], []
    for part in np.array_split(shapes, pieces):
        grid = stack(centre(part), part)
        grids.append(family.with_fixed(grid.reshape(2, -1)).reshape(grid.shape))
        heights.append(family.log_likelihood(values, grids[-1]))
    grid, height = np.concatenate(grids, axis=1), np.concatenate(heights)
    peaks = height.copy()
    peaks[1:][height[1:] <= height[:-1]] = -np.inf
    peaks[:-1][height[:-1] < height[1:]] = -np.inf
    samples = np.arange(height.shape[1])
    best, second = np.argsort(-peaks, axis=0)[:2]
    rival = peaks[second, samples] > -np.inf
    chosen = [best, np.where(rival, second, best)] if rival.any() else [best]
    return [grid[:, index, samples] for index in chosen]
