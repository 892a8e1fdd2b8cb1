"""The extremes of a quantity over the region where ln L is within a given drop of its maximum.

These are the ends of its profile-likelihood interval. Newton's method on the conditions for such an
extreme (Venzon and Moolgavkar, 1988) finds nearly all of them in three or four steps. A walk along
the profile finds the rest, and those that are unbounded.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from service.estimation.chart import Chart, search_domain, stencil
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Peak
from service.estimation.solver import Solver
from service.families.arrays import Array, Theta, every, some

_NEWTON_STEPS = 25
_SPACING = 3e-4
# In standard errors. The error that remains after such a step is about its square.
_LAST_STEP = 3e-3
_WALK_STEPS = 80
_MOST_EXPANSIONS = 18
_LARGEST_LOG = 690.0


@dataclass(frozen=True)
class Target:
    """Several quantities, on scales that span the real line.

    Columns run over (quantity, lower and upper end, sample), in that order.
    """

    evaluate: Callable[[Theta, Array], Array]  # of theta and of the columns that it is for
    rows: Sequence[int | None]  # the row of theta that a quantity is, if that row can be held
    is_logarithmic: Sequence[bool]


class Contour:
    """Finds `ends`, on the target's scales, and `theta`, where each of them is attained."""

    def __init__(self, likelihood: Likelihood, peak: Peak, drop: Array, target: Target) -> None:
        """`drop` has the shape (quantities, batch)."""
        self.likelihood, self.family, self.target = likelihood, likelihood.family, target
        batch = peak.theta.shape[1]
        columns = np.arange(2 * len(target.rows) * batch)
        self.owners, self.quantity = columns % batch, columns // (2 * batch)
        self.sign = 2.0 * (columns // batch % 2) - 1
        self.peak = peak.take(self.owners)
        self.top = likelihood(peak.theta)[self.owners]
        self.root = np.sqrt(2 * drop[self.quantity, self.owners])
        self.theta, self.ends = self.peak.theta.copy(), np.full(len(columns), np.nan)

        self._try_edges()
        smooth = np.isnan(self.ends) & np.isfinite(self.peak.axes).all(axis=(0, 1))
        if some(smooth):
            self._newton(np.flatnonzero(smooth))
        left = np.isnan(self.ends)
        if some(left):
            for quantity in np.unique(self.quantity[left]):
                self._walk(np.flatnonzero(left & (self.quantity == quantity)), quantity)

    def _newton(self, columns: Array) -> None:
        chart = Chart.around(self.family, self.peak.theta[:, columns], self.family.moving_rows)
        d, owners = len(chart.rows), self.owners[columns]
        differences, identity = stencil(d, _SPACING), np.eye(d)
        # Lengths along the basis are in standard errors of one observation.
        size = self.likelihood.informative[owners]
        basis = chart.basis_of(self.peak.axes[..., columns]) * np.sqrt(size)[:, None, None]
        top, root = self.top[columns] / size, self.root[columns] / np.sqrt(size)
        sign, position = self.sign[columns], np.zeros((len(columns), d))
        likelihood = self.likelihood.take(owners)

        quantities = self.target.evaluate(chart.near(position, basis, differences.offsets), columns)
        step = _unit(differences.derivatives(quantities * sign)[0])[0] * root[:, None]
        for _ in range(_NEWTON_STEPS):
            trial = position + (basis @ step[:, :, None])[:, :, 0]
            theta = chart.near(trial, basis, differences.offsets)
            heights = likelihood(theta) / size
            gradient, hessian = differences.derivatives(heights)
            rise, bend = differences.derivatives(self.target.evaluate(theta, columns) * sign)
            normal, steepness = _unit(rise)

            # Maximise across the quantity's level set, then follow the ridge of those maxima.
            multiplier = np.vecdot(gradient, normal) / steepness
            curvature = multiplier[:, None, None] * bend - hessian
            outward = normal[:, :, None] * normal[:, None]
            across = identity - outward
            restricted = across @ curvature @ across + outward
            usable = np.isfinite(restricted).all(axis=(1, 2))
            strengths, directions = np.linalg.eigh(np.where(usable[:, None, None], restricted, 1))
            inverse = (directions / np.abs(strengths)[:, None]) @ directions.mT @ across
            climb = (inverse @ gradient[:, :, None])[:, :, 0]
            ridge = normal - (inverse @ curvature @ normal[:, :, None])[:, :, 0]
            # √(2 × drop) is nearly linear along the ridge.
            reached = np.sqrt(2 * (top - heights[0]) - np.vecdot(gradient, climb))
            descent = -np.vecdot(gradient, ridge)
            proposal = climb + ridge * ((root - reached) * reached / descent)[:, None]

            length = np.sqrt(np.vecdot(proposal, proposal))
            usable &= (descent > 0) & np.isfinite(length) & (reached < 5 * root)
            proposal *= np.minimum(1, 3 * root / length)[:, None]
            position = np.where(usable[:, None], trial, position)
            step = np.where(usable[:, None], proposal, step / 2)
            done = usable & (length * np.sqrt(size) < _LAST_STEP) & (strengths[:, 0] > 0)
            if some(done):
                last = chart.at((position + (basis @ step[:, :, None])[:, :, 0]).T)[:, done]
                self.theta[:, columns[done]] = last
                self.ends[columns[done]] = self.target.evaluate(last, columns[done])
                left = np.flatnonzero(~done)
                if not left.size:
                    return
                chart, likelihood = chart.take(left), likelihood.take(left)
                columns, size, basis, top, root, sign, position, step = (
                    state[left] for state in (columns, size, basis, top, root, sign, position, step)
                )

    def _try_edges(self) -> None:
        """Settles the ends that lie on an edge of a parameter's range."""
        for quantity, row in enumerate(self.target.rows):
            if row is None:
                continue
            domain = search_domain(self.family, row)
            if self.family.row_parameters[row].rough:
                bounds = self.likelihood.lowest[self.owners], self.likelihood.highest[self.owners]
                edge = np.where(self.sign < 0, *self.family.bracket(row, *bounds))
                usable = domain.contains(edge)
            elif domain.edges:
                edge = np.where(self.sign < 0, domain.lower, domain.upper)
                usable = np.isin(edge, domain.edges)
            else:
                continue
            columns = np.flatnonzero(usable & (self.quantity == quantity))
            start = self.peak.theta[:, columns]
            start[row] = edge[columns]
            possible = self.likelihood.take(self.owners[columns])(start) > -np.inf
            if some(possible):
                columns = columns[possible]
                peak = self._holding(row, start[:, possible], columns)
                within = self._excess(peak.value, columns) <= 0
                self.theta[:, columns[within]] = peak.theta[:, within]
                self.ends[columns[within]] = domain.link(peak.theta[row, within])

    def _holding(self, row: int, start: Theta, columns: Array) -> Peak:
        return self._maximise(start, columns, [r for r in self.family.moving_rows if r != row])

    def _maximise(
        self,
        start: Theta,
        columns: Array,
        rows: Sequence[int],
        addition: Callable[[Theta, Array], Array] | None = None,
    ) -> Peak:
        solver = Solver(self.likelihood, self.owners[columns], addition)
        return solver.maximise(self._inside(start, columns, rows), rows, far=True)

    def _inside(self, theta: Theta, columns: Array, rows: Sequence[int]) -> Theta:
        return self.likelihood.off_edges(theta, self.owners[columns], rows)

    def _excess(self, value: Array, columns: Array) -> Array:
        """How far √(2 × drop) is past its value on the contour."""
        drop = np.nan_to_num(self.top[columns] - value, nan=np.inf, posinf=np.inf)
        return np.sqrt(2 * np.maximum(drop, 0)) - self.root[columns]

    def _walk(self, columns: Array, quantity: int) -> None:
        """Brackets each end on the profile and closes in. Positions are sign × the quantity."""
        sign, row = self.sign[columns], self.target.rows[quantity]
        centre = sign * self.target.evaluate(self.peak.theta[:, columns], columns)
        anchor, stride = self._anchor(columns)
        anchor = np.where(np.isfinite(centre), centre, sign * anchor)
        farthest = _LARGEST_LOG if self.target.is_logarithmic[quantity] else np.inf
        low, high = centre, np.full(len(columns), np.inf)
        at_low, at_high = -self.root[columns], np.full(len(columns), np.inf)
        trial, expansions = anchor + stride * self.root[columns], np.zeros(len(columns))
        was_inside = np.zeros(len(columns), dtype=bool)
        for step in range(_WALK_STEPS):
            start = self.theta[:, columns]
            if row is None:
                peak = self._near(
                    sign * trial, (stride + np.abs(trial - anchor)) / 10, start, columns
                )
            else:
                start[row] = search_domain(self.family, row).unlink(sign * trial)
                peak = self._holding(row, start, columns)
            excess = self._excess(self.likelihood.take(self.owners[columns])(peak.theta), columns)
            inside, met = excess <= 0, np.abs(excess) < 1e-6
            self.theta[:, columns[inside | met]] = peak.theta[:, inside | met]

            # Regula falsi; halving the end that stays (Illinois) keeps it from stalling.
            repeated = np.where((inside == was_inside) & (step > 0), 0.5, 1)
            low, at_low = np.where(inside, trial, low), np.where(inside, excess, at_low * repeated)
            high, at_high = (
                np.where(inside, high, trial),
                np.where(inside, at_high * repeated, excess),
            )
            share = np.clip(
                np.where(np.isinf(at_high), 0.5, at_low / (at_low - at_high)), 1e-3, 0.999
            )
            expansions += np.isinf(high - low)
            leap = stride * 3**expansions
            trial = np.where(np.isinf(low), high - leap, low + share * (high - low))
            trial = np.where(np.isinf(high), np.minimum(low + leap, farthest), trial)

            unbounded = np.isinf(high) & ((expansions > _MOST_EXPANSIONS) | (low >= farthest))
            done = met | unbounded | (high - low < 1e-7 * stride) | (step == _WALK_STEPS - 1)
            reached = self.target.evaluate(self.theta[:, columns], columns)
            self.ends[columns] = np.where(unbounded, sign * np.inf, reached)
            if every(done):
                return
            (
                columns,
                sign,
                anchor,
                stride,
                low,
                high,
                at_low,
                at_high,
                trial,
                expansions,
                was_inside,
            ) = (
                state[~done]
                for state in (
                    columns,
                    sign,
                    anchor,
                    stride,
                    low,
                    high,
                    at_low,
                    at_high,
                    trial,
                    expansions,
                    inside,
                )
            )

    def _near(self, goal: Array, slack: Array, start: Theta, columns: Array) -> Peak:
        """A point of the profile near the goal: a pull on the quantity alone never leaves it."""

        def pull(theta: Theta, at: Array) -> Array:
            return -0.5 * ((self.target.evaluate(theta, columns[at]) - goal[at]) / slack[at]) ** 2

        return self._maximise(start, columns, self.family.moving_rows, pull)

    def _anchor(self, columns: Array) -> tuple[Array, Array]:
        """The quantity beside the peak but off any edge, and roughly its standard error."""
        rows = self.family.moving_rows
        origin = self._inside(self.peak.theta[:, columns], columns, rows)
        chart = Chart.around(self.family, origin, rows)
        size = self.likelihood.informative[self.owners[columns]]
        guess = np.eye(len(rows)) / np.sqrt(size)[:, None, None]
        basis = chart.basis_of(self.peak.axes[..., columns])
        basis = np.where(np.isfinite(basis).all(axis=(1, 2), keepdims=True), basis, guess)
        differences = stencil(len(rows), 1e-2)
        theta = chart.near(np.zeros((len(columns), len(rows))), basis, differences.offsets)
        quantities = self.target.evaluate(theta, columns)
        return quantities[0], _unit(differences.derivatives(quantities)[0])[1]


def _unit(vectors: Array) -> tuple[Array, Array]:
    length = np.hypot.reduce(vectors, axis=1, initial=0)
    return vectors / length[:, None], length
