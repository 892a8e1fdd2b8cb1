"""Maximisation over a family's parameters: smooth ones, rough ones and those on an edge."""

from collections.abc import Callable, Sequence

import numpy as np

from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Peak, Status
from service.estimation.search.chart import Chart, search_domain
from service.estimation.search.newton import Function, Objective, climb
from service.estimation.search.rough import RoughSearch
from service.numerics.arrays import Array, Mask, Theta, some

# The spacing of the differences in each attempt. The wide one is for likelihoods with few digits.
_SPACINGS = (1e-4, 1e-4, 4e-3)
_SCAN = np.concatenate([[0], *(side * 2 ** np.arange(-2, 8.1, 0.5) for side in (1, -1))])

# A term added to ln L, given theta and which columns of the original batch it is for.
Addition = Callable[[Theta, Array], Array]


class Solver:
    """Maximises ln L, plus an optional term, from one start for each column.

    `owners` says which sample each column belongs to, so that several starts, or several held
    values, of one sample are simply a larger batch.
    """

    def __init__(
        self, likelihood: Likelihood, owners: Array, addition: Addition | None = None
    ) -> None:
        self.likelihood, self.family = likelihood, likelihood.family
        self.owners, self.addition = owners, addition
        # Far from a truncation window, ln L is a difference of huge numbers, and mostly rounding.
        self.is_truncated = likelihood.is_truncated

    def maximise(self, start: Theta, rows: Sequence[int], *, far: bool = False) -> Peak:
        """Moves `rows` and holds the others. `far` says that the start may be poor."""
        magnitude = self.likelihood.informative[self.owners]
        objective = Objective(self._function, np.arange(len(self.owners)), magnitude)
        return self._maximise(objective, start, rows, far)

    def _function(self, columns: Array) -> Function:
        likelihood, addition = self.likelihood.take(self.owners[columns]), self.addition
        if addition is None:
            return likelihood
        return lambda theta: likelihood(theta) + addition(theta, columns)

    def _maximise(self, objective: Objective, start: Theta, rows: Sequence[int], far: bool) -> Peak:
        if not rows:
            value = objective.function()(start)
            status = np.where(value > -np.inf, Status.FOUND, Status.NOT_CONVERGED).astype(np.int8)
            return Peak.unmeasured(start.copy(), status, np.fmax(value, -np.inf), 0)
        for row in rows:
            if self.family.row_parameters[row].rough:
                return self._search(objective, start, row, rows)
        peak = self._climb(objective, start, rows, far)
        # Steps fold at such an end, so a climb that runs up to it stops as if at a peak.
        for row in rows:
            for end in search_domain(self.family, row).open_folds:
                if some(near := np.abs(peak.theta[row] - end) < 1e-3):
                    rises = self._rises_towards(objective, peak, [(row, end)])[0]
                    peak.status[near & rises] = Status.RUNS_OFF
        return self._onto_edges(objective, peak, rows)

    def _climb(self, objective: Objective, start: Theta, rows: Sequence[int], far: bool) -> Peak:
        origin = self._scan(objective, start, rows) if far else start
        peak = climb(
            objective, Chart.around(self.family, origin, rows), _SPACINGS[0], wary=self.is_truncated
        )
        if not some(peak.status):
            return peak
        # An unbounded likelihood has sharp ridges, on which wide differences would find peaks.
        for spacing in _SPACINGS[1 : 2 if self.family.unbounded else None]:
            again = np.flatnonzero(peak.status == Status.NOT_CONVERGED)
            if not again.size:
                return peak
            part, reached = objective.take(again), peak.theta[:, again]
            reached = self._scan(part, self._inside(reached, part, rows), rows)
            further = climb(part, Chart.around(self.family, reached, rows), spacing, wary=True)
            if self.family.unbounded:  # a climb that goes on gaining is on its way to infinity
                gaining = further.value - peak.value[again] > 1e-8 * part.size(further.value)
                further.status[gaining & (further.status == Status.NOT_CONVERGED)] = Status.RUNS_OFF
            peak.put(again, further)
        # A climb that is stuck far out is chasing a bound that no parameters attain.
        stuck = (peak.status == Status.NOT_CONVERGED) & (peak.value > -np.inf)
        peak.status[stuck & (self._travel(origin, peak.theta, rows) > 4)] = Status.RUNS_OFF
        return peak

    def _travel(self, start: Theta, end: Theta, rows: Sequence[int]) -> Array:
        """The most e-folds by which a parameter has changed."""
        units, travel = self.family.step_units(start), []
        for row in rows:
            domain = search_domain(self.family, row)
            change = np.abs(domain.link(end[row]) - domain.link(start[row]))
            travel.append(change if domain.is_logarithmic else np.arcsinh(change / units[row]))
        return np.asarray(np.fmax.reduce(travel))

    def _scan(self, objective: Objective, start: Theta, rows: Sequence[int]) -> Theta:
        """The best of widely spaced points along each axis in turn."""
        function, columns = objective.function(), np.arange(start.shape[1])
        reach = 16 if self.is_truncated else np.inf
        for row in rows:
            # Far steps would land on a plateau beside an edge or at the end of a search range.
            parameter = self.family.row_parameters[row]
            scan = _SCAN[np.abs(_SCAN) <= (1 if parameter.limit or parameter.search else reach)]
            steps = np.broadcast_to(scan[:, None], (1, len(scan), len(columns)))
            points = Chart.around(self.family, start, [row]).at(steps)
            heights = np.fmax(function(points), -np.inf)
            heights[~np.isfinite(points[row])] = -np.inf
            # The nearest of those that are as good as any, since the far end may be a plateau.
            top = heights.max(axis=0)
            good = heights >= top - objective.size(np.nan_to_num(top)) / 100
            nearest = np.where(good, np.abs(scan)[:, None], np.inf).argmin(axis=0)
            start = points[:, nearest, columns]
        return start

    def _inside(self, theta: Theta, objective: Objective, rows: Sequence[int]) -> Theta:
        return self.likelihood.off_edges(theta, self.owners[objective.columns], rows)

    def _onto_edges(self, objective: Objective, peak: Peak, rows: Sequence[int]) -> Peak:
        """Puts a parameter exactly on an included end of its domain where that is no worse."""
        edges = [(row, edge) for row in rows for edge in search_domain(self.family, row).edges]
        if not edges:
            return peak
        moved = np.repeat(peak.theta[:, None], len(edges), axis=1)
        for index, (row, edge) in enumerate(edges):
            moved[row, index] = edge
        heights = objective.function()(moved)
        if self.is_truncated and some(undefined := np.isnan(heights)):
            peak.status[(undefined & self._rises_towards(objective, peak, edges)).any(axis=0)] = (
                Status.RUNS_OFF
            )
        no_worse = heights - peak.value > -1e-11 * objective.size(peak.value)
        no_worse |= heights == np.inf
        for index, (row, _) in enumerate(edges):
            columns = np.flatnonzero(no_worse[index] & ~no_worse[:index].any(axis=0))
            if columns.size:
                others = [other for other in rows if other != row]
                part = objective.take(columns)
                origin = self._inside(moved[:, index, columns], part, others)
                peak.put(columns, self._maximise(part, origin, others, False))
                peak.axes[row, :, columns] = np.nan
        return peak

    def _rises_towards(
        self, objective: Objective, peak: Peak, edges: list[tuple[int, float]]
    ) -> Mask:
        """Whether ln L is no lower much closer to each edge, where it cannot be evaluated."""
        closer = np.repeat(peak.theta[:, None], len(edges), axis=1)
        for index, (row, edge) in enumerate(edges):
            domain = search_domain(self.family, row)
            step = -3 if edge == domain.lower else 3
            closer[row, index] = domain.unlink(domain.link(peak.theta[row]) + step)
        falls = peak.value - objective.function()(closer) > 1e-9 * objective.size(peak.value)
        return ~falls & np.isfinite(peak.value)

    def _search(self, objective: Objective, start: Theta, row: int, rows: Sequence[int]) -> Peak:
        others = [other for other in rows if other != row]

        def inner(part: Objective, origin: Theta, far: bool) -> Peak:
            return self._maximise(part, origin, others, far)

        search = RoughSearch(objective, inner, start, row, len(rows))
        return search.maximise(self.likelihood, self.owners[objective.columns])


def best_of(likelihood: Likelihood, peaks: Peak) -> Peak:
    """For each sample the best verified maximum among its columns, which come start by start."""
    family, batch = likelihood.family, likelihood.batch
    admissible = family.admissible(peaks.theta, likelihood.n[np.arange(len(peaks.value)) % batch])
    if admissible is not True:
        peaks.status[np.isfinite(peaks.value) & np.logical_not(admissible)] = Status.COLLAPSED
    if len(peaks.value) == batch:
        return peaks
    values, found = peaks.value.reshape(-1, batch), peaks.status.reshape(-1, batch) == 0
    # A higher point that is no maximum shows that the verified ones are only local. That is
    # expected of an unbounded likelihood, and otherwise means that there is no estimate.
    values = np.nan_to_num(values, nan=-np.inf, posinf=1e300, neginf=-1e300)
    margin = 1e-7 * (likelihood.informative + np.abs(values) / 100)
    scores = values + np.where(found, margin, 0)
    if family.unbounded:
        scores = np.where(found | ~found.any(axis=0), scores, -np.inf)
    return peaks.take(scores.argmax(axis=0) * batch + np.arange(batch))
