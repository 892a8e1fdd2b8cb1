"""`POST /classify/fit` and `POST /classify`."""

from collections.abc import KeysView, Sized
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from service.schemas.base import (
    LONGEST_NAME_QUOTED,
    Caveat,
    Name,
    NonNegative,
    Number,
    Request,
    Response,
    at_most,
    check_count,
    reject,
)
from service.schemas.columns import Amounts, Counts, DataWithGaps, Labels
from service.schemas.limits import (
    MOST_CLASSES,
    MOST_CLASSIFIER_MODELS,
    MOST_FEATURES,
    MOST_PROBABILITIES,
)
from service.schemas.model import Fixed, Model
from service.schemas.observations import Constants

_FEATURES = at_most(MOST_FEATURES, "features")


def quoted(name: str) -> str:
    """A class's or feature's name, for a message."""
    return f"`{name[:LONGEST_NAME_QUOTED]}`"


def _check_length(column: object, length: int, *location: str) -> None:
    if isinstance(column, Sized) and len(column) != length:
        reject(f"This list has {len(column)} items, but needs {length} like the others", *location)


class Feature(Constants):
    """One column of the training data, and the family that describes it within a class."""

    family: Name
    data: DataWithGaps
    """Null marks a missing value."""
    trials: Counts | None = None
    exposure: Amounts | None = None
    fixed: Fixed = Field(default_factory=dict)


class FitClassifierRequest(Request):
    """Labelled observations."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "labels": ["cat", "cat", "cat", "dog", "dog", "dog"],
                    "features": {
                        "weight": {"family": "normal", "data": [3.6, 4.1, 5.0, 9.5, 14.0, 21.5]}
                    },
                }
            ]
        }
    )

    labels: Labels
    features: Annotated[dict[Name, Feature], Field(min_length=1), _FEATURES]
    estimator: Literal["map", "mle", "unbiased"] = "map"
    smoothing: NonNegative | None = None
    """How many observations the MAP imagines; 1 by default."""
    class_prior: Literal["observed", "uniform"] = "observed"
    """`uniform` decides by likelihood alone."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        classes = len(set(self.labels))
        check_count(classes, MOST_CLASSES, "classes", "labels")
        models = classes * len(self.features)
        check_count(models, MOST_CLASSIFIER_MODELS, "classes × features", "features")
        for name, feature in self.features.items():
            for field in ("data", "trials", "exposure"):
                _check_length(getattr(feature, field), len(self.labels), "features", name, field)
        return self


class ClassDescription(Request):
    prior: Annotated[Number, Field(ge=0, le=1)]
    """Only the ratios between classes matter."""
    features: Annotated[dict[Name, Model], Field(min_length=1), _FEATURES]


class Classifier(Request):
    """Plain JSON that the client keeps."""

    classes: Annotated[
        dict[str, ClassDescription], Field(min_length=1), at_most(MOST_CLASSES, "classes")
    ]

    @property
    def feature_names(self) -> KeysView[str]:
        return next(iter(self.classes.values())).features.keys()

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        models = len(self.classes) * len(self.feature_names)
        check_count(models, MOST_CLASSIFIER_MODELS, "classes × features", "classes")
        for label, description in self.classes.items():
            if odd := description.features.keys() ^ self.feature_names:
                detail = (
                    f"Every class needs the same features, but class {quoted(label)} differs from "
                    f"the first in {quoted(min(odd))}"
                )
                reject(detail, "classes", label, "features")
        if not any(description.prior for description in self.classes.values()):
            reject("Some class needs a prior above 0", "classes")
        return self


class FitClassifierResponse(Response):
    classifier: Classifier
    warnings: list[Caveat]


def _example_class(mean: float, variance: float) -> dict[str, object]:
    weight = {"family": "normal", "parameters": {"mean": mean, "variance": variance}}
    return {"prior": 0.5, "features": {"weight": weight}}


class ClassifyRequest(Request):
    """A classifier, and new points as a column for each feature."""

    model_config = ConfigDict(
        json_schema_extra=lambda schema: schema.update(
            examples=[
                {
                    "classifier": {
                        "classes": {"cat": _example_class(4.2, 0.3), "dog": _example_class(15, 25)}
                    },
                    "features": {"weight": [4.4, 12.0]},
                }
            ]
        )
    )

    classifier: Classifier
    features: Annotated[dict[Name, DataWithGaps], Field(min_length=1), _FEATURES]
    """Null marks a missing value, which is left out of that point's product."""
    trials: Annotated[dict[Name, Counts], _FEATURES] = Field(default_factory=dict)
    """By feature, where they are not the Model's own."""
    exposure: Annotated[dict[Name, Amounts], _FEATURES] = Field(default_factory=dict)
    """By feature; 1 by default."""

    @property
    def point_count(self) -> int:
        return len(next(iter(self.features.values())))

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        probabilities = self.point_count * len(self.classifier.classes)
        check_count(probabilities, MOST_PROBABILITIES, "points × classes", "features")
        for field in ("features", "trials", "exposure"):
            for name, column in getattr(self, field).items():
                if name not in self.classifier.feature_names:
                    reject("The classifier has no such feature; check its spelling", field, name)
                _check_length(column, self.point_count, field, name)
        return self


class ClassifyResponse(Response):
    labels: list[str | None]
    """The most probable class of each point; null where no class can produce it."""
    probabilities: dict[str, list[float | None]]
    atypical: list[bool]
    """The point fits no class: in each, fewer than 1 in 1,000 points are as extreme."""
    warnings: list[Caveat]
