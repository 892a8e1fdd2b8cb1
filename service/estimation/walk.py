"""The slow and sure way to an end of a profile interval: bracket it, then close in."""

from dataclasses import dataclass

import numpy as np

from service.estimation.chart import Chart, search_domain, stencil
from service.estimation.outcome import Peak
from service.estimation.region import Region
from service.families.arrays import Array, Mask, Theta, some

_STEPS = 80
# Each triples the stride, so an end that is not met by then is 1e8 standard errors away.
_MOST_EXPANSIONS = 18
_LARGEST_LOG = 690.0


@dataclass
class _Brackets:
    """Searches for the zero of a rising function. Either end may still be infinite."""

    trial: Array
    stride: Array
    low: Array
    at_low: Array
    high: Array
    at_high: Array
    expansions: Array
    last_side: Array

    def take(self, kept: Mask) -> "_Brackets":
        return _Brackets(*(field[kept] for field in vars(self).values()))

    def learn(self, value: Array) -> None:
        """Regula falsi. Halving the value at an end that stays (Illinois) prevents a stall."""
        below, side = value <= 0, np.sign(value)
        damping = np.where(side == self.last_side, 0.5, 1)
        self.low = np.where(below, self.trial, self.low)
        self.high = np.where(below, self.high, self.trial)
        self.at_low = np.where(below, value, self.at_low * damping)
        self.at_high = np.where(below, self.at_high * damping, value)
        self.last_side, width = side, self.high - self.low
        self.expansions += np.isinf(width)
        share = np.where(np.isinf(self.at_high), 0.5, self.at_low / (self.at_low - self.at_high))
        leap = self.stride * 3**self.expansions
        self.trial = np.select(
            [np.isinf(self.high), np.isinf(self.low)],
            [self.low + leap, self.high - leap],
            self.low + np.clip(share, 1e-3, 0.999) * width,
        )


def walk(region: Region, columns: Array, quantity: int) -> None:
    """Settles these columns of one quantity. Positions are sign × it, so outward is up."""
    target, sign, root = region.target, region.sign[columns], region.root[columns]
    row, farthest = (
        target.rows[quantity],
        _LARGEST_LOG if target.is_logarithmic[quantity] else np.inf,
    )
    centre = sign * target.evaluate(region.peak.theta[:, columns], columns)
    anchor, stride = _beside_peak(region, columns)
    anchor = np.where(np.isfinite(centre), centre, sign * anchor)
    far, zeros = np.full(len(columns), np.inf), np.zeros(len(columns))
    brackets = _Brackets(anchor + stride * root, stride, centre, -root, far, far, zeros, zeros)
    for _ in range(_STEPS):
        position, start = np.minimum(brackets.trial, farthest), region.theta[:, columns]
        brackets.trial = position
        if row is None:
            slack = (np.abs(position - anchor) + brackets.stride / 1000) / 30
            peak = _pulled(region, sign * position, slack, start, columns)
        else:
            start[row] = search_domain(region.family, row).unlink(sign * position)
            peak = region.maximise(start, columns, row)
        excess = region.excess(peak.value, columns)
        brackets.learn(excess)
        met = np.abs(excess) < 1e-6
        region.theta[:, columns[met | (excess < 0)]] = peak.theta[:, met | (excess < 0)]
        # A pulled point falls short of its goal, and to first order the end is midway between them.
        region.ends[columns] = (sign * position + target.evaluate(peak.theta, columns)) / 2
        region.ends[columns[~met]] = (sign * position)[~met]

        gave_up = (brackets.expansions > _MOST_EXPANSIONS) | (brackets.low >= farthest)
        unbounded = np.isinf(brackets.high) & gave_up
        region.ends[columns[unbounded]] = sign[unbounded] * np.inf
        going = ~(met | unbounded | (brackets.high - brackets.low < 1e-7 * brackets.stride))
        if not some(going):
            return
        columns, sign, anchor, brackets = (
            columns[going],
            sign[going],
            anchor[going],
            brackets.take(going),
        )


def _pulled(region: Region, goal: Array, slack: Array, start: Theta, columns: Array) -> Peak:
    """The profile of a quantity that is no parameter: a stiff spring holds it near the goal."""

    def spring(theta: Theta, at: Array) -> Array:
        return -0.5 * ((region.target.evaluate(theta, columns[at]) - goal[at]) / slack[at]) ** 2

    return region.maximise(start, columns, None, spring)


def _beside_peak(region: Region, columns: Array) -> tuple[Array, Array]:
    """The quantity near the peak but off any edge, and roughly its standard error."""
    rows, owners = region.family.moving_rows, region.owners[columns]
    origin = region.likelihood.off_edges(region.peak.theta[:, columns], owners, rows)
    chart = Chart.around(region.family, origin, rows)
    guess = np.eye(len(rows)) / np.sqrt(region.likelihood.informative[owners])[:, None, None]
    basis = chart.basis_of(region.peak.axes[..., columns])
    basis = np.where(np.isfinite(basis).all(axis=(1, 2), keepdims=True), basis, guess)
    differences = stencil(len(rows), 1e-2)
    theta = chart.near(np.zeros((len(columns), len(rows))), basis, differences.offsets)
    quantities = region.target.evaluate(theta, columns)
    return quantities[0], np.hypot.reduce(differences.derivatives(quantities)[0], axis=1, initial=0)
