"""The MLE of a batch: by the family's shortcut where that serves, else by the solver."""

from typing import cast

import numpy as np

from service.estimation.likelihood import Likelihood
from service.estimation.outcome import REASONS, Estimate, Peak, Status
from service.estimation.sample import Sample
from service.estimation.search import mle
from service.families.family import Family
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, every, quietly, some
from service.numerics.lazy import lazy

# Data that span less than this share of their size are centred, which is then exact.
_OFFSET_SPAN = 1 / 1024


class Maximum:
    """A one-dimensional family takes a `Sample`, and then has a `likelihood`.

    A large offset, such as a timestamp's, is taken from the data first. `centred`, `likelihood`,
    `complete`, `centred_mle` and `peak` are without it, and `restored` puts it back.
    """

    @quietly
    def __init__(self, family: Family, sample: Values) -> None:
        self.family, self.sample, self.batch = family, sample, len(sample.x)
        self.centred = sample
        self.offset: Array | None = None
        self.complete: Values | None = sample  # what the shortcuts see, if they apply at all
        self.is_plain = True
        if isinstance(family, Univariate):
            self._prepare(family, cast(Sample, sample))
        if family.fixed and not family.solves_fixed:
            self.complete = None

    def _prepare(self, family: Univariate, sample: Sample) -> None:
        self.likelihood = Likelihood.of(family, sample)
        if family.follows_offset:
            lowest, highest = self.likelihood.lowest, self.likelihood.highest
            distant = np.abs((highest - lowest) / lowest) < _OFFSET_SPAN
            if some(distant):
                self.offset = np.where(distant, lowest, 0)
                self.centred = sample.shifted(-self.offset)
                self.likelihood = Likelihood.of(family, self.centred)
        self.is_plain = sample.is_plain
        has_complete = self.is_plain or some(self.likelihood.complete)
        self.complete = self.likelihood.exact if has_complete else None

    @lazy
    @quietly
    def _search(self) -> tuple[Estimate, tuple[Array, Peak] | None]:
        """The centred MLE, and the samples that needed the solver with its peak for them."""
        family, solved = self.family, None
        is_general = isinstance(family, Univariate)
        status = mle.existence(self.likelihood) if is_general else np.zeros(self.batch, np.int8)
        if self.complete and isinstance(family, Univariate):
            level = family.undetermined(self.complete)
            if level is not False:
                status[self.among_complete(level & (status == 0))] = Status.RUNS_OFF
        theta = family.estimate(self.complete) if self.complete else None
        if theta is None:
            theta = np.full((len(family.row_parameters), self.batch), np.nan)
        inside = family.in_range(theta)
        if not (self.is_plain and every(inside)):
            rows = np.flatnonzero(~self.among_complete(inside.all(axis=0)) & (status == 0))
            if rows.size and is_general:
                solved = rows, (peak := mle.general_mle(self.likelihood_of(rows)))
                theta[:, rows], status[rows] = peak.theta, peak.status
            elif rows.size:
                status[rows] = Status.RUNS_OFF
        if family.fixed:
            impossible = self.centred_log_likelihood(theta) == -np.inf
            status[impossible & (status == 0)] = Status.IMPOSSIBLE
        return Estimate.of(theta, status), solved

    @lazy
    def centred_mle(self) -> Estimate:
        return self._search[0]

    @lazy
    def mle(self) -> Estimate:
        theta, status = self.centred_mle
        return Estimate(self.restored(theta), status)

    @quietly
    def why_no_mle(self) -> str:
        """The reason, for a batch of one."""
        status = Status(self.mle.status[0])
        is_vague = status in (Status.RUNS_OFF, Status.NO_DATA) and self.complete
        return (is_vague and self.family.why_no_maximum(self.sample)) or REASONS[status]

    @lazy
    def shortcut_axes(self) -> Array | None:
        """The family's `error_axes`. They hold for no sample in `solved`."""
        return self.complete and self.family.error_axes(self.complete, self.centred_mle.theta)

    @property
    def solved(self) -> Array | None:
        """The samples whose MLE came from the solver."""
        return self._search[1] and self._search[1][0]

    @lazy
    @quietly
    def peak(self) -> Peak:
        """The centred MLE of a one-dimensional family, with its curvature."""
        (theta, status), solved = self._search
        dimension, missing = len(self.likelihood.family.moving_rows), self.centred_mle.found
        peak = Peak.unmeasured(theta, status, theta[0] * np.nan, dimension)
        if solved:
            rows, found = solved
            peak.axes[..., rows], missing[rows] = np.where(found.status, np.nan, found.axes), False
        if self.shortcut_axes is not None:
            np.copyto(peak.axes, self.shortcut_axes, where=missing & ~self.on_edge.any(axis=0))
        elif some(missing) and not self.likelihood.family.is_rough:
            rows = np.flatnonzero(missing)
            measured = mle.polished(self.likelihood_of(rows), theta[:, rows])
            peak.axes[..., rows] = np.where(measured.status, np.nan, measured.axes)
        return peak

    @lazy
    def on_edge(self) -> Mask:
        """For each entry of the MLE, whether it was estimated at an included end of its range."""
        theta = self.centred_mle.theta
        on_edge = np.zeros(theta.shape, dtype=bool)
        for rows, edge in self.family.free_edges:
            on_edge[rows] |= theta[rows] == edge
        return on_edge

    def centred_log_likelihood(self, theta: Theta) -> Array:
        if isinstance(self.family, Univariate):
            return self.likelihood(theta)
        return self.family.log_likelihood(self.sample, theta)

    def restored(self, rows: Array) -> Array:
        """Centred rows like those of theta, with the offset put back."""
        return rows if self.offset is None else self.likelihood.family.shifted(rows, self.offset)

    def among_complete(self, chosen: Mask) -> Mask:
        return chosen if self.is_plain else chosen & self.likelihood.complete

    def likelihood_of(self, rows: Array) -> Likelihood:
        return self.likelihood if len(rows) == self.batch else self.likelihood.take(rows)

    def peak_of(self, rows: Array) -> Peak:
        return self.peak if len(rows) == self.batch else self.peak.take(rows)
