"""`POST /classify/fit` and `POST /classify`."""

from collections.abc import Sized
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from service.schemas.base import (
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
from service.schemas.columns import Counts, DataWithGaps, Labels
from service.schemas.limits import MOST_CLASSES, MOST_FEATURES
from service.schemas.model import Fixed, Model
from service.schemas.observations import Constants

_FEATURES = at_most(MOST_FEATURES, "features")


def _check_length(column: object, length: int, *location: str) -> None:
    if isinstance(column, Sized) and len(column) != length:
        reject(f"This list has {len(column)} items, but needs {length} like the others", *location)


class Feature(Constants):
    """One column of the training data, and the family that describes it within a class."""

    family: Name
    data: DataWithGaps
    """Null marks a missing value."""
    trials: Counts | None = None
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
        check_count(len(set(self.labels)), MOST_CLASSES, "classes", "labels")
        for name, feature in self.features.items():
            _check_length(feature.data, len(self.labels), "features", name, "data")
            _check_length(feature.trials, len(self.labels), "features", name, "trials")
        return self


class ClassDescription(Request):
    prior: Annotated[Number, Field(ge=0, le=1)]
    features: Annotated[dict[Name, Model], Field(min_length=1), _FEATURES]


class Classifier(Request):
    """Plain JSON that the client keeps."""

    classes: Annotated[
        dict[str, ClassDescription], Field(min_length=1), at_most(MOST_CLASSES, "classes")
    ]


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

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        length = len(next(iter(self.features.values())))
        for name, column in self.features.items():
            _check_length(column, length, "features", name)
        return self


class ClassifyResponse(Response):
    labels: list[str | None]
    """The most probable class of each point."""
    probabilities: dict[str, list[float | None]]
    atypical: list[bool]
    """The point fits no class."""
    warnings: list[Caveat]
