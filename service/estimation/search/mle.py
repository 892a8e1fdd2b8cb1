"""The maximum-likelihood estimate: whether there is one, and the general way to it."""

from collections.abc import Callable

import numpy as np

from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Peak, Status
from service.estimation.search.chart import Chart, stencil
from service.estimation.search.solver import Addition, Solver, best_of
from service.families.univariate import Univariate
from service.numerics.arrays import Array, every, some

# With −ln P(window) past this, rounding can give a level ridge a peak that passes every check.
_DEEPEST_WINDOW = 1e5


def existence(likelihood: Likelihood) -> Array:
    """FOUND, or the reason why the pattern of the observations alone rules out a maximum."""
    family = likelihood.family
    status = np.zeros(likelihood.batch, dtype=np.int8)
    for parameter in family.parameters if family.fixed else ():
        held = family.fixed.get(parameter.name)
        if held is not None and parameter.search and not parameter.search.contains(held):
            status[:] = Status.RUNS_OFF
    if family.discrete or family.fixed:
        status[likelihood.n == 0] = Status.NO_DATA
        return status
    lowest, highest = likelihood.lowest, likelihood.highest
    meet = highest <= lowest
    if some(meet):
        if family.concentrates and len(family.free_rows) > 1:
            status[meet] = Status.ONE_POINT
        status[np.isinf(lowest) | np.isinf(highest)] = Status.ONE_SIDED
        status[likelihood.n == 0] = Status.NO_DATA
    return status


def general_mle(likelihood: Likelihood) -> Peak:
    return by_summary(likelihood, _explore)


def _explore(likelihood: Likelihood) -> Peak:
    family, starts = likelihood.family, likelihood.starts
    misleading = bool(family.fixed) or not every(likelihood.nearly_complete)
    if misleading:
        starts = np.hstack([starts, likelihood.spare_starts])
    peak = _from_starts(likelihood, starts)
    failed = np.flatnonzero(peak.status)
    if failed.size and not misleading:
        part = likelihood.take(failed)
        if part.spare_starts.size:
            again = _from_starts(part, part.spare_starts)
            found = np.flatnonzero(again.status == 0)
            peak.put(failed[found], again.take(found))
    elif failed.size and likelihood.is_truncated and not _searches_widely(likelihood):
        # Truncation leaves plateaus, and a climb may have passed the peak on its way to one.
        chart = Chart.around(family, starts[:, 0, failed], family.moving_rows)
        around = chart.at(stencil(len(chart.rows), 1.5).offsets[..., None].repeat(failed.size, -1))
        peak.put(
            failed, _from_starts(likelihood.take(failed), np.hstack([starts[..., failed], around]))
        )
    return peak


def _searches_widely(likelihood: Likelihood) -> bool:
    return likelihood.spare_starts.size > 0 or _is_rough(likelihood.family)


def _is_rough(family: Univariate) -> bool:
    return any(parameter.rough for parameter in family.parameters)


def _from_starts(likelihood: Likelihood, starts: Array) -> Peak:
    family, columns = likelihood.family, starts.reshape(len(starts), -1)
    solver = Solver(likelihood, np.tile(np.arange(likelihood.batch), starts.shape[1]))
    peaks = solver.maximise(columns, family.moving_rows, far=bool(family.fixed))
    if likelihood.is_truncated and len(family.moving_rows) > 1:
        part = likelihood.take(solver.owners)
        depth = sum(term.total(family, peaks.theta) for term in part.terms if term.is_window)
        peaks.status[(depth > _DEEPEST_WINDOW * part.n) & (peaks.status == 0)] = Status.RUNS_OFF
    if some(peaks.status):
        if family.fixed:
            peaks.status[peaks.value == -np.inf] = Status.IMPOSSIBLE
        peaks.status[~family.in_range(columns).all(axis=0)] = Status.OUT_OF_RANGE
    if not every(inside := family.in_range(peaks.theta)):
        peaks.status[~inside.all(axis=0) & (peaks.status == 0)] = Status.OUT_OF_RANGE
    return best_of(likelihood, peaks)


def by_summary(
    likelihood: Likelihood, explore: Callable[[Likelihood], Peak], addition: Addition | None = None
) -> Peak:
    """Explores a large sample's summary, then verifies the maximum on all of its observations."""
    family, likelihood = likelihood.family, likelihood.merged
    if likelihood.summary is likelihood or _is_rough(family):
        return _in_order(likelihood, explore(likelihood), addition)
    rough = explore(likelihood.summary)
    if rough.status[0] != 0:
        peak = rough if likelihood.is_summarised_closely else explore(likelihood)
    else:
        peak = polished(likelihood, rough.theta, addition)
        if peak.status[0] != 0:
            peak = explore(likelihood)
    return _in_order(likelihood, peak, addition)


def polished(likelihood: Likelihood, theta: Array, addition: Addition | None = None) -> Peak:
    """The maximum beside theta, with its curvature."""
    samples, rows = np.arange(likelihood.batch), likelihood.family.moving_rows
    start = likelihood.off_edges(theta, samples, rows)
    return best_of(likelihood, Solver(likelihood, samples, addition).maximise(start, rows))


def _in_order(likelihood: Likelihood, peak: Peak, addition: Addition | None) -> Peak:
    """The peak in the family's canonical form. Its axes are measured anew where rows have moved."""
    canonical = likelihood.family.canonical(peak.theta)
    if canonical is peak.theta:
        return peak
    moved = np.flatnonzero((canonical != peak.theta).any(axis=0) & (peak.status == 0))
    if moved.size:
        peak.put(moved, polished(likelihood.take(moved), canonical[:, moved], addition))
    return peak
