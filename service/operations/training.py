"""`POST /classify/fit`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from service.errors import (
    MOST_FAULTS_LISTED,
    Fault,
    InvalidRequest,
    NoEstimate,
    NotConverged,
    OutsideSupport,
    Refusal,
    TooLarge,
)
from service.estimation.fit import Options
from service.estimation.outcome import Status
from service.estimation.prediction.points import Coded
from service.estimation.prediction.training import Training
from service.estimation.sample import Sample
from service.families.categorical import Categorical
from service.families.family import Family
from service.families.registry import family_named
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta, quietly
from service.operations.models import read_fixed
from service.operations.observations import check_fields, impossible_rows, read_columns
from service.operations.options import smoothed
from service.operations.structured import (
    code_texts,
    missing,
    numbers_with_gaps,
    read_labels,
    read_rows,
)
from service.schemas.base import pointer_to
from service.schemas.classify import Feature, FitClassifierRequest, quoted
from service.schemas.fit import FitRequest
from service.schemas.limits import MOST_CLASSIFIER_NUMBERS


@quietly
def fit_classifier(request: FitClassifierRequest) -> dict[str, Any]:
    trainer = _Trainer(request)
    models = {}
    for name, feature in request.features.items():
        try:
            models[name] = trainer.models(name, feature)
        except Refusal as refusal:
            raise refusal.under(
                pointer_to(("features", name)), f"Feature {quoted(name)}: "
            ) from None
    sizes = np.bincount(trainer.classes)
    weights = sizes if request.class_prior == "observed" else np.ones(len(sizes))
    classes = {
        label: {"prior": prior, "features": {name: own[index] for name, own in models.items()}}
        for index, (label, prior) in enumerate(
            zip(trainer.labels, weights / weights.sum(), strict=True)
        )
    }
    if request.smoothing and not trainer.has_smoothed:
        trainer.warn(
            "smoothing_unused",
            "`smoothing` changed nothing. It needs the estimator `map` and a family that smooths.",
        )
    return {"classifier": {"classes": classes}, "warnings": trainer.warnings}


class _Trainer:
    """Fits one feature at a time. Its pointers start at that feature."""

    def __init__(self, request: FitClassifierRequest) -> None:
        self.estimator, self.smoothing = request.estimator, request.smoothing
        self.labels, self.classes, _ = code_texts(request.labels)
        self.warnings: list[dict[str, str]] = []
        self.has_smoothed = False
        self._numbers = 0

    def warn(self, code: str, detail: str) -> None:
        self.warnings.append({"code": code, "detail": detail})

    def models(self, name: str, feature: Feature) -> list[dict[str, Any]]:
        family, column = self._read(_family(feature), feature)
        self._count(family)
        family = read_fixed(family, feature.fixed)
        options = Options(smoothed(family, self.smoothing if family.smooths else None))
        self.has_smoothed |= family.smooths and self.estimator == "map"
        training = Training(family, options, column, self.classes)
        theta, status = training.estimates(self.estimator)
        if status.any():
            raise self._refusal(training, status)
        for code, detail in chain(_partial_rows(column), self._edges(family, theta)):
            self.warn(code, f"Feature {quoted(name)}: {detail}")
        return [family.describe(own) for own in theta.T]

    def _read(self, family: Family, feature: Feature) -> tuple[Family, Coded | Sample]:
        given = feature.model_fields_set - {"family", "fixed"}
        observations = FitRequest.model_construct(
            **{name: getattr(feature, name) for name in given}
        )
        check_fields(family, observations)
        if missing(feature.data).all():
            raise InvalidRequest.at("/data", "Every value is missing. Leave this feature out.")
        if isinstance(family, Univariate):
            observations.data = numbers_with_gaps(feature.data)
            family, sample = read_columns(family, observations)
            self._check_support(family, sample)
            return family, sample
        if isinstance(family, Categorical):
            fixed = feature.fixed.get("p")
            held = list(fixed) if isinstance(fixed, dict) else None
            coded = read_labels(family, feature.data, feature.categories or held)
            if not coded.labels:
                raise InvalidRequest.at("/data", "Every list is empty. Leave this feature out.")
            return replace(family, labels=coded.labels), coded
        x = read_rows(family, feature.data, feature.categories)
        return family.shaped_like({"mean": x[0]}), Sample(x[None])

    def _check_support(self, family: Univariate, sample: Sample) -> None:
        present = ~np.isnan(sample.x[0])
        for outside, detail in impossible_rows(family, sample):
            if len(rows := np.flatnonzero(outside[0] & present)[:MOST_FAULTS_LISTED]):
                faults = [Fault(f"/data/{r}", self._about(self.classes[r], detail)) for r in rows]
                raise OutsideSupport(faults[0].detail, faults)

    def _count(self, family: Family) -> None:
        self._numbers += len(self.labels) * sum(parameter.size for parameter in family.parameters)
        if self._numbers > MOST_CLASSIFIER_NUMBERS:
            raise TooLarge(
                f"A classifier may hold {MOST_CLASSIFIER_NUMBERS:,} numbers, one for each class "
                "and each label, token or matrix entry. Drop the rare tokens, or use fewer classes."
            )

    def _refusal(self, training: Training, status: Array) -> Refusal:
        failed = np.flatnonzero(status)[:MOST_FAULTS_LISTED]
        faults = [
            Fault(
                "/data", self._about(index, training.why_no_estimate(index, Status(status[index])))
            )
            for index in failed
        ]
        kind = NotConverged if status[failed[0]] == Status.NOT_CONVERGED else NoEstimate
        return kind(faults[0].detail, faults)

    def _edges(self, family: Family, theta: Theta) -> Iterator[tuple[str, str]]:
        for parameter in family.parameters:
            at_edge = np.isin(theta[family.rows[parameter.name]], parameter.domain.edges)
            if parameter.name in family.fixed or not at_edge.any():
                continue
            first = at_edge.any(axis=0).argmax()
            if parameter.limit:
                detail = f"`{parameter.name}` is at its limit, the {parameter.limit}; null is ∞."
                yield "limit_reached", self._about(first, detail)
            else:
                detail = (
                    f"`{parameter.name}` calls a possible outcome impossible, so one value can "
                    "rule the class out. The estimator `map` with `smoothing` avoids this."
                )
                yield "zero_count", self._about(first, detail)

    def _about(self, index: int | np.intp, detail: str) -> str:
        return f"Class {quoted(self.labels[index])}: {detail}"


def _partial_rows(column: Coded | Sample) -> Iterator[tuple[str, str]]:
    if isinstance(column, Sample) and column.x.ndim == 3:
        gaps = np.isnan(column.x[0])
        if count := np.count_nonzero(gaps.any(axis=1) != gaps.all(axis=1)):
            yield "rows_skipped", f"{count:,} rows lack some cells, and were left out of its fit."


def _family(feature: Feature) -> Family:
    try:
        return family_named(feature.family)
    except Refusal as refusal:
        raise InvalidRequest.at("/family", refusal.detail) from None
