"""What a search for a maximum ends with, sample by sample."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from service.numerics.arrays import Array, Mask, Rows, Theta, some


class Status(IntEnum):
    FOUND = 0  # so an array of statuses is also a mask of the failures
    NOT_CONVERGED = 1  # every other failure means that there is no maximum
    NO_DATA = 2
    ONE_POINT = 3
    ONE_SIDED = 4
    RUNS_OFF = 5
    COLLAPSED = 6
    OUT_OF_RANGE = 7
    IMPOSSIBLE = 8


REASONS = {
    Status.NOT_CONVERGED: "The search ended without a verified maximum. "
    "Fix a parameter, give a prior or try a simpler family.",
    Status.NO_DATA: "No observation has both a positive weight and any information.",
    Status.ONE_POINT: "One single value agrees with every observation (they are all equal, the "
    "only failure is the last, or all intervals meet), so the likelihood grows as the spread "
    "shrinks to nothing. Add data, fix a parameter or give a prior.",
    Status.ONE_SIDED: "Every observation is censored on the same side, so the likelihood keeps "
    "rising as the distribution moves away from them. Add an observed value or give a prior.",
    Status.RUNS_OFF: "The likelihood has no maximum: it keeps rising, or stays level, as the "
    "parameters run towards the end of their range. Fix a parameter, give a prior or try another "
    "family.",
    Status.COLLAPSED: "Every maximum has a collapsed component, one with too few observations. "
    "Use fewer components.",
    Status.OUT_OF_RANGE: "The estimate is too large or too small for a floating-point number. "
    "Give the data in another unit.",
    Status.IMPOSSIBLE: "The fixed parameters make some observation impossible. Change them.",
}


class Estimate(NamedTuple):
    theta: Theta  # NaN where none was found
    status: Array

    @classmethod
    def of(cls, theta: Theta, status: Array) -> "Estimate":
        return cls(np.where(status, np.nan, theta) if some(status) else theta, status)

    @property
    def found(self) -> Mask:
        return np.logical_not(self.status)


class Peak(NamedTuple):
    """Where climbs ended, verified or not. The batch is the last axis of each field."""

    theta: Theta
    status: Array
    value: Array
    axes: Array  # as in `Family.error_axes`; NaN for a parameter that has no curvature to measure

    @classmethod
    def unmeasured(cls, theta: Theta, status: Array, value: Array, dimension: int) -> "Peak":
        return cls(theta, status, value, np.full((len(theta), dimension, len(value)), np.nan))

    def take(self, columns: Rows) -> "Peak":
        return Peak(*(field[..., columns] for field in self))

    def put(self, columns: Rows, other: "Peak") -> None:
        """Overwrites some columns. `other` may have fewer axes, as when a parameter is held."""
        self.theta[:, columns], self.status[columns] = other.theta, other.status
        self.value[columns] = other.value
        self.axes[..., columns] = 0
        self.axes[:, : other.axes.shape[1], columns] = other.axes
