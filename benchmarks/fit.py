"""`/fit` beside a plain FastAPI route around SciPy that returns only the MLE."""

import json

import numpy as np

from benchmarks.harness import Table
from benchmarks.scipy_peer import PEERS, baseline

__all__ = ["baseline", "run"]

TARGETS = {
    100: {"normal": 1.3, "gamma": 1.2, "weibull": 5},
    1_000_000: {"normal": 2.5, "gamma": 2.5, "weibull": 8},
}


def sample(family, size):
    return PEERS[family].truth.rvs(size, random_state=np.random.default_rng(size))


def race_fits(bench, table, case, family, observations, target, **options):
    """Time both sides, and check that our maximum is no worse."""
    ours = bench.ours.poster(f"/fit/{family}", observations | options)
    peer = bench.baseline.poster(f"/scipy/{family}", observations)
    found, expected = json.loads(ours())["mle"], json.loads(peer())
    slack = 1e-8 * abs(expected["log_likelihood"])
    assert found["log_likelihood"] >= expected["log_likelihood"] - slack, (case, found, expected)
    table.race(case, ours, peer, target)


def run(bench):
    table = Table("Three estimates (`include: []`) against SciPy's bare MLE, over HTTP")
    cases = [(family, n, target) for n in TARGETS for family, target in TARGETS[n].items()]
    for family, n, target in [*cases, ("student-t", 200, 6), ("gev", 200, 6)]:
        data = {"data": sample(family, n)}
        race_fits(bench, table, f"{family}, n = {n:,}", family, data, target, include=[])
    lives = sample("weibull", 200)
    end = np.quantile(lives, 0.7)
    censored = {"data": np.minimum(lives, end), "right_censored": lives > end}
    race_fits(bench, table, "weibull, n = 200, 30% censored", "weibull", censored, 20, include=[])

    table = Table("Three estimates and default intervals against SciPy's bare MLE, over HTTP")
    for family, n, target in (("weibull", 100, 2.5), ("gev", 200, 2)):
        race_fits(bench, table, f"{family}, n = {n}", family, {"data": sample(family, n)}, target)
