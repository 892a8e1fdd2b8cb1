"""`POST /classify`."""

from typing import Any

import numpy as np

from service.errors import Fault, InvalidRequest, Refusal, TooLarge
from service.estimation.prediction import classifier
from service.estimation.prediction.classifier import Feature
from service.estimation.prediction.points import NumberPoints, Points, TokenPoints
from service.families.family import Family
from service.families.univariate import Univariate
from service.numerics.arrays import Theta, quietly
from service.operations.models import read_model
from service.operations.observations import check_fields
from service.operations.score import read_new_numbers
from service.operations.structured import read_points
from service.schemas.base import pointer_to
from service.schemas.classify import Classifier, ClassifyRequest, quoted
from service.schemas.limits import MOST_CLASSIFIED_VALUES
from service.schemas.observations import Observations

Models = list[tuple[Family, Theta]]


@quietly
def classify(request: ClassifyRequest) -> dict[str, Any]:
    classes = request.classifier.classes
    features, warnings = {}, []
    for name in request.features:
        models = _read_models(request.classifier, name)
        try:
            features[name] = _read_feature(request, name, models)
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
        warnings.append({"code": "features_missing", "detail": detail})
    if (impossible := np.flatnonzero(verdicts.classes < 0)).size:
        detail = (
            f"No class can produce {len(impossible):,} of the points, the first at position "
            f"{impossible[0]}. Their label and probabilities are null."
        )
        warnings.append({"code": "impossible", "detail": detail})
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


def _read_feature(request: ClassifyRequest, name: str, models: Models) -> Feature:
    sizes = {"trials": request.trials.get(name), "exposure": request.exposure.get(name)}
    given: dict[str, Any] = {field: size for field, size in sizes.items() if size is not None}
    observations = Observations.model_construct(data=request.features[name], **given)
    points: Points
    sized: Models = []
    for family, theta in models:
        if isinstance(family, Univariate):
            family, sample = read_new_numbers(family, observations)
            points = NumberPoints(sample.x[0], None if sample.sizes is None else sample.sizes[0])
        sized.append((family, theta))
    if not isinstance(family, Univariate):
        check_fields(family, observations)
        points = read_points(family, observations.data)
        if isinstance(points, TokenPoints):
            points = points.known_to(models)
    return Feature(points, sized)


def _moved(pointer: str, name: str) -> str:
    """A pointer into one feature's observations, as a pointer into the request."""
    _, field, *rest = pointer.split("/")
    return pointer_to(("features" if field == "data" else field, name, *rest))
