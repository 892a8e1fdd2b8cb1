"""`/classify` beside a plain FastAPI route around scikit-learn's `GaussianNB`."""

import json

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel
from sklearn.naive_bayes import GaussianNB

from benchmarks.harness import Table

POINTS = 100_000

baseline = APIRouter()
trained = GaussianNB(var_smoothing=0)


class Columns(BaseModel):
    features: dict[str, list[float]]
    labels: list[str] | None = None

    def matrix(self):
        return np.column_stack(list(self.features.values()))


class Verdicts(BaseModel):
    labels: list[str]
    probabilities: dict[str, list[float]]


@baseline.post("/sklearn/fit")
def fit(body: Columns):
    trained.fit(body.matrix(), body.labels)


@baseline.post("/sklearn/classify")
def classify(body: Columns) -> Verdicts:
    """The model stays in memory, and the typed response takes FastAPI's fast writer."""
    probabilities = trained.predict_proba(body.matrix())
    classes = trained.classes_
    return Verdicts(
        labels=classes[probabilities.argmax(axis=1)].tolist(),
        probabilities=dict(zip(classes.tolist(), probabilities.T.tolist(), strict=True)),
    )


def labelled(count, features, classes):
    random = np.random.default_rng(count)
    index = random.integers(classes, size=count)
    columns = {f"x{i}": random.normal(index, 1 + index / 4) for i in range(features)}
    return [f"class {i}" for i in index], columns


def run(bench):
    table = Table(f"`/classify` on {POINTS:,} points, over HTTP", peer="GaussianNB")
    for features, classes in ((1, 2), (4, 3), (20, 10)):
        labels, columns = labelled(1000, features, classes)
        bench.baseline.post("/sklearn/fit", {"labels": labels, "features": columns})
        normal = {name: {"family": "normal", "data": data} for name, data in columns.items()}
        fitted = bench.ours.post("/classify/fit", {"labels": labels, "features": normal})
        points = {"features": labelled(POINTS, features, classes)[1]}
        ours = bench.ours.poster("/classify", points | {"classifier": fitted["classifier"]})
        peer = bench.baseline.poster("/sklearn/classify", points)
        assert json.loads(ours())["labels"] == json.loads(peer())["labels"]
        table.race(f"features: {features}, classes: {classes}", ours, peer, 2)
