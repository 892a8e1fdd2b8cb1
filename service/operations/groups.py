"""`POST /fit/{family}/groups`: the reports of a few batches, joined into one."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from service.errors import InvalidRequest, NoEstimate
from service.estimation.fit import Fit, Options
from service.estimation.groups import batches
from service.estimation.learned_prior import FEWEST_GROUPS, has_rate, learn_prior, totals
from service.estimation.outcome import REASONS, Estimate, Status
from service.estimation.sample import Sample
from service.families.family import Belief, Model
from service.families.registry import family_named
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Mask
from service.operations.columnar import Part, joined
from service.operations.observations import impossible_rows, read_columns, read_observations
from service.operations.options import read_options
from service.operations.report import Report
from service.schemas.groups import Grouping, GroupsRequest

_POOLED = (
    "The groups differ no more than chance allows, so there is no prior to learn: "
    "`map` and `posterior` are those of the pooled rate."
)


class Shrinkage(NamedTuple):
    """What the groups have in common: a learned prior, or else one pooled rate, or neither."""

    for_mode: Options
    for_posterior: Options
    prior: Model | None = None
    pooled: float | None = None


class Warnings:
    """The groups that each warning concerns."""

    def __init__(self, labels: list[Any]) -> None:
        self._labels = labels
        self._groups: dict[tuple[str, str], list[Array]] = {}

    def add(self, code: str, detail: str, groups: Array | None = None) -> None:
        """Without `groups`, it concerns the batch as a whole."""
        if groups is None or groups.size:
            self._groups.setdefault((code, detail), []).extend([] if groups is None else [groups])

    def written(self) -> list[dict[str, Any]]:
        warnings: list[dict[str, Any]] = []
        for (code, detail), parts in self._groups.items():
            warnings.append({"code": code, "detail": detail})
            if parts:
                groups = np.unique(np.concatenate(parts)).tolist()
                warnings[-1]["groups"] = [self._labels[group] for group in groups]
        return warnings


def fit_groups(family_name: str, request: GroupsRequest) -> dict[str, Any]:
    named = family_named(family_name)
    if not isinstance(named, Univariate):
        raise InvalidRequest(f"Groups need a one-dimensional family. Fit {named.name} by /fit.")
    with_constants, sample = read_columns(named, request)
    family, options = read_options(with_constants, request)
    assert isinstance(family, Univariate)
    labels, index = _grouping(request, sample)
    warnings = Warnings(labels)
    sample, usable = _usable_rows(family, sample, index, warnings)
    if not usable.any():
        read_observations(named, request)  # points at the impossible rows
        raise NoEstimate(REASONS[Status.NO_DATA])

    shrinkage = Shrinkage(options, options)
    is_learning = request.smoothing is None and not request.prior and len(labels) >= FEWEST_GROUPS
    if is_learning and has_rate(family):
        shrinkage = _learn(family, sample, index, usable, options, warnings)
    parts = [
        _report(family, batch, members, shrinkage, request.include, warnings)
        for members, batch in batches(sample, index, usable)
    ]
    body: dict[str, Any] = {"family": family.name, "groups": labels} | joined(parts, len(labels))
    if shrinkage.pooled is not None:
        body["map"]["prior"] = None
        if "posterior" in request.include:
            pooled = Fit(family, sample.part(np.flatnonzero(usable)), options)
            members = np.concatenate([part.groups for part in parts])
            body |= joined([Part(members, _posterior(pooled), {})], len(labels))
    weights, prior = None if sample.weights is None else sample.weights[0], shrinkage.prior
    return body | {
        "n": np.bincount(index, weights).astype(float),
        "parameter_count": np.full(len(labels), family.parameter_count),
        "learned_prior": prior and prior.family.describe(prior.theta),
        "warnings": warnings.written(),
    }


def _grouping(request: GroupsRequest, sample: Sample) -> Grouping:
    """With a position for each observation: a row of Bernoulli `successes` stands for two."""
    rows = request.row_count
    labels, positions = request.groups or Grouping(list(range(rows)), np.arange(rows))
    return Grouping(labels, np.repeat(positions.astype(np.intp), sample.x.shape[1] // rows))


def _usable_rows(
    family: Univariate, sample: Sample, index: Array, warnings: Warnings
) -> tuple[Sample, Mask]:
    """The rows that count, in groups that hold nothing impossible."""
    possible = np.ones(index.max() + 1, dtype=bool)
    for outside, detail in impossible_rows(family, sample):
        possible[index[outside[0]]] = False
        warnings.add("outside_support", detail, index[outside[0]])
    usable = np.ones(len(index), dtype=bool) if possible.all() else possible[index]
    if sample.weights is None or sample.weights.all():
        return sample, usable
    counted = sample.weights[0] > 0
    is_empty = np.bincount(index, counted) == 0
    if has_rate(family) and sample.is_plain:  # A group with no trials still has its prior's mode.
        return replace(sample, x=sample.x * counted), usable & (counted | is_empty[index])
    warnings.add("no_estimate", REASONS[Status.NO_DATA], np.flatnonzero(is_empty))
    return sample, usable & counted


def _learn(
    family: Univariate,
    sample: Sample,
    index: Array,
    usable: Mask,
    options: Options,
    warnings: Warnings,
) -> Shrinkage:
    try:
        events, sizes = totals(family, sample, index, usable)
        learned = learn_prior(family, events, sizes)
    except NoEstimate as reason:
        detail = f"{reason.detail} So `map` has the default smoothing; a `prior` may suit better."
        warnings.add("prior_not_learned", detail)
        return Shrinkage(options, options)
    if learned is None:
        warnings.add("limit_reached", _POOLED)
        return Shrinkage(options, options, pooled=events.sum() / sizes.sum())
    name = family.parameters[0].name
    return Shrinkage(
        replace(options, belief=Belief({name: learned.for_mode})),
        replace(options, belief=Belief({name: learned.distribution})),
        learned.distribution,
    )


def _report(
    family: Univariate,
    batch: Sample,
    members: Array,
    shrinkage: Shrinkage,
    include: Collection[str],
    warnings: Warnings,
) -> Part:
    fit = Fit(family, batch, shrinkage.for_mode)
    if shrinkage.pooled is not None:
        status = np.full(fit.batch, Status.FOUND, dtype=np.int8)
        fit.map = Estimate(np.full((1, fit.batch), shrinkage.pooled), status)
    has_own_posterior = "posterior" in include and shrinkage.prior is not None
    report = Report(
        fit, set(include) - {"posterior"} if has_own_posterior else include, single=False
    )
    if has_own_posterior:
        report.body |= _posterior(Fit(family, batch, shrinkage.for_posterior))
    for code, detail, samples in report.caveats:
        warnings.add(code, detail, members[samples])
    found = dict.fromkeys(("aic", "aicc", "bic", "mle", "unbiased"), fit.mle.found)
    return Part(members, report.body, found | {"map": fit.map.found})


def _posterior(fit: Fit) -> dict[str, Any]:
    return {"posterior": Report(fit, ["posterior"], single=False).body["posterior"]}
