"""`POST /classify`."""

from typing import Any

import numpy as np

from service.errors import Fault, InvalidRequest, Refusal, TooLarge
from service.estimation.prediction import classifier
from service.estimation.prediction.classifier import Feature
from service.estimation.prediction.points import LabelPoints, NumberPoints, TokenPoints
from service.families.family import Family
from service.families.univariate import Univariate
from service.numerics.arrays import Theta, quietly
from service.operations.diagnostics import Warnings, warn
from service.operations.models import read_model
from service.operations.observations import check_fields
from service.operations.score import read_new_numbers
from service.operations.structured import numbers_with_gaps, read_points
from service.schemas.base import pointer_to
from service.schemas.classify import Classifier, ClassifyRequest, quoted
from service.schemas.limits import MOST_CLASSIFIED_VALUES
from service.schemas.observations import Observations

Models = list[tuple[Family, Theta]]


@quietly
def classify(request: ClassifyRequest) -> dict[str, Any]:
    classes = request.classifier.classes
    features: dict[str, Feature] = {}
    warnings: Warnings = []
    for name in request.features:
        models = _read_models(request.classifier, name)
        try:
            features[name] = _read_feature(request, name, models, warnings)
        except Refusal as refusal:
            faults = [Fault(_moved(pointer, name), detail) for pointer, detail in refusal.faults]
            raise type(refusal)(f"Feature {quoted(name)}: {refusal.detail}", faults) from None
    if (
        sum(feature.points.work for feature in features.values()) * len(classes)
        > MOST_CLASSIFIED_VALUES
    ):
        raise TooLarge.at(
            "/features",
            f"Values × classes may be {MOST_CLASSIFIED_VALUES:,} at most, and each pattern of "
            "missing cells in a row counts as many values. Send the points in several requests.",
        )
    priors = np.array([description.prior for description in classes.values()])
    verdicts = classifier.classify(priors, list(features.values()), request.point_count)

    if absent := [name for name in request.classifier.feature_names if name not in features]:
        detail = (
            f"{len(absent):,} of the classifier's features were not sent and count as missing, "
            f"the first being {quoted(absent[0])}."
        )
        warn(warnings, "features_missing", detail)
    if (impossible := np.flatnonzero(verdicts.classes < 0)).size:
        detail = (
            f"No class can produce {len(impossible):,} of the points, the first at position "
            f"{impossible[0]}. Their label and probabilities are null."
        )
        warn(warnings, "impossible", detail)
    return {
        "labels": np.array([*classes, None], dtype=object)[verdicts.classes].tolist(),
        "probabilities": dict(zip(classes, verdicts.probabilities, strict=True)),
        "atypical": verdicts.atypical,
        "warnings": warnings,
    }


def _read_models(given: Classifier, name: str) -> Models:
    """Each class's Model of one feature. Their families may differ, if they measure alike."""
    models: Models = []
    for label, description in given.classes.items():
        pointer = pointer_to(("classifier", "classes", label, "features", name))
        try:
            models.append(read_model(description.features[name]))
            if _kind(models[-1][0]) != _kind(models[0][0]):
                raise InvalidRequest(
                    "This Model is for other data than the first class's. A density cannot be "
                    "weighed against a probability, nor rows against rows of another length."
                )
        except Refusal as refusal:
            raise refusal.under(
                pointer, f"Feature {quoted(name)}: Class {quoted(label)}: "
            ) from None
    return models


def _kind(family: Family) -> tuple[str, bool, int]:
    width = family.parameters[0].size if family.observation == "row" else 1
    return family.observation, family.discrete, width


def _read_feature(
    request: ClassifyRequest, name: str, models: Models, warnings: Warnings
) -> Feature:
    sizes = {"trials": request.trials.get(name), "exposure": request.exposure.get(name)}
    given: dict[str, Any] = {field: size for field, size in sizes.items() if size is not None}
    observations = Observations.model_construct(data=request.features[name], **given)
    if isinstance(first := models[0][0], Univariate):
        return _read_numbers(observations, models)
    check_fields(first, observations)
    points = read_points(first, observations.data)
    if not isinstance(points, TokenPoints):
        return Feature(points, models)
    known = points.known_to(models)
    skipped = len(points.coded.codes) - len(known.coded.codes)
    # Most texts hold a new word, so tokens are worth a warning only if all are new.
    if skipped and (isinstance(points, LabelPoints) or not known.coded.labels):
        detail = f"No class has seen {skipped:,} of the values, so they count as missing."
        warn(warnings, "unseen_labels", f"Feature {quoted(name)}: {detail}")
    return Feature(known, models)


def _read_numbers(observations: Observations, models: Models) -> Feature:
    observations.data = numbers_with_gaps(observations.data)
    sized: Models = []
    for family, theta in models:
        assert isinstance(family, Univariate)
        family, sample = read_new_numbers(family, observations)
        sized.append((family, theta))
    sizes = None if sample.sizes is None else sample.sizes[0]
    return Feature(NumberPoints(sample.x[0], sizes), sized)


def _moved(pointer: str, name: str) -> str:
    """A pointer into one feature's observations, as a pointer into the request."""
    _, field, *rest = pointer.split("/")
    return pointer_to(("features" if field == "data" else field, name, *rest))
