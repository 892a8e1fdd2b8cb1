"""`/compare` beside `fitter`, and the fit test beside SciPy's, both peers in process."""

import logging
from functools import partial

import numpy as np
from fitter import Fitter
from scipy import stats

from benchmarks.harness import Table, duration, seconds_of

# SciPy's names for the families that both have. `fitter` has no mixtures and no counts.
SHARED = [
    *("norm", "lognorm", "expon", "gamma", "invgamma", "weibull_min", "fisk", "pareto", "beta"),
    *("uniform", "laplace", "logistic", "gumbel_r", "t", "genextreme", "genpareto", "invgauss"),
]


def with_fitter(data):
    Fitter(data, distributions=SHARED).fit(progress=False)


def with_scipy(data, refits):
    stats.goodness_of_fit(stats.weibull_min, data, known_params={"loc": 0}, n_mc_samples=refits)


def run(bench):
    logging.disable(logging.WARNING)
    random = np.random.default_rng(0)
    table = Table("`/compare` with its defaults, over HTTP", peer="fitter")
    samples = {
        "gamma": random.gamma(3, 2, 1000),
        "normal": random.normal(size=1000),
        "lognormal": random.lognormal(size=1000),
        "whole numbers": random.gamma(3, 10, 1000).round(),
    }
    for name, data in samples.items():
        ours = bench.ours.poster("/compare", {"data": data})
        table.race(f"1,000 values, {name}", ours, partial(with_fitter, data), 5)
    million = bench.ours.poster("/compare", {"data": random.gamma(3, 2, 1_000_000)})
    print(f"\n1,000,000 values take {duration(seconds_of(million))}.")

    table = Table("A Weibull's `goodness_of_fit` at equal refits, over HTTP", peer="SciPy")
    for n in (30, 100, 1000):
        body = {"data": random.weibull(2, n), "include": ["goodness_of_fit"]}
        refits = bench.ours.post("/fit/weibull", body)["goodness_of_fit"]["refits"]
        ours, peer = (
            bench.ours.poster("/fit/weibull", body),
            partial(with_scipy, body["data"], refits),
        )
        table.race(f"{n:,} values, {refits} refits", ours, peer, 50, rounds=1)
