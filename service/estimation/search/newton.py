"""Newton's method on a batch of smooth functions, with a verdict for each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from service.estimation.outcome import Peak, Status
from service.estimation.search.chart import Chart, stencil
from service.numerics.arrays import Array, Rows, Theta, every, some

Function = Callable[[Theta], Array]

_ITERATIONS = 70
# No basis vector is longer, in steps, however little curvature there is along it.
_LONGEST = 30.0
# Along a vector of that length, less curvature cannot be told from rounding.
_LEAST_CURVATURE = 1e-4
# A step this far from the start has left any range in which a maximum could matter.
_FARTHEST = 300.0
_FARTHEST_IN_SEARCH = 8.0
# Those of a unit parabola at 1, −1, ½ and −½.
_DROPS = np.array([1 / 2, 1 / 2, 1 / 8, 1 / 8])[:, None, None]


@dataclass(eq=False)
class Objective:
    """A function to maximise for each column of a batch."""

    of_columns: Callable[[Array], Function]
    columns: Array
    magnitude: Array  # its order of magnitude, about one for each observation

    def take(self, kept: Rows) -> "Objective":
        return Objective(self.of_columns, self.columns[kept], self.magnitude[kept])

    def function(self) -> Function:
        return self.of_columns(self.columns)

    def size(self, value: Array) -> Array:
        """The scale against which a change of `value` is large or is rounding."""
        return self.magnitude + np.abs(value) / 100


def climb(objective: Objective, chart: Chart, spacing: float, *, wary: bool) -> Peak:
    """Climbs from the chart's origin until the step vanishes and the curvature is negative.

    Derivatives are taken in a basis that is rescaled to unit curvature at every step, so the result
    depends neither on units nor on how strongly the parameters are correlated. `wary` confirms
    every peak at wider spacings, and not only those of a doubtful shape.
    """
    count, d = len(objective.columns), len(chart.rows)
    differences, whole, whole_chart = stencil(d, spacing), objective, chart
    ends, values, bases = np.zeros((count, d)), np.empty(count), np.empty((count, d, d))
    statuses = np.empty(count, dtype=np.int8)
    parameters = [chart.family.row_parameters[row] for row in chart.rows]
    farthest = np.array([_FARTHEST_IN_SEARCH if p.search else _FARTHEST for p in parameters])

    active, function = np.arange(count), objective.function()
    position, step, basis = np.zeros((count, d)), np.zeros((count, d)), np.eye(d)[None]
    best, radius = np.full(count, -np.inf), np.ones((count, 1))
    for iteration in range(_ITERATIONS):
        trial = position + step
        heights = function(chart.near(trial, basis, differences.offsets))
        size = objective.size(heights[0])
        move = _Move(*differences.derivatives(heights / size), basis, radius, spacing)
        accepted = heights[0] - best > -1e-4 * spacing**2 * size
        if every(accepted):
            position, step, basis, best, radius = (
                trial,
                move.step,
                move.basis,
                heights[0],
                2 * radius,
            )
            stopped = move.is_level
        else:
            kept = accepted[:, None]
            position, step = np.where(kept, trial, position), np.where(kept, move.step, step / 4)
            basis = np.where(kept[:, None], move.basis, basis)
            best = np.where(accepted, heights[0], best)
            length = np.abs(step).max(axis=1, keepdims=True)
            radius = np.where(kept, 2 * radius, length)
            stopped = np.where(accepted, move.is_level, ~(length[:, 0] > 1e-13))
        escaped = (np.abs(position) > farthest).any(axis=1)
        stopped = stopped | escaped | (iteration == _ITERATIONS - 1)
        if not some(stopped):
            continue
        level = accepted & move.is_level
        found = level & (move.curvature[:, 0] > _LEAST_CURVATURE)
        failure = np.where(level | escaped, Status.RUNS_OFF.value, Status.NOT_CONVERGED.value)
        statuses[active], values[active] = failure * ~found, best
        ends[active] = position + step * found[:, None]
        bases[active] = move.directions / np.sqrt(move.curvature * size[:, None])[:, None]
        left = np.flatnonzero(~stopped)
        if not left.size:
            break
        objective, chart = objective.take(left), chart.take(left)
        function = objective.function()
        active, position, step = active[left], position[left], step[left]
        basis, best, radius = basis[left], best[left], radius[left]
    return _verified(whole, whole_chart, ends, statuses, values, bases, spacing, wary)


class _Move:
    """A Newton step within a trust radius, and the basis for the next derivatives."""

    def __init__(
        self, gradient: Array, hessian: Array, basis: Array, radius: Array, spacing: float
    ) -> None:
        if not every(np.isfinite(hessian)):
            # The stencil crossed the end of the support: stay, and shrink it.
            blocked = ~np.isfinite(hessian).all(axis=(1, 2))
            gradient[blocked], hessian[blocked] = 0, -1e3 * np.eye(hessian.shape[1])
        self.curvature, rotation = np.linalg.eigh(-hessian)
        self.directions = basis @ rotation
        slopes = (gradient[:, None] @ rotation)[:, 0]
        lengths = np.abs(self.directions).max(axis=1)
        bend = np.maximum(np.abs(self.curvature), _LEAST_CURVATURE / 100)
        stretch = np.minimum(bend**-0.5, _LONGEST / lengths)
        self.basis = self.directions * stretch[:, None]

        # A direction that curves upwards is left at once, even from a saddle point.
        distances = np.abs(slopes) / bend + (self.curvature < -_LEAST_CURVATURE) * stretch / 10
        distances = np.minimum(distances, radius / lengths)
        # Differences over a stencil far wider than the peak say nothing about its place.
        distances *= bend.max(axis=1, keepdims=True) * spacing**2 < 1e-2
        self.step = (self.directions @ np.copysign(distances, slopes)[:, :, None])[:, :, 0]

        tolerance = spacing / 10 * np.maximum(bend, 10 * _LEAST_CURVATURE)
        level = (np.abs(slopes) < tolerance) & (self.curvature > -_LEAST_CURVATURE)
        self.is_level = (level & (stretch > 0.2) & (stretch < 6)).all(axis=1)


def _verified(
    objective: Objective,
    chart: Chart,
    ends: Array,
    statuses: Array,
    values: Array,
    bases: Array,
    spacing: float,
    wary: bool,
) -> Peak:
    """The peak, once a doubtful curvature has been confirmed on both sides at two wider spacings.

    Differences across a ridge that bends show a false curvature and slope, which grow with it.
    Rounding shows one too, which fades.
    """
    d = ends.shape[1]
    reach = 4 * spacing * np.sqrt(objective.size(values))
    probes = bases * reach[:, None, None]
    lengths = np.abs(probes).max(axis=1, keepdims=True)
    shrink = np.minimum(4 * spacing * _LONGEST / lengths, 1)
    probes, offsets = np.nan_to_num(probes * shrink), stencil(d, 1).offsets[:, : 1 + 2 * d]
    theta = chart.near(ends, probes, offsets)
    distance = reach * shrink[:, 0].T  # in standard errors
    axes = (theta[:, 1 : 1 + d] - theta[:, 1 + d :]) / (2 * distance)
    longest, shortest = lengths.max(axis=(1, 2)), lengths.min(axis=(1, 2))
    doubtful = (longest > np.minimum(20 * spacing, 30 * shortest)) | wary
    doubtful = (doubtful | (shortest < spacing / 100)) & (statuses == 0)
    if some(doubtful):
        halfway = chart.near(ends, probes, offsets[:, 1:] / 2)
        heights = objective.function()(np.hstack([theta, halfway]))
        ratios = (heights[0] - heights[1:]).reshape(4, d, -1) / distance**2 / _DROPS
        statuses[doubtful & ~(np.abs(ratios - 1) < 0.5).all(axis=(0, 1))] = Status.RUNS_OFF
    return Peak(theta[:, 0].copy(), statuses, values, axes)
