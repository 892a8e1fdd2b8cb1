"""A fit in the shape of the API's answer, for one sample or for a whole batch."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from service.estimation.bayes.posterior import posterior
from service.estimation.fit import Fit
from service.estimation.intervals.uncertainty import IntervalMethod
from service.estimation.outcome import REASONS, Status
from service.families.family import Method
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Mask, Theta, every, quietly, some

_METHODS = np.array([method.name.lower() for method in Method], dtype=object)
_INTERVAL_METHODS = np.array([method.name.lower() for method in IntervalMethod], dtype=object)

_POSTERIOR_DETAILS = {
    "improper_posterior": "The posterior is improper: its total is infinite, so it has neither a "
    "mean nor an interval. Give a proper `prior` for each parameter, or more data.",
    "no_posterior": "The posterior could not be integrated to our accuracy, and may be improper. "
    "Give a `prior`, or more data.",
}


class Caveat(NamedTuple):
    code: str
    detail: str
    samples: Mask


def criteria(log_likelihood: Array, count: int, n: Array) -> dict[str, Array]:
    """AIC, AICc and BIC for a fit with `count` parameters."""
    aic = 2 * (count - log_likelihood)
    aicc = np.where(n > count + 1, aic + 2 * count * (count + 1) / (n - (count + 1)), np.nan)[()]
    return {"aic": aic, "aicc": aicc, "bic": aic + count * (np.log(n) - 2)}


class Report:
    """`body` has a number for each figure if `single`, and otherwise an array over the batch."""

    def __init__(self, fit: Fit, include: Collection[str], *, single: bool) -> None:
        self.fit, self.family, self._single = fit, fit.family, single
        self.caveats: list[Caveat] = []
        self.body = self._body(include)

    @quietly
    def _body(self, include: Collection[str]) -> dict[str, Any]:
        fit, family = self.fit, self.family
        mle, mode, unbiased = self._estimates()
        n = self._figures(fit.sample.n)
        prior = family.describe_belief(fit.sample, fit.options.belief)
        body = {
            "family": family.name,
            "n": n,
            "parameter_count": family.parameter_count,
            **criteria(mle["log_likelihood"], family.parameter_count, n),
            "mle": mle | self._uncertainty(mle, "intervals" in include),
            "map": mode | {"prior": prior},
            "unbiased": unbiased | {"methods": self._methods()},
        }
        if "posterior" in include:
            body["posterior"] = self._posterior()
        self.caveats[:0] = [*self._failures(), *self._edges()]
        return body

    def _figures(self, array: Array) -> Any:
        return array[..., 0][()] if self._single else array

    def _pairs(self, ends: Array) -> Array:
        """(rows, 2, batch) with the two ends last."""
        return ends[..., 0] if self._single else ends.swapaxes(1, 2)

    def _warn_of_nulls(self, figures: Array, theta: Theta, code: str, detail: str) -> None:
        """Explains the figures that are not finite although their theta exists."""
        finite = np.isfinite(figures)
        if not every(finite):
            null = ~finite.reshape(-1, theta.shape[1]).all(axis=0) & ~np.isnan(theta[0])
            if some(null):
                self.caveats.append(Caveat(code, detail, null.reshape(-1, self.fit.batch).any(0)))

    def _estimates(self) -> list[dict[str, Any]]:
        """The MLE, the MAP and the unbiased estimate, described together as one longer batch."""
        fit, family, batch = self.fit, self.family, self.fit.batch
        thetas = [fit.mle.theta, fit.unbiased.theta] + [fit.map.theta] * (fit.map is not fit.mle)
        theta = np.concatenate(thetas, axis=1)
        log_likelihood = fit.log_likelihood(theta.reshape(len(theta), -1, batch)).ravel()
        moments, probabilities = family.moments(theta), fit.options.probabilities
        if moments:
            detail = "A null moment is infinite or undefined, or too large to write. Use quantiles."
            figures = np.concatenate(list(moments.values()), axis=None)
            self._warn_of_nulls(figures, theta, "infinite_moment", detail)
        if probabilities.size:
            quantiles = fit.quantiles(theta)
            detail = "A null quantile is too large to write."
            self._warn_of_nulls(quantiles, theta, "overflow", detail)

        estimates = []
        for index in range(len(thetas)):
            own = index if self._single else slice(index * batch, (index + 1) * batch)
            estimate = family.describe(theta[:, own])
            estimate["log_likelihood"] = log_likelihood[own]
            estimate["moments"] = {name: moment[..., own][()] for name, moment in moments.items()}
            if probabilities.size:
                pairs = zip(probabilities, quantiles[:, own], strict=True)
                estimate["quantiles"] = [{"probability": p, "value": value} for p, value in pairs]
            estimates.append(estimate)
        return [estimates[0], estimates[0 if len(estimates) == 2 else 2], estimates[1]]

    def _uncertainty(self, described: dict[str, Any], with_intervals: bool) -> dict[str, Any]:
        fit, errors = self.fit, self.fit.standard_errors
        detail = (
            "A null standard error means that the likelihood has no curvature to measure there."
        )
        figures = np.where(fit.on_edge, 0, errors) if self.family.free_edges else errors
        self._warn_of_nulls(figures, fit.mle.theta, "no_standard_error", detail)
        uncertainty: dict[str, Any] = {"standard_errors": self.family.nest(self._figures(errors))}
        if with_intervals:
            parameters, quantiles, method = fit.intervals
            detail = "Both ends of an interval are null: the data are too few, or too nearly equal."
            self._warn_of_nulls(
                np.where(np.isnan(parameters), np.nan, 0), fit.mle.theta, "no_interval", detail
            )
            uncertainty["intervals"] = self.family.nest(self._pairs(parameters))
            uncertainty["interval_method"] = _INTERVAL_METHODS[self._figures(method)]
            if quantiles.size:
                pairs = zip(described["quantiles"], self._pairs(quantiles), strict=True)
                uncertainty["quantiles"] = [entry | {"interval": ends} for entry, ends in pairs]
        return uncertainty

    def _methods(self) -> dict[str, Any]:
        """A vector is as unbiased as its worst entry."""
        methods = self._figures(self.fit.unbiased.methods)
        return {
            name: _METHODS[
                methods[rows.start] if rows.stop - rows.start == 1 else methods[rows].min(axis=0)
            ]
            for name, rows in self.family.rows.items()
        }

    def _posterior(self) -> dict[str, Any] | None:
        (means, ends, proper), belief = posterior(self.fit)
        known = proper & ~np.isnan(ends).any(axis=(0, 1))
        for samples, code in ((~proper, "improper_posterior"), (proper & ~known, "no_posterior")):
            if some(samples):
                self.caveats.append(Caveat(code, _POSTERIOR_DETAILS[code], samples))
        if self._single and not known[0]:
            return None
        means, ends = np.where(known, means, np.nan), np.where(known, ends, np.nan)
        detail = "A null posterior mean is infinite or undefined. Use the interval."
        self._warn_of_nulls(
            np.where(known, means, 0), known[None] * 1.0, "no_posterior_mean", detail
        )
        return {
            "means": self.family.nest(self._figures(means)),
            "intervals": self.family.nest(self._pairs(ends)),
            "prior": self.family.describe_belief(self.fit.sample, belief),
        }

    def _failures(self) -> Iterator[Caveat]:
        """An estimate that is missing, and why."""
        mle, mode = self.fit.mle, self.fit.map
        if not (some(mle.status) or some(mode.status)):
            return
        unverified = (mle.status == Status.NOT_CONVERGED) | (mode.status == Status.NOT_CONVERGED)
        if some(unverified):
            yield Caveat("not_converged", REASONS[Status.NOT_CONVERGED], unverified)
        for status in np.unique(mle.status[~mle.found & ~unverified]):
            reason = self.fit.why_no_mle() if self._single else REASONS[status]
            for code, others in (("no_mle", mode.found), ("no_estimate", ~mode.found)):
                if (samples := (mle.status == status) & others & ~unverified).any():
                    yield Caveat(code, reason, samples)
        if (samples := mle.found & ~mode.found & ~unverified).any():
            detail = "The posterior has no mode: it is unbounded, or the prior rules the data out."
            yield Caveat("no_map", detail, samples)

    def _edges(self) -> Iterator[Caveat]:
        fit, family = self.fit, self.family
        for parameter in family.parameters if some(fit.on_edge) else ():
            name, samples = parameter.name, fit.on_edge[family.rows[parameter.name]].any(axis=0)
            if some(samples) and parameter.limit:
                detail = (
                    f"The likelihood is highest with `{name}` at its limit, where this family is "
                    f"the {parameter.limit}. It has no standard error there, and null stands for ∞."
                )
                yield Caveat("limit_reached", detail, samples)
            elif some(samples):
                remedy = "the smoothed `map`" if family.smooths else "a prior"
                detail = (
                    f"The MLE puts `{name}` on the edge of its range, which calls a possible "
                    f"outcome impossible and leaves no standard error. Use {remedy}."
                )
                yield Caveat("zero_count", detail, samples)
        if isinstance(family, Univariate) and family.unbounded:
            samples = fit.mle.found & np.logical_not(family.regular(fit.mle.theta))
            if some(samples):
                detail = "The MLE is not asymptotically normal here, so its intervals are rough."
                yield Caveat("irregular", detail, samples)
