"""One Model for each class, with the classes as batches through the usual estimators."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from service.estimation.fit import Fit, Options
from service.estimation.groups import batches
from service.estimation.outcome import REASONS, Estimate, Status
from service.estimation.prediction.points import Coded
from service.estimation.sample import Sample
from service.families.family import Family
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Rows

Estimator = Literal["map", "mle", "unbiased"]


class Training(NamedTuple):
    family: Family
    options: Options
    column: Coded | Sample  # one sample, in which NaN marks a missing value
    classes: Array  # the class of each row, numbered from 0

    def estimates(self, estimator: Estimator) -> Estimate:
        """The batch is the classes. A row with a missing cell is left out."""
        count = self.classes.max() + 1
        theta = np.full((len(self.family.row_parameters), count), np.nan)
        status = np.full(count, Status.NO_DATA, dtype=np.int8)
        for chosen, values in self._batches(count):
            fit = Fit(self.family, values, self.options)
            estimate = fit.map if estimator == "map" else fit.mle
            theta[:, chosen] = fit.unbiased.theta if estimator == "unbiased" else estimate.theta
            status[chosen] = estimate.status
        return Estimate(theta, status)

    def why_no_estimate(self, index: int, status: Status) -> str:
        if status is Status.NO_DATA or isinstance(self.column, Coded):
            return "It has no value of this feature. Add one, or leave the feature out."
        if status is Status.NOT_CONVERGED:
            return REASONS[status]
        own = self.column.part(np.flatnonzero(_complete(self.column) & (self.classes == index)))
        return Fit(self.family, own).why_no_mle()

    def _batches(self, count: int) -> Iterable[tuple[Rows, Values]]:
        if isinstance(self.column, Sample):
            return batches(self.column, self.classes, _complete(self.column))
        # Each class holds every label, with its count as the weight, so the vocabulary is shared.
        labels, codes, rows = self.column
        shape = count, len(labels)
        counts = np.bincount(
            self.classes[rows] * len(labels) + codes, minlength=count * len(labels)
        )
        every = np.broadcast_to(np.arange(len(labels)), shape)
        return [(slice(None), Values(every, counts.reshape(shape).astype(float)))]


def _complete(sample: Sample) -> Mask:
    x = sample.x[0]
    return ~np.isnan(x).reshape(len(x), -1).any(axis=1)
