"""`POST /compare`."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any, NamedTuple, cast

import numpy as np

from service.errors import InvalidRequest, NoEstimate, NotConverged, Refusal, TooLarge
from service.estimation.checks.empirical import empirical
from service.estimation.checks.records import Records
from service.estimation.checks.rounding import claims_too_much
from service.estimation.fit import Fit
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.families.family import Family
from service.families.univariate import Univariate
from service.numerics.arrays import Array, quietly
from service.operations import candidates
from service.operations.diagnostics import Warnings, goodness_of_fit, plot_of, warn
from service.operations.report import criteria
from service.schemas.compare import CompareRequest
from service.schemas.limits import MOST_COMPARISON_SECONDS


class Degenerate(NoEstimate):
    code = "degenerate"


class Ranked(NamedTuple):
    fit: Fit
    scores: dict[str, float]


class _Contest:
    """Fits families one by one, and keeps the reason for each that drops out."""

    def __init__(self, criterion: str) -> None:
        self.criterion, self.deadline = criterion, monotonic() + MOST_COMPARISON_SECONDS
        self.ranking: list[Ranked] = []
        self.refusals: dict[str, Refusal] = {}

    def enter(self, families: Sequence[Family], read: Callable[[Any], candidates.Entry]) -> None:
        for family in sorted(families, key=lambda family: family.parameter_count):
            try:
                if monotonic() > self.deadline:
                    raise TooLarge("The simpler families used up the time. Name fewer `families`.")
                self.ranking.append(self._scored(Fit(*read(family))))
            except Refusal as refusal:
                self.refusals[family.name] = refusal
            except (ArithmeticError, np.linalg.LinAlgError):
                self.refusals[family.name] = NotConverged(
                    "Its arithmetic broke down on these data."
                )
        self.ranking.sort(key=lambda ranked: ranked.scores[self.criterion])

    def _scored(self, fit: Fit) -> Ranked:
        family, n = fit.family, fit.sample.n
        if self.criterion == "aicc" and n[0] <= family.parameter_count + 1:
            raise NoEstimate(
                f"AICc needs more than {family.parameter_count + 1} observations for this family. "
                "Add data, or use another `criterion`."
            )
        theta, status = fit.mle
        if status[0] != Status.FOUND:
            refusal = NotConverged if status[0] == Status.NOT_CONVERGED else NoEstimate
            raise refusal(fit.why_no_mle())
        log_likelihood = fit.log_likelihood(theta)
        if not np.isfinite(log_likelihood[0]):
            raise NoEstimate("The likelihood is beyond floating point. Change the data's unit.")
        can_spike = isinstance(family, Univariate) and family.unbounded
        if can_spike and claims_too_much(fit.likelihood.family, theta[:, 0], _records(fit)):
            raise Degenerate(
                "Its best fit is a spike on tied values, which rounding explains better. To rank "
                "it, send each value's rounding interval as `data` and `upper`."
            )
        scores = criteria(log_likelihood, family.parameter_count, n)
        scores["log_likelihood"] = log_likelihood
        return Ranked(fit, {name: float(score[0]) for name, score in scores.items()})

    def flattered(self) -> list[Ranked]:
        """The irregular fits that lead the best regular one, but not by their strict BIC."""
        leaders = []
        for ranked in self.ranking:
            if (bic := _strict_bic(ranked)) is not None:
                leaders.append((ranked, bic))
            elif not _is_given_both_ends(ranked.fit.family):
                return [leader for leader, bic in leaders if bic > ranked.scores["bic"]]
        return []


def _is_given_both_ends(family: Family) -> bool:
    """Such a family is tried only where its ends suit the sample, so it sets no fair bar."""
    return isinstance(family, Univariate) and family.support.upper < np.inf


def _strict_bic(ranked: Ranked) -> float | None:
    """None for a regular fit. AIC is too lenient with the others: a spare component finds a chance
    bump anywhere, and an end of the support, which converges as 1/n, is worth two parameters.
    """
    family, theta = ranked.fit.family, ranked.fit.mle.theta
    if not isinstance(family, Univariate):
        return None
    ends = sum(parameter.is_endpoint for parameter in family.parameters)
    ends = ends or not np.all(family.regular(theta))
    if not ends and "components" not in family.known:
        return None
    return ranked.scores["bic"] + ends * float(np.log(ranked.fit.sample.n[0]))


@quietly
def compare(request: CompareRequest) -> dict[str, Any]:
    families, contest = candidates.entrants(request), _Contest(request.criterion)
    _check_kinds(families)
    contest.enter([f for f in families if f.discrete], lambda f: candidates.read_entry(f, request))
    continuous = [family for family in families if not family.discrete]
    rounded = bool(contest.ranking and continuous)
    read = candidates.read_rounded if rounded else candidates.read_entry
    table = candidates.merged(request) if rounded else request
    counts = contest.ranking[:1]
    contest.enter(continuous, lambda family: read(family, table))
    if not contest.ranking:
        raise _no_winner(contest.refusals)

    warnings: Warnings = []
    for ranked in contest.flattered():
        name = ranked.fit.family.name
        detail = (
            f"{name} leads only by placing a component, or an end of its range, to suit this very "
            "sample. Under a penalty that allows for that, a plainer family is better."
        )
        if request.families is None:
            contest.ranking.remove(ranked)
            contest.refusals[name] = Degenerate(f"{detail} Name it in `families` to rank it.")
        else:
            warn(warnings, "flattered", detail)
    body = {
        "n": contest.ranking[0].fit.sample.n[0],
        "criterion": request.criterion,
        "rounded": rounded,
        "ranking": _ranking(contest, np.array(request.quantiles), warnings),
        "skipped": [
            {"family": name, "code": refusal.code, "detail": refusal.detail}
            for name, refusal in contest.refusals.items()
        ],
        "warnings": warnings,
    }
    if request.include:
        body["goodness_of_fit"] = goodness_of_fit(contest.ranking[0].fit, request.seed, warnings)
    return body | _views((counts or contest.ranking)[0].fit, contest.ranking, request, warnings)


def _check_kinds(families: Sequence[Family]) -> None:
    if len({family.observation for family in families}) > 1:
        raise InvalidRequest.at(
            "/families", "These families take different kinds of data. Name those of one kind."
        )


def _no_winner(refusals: dict[str, Refusal]) -> Refusal:
    """The families' own refusal if they all give the same kind, since it points at the fault."""
    first = next(iter(refusals.values()))
    is_unanimous = all(refusal.code == first.code for refusal in refusals.values())
    reasons: dict[str, list[str]] = {}
    for name, refusal in refusals.items():
        reasons.setdefault(refusal.detail, []).append(name)
    detail = " ".join(f"{', '.join(names)}: {reason}" for reason, names in reasons.items())
    if is_unanimous and not isinstance(first, Degenerate):
        return type(first)(f"No family can be ranked. {detail}", first.faults)
    return NoEstimate(f"No family can be ranked. {detail}")


