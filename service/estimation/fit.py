"""Every estimate for a batch of samples: by a family's shortcut where it has one, else in general."""

from dataclasses import dataclass, field
from typing import Literal, cast

import numpy as np

from service.estimation import bias, intervals, mle
from service.estimation.intervals import IntervalMethod, Intervals
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import REASONS, Estimate, Peak, Status
from service.estimation.priors import Prior, general_map, priors_of
from service.estimation.sample import Sample
from service.families.arrays import Array, Mask, Theta, quietly
from service.families.family import Belief, Family, Method, Unbiased
from service.families.lazy import lazy
from service.families.univariate import Univariate
from service.families.values import Values

# Data that span less than this share of their size are centred, which is then exact.
_OFFSET_SPAN = 1 / 1024
_SMALLEST_PRECISE = 1e-307


@dataclass(frozen=True, eq=False)
class Options:
    """`fixed` is not here but in the family: see `Family.holding`."""

    belief: Belief = field(default_factory=lambda: Belief({}))
    confidence: float = 0.95
    interval_method: Literal["auto", "profile", "wald"] = "auto"
    probabilities: Array = field(default_factory=lambda: np.empty(0))


class Fit:
    """The results are computed when first asked for, and are NaN for a sample without an estimate.

    A one-dimensional family takes a `Sample`. Inside, a large offset is taken from the data; all
    that is public has it back, except `likelihood`, `priors` and `peak`.
    """

    def __init__(self, family: Family, sample: Values, options: Options | None = None) -> None:
        self.family, self.sample, self.options = family, sample, options or Options()
        self.batch = len(sample.x)
        self.offset: Array | None = None
        self.complete: Values | None = sample  # what the shortcuts see, if they apply at all
        self.centred, self._is_plain = sample, True
        if isinstance(family, Univariate):
            self._prepare(family, cast(Sample, sample))
        if family.fixed and not family.solves_fixed:
            self.complete = None

    @quietly
    def _prepare(self, family: Univariate, sample: Sample) -> None:
        self.likelihood = Likelihood.of(family, sample)
        shifting = [p.name for p in family.parameters if p.shifts]
        if shifting and not any(name in family.fixed for name in shifting):
            lowest, highest = self.likelihood.lowest, self.likelihood.highest
            distant = np.abs(highest - lowest) < _OFFSET_SPAN * np.abs(lowest)
            if distant.any():
                self.offset = np.where(distant, lowest, 0)
                self.centred = sample.shifted(-self.offset)
                self.likelihood = Likelihood.of(family, self.centred)
        self._is_plain = sample.is_plain
        self.complete = (
            self.likelihood.exact if self._is_plain or self.likelihood.complete.any() else None
        )

    # The maximum.

    @lazy
    @quietly
    def _maximum(self) -> tuple[Estimate, Array, Peak | None]:
        """The centred MLE, then the samples that needed the solver, and its peak for them."""
        family, k = self.family, len(self.family.row_parameters)
        is_general = isinstance(family, Univariate)
        status = mle.existence(self.likelihood) if is_general else np.zeros(self.batch, np.int8)
        theta = family.estimate(self.complete) if self.complete else None
        if theta is None:
            theta, settled = np.empty((k, self.batch)), np.zeros(self.batch, dtype=bool)
        else:
            settled = self.among_complete(family.in_range(theta).all(axis=0))
        rows, peak = np.flatnonzero(~settled & (status == Status.FOUND)), None
        if rows.size and is_general:
            peak = mle.general_mle(self._likelihood_of(rows))
            theta[:, rows], status[rows] = peak.theta, peak.status
        elif rows.size:
            status[rows] = Status.RUNS_OFF
        if family.fixed:
            value = (
                self.likelihood(theta) if is_general else family.log_likelihood(self.sample, theta)
            )
            status[(value == -np.inf) & (status == Status.FOUND)] = Status.IMPOSSIBLE
        return _checked(theta, status), rows, peak

    def why_no_mle(self) -> str:
        """The reason, for a batch of one."""
        status = Status(self.mle.status[0])
        is_vague = status is Status.RUNS_OFF and self.complete is not None
        with np.errstate(all="ignore"):
            reason = self.family.why_no_maximum(self.sample) if is_vague else None
        return reason or REASONS[status]

    @lazy
    def mle(self) -> Estimate:
        theta, status = self._maximum[0]
        return Estimate(self.restored(theta), status)

    @lazy
    def _shortcut_axes(self) -> Array | None:
        if self.complete:
            return self.family.error_axes(self.complete, self._maximum[0].theta)
        return None

    @lazy
    @quietly
    def peak(self) -> Peak:
        """The centred MLE of a one-dimensional family with its curvature."""
        (theta, status), solved, found = self._maximum
        family, axes = self.likelihood.family, self._shortcut_axes
        peak = Peak.unmeasured(theta, status, theta[0] * np.nan, len(family.moving_rows))
        missing = status == Status.FOUND
        missing[solved] = False
        if axes is not None:
            peak.axes[:] = np.where(missing & self._is_interior, axes, np.nan)
        elif missing.any() and not self._is_rough:
            rows = np.flatnonzero(missing)
            measured = mle.polished(self._likelihood_of(rows), theta[:, rows])
            peak.axes[..., rows] = np.where(measured.status == Status.FOUND, measured.axes, np.nan)
        if found is not None:
            peak.axes[..., solved] = np.where(status[solved] == Status.FOUND, found.axes, np.nan)
        return peak

    @lazy
    def on_edge(self) -> Mask:
        """For each entry of the MLE, whether it was estimated at an included end of its range."""
        theta = self._maximum[0].theta
        on_edge = np.zeros(theta.shape, dtype=bool)
        for parameter, rows in zip(self.family.parameters, self.family.rows.values(), strict=True):
            for edge in () if parameter.name in self.family.fixed else parameter.domain.edges:
                on_edge[rows] |= theta[rows] == edge
        return on_edge

    @lazy
    @quietly
    def standard_errors(self) -> Theta:
        """From the observed information; NaN on an edge, where that says nothing; 0 if fixed."""
        (theta, status), solved, _ = self._maximum
        errors = None
        if self.complete:
            errors = self.family.standard_errors(self.complete, theta)
            if errors is None and self._shortcut_axes is not None:
                errors = _lengths(self._shortcut_axes)
        rows = solved if errors is not None else np.arange(self.batch)
        errors = theta * np.nan if errors is None else errors
        if rows.size and isinstance(self.family, Univariate):
            rows = rows[status[rows] == Status.FOUND]
            errors[:, rows] = self._general_errors(rows)
        for name in self.family.fixed:
            errors[self.family.rows[name]] = 0
        return np.where(self.on_edge | (status != Status.FOUND), np.nan, errors)

    def _general_errors(self, rows: Array) -> Theta:
        if not (self._is_rough and rows.size):
            return _lengths(self.peak.axes[..., rows])
        # Without a curvature: half the width at which ln L has dropped by ½, as for a parabola.
        drops = np.full((len(self.family.free_rows), len(rows)), 0.5)
        ends = intervals.profile_parameters(self._likelihood_of(rows), self.peak.take(rows), drops)
        return (ends[:, 1] - ends[:, 0]) / 2

    # The other two estimates.

    @lazy
    def priors(self) -> list[Prior]:
        return priors_of(self.likelihood.family, self.options.belief.priors, self.offset)

    @lazy
    @quietly
    def map(self) -> Estimate:
        """The posterior mode. Under a flat prior it is the very object `mle`."""
        family, belief = self.family, self.options.belief
        if not (belief.priors or belief.smoothing):
            return self.mle
        theta, status = None, np.zeros(self.batch, dtype=np.int8)
        if self.complete and self.offset is None:
            theta = family.posterior_mode(self.complete, belief)
        if theta is None:
            theta = np.full((len(family.row_parameters), self.batch), np.nan)
        status[~self.among_complete(family.in_range(theta).all(axis=0))] = Status.RUNS_OFF
        if status.any() and isinstance(family, Univariate):
            status[(status != Status.FOUND) & (self.likelihood.n == 0)] = Status.NO_DATA
            rows = np.flatnonzero(status == Status.RUNS_OFF)
            if rows.size:
                priors = [prior.take(rows) for prior in self.priors]
                peak = general_map(self._likelihood_of(rows), priors, self.peak.theta[:, rows])
                theta[:, rows], status[rows] = peak.theta, peak.status
        return _checked(self.restored(theta), status)

    @lazy
    @quietly
    def unbiased(self) -> Unbiased:
        """Where no honest correction exists, the MLE is carried, with the method NONE."""
        family, estimate = self.family, self._maximum[0]
        shortcut = None
        if self.complete:
            shortcut = family.unbiased(self.complete, estimate.theta)
        if shortcut is None or not self._is_plain:
            theta, methods = shortcut or (estimate.theta, np.zeros(estimate.theta.shape, np.int8))
            theta, methods = theta.copy(), methods.copy()
            rows = self._rows_beyond(shortcut is not None)
            if rows.size and isinstance(self.centred, Sample):
                sample = self.centred if len(rows) == self.batch else self.centred.take(rows)
                general = bias.corrected(self._likelihood_of(rows), sample, self.peak.take(rows))
                theta[:, rows], methods[:, rows] = general
        else:
            theta, methods = shortcut
        usable = family.in_range(theta) & (methods != Method.NONE)
        if not usable.all() or estimate.status.any():
            usable &= estimate.found
            theta, methods = np.where(usable, theta, estimate.theta), methods * usable
        for name in family.fixed:
            methods[family.rows[name]] = Method.EXACT
            theta[family.rows[name]] = estimate.theta[family.rows[name]]
        return Unbiased(self.restored(theta), methods)

    # Uncertainty.

    @lazy
    @quietly
    def intervals(self) -> Intervals:
        family, options, estimate = self.family, self.options, self._maximum[0]
        result = Intervals(
            np.full((len(estimate.theta), 2, self.batch), np.nan),
            np.full((len(options.probabilities), 2, self.batch), np.nan),
            np.full(self.batch, IntervalMethod.PROFILE, dtype=np.int8),
        )
        open_ = estimate.found

        def settle(ends: Array | None, method: IntervalMethod) -> None:
            if ends is not None:
                for name in family.fixed:
                    ends[family.rows[name]] = estimate.theta[family.rows[name], None]
                usable = open_ & ~np.isnan(ends).any(axis=(0, 1))
                usable = self.among_complete(usable) if method is IntervalMethod.EXACT else usable
                result.parameters[:] = np.where(usable, ends, result.parameters)
                result.method[usable], open_[usable] = method, False

        if options.interval_method == "wald":
            ends = intervals.wald(estimate.theta, self.standard_errors, options.confidence)
            settle(intervals.within_ranges(family, ends), IntervalMethod.WALD)
        wants_profile = options.interval_method == "profile" and isinstance(family, Univariate)
        if self.complete and open_.any() and not wants_profile:
            ends = family.exact_intervals(self.complete, estimate.theta, options.confidence)
            settle(ends, IntervalMethod.EXACT)
        if isinstance(family, Univariate):
            if (rows := np.flatnonzero(open_)).size:
                likelihood, peak = self._likelihood_of(rows), self.peak.take(rows)
                drops = intervals.drops(
                    likelihood, options.confidence, calibrated=not wants_profile
                )
                result.parameters[..., rows] = intervals.profile_parameters(likelihood, peak, drops)
            if options.probabilities.size:
                self._add_quantile_intervals(family, result, calibrated=not wants_profile)
        quantiles = result.quantiles if self.offset is None else result.quantiles + self.offset
        return Intervals(self.restored(result.parameters), quantiles, result.method)

    def _add_quantile_intervals(
        self, family: Univariate, result: Intervals, calibrated: bool
    ) -> None:
        estimate, confidence = self._maximum[0], self.options.confidence
        probabilities, ends = self.options.probabilities, result.quantiles
        if (is_wald := result.method == IntervalMethod.WALD).any():
            values = family.quantile(probabilities[:, None], estimate.theta)
            wald = intervals.wald(values, self.quantile_errors, confidence)
            ends[..., is_wald] = np.clip(wald, family.support.lower, family.support.upper)[
                ..., is_wald
            ]
        if (is_exact := result.method == IntervalMethod.EXACT).any() and self.complete:
            exact = family.exact_quantile_intervals(
                self.complete, estimate.theta, confidence, probabilities
            )
            if exact is not None:
                ends[..., is_exact] = exact[..., is_exact]
        rows = np.flatnonzero(estimate.found & np.isnan(ends).any(axis=(0, 1)))
        if rows.size and len(family.free_rows) <= 1:
            ends[..., rows] = intervals.quantiles_between(
                family, result.parameters[..., rows], probabilities
            )
        elif rows.size:
            likelihood, peak = self._likelihood_of(rows), self.peak.take(rows)
            drop = intervals.drops(likelihood, confidence, calibrated=calibrated).min(axis=0)
            ends[..., rows] = intervals.profile_quantiles(likelihood, peak, drop, probabilities)

    @lazy
    @quietly
    def quantile_errors(self) -> Array:
        family = self.likelihood.family
        return intervals.quantile_errors(family, self.peak, self.options.probabilities)

    # Functions of any theta.

    @quietly
    def quantiles(self, theta: Theta) -> Array:
        """At `options.probabilities`: (probabilities, batch)."""
        return self.likelihood.family.quantile(self.options.probabilities[:, None], theta)

    @quietly
    def log_likelihood(self, theta: Theta) -> Array:
        if not isinstance(self.family, Univariate):
            return self.family.log_likelihood(self.sample, theta)
        if self.offset is None:
            return self.likelihood(theta)
        # The MLE's own digits may not survive the offset.
        is_mle = theta is self.mle.theta
        return self.likelihood(
            self.peak.theta if is_mle else self.family.shifted(theta, -self.offset)
        )

    def restored(self, rows: Array) -> Array:
        """Centred rows like those of theta, with the offset put back."""
        return rows if self.offset is None else self.likelihood.family.shifted(rows, self.offset)

    # Which samples take which way.

    @lazy
    def _is_rough(self) -> bool:
        return any(self.family.row_parameters[row].rough for row in self.family.free_rows)

    @property
    def _is_interior(self) -> Mask:
        return np.logical_not(self.on_edge.any(axis=0))

    def among_complete(self, chosen: Mask) -> Mask:
        return chosen if self._is_plain else chosen & self.likelihood.complete

    def _rows_beyond(self, has_shortcut: bool) -> Array:
        """The samples with an MLE that a shortcut, if there is one, does not serve."""
        found = self._maximum[0].found
        return np.flatnonzero(found & ~self.among_complete(found) if has_shortcut else found)

    def _likelihood_of(self, rows: Array) -> Likelihood:
        return self.likelihood if len(rows) == self.batch else self.likelihood.take(rows)


def _checked(theta: Theta, status: Array) -> Estimate:
    imprecise = np.abs(theta) < _SMALLEST_PRECISE
    if imprecise.any():
        status[(imprecise & (theta != 0)).any(axis=0) & (status == Status.FOUND)] = (
            Status.OUT_OF_RANGE
        )
    return Estimate(np.where(status, np.nan, theta) if status.any() else theta, status)


def _lengths(axes: Array) -> Theta:
    return np.asarray(np.hypot.reduce(axes, axis=1, initial=0))
