"""The MLE, the MAP and the unbiased estimate of a batch of samples, with their uncertainty."""

import numpy as np

from service.estimation import bias
from service.estimation.intervals import uncertainty
from service.estimation.maximum import Maximum
from service.estimation.options import Options
from service.estimation.outcome import Estimate, Status
from service.estimation.priors import Prior, general_map, priors_of
from service.estimation.sample import Sample
from service.families.family import Family, Method, Unbiased, labelled
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, every, quietly, some
from service.numerics.lazy import lazy

__all__ = ["Fit", "Options"]

# A correction that holds lowers ln L by O(1/n). At this drop the data reject the corrected model.
_REJECTED = 4.0
# A family's own correction is trusted from this sample size on.
_FEWEST_TRUSTED = 5


class Fit(Maximum):
    """Each result is computed when first asked for, and is NaN for a sample without an estimate."""

    def __init__(self, family: Family, sample: Values, options: Options | None = None) -> None:
        super().__init__(family, sample)
        self.options = options or Options()

    @lazy
    def priors(self) -> list[Prior]:
        return priors_of(self.likelihood.family, self.options.belief.priors, self.offset)

    @lazy
    def map(self) -> Estimate:
        """The posterior mode. Under a flat prior it is the very object `mle`."""
        belief = self.options.belief
        return self._posterior_mode() if belief.priors or belief.smoothing else self.mle

    @quietly
    def _posterior_mode(self) -> Estimate:
        family, theta = self.family, None
        if self.complete and self.offset is None:
            theta = family.posterior_mode(self.complete, self.options.belief)
        if theta is None:
            theta = np.full((len(family.row_parameters), self.batch), np.nan)
        missing = ~self.among_complete(family.in_range(theta).all(axis=0))
        status = missing * np.int8(Status.RUNS_OFF)
        if some(missing) and isinstance(family, Univariate):
            status[missing & (self.likelihood.n == 0)] = Status.NO_DATA
            if (rows := np.flatnonzero(missing & (self.likelihood.n > 0))).size:
                priors = [prior.take(rows) for prior in self.priors]
                peak = general_map(
                    self.likelihood_of(rows), priors, self.centred_mle.theta[:, rows]
                )
                theta[:, rows], status[rows] = peak.theta, peak.status
        return Estimate.of(self.restored(theta), status)

    @lazy
    @quietly
    def unbiased(self) -> Unbiased:
        """Where no honest correction exists, the MLE is carried, with the method NONE."""
        family, estimate = self.family, self.centred_mle
        shortcut = family.unbiased(self.complete, estimate.theta) if self.complete else None
        is_whole = shortcut and self.is_plain and not some(np.isnan(shortcut.theta))
        theta, methods = shortcut if shortcut and is_whole else self._corrected(shortcut)
        inside = family.in_range(theta)
        if not is_whole or some(self.sample.n < _FEWEST_TRUSTED):
            inside &= ~self._overshoots(theta, methods)
        if not (every(inside) and every(methods)) or some(estimate.status):
            usable = inside & (methods != 0) & estimate.found
            theta, methods = np.where(usable, theta, estimate.theta), methods * usable
        for name in family.fixed:
            methods[family.rows[name]] = Method.EXACT
            theta[family.rows[name]] = estimate.theta[family.rows[name]]
        return Unbiased(self.restored(theta), methods)

    def _overshoots(self, theta: Theta, methods: Array) -> Mask:
        """The corrected entries of each sample that rejects them. They stem from one expansion,
        which fails as a whole where the likelihood is far from a parabola, as under truncation.
        """
        mle, corrected = self.centred_mle.theta, methods == Method.CORRECTED.value
        if not some(moved := corrected & ~np.isnan(theta)):
            return moved
        model = np.where((methods == 0) | np.isnan(theta), mle, theta)
        top, height = self.centred_log_likelihood(np.stack([mle, model], axis=1))
        is_plausible = height > top - _REJECTED - 1e-13 * np.abs(top)
        return np.asarray(moved & ~(is_plausible & self.family.in_range(model).all(axis=0)))

    def _corrected(self, shortcut: Unbiased | None) -> Unbiased:
        """The general correction for the entries that the shortcut, if there is one, leaves."""
        mle, found = self.centred_mle.theta, self.centred_mle.found
        theta, methods = shortcut or labelled(mle * np.nan, Method.CORRECTED)
        left = np.isnan(theta) & (methods == Method.CORRECTED.value)
        if not self.is_plain:
            left |= ~self.likelihood.complete
        rows = np.flatnonzero(found & left.any(axis=0))
        general = mle * np.nan
        if rows.size and isinstance(self.centred, Sample):
            sample = self.centred if len(rows) == self.batch else self.centred.take(rows)
            general[:, rows] = bias.corrected(self.likelihood_of(rows), sample, self.peak_of(rows))
        methods = np.where(left, Method.CORRECTED.value, methods)
        return Unbiased(np.where(left, general, theta), methods)

    @lazy
    @quietly
    def standard_errors(self) -> Theta:
        return uncertainty.standard_errors(self)

    @lazy
    @quietly
    def quantile_errors(self) -> Array:
        return uncertainty.quantile_errors(self, self.options.probabilities)

    @lazy
    @quietly
    def intervals(self) -> uncertainty.Intervals:
        return uncertainty.intervals(self, self.options)

    @quietly
    def quantiles(self, theta: Theta) -> Array:
        """At `options.probabilities`: (probabilities, batch)."""
        return self.likelihood.family.quantile(self.options.probabilities[:, None], theta)

    @quietly
    def log_likelihood(self, theta: Theta) -> Array:
        """For theta of shape (k, ..., batch)."""
        if self.offset is None:
            return self.centred_log_likelihood(theta)
        # Adding the offset has rounded the MLE, so its own digits are put back.
        shape = (len(theta), *[1] * (theta.ndim - 2), self.batch)
        is_mle = theta == self.mle.theta.reshape(shape)
        centred = self.likelihood.family.shifted(theta, -self.offset)
        return self.likelihood(np.where(is_mle, self.centred_mle.theta.reshape(shape), centred))
