"""Free coordinates around a point in a family's parameter space, and derivatives in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from service.families.domains import Domain
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Rows, Theta, stack


def search_domain(family: Univariate, row: int) -> Domain:
    parameter = family.row_parameters[row]
    return parameter.search or parameter.domain


@dataclass(eq=False)
class Chart:
    """Steps of shape (moving rows, ..., batch) away from `origin`. They carry no unit."""

    family: Univariate
    origin: Theta
    rows: Sequence[int]
    units: Array

    @classmethod
    def around(cls, family: Univariate, origin: Theta, rows: Sequence[int]) -> "Chart":
        units = stack(*family.step_units(origin), origin[0])[:-1]
        return cls(family, origin, rows, units)

    def take(self, columns: Rows) -> "Chart":
        return Chart(self.family, self.origin[:, columns], self.rows, self.units[:, columns])

    def at(self, steps: Array) -> Theta:
        theta = np.empty((len(self.origin), *steps.shape[1:]))
        for row, origin in enumerate(self.origin):
            if row in self.rows:
                step = steps[self.rows.index(row)]
                theta[row] = search_domain(self.family, row).move(origin, step, self.units[row])
            else:
                theta[row] = origin
        return self.family.normalised(theta)

    def near(self, centre: Array, basis: Array, offsets: Array) -> Theta:
        """Theta at centre + basis × offset: (batch, d), (batch, d, d), (d, S) → (k, S, batch)."""
        return self.at((centre[:, :, None] + basis @ offsets).transpose(1, 2, 0))

    def basis_of(self, axes: Array) -> Array:
        """Changes of theta, (k, d, batch), as the columns of matrices of steps, (batch, d, d)."""
        slopes = (
            search_domain(self.family, row).slope(self.origin[row], self.units[row])
            for row in self.rows
        )
        scaled = [axes[row] / slope for row, slope in zip(self.rows, slopes, strict=True)]
        return np.array(scaled).transpose(2, 0, 1)


@dataclass(frozen=True)
class Stencil:
    """Central differences for a gradient and a Hessian from d² + d + 1 values.

    Differences serve every family, censoring, prior and quantile alike, and all the points go
    through NumPy in one call. They are accurate because callers keep their basis whitened.
    """

    offsets: Array  # (d, points); the centre is first, then + and − along each axis
    weights: Array  # (points, d + d²)

    def derivatives(self, values: Array) -> tuple[Array, Array]:
        """From values of shape (points, batch): (batch, d) and (batch, d, d)."""
        d = len(self.offsets)
        both = (values - values[0]).T @ self.weights
        return both[:, :d], both[:, d:].reshape(-1, d, d)


@cache
def stencil(d: int, spacing: float) -> Stencil:
    axes, pairs = np.eye(d), list(combinations(range(d), 2))
    diagonals = np.reshape([axes[i] + axes[j] for i, j in pairs], (-1, d))
    offsets = np.vstack([np.zeros(d), axes, -axes, diagonals, -diagonals])
    gradient, hessian = np.zeros((len(offsets), d)), np.zeros((len(offsets), d, d))
    for i in range(d):
        gradient[[1 + i, 1 + d + i], i] = 0.5, -0.5
        hessian[[1 + i, 1 + d + i], i, i] = 1
    for index, (i, j) in enumerate(pairs, 1 + 2 * d):
        hessian[[index, index + len(pairs)], i, j] = 0.5
        hessian[:, i, j] -= (hessian[:, i, i] + hessian[:, j, j]) / 2
        hessian[:, j, i] = hessian[:, i, j]
    weights = np.hstack([gradient / spacing, hessian.reshape(len(offsets), -1) / spacing**2])
    return Stencil(spacing * offsets.T, weights)
