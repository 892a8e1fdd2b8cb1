"""Samples from the right family, recorded in each way that the fit test must allow for."""

from contextlib import suppress
from unittest.mock import patch

import numpy as np
from scipy import stats

from service.errors import NoEstimate
from service.estimation.checks import monte_carlo
from tests.operations.calling import answer


def stopped(x, limits):
    return {"data": np.minimum(x, limits), "right_censored": x > limits}


def histogram(x, edges):
    counts = np.histogram(x, [*edges, np.inf])[0]
    return {"data": edges, "upper": [*edges[1:], None], "weights": counts}


def _heaped(random):
    x, habit = random.normal(67, 3.5, 500), random.choice([1, 2, 10], 500, p=[0.65, 0.2, 0.15])
    return {"data": np.round(x * habit) / habit}


def _billion(random):
    counts = np.arange(40)
    return {"data": counts, "weights": random.multinomial(10**9, stats.poisson(4).pmf(counts))}


def _detection_limits(random):
    x, limits = random.lognormal(size=50), random.choice([0.5, 1], 50)
    return {"data": np.maximum(x, limits), "left_censored": x <= limits}


def _inspections(random):
    x, rows = 5 * random.weibull(1.5, (60, 1)), np.arange(60)
    visits = np.cumsum(random.uniform(0.5, 3, (60, 5)), axis=1)
    fences, cell = np.c_[np.zeros(60), visits, np.full(60, np.inf)], (visits < x).sum(axis=1)
    return {"data": fences[rows, cell], "upper": fences[rows, cell + 1]}


def _one_inspection(random):
    ages = random.uniform(0.1, 2, 80)
    failed = random.weibull(2, 80) < ages
    return {"data": ages, "left_censored": failed, "right_censored": ~failed}


def _late_entry(random):
    x, entry = 5 * random.weibull(2, 90), random.uniform(0, 5, 90)
    x, entry = x[x > entry], entry[x > entry]
    return stopped(x, entry + random.uniform(1, 6, len(x))) | {"truncated_below": entry}


def _window(random):
    x = random.normal(size=80)
    return {"data": x[(x > -1) & (x < 2)], "truncated_below": -1, "truncated_above": 2}


DESIGNS = {
    "10 exact values": ("normal", lambda r: {"data": r.normal(size=10)}),
    "estimated ends": ("uniform", lambda r: {"data": r.random(30)}),
    "5,000 values": ("weibull", lambda r: {"data": r.weibull(2, 5000)}),
    "whole inches": ("normal", lambda r: {"data": r.normal(67, 3, 200).round()}),
    "inches, halves and tenths": ("normal", _heaped),
    "20 counts": ("poisson", lambda r: {"data": r.poisson(3, 20)}),
    "10⁹ counts as weights": ("poisson", _billion),
    "exposure for each row": (
        "poisson",
        lambda r: {"exposure": (size := r.uniform(0.2, 5, 40)), "data": r.poisson(2 * size)},
    ),
    "trials for each row": (
        "binomial",
        lambda r: {"trials": (size := r.integers(1, 30, 40)), "data": r.binomial(size, 0.3)},
    ),
    "one censoring limit": ("weibull", lambda r: stopped(r.weibull(2, 40), 0.9)),
    "random censoring, 80%": ("weibull", lambda r: stopped(r.weibull(1.2, 70), r.random(70) / 2)),
    "two detection limits": ("lognormal", _detection_limits),
    "histogram": ("gamma", lambda r: histogram(r.gamma(3, size=150), [0, 1, 2, 3, 4, 6, 8])),
    "irregular inspections": ("weibull", _inspections),
    "one inspection each": ("weibull", _one_inspection),
    "truncation on both sides": ("normal", _window),
    "late entry and censoring": ("weibull", _late_entry),
    "two humps": (
        "normal-mixture",
        lambda r: {"data": r.normal(size=100) + 4 * (r.random(100) < 0.4)},
    ),
    "rows": ("multivariate-normal", lambda r: {"data": r.normal(size=(25, 3))}),
}

# Five observations on each side.
DRIFT_DESIGNS = {
    "normal": ("normal", lambda r: {"data": r.normal(size=5)}),
    "normal, rounded to its sd": ("normal", lambda r: {"data": r.normal(size=5).round()}),
    "gamma": ("gamma", lambda r: {"data": r.gamma(0.7, size=5)}),
    "uniform": ("uniform", lambda r: {"data": r.random(5)}),
    "poisson": ("poisson", lambda r: {"data": r.poisson(4, 5)}),
    "negative-binomial": ("negative-binomial", lambda r: {"data": r.negative_binomial(2, 0.3, 5)}),
    "bernoulli": ("bernoulli", lambda r: {"data": r.random(5) < 0.4}),
    "weibull, censored": ("weibull", lambda r: stopped(r.weibull(2, 5), r.uniform(0.5, 2, 5))),
}


def _p_values(test, count):
    """With 39 refits, a p-value is at most 0.05 exactly that often, and comes quickly."""
    random, results = np.random.default_rng(0), []
    with patch.object(monte_carlo, "_ENOUGH_WORK", {39: 0}):
        for seed in range(count):
            with suppress(NoEstimate):
                results.append(test(random, seed))
    return np.array([result["p_value"] for result in results if result])


def fit_p_values(design, count):
    family, draw = DESIGNS[design]

    def test(random, seed):
        fitted = answer("fit", family, **draw(random), include=["goodness_of_fit"], seed=seed)
        return fitted["goodness_of_fit"]

    return _p_values(test, count)


def drift_p_values(design, count):
    family, draw = DRIFT_DESIGNS[design]

    def test(random, seed):
        return answer("drift", family, reference=draw(random), current=draw(random), seed=seed)

    return _p_values(test, count)
