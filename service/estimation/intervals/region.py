"""The region where ln L is within a given drop of its maximum, and the extremes sought in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Peak
from service.estimation.search.solver import Addition, Solver
from service.numerics.arrays import Array, Mask, Theta


@dataclass(frozen=True)
class Target:
    """Several quantities, on scales that span the real line."""

    evaluate: Callable[[Theta, Array], Array]  # of theta and of the columns that it is for
    rows: Sequence[int | None]  # the row of theta that a quantity is, if that row can be held
    is_logarithmic: Sequence[bool]
    is_parameter: bool = False


class Region:
    """Columns run over (quantity, lower and upper end, sample), in that order.

    `ends` is NaN until an extreme is found, and `theta` is where it is attained.
    """

    def __init__(self, likelihood: Likelihood, peak: Peak, drops: Array, target: Target) -> None:
        """`drops` has the shape (quantities, batch)."""
        self.likelihood, self.family, self.target = likelihood, likelihood.family, target
        batch = peak.theta.shape[1]
        columns = np.arange(2 * len(target.rows) * batch)
        self.owners, self.quantity = columns % batch, columns // (2 * batch)
        self.sign = 2.0 * (columns // batch % 2) - 1
        self.peak = peak.take(self.owners)
        self.top = likelihood(peak.theta)[self.owners]
        self.root = np.sqrt(2 * drops[self.quantity, self.owners])
        self.theta, self.ends = self.peak.theta.copy(), np.full(len(columns), np.nan)

    def excess(self, value: Array, columns: Array) -> Array:
        """How far √(2 × drop), which is nearly linear in a quantity, is past the boundary."""
        drop = np.nan_to_num(self.top[columns] - value, nan=np.inf, posinf=np.inf)
        return np.sqrt(2 * np.maximum(drop, 0)) - self.root[columns]

    def admits(self, theta: Theta, columns: Array) -> Mask | bool:
        return self.family.admissible(theta, self.likelihood.n[self.owners[columns]])

    def maximise(
        self, start: Theta, columns: Array, held: int | None, addition: Addition | None = None
    ) -> Peak:
        rows, owners = [r for r in self.family.moving_rows if r != held], self.owners[columns]
        start = self.likelihood.off_edges(start, owners, rows)
        return Solver(self.likelihood, owners, addition).maximise(start, rows, far=True)