def _records(fit: Fit) -> Records:
    return Records.of(cast(Univariate, fit.family), cast(Sample, fit.sample))


def _ranking(contest: _Contest, probabilities: Array, warnings: Warnings) -> list[dict[str, Any]]:
    scores = np.array([ranked.scores[contest.criterion] for ranked in contest.ranking])
    weights = np.exp((scores[0] - scores) / 2)
    entries = []
    for (fit, figures), weight in zip(contest.ranking, weights / weights.sum(), strict=True):
        family, theta = fit.family, fit.mle.theta[:, 0]
        entry = family.describe(theta) | {"parameter_count": family.parameter_count}
        entries.append(entry | figures | {"weight": weight})
        if probabilities.size:
            if not isinstance(family, Univariate):
                raise InvalidRequest.at("/quantiles", f"{family.name} has no quantiles.")
            values = family.quantile(probabilities, theta)
            entries[-1]["quantiles"] = _quantiles(probabilities, values)
            if not np.isfinite(values).all():
                warn(warnings, "overflow", f"A quantile of {family.name} is too large to write.")
        for parameter in family.parameters:
            if parameter.limit and fit.on_edge[family.rows[parameter.name]].any():
                detail = f"The fit of {family.name} is at its limit, the {parameter.limit}."
                warn(warnings, "limit_reached", detail)
    return entries


def _quantiles(probabilities: Array, values: Array) -> list[dict[str, float]]:
    return [{"probability": p, "value": v} for p, v in zip(probabilities, values, strict=True)]


def _views(
    recorded: Fit, ranking: Sequence[Ranked], request: CompareRequest, warnings: Warnings
) -> dict[str, Any]:
    """The data's own quantiles and the plot. `recorded` has the observations as they were sent."""
    views: dict[str, Any] = {}
    if request.quantiles and isinstance(recorded.family, Univariate):
        records, probabilities = _records(recorded), np.array(request.quantiles)
        values = empirical(recorded.family, records).quantile(probabilities)
        views["empirical_quantiles"] = _quantiles(probabilities, values)
        if np.isnan(values).any():
            warn(warnings, "censored_quantile", "Censoring hides each null empirical quantile.")
        if np.isfinite(records.below.min()) or np.isfinite(records.above.max()):
            detail = "Empirical quantiles are of the recordable values, and the families' of all."
            warn(warnings, "truncated", detail)
    if "plot" in request.include:
        curves = {fit.family.name: (fit.family, fit.mle.theta) for fit, _ in ranking}
        views["plot"] = plot_of(recorded, curves, warnings)
    return views
