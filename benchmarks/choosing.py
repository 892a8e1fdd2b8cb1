"""`/compare` beside `fitter`, and the fit test beside SciPy's, both peers in process."""

import logging
from functools import partial

import numpy as np
from fitter import Fitter
from scipy import stats

from benchmarks.harness import Table, duration, race, seconds_of
from benchmarks.scipy_peer import PEERS

# The families that both have, with SciPy's names. `fitter` has no mixtures and no counts.
SHARED = {
    family: peer.truth.dist.name
    for family, peer in PEERS.items()
    if isinstance(getattr(peer.truth, "dist", None), stats.rv_continuous)
}


def with_fitter(data):
    Fitter(data, distributions=list(SHARED.values())).fit(progress=False)


def with_scipy(data, refits):
    stats.goodness_of_fit(stats.weibull_min, data, known_params={"loc": 0}, n_mc_samples=refits)


def run(bench):
    logging.disable(logging.WARNING)
    random = np.random.default_rng(0)
    table = Table("`/compare` on 1,000 values, with its fit test, over HTTP", peer="fitter")
    samples = {
        "gamma": random.gamma(3, 2, 1000),
        "normal": random.normal(size=1000),
        "lognormal": random.lognormal(size=1000),
        "whole numbers": random.gamma(3, 10, 1000).round(),
    }
    for name, data in samples.items():
        shared = bench.ours.poster("/compare", {"data": data, "families": list(SHARED)})
        default = bench.ours.poster("/compare", {"data": data})
        *ours, peer = race(shared, default, partial(with_fitter, data), seconds=4)
        for families, seconds in zip(("fitter's families", "all of ours"), ours, strict=True):
            table.add(f"{name}; {families}", seconds, peer, 5)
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
