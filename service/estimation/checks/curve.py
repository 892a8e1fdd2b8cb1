"""The log-likelihood of one sample along one parameter, with the others at their best."""

from typing import NamedTuple

import numpy as np

from service.estimation.fit import Fit
from service.estimation.intervals import profile
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Peak, Status
from service.estimation.search.chart import search_domain
from service.estimation.search.solver import Solver
from service.numerics.arrays import Array, Theta, quietly

POINTS = 101
# A chosen grid ends where the likelihood is e⁻⁶ of its peak: 3.5 standard errors.
_DROP = 6.0
_REACHES = (4.0, 14.0)
_WIDEST_EVEN = 50
_BLOCK = 2**18


class _Axis(NamedTuple):
    """The centred likelihood, and the rows of theta that are held and that move."""

    likelihood: Likelihood
    row: int
    others: list[int]

    def climb(self, starts: Theta, values: Array, far: bool = True) -> Peak:
        starts = np.broadcast_to(starts, (len(starts), len(values))).copy()
        starts[self.row] = values
        peak = Peak.unmeasured(starts, np.zeros(len(values), np.int8), values * 0, len(self.others))
        step = max(_BLOCK // max(self.likelihood.width, 1), 1)
        for at in range(0, len(values), step):
            block = slice(at, at + step)
            owners = np.zeros(len(values[block]), dtype=np.intp)
            start = self.likelihood.off_edges(starts[:, block], owners, self.others)
            peak.put(block, Solver(self.likelihood, owners).maximise(start, self.others, far=far))
        return peak


def _improve(peak: Peak, columns: Array, other: Peak) -> None:
    """A verified maximum beats a point that is none, and a higher one a lower."""
    found, was_found = other.status == Status.FOUND, peak.status[columns] == Status.FOUND
    better = np.flatnonzero(np.where(found == was_found, other.value > peak.value[columns], found))
    peak.put(columns[better], other.take(better))


def work(fit: Fit, points: int) -> float:
    """Roughly how many densities a curve takes."""
    likelihood, others = fit.likelihood, len(fit.likelihood.family.moving_rows) - 1
    polished = 0 if likelihood.is_summarised_closely else likelihood.width / 5
    climbs = 50 * others**2 * (8 if likelihood.family.unbounded else 1)
    return points * (likelihood.width + climbs * (likelihood.summary.width + polished))


@quietly
def heights_along(fit: Fit, row: int, values: Array) -> Array:
    """ln L at each value; −∞ where the data are impossible, and NaN where it has no maximum."""
    likelihood, family = fit.likelihood, fit.likelihood.family
    if fit.offset is not None and family.row_parameters[row].shifts:
        values = values - fit.offset
    others = [other for other in family.moving_rows if other != row]
    if not others:
        theta = family.with_fixed(np.tile(values, (len(family.row_parameters), 1)))
        return likelihood(theta)

    axis, columns = _Axis(likelihood.summary, row, others), np.arange(len(values))
    guesses = np.hstack([likelihood.starts, likelihood.spare_starts]).transpose(1, 0, 2)
    first, *rest = [fit.peak.theta, *guesses] if fit.mle.found[0] else guesses
    peak = axis.climb(first, values)
    for start in rest:
        again = columns if family.unbounded else np.flatnonzero(peak.status)
        if again.size:
            _improve(peak, again, axis.climb(start, values[again]))
    _spread(axis, peak, values)
    if not likelihood.is_summarised_closely:
        peak = _Axis(likelihood, row, others).climb(peak.theta, values, far=False)
    heights = likelihood(peak.theta)
    if fit.mle.found[0] and any(family.row_parameters[other].rough for other in others):
        held = np.repeat(fit.peak.theta, len(values), axis=1)  # a summary blurs a kink
        held[row] = values
        heights = np.fmax(heights, likelihood(held))
    is_impossible = peak.value == -np.inf
    return np.where(peak.status == Status.FOUND, heights, np.where(is_impossible, -np.inf, np.nan))


def _spread(axis: _Axis, peak: Peak, values: Array) -> None:
    """Climbs again from the nearest success, for as long as that helps."""
    while 0 < (failed := np.flatnonzero(peak.status)).size < len(values):
        found = np.flatnonzero(peak.status == Status.FOUND)
        found = found[np.argsort(values[found])]
        nearest = np.interp(values[failed], values[found], np.arange(len(found))).round()
        _improve(
            peak, failed, axis.climb(peak.theta[:, found[nearest.astype(np.intp)]], values[failed])
        )
        if np.count_nonzero(peak.status) == failed.size:
            break


@quietly
def chosen_grid(fit: Fit, row: int) -> Array:
    """Values that show the whole peak and hold the MLE, or surround a guess if there is none."""
    likelihood, family = fit.likelihood, fit.likelihood.family
    domain, has_mle = search_domain(family, row), fit.mle.found[0]
    best, ends = fit.peak.theta[row, 0], np.full(2, np.nan)
    if has_mle:
        drops = np.full((len(family.free_rows), 1), _DROP)
        ends = profile.parameters(likelihood, fit.peak, drops)[row, :, 0]
    theta = fit.peak.theta if has_mle else likelihood.starts[:, 0]
    centre = domain.link(likelihood.off_edges(theta, np.zeros(1, np.intp), [row])[row])
    unit = 1.0 if domain.is_logarithmic else family.step_units(theta)[row]
    # Where the likelihood levels off and never drops that far, a nearer end shows more.
    near, far = (domain.unlink(centre + unit * np.array([-reach, reach])) for reach in _REACHES)
    is_close = (far[0] <= ends) & (ends <= far[1]) | (not domain.is_logarithmic)
    usable = np.isfinite(ends) & domain.contains(ends) & (is_close | fit.on_edge[row, 0])
    usable |= np.isin(ends, domain.edges) & np.isfinite(ends)
    if np.isinf(best) and usable[0]:
        near[1] = max(near[1], 100 * ends[0])
    low, high = np.sort(np.where(usable, ends, near))
    is_wide = domain.is_logarithmic and domain.upper == np.inf and 0 < low < high / _WIDEST_EVEN
    grid = (np.geomspace if is_wide else np.linspace)(low, high, POINTS)
    if low < best < high:
        grid[1 + np.abs(grid[1:-1] - best).argmin()] = best
    if fit.offset is not None and family.row_parameters[row].shifts:
        grid += fit.offset
    return np.unique(grid[np.isfinite(grid)])
