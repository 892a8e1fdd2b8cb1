"""A fit in the shape of the API's answer, for one sample or for a whole batch."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from service.estimation.fit import Fit
from service.estimation.intervals import IntervalMethod
from service.estimation.outcome import REASONS, Status
from service.families.arrays import Array, Mask, Theta, quietly
from service.families.family import Method
from service.families.univariate import Univariate

_METHODS = np.array([method.name.lower() for method in Method], dtype=object)
_INTERVAL_METHODS = np.array([method.name.lower() for method in IntervalMethod], dtype=object)


class Caveat(NamedTuple):
    code: str
    detail: str
    samples: Mask


def criteria(log_likelihood: Array, count: int, n: Array) -> dict[str, Array]:
    """AIC, AICc and BIC for a fit with `count` parameters."""
    aic = 2 * (count - log_likelihood)
    aicc = np.where(n > count + 1, aic + 2 * count * (count + 1) / (n - (count + 1)), np.nan)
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
        log_likelihood, n = fit.log_likelihood(fit.mle.theta), fit.sample.n
        described = self._estimate(fit.mle.theta, log_likelihood, fit.mle.found)

        def describe(theta: Theta, found: Mask) -> dict[str, Any]:
            if theta is fit.mle.theta:
                return described
            return self._estimate(theta, fit.log_likelihood(theta), found)

        prior = family.describe_belief(fit.sample, fit.options.belief)
        scores = criteria(log_likelihood, family.parameter_count, n)
        body = {
            "family": family.name,
            "n": self._figures(n),
            "parameter_count": family.parameter_count,
            **{name: self._figures(score) for name, score in scores.items()},
            "mle": described | self._uncertainty(described, "intervals" in include),
            "map": describe(fit.map.theta, fit.map.found) | {"prior": prior},
            "unbiased": describe(fit.unbiased.theta, fit.mle.found) | {"methods": self._methods()},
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

    def _warn(self, samples: Mask, code: str, detail: str) -> None:
        if samples.any():
            for caveat in self.caveats:
                if (caveat.code, caveat.detail) == (code, detail):
                    caveat.samples[samples] = True
                    return
            self.caveats.append(Caveat(code, detail, samples))

    def _warn_of_nulls(self, figures: Array, expected: Mask, code: str, detail: str) -> None:
        finite = np.isfinite(figures)
        if not finite.all():
            self._warn(expected & ~finite.reshape(-1, self.fit.batch).all(axis=0), code, detail)

    def _estimate(self, theta: Theta, log_likelihood: Array, found: Mask) -> dict[str, Any]:
        moments = self.family.moments(theta)
        if moments:
            every = np.concatenate(
                [moment.reshape(-1, self.fit.batch) for moment in moments.values()]
            )
            detail = "A null moment is infinite or undefined, or too large to write. Use quantiles."
            self._warn_of_nulls(every, found, "infinite_moment", detail)
        estimate = self.family.describe(self._figures(theta))
        estimate["log_likelihood"] = self._figures(log_likelihood)
        estimate["moments"] = {name: self._figures(moment) for name, moment in moments.items()}
        if self.fit.options.probabilities.size:
            values = self.fit.quantiles(theta)
            self._warn_of_nulls(values, found, "overflow", "A null quantile is too large to write.")
            estimate["quantiles"] = [
                {"probability": probability, "value": value}
                for probability, value in zip(
                    self.fit.options.probabilities, self._figures(values), strict=True
                )
            ]
        return estimate

    def _uncertainty(self, described: dict[str, Any], with_intervals: bool) -> dict[str, Any]:
        fit, errors = self.fit, self.fit.standard_errors
        detail = (
            "A null standard error means that the likelihood has no curvature to measure there."
        )
        self._warn_of_nulls(
            np.where(fit.on_edge, 0, errors), fit.mle.found, "no_standard_error", detail
        )
        uncertainty: dict[str, Any] = {"standard_errors": self.family.nest(self._figures(errors))}
        if with_intervals:
            parameters, quantiles, method = fit.intervals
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
        raise NotImplementedError

    def _failures(self) -> Iterator[Caveat]:
        """An estimate that is missing, and why."""
        mle, mode = self.fit.mle, self.fit.map
        if not (mle.status.any() or mode.status.any()):
            return
        unverified = (mle.status == Status.NOT_CONVERGED) | (mode.status == Status.NOT_CONVERGED)
        if unverified.any():
            yield Caveat("not_converged", REASONS[Status.NOT_CONVERGED], unverified)
        for status in np.unique(mle.status[~mle.found & ~unverified]):
            reason = self.fit.why_no_mle() if self._single else REASONS[status]
            for code, others in (("no_mle", mode.found), ("no_estimate", ~mode.found)):
                if (samples := (mle.status == status) & others & ~unverified).any():
                    yield Caveat(code, reason, samples)
        if (samples := mle.found & ~mode.found & ~unverified).any():
            detail = "The posterior has no mode under this prior: it is unbounded, or rules the data out."
            yield Caveat("no_map", detail, samples)

    def _edges(self) -> Iterator[Caveat]:
        fit, family = self.fit, self.family
        for parameter in family.parameters if fit.on_edge.any() else ():
            name, samples = parameter.name, fit.on_edge[family.rows[parameter.name]].any(axis=0)
            if samples.any() and parameter.limit:
                detail = (
                    f"The likelihood is highest with `{name}` at its limit, where this family is "
                    f"the {parameter.limit}. It has no standard error there, and null stands for ∞."
                )
                yield Caveat("limit_reached", detail, samples)
            elif samples.any():
                remedy = "the smoothed `map`" if family.smooths else "a prior"
                detail = (
                    f"The MLE puts `{name}` on the edge of its range, which calls a possible outcome "
                    f"impossible and leaves no standard error. Use {remedy}, and the interval."
                )
                yield Caveat("zero_count", detail, samples)
        if isinstance(family, Univariate) and family.unbounded:
            samples = fit.mle.found & np.logical_not(family.regular(fit.mle.theta))
            if samples.any():
                detail = "The MLE is not asymptotically normal here, so its errors and intervals are rough."
                yield Caveat("irregular", detail, samples)
