"""The slow and sure way to an end of a profile interval: bracket it, then close in."""

import numpy as np

from service.estimation.intervals.region import Region
from service.estimation.outcome import Peak
from service.estimation.search.chart import Chart, search_domain, stencil
from service.numerics.arrays import Array, Mask, Theta, some

_STEPS = 120
# Each triples the stride, so an end that is not met by then is 1e11 standard errors away.
_MOST_EXPANSIONS = 24
_LARGEST_LOG = 690.0
_TOLERANCE = 1e-4  # in standard errors


class _Brackets:
    """Searches for the zero of a rising function, outward from `start`, where it is `at_start`."""

    def __init__(self, start: Array, at_start: Array, anchor: Array, stride: Array) -> None:
        self.anchor, self.stride, self.trial = anchor, stride, anchor - stride * at_start
        self.low, self.at_low = start, at_start
        self.high = self.at_high = np.full(len(start), np.inf)
        self.expansions = self.last_side = self.last_rise = np.zeros(len(start))
        self.has_no_zero = self.is_closed = np.zeros(len(start), dtype=bool)

    def keep(self, kept: Mask) -> None:
        vars(self).update({name: field[kept] for name, field in vars(self).items()})

    def learn(self, value: Array, is_logarithmic: bool) -> None:
        """Regula falsi. Halving the value at an end that stays (Illinois) prevents a stall."""
        below, side, rise = value <= 0, np.sign(value), value - self.at_low
        run = self.trial - self.low
        damping = np.where(side == self.last_side, 0.5, 1)
        self.low = np.where(below, self.trial, self.low)
        self.high = np.where(below, self.high, self.trial)
        self.at_low = np.where(below, value, self.at_low * damping)
        self.at_high = np.where(below, self.at_high * damping, value)

        # A profile is continuous where it is finite, so a jump is a failed maximisation.
        closed = self.high - self.low < _TOLERANCE / 100 * self.stride
        jumps = closed & np.isfinite(self.at_high) & (np.abs(value) > 1e-2)
        levels_off = (rise < self.last_rise) & (np.abs(rise) < -value / 50)
        levels_off &= run > 1 if is_logarithmic else True  # a short step proves nothing
        too_far = self.expansions >= _MOST_EXPANSIONS
        too_far |= is_logarithmic & (self.low > _LARGEST_LOG)
        self.has_no_zero = (np.isinf(self.high) & (levels_off | too_far)) | (jumps & ~below)
        self.high, self.is_closed = np.where(jumps & below, np.inf, self.high), closed & ~jumps
        self.last_side, self.last_rise = side, np.where(jumps | np.isinf(run), 0, rise)
        self._choose_trial(is_logarithmic)

    def _choose_trial(self, is_logarithmic: bool) -> None:
        width = self.high - self.low
        self.expansions = self.expansions + np.isinf(width)
        leap = self.stride * 3**self.expansions
        if is_logarithmic:
            leap = np.minimum(leap, 2 + np.abs(self.trial - self.anchor) / 2)
        share = np.where(np.isinf(self.at_high), 0.5, self.at_low / (self.at_low - self.at_high))
        self.trial = np.select(
            [np.isinf(self.high), np.isinf(self.low)],
            [self.low + leap, self.high - leap],
            self.low + np.clip(share, 1e-3, 0.999) * width,
        )
        if is_logarithmic:
            self.trial = np.minimum(self.trial, _LARGEST_LOG + 1)


def walk(region: Region, columns: Array, quantity: int) -> None:
    """Settles these columns of one quantity. Positions are sign × it, so outward is up."""
    target, sign = region.target, region.sign[columns]
    row, is_logarithmic = target.rows[quantity], target.is_logarithmic[quantity]
    centre = sign * target.evaluate(region.peak.theta[:, columns], columns)
    anchor, stride = _beside_peak(region, columns)
    anchor = np.where(np.isfinite(centre), centre, sign * anchor)
    stride = np.minimum(stride, 1) if is_logarithmic else stride
    brackets = _Brackets(centre, -region.root[columns], anchor, stride)
    for _ in range(_STEPS):
        sign, start = region.sign[columns], region.theta[:, columns]
        goal = sign * brackets.trial
        if row is None:
            slack = (np.abs(brackets.trial - brackets.anchor) + brackets.stride / 1000) / 30
            peak = _pulled(region, goal, slack, start, columns)
        else:
            start[row] = search_domain(region.family, row).unlink(goal)
            peak = region.maximise(start, columns, row)
        excess = region.excess(peak.value, columns)
        brackets.learn(excess, is_logarithmic)
        met = np.abs(excess) < _TOLERANCE
        region.theta[:, columns[met | (excess < 0)]] = peak.theta[:, met | (excess < 0)]
        # A pulled point falls short of its goal, and to first order the end is midway between them.
        midway = (goal + target.evaluate(peak.theta, columns)) / 2
        region.ends[columns] = np.select([met, brackets.is_closed], [midway, goal], sign * np.inf)
        # Once a component can collapse within the contour, the data do not bound its parameters.
        collapses = (excess < 0) & np.logical_not(region.admits(peak.theta, columns))
        if region.family.unbounded:  # nor does a spike that rises past the maximum without end
            collapses |= (peak.status != 0) & (peak.value > region.top[columns] + 1)
        going = ~(met | brackets.is_closed | brackets.has_no_zero | collapses)
        if not some(going):
            return
        columns = columns[going]
        brackets.keep(going)


def _pulled(region: Region, goal: Array, slack: Array, start: Theta, columns: Array) -> Peak:
    """The profile of a quantity that is no parameter: a stiff spring holds it near the goal."""

    def spring(theta: Theta, at: Array) -> Array:
        energy = ((region.target.evaluate(theta, columns[at]) - goal[at]) / slack[at]) ** 2 / 2
        # A collapsing component would pay for any stretch of a quantile at all.
        allowed = region.target.is_parameter or region.admits(theta, columns[at])
        return np.where(allowed, -energy, -np.inf)

    return region.maximise(start, columns, None, spring)


def _beside_peak(region: Region, columns: Array) -> tuple[Array, Array]:
    """The quantity near the peak but off any edge, and roughly its standard error."""
    rows, owners = region.family.moving_rows, region.owners[columns]
    origin = region.likelihood.off_edges(region.peak.theta[:, columns], owners, rows)
    chart = Chart.around(region.family, origin, rows)
    guess = np.eye(len(rows)) / np.sqrt(region.likelihood.informative[owners])[:, None, None]
    basis = chart.basis_of(region.peak.axes[..., columns])
    # The axes hold at the peak only, and beside a limit they are vast.
    holds = np.isfinite(basis).all(axis=(1, 2)) & (origin == region.peak.theta[:, columns]).all(0)
    basis = np.where(holds[:, None, None], basis, guess)
    differences = stencil(len(rows), 1e-2)
    theta = chart.near(np.zeros((len(columns), len(rows))), basis, differences.offsets)
    quantities = region.target.evaluate(theta, columns)
    return quantities[0], np.hypot.reduce(differences.derivatives(quantities)[0], axis=1, initial=0)
