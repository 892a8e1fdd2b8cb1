"""Simulations, from the POST to the result, beside what a user would write instead."""

import json
import random
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.harness import Table, our_server, race, seconds_of
from tests import postgres
from tests.simulating import WAIT, model, working

WEIBULL = model("weibull", shape=2, scale=100)
NORMAL_SAMPLES = 20_000_000
WEIBULL_SAMPLES, SCIPY_SAMPLES = 1_000_000, 200
SHARED_JOB = {"model": WEIBULL, "sample_sizes": [30], "replications": 30_000_000}


def job(endpoint, body):
    def call(*request):
        return json.loads(endpoint.exchange(*request, headers=WAIT)[1])

    def run_job():
        latest = call("POST", "/simulate", json.dumps(body))
        while latest["status"] in ("queued", "running"):
            latest = call("GET", f"/simulate/{latest['id']}")
        assert latest["status"] == "succeeded", latest

    return run_job


def python_loop():
    biased = unbiased = 0
    for _ in range(20_000):
        sample = [random.gauss(70, 12) for _ in range(5)]
        mean = sum(sample) / 5
        squares = sum((x - mean) ** 2 for x in sample)
        biased, unbiased = biased + squares / 5, unbiased + squares / 4
    return biased / 20_000, unbiased / 20_000


def numpy_script():
    x = np.random.default_rng().normal(70, 12, (NORMAL_SAMPLES, 5))
    variances = x.var(axis=1)
    estimates = x.mean(axis=1), variances, variances * 5 / 4
    return [(estimate.mean(), estimate.var()) for estimate in estimates]


def draws_alone():
    generator, block = np.random.Generator(np.random.SFC64()), np.empty(50_000)
    for _ in range(5 * NORMAL_SAMPLES // len(block)):
        generator.standard_normal(out=block)


def scipy_loop():
    samples = 100 * np.random.default_rng().weibull(2, (SCIPY_SAMPLES, 10))
    return [stats.weibull_min.fit(sample, floc=0) for sample in samples]


def time_by_workers():
    """The same job on one single-core worker, then on two."""
    with ExitStack() as stack:
        url = {"MLE_DATABASE_URL": stack.enter_context(postgres.running_postgres()).url}
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        endpoint, _ = stack.enter_context(our_server(MLE_JOB_PROCESSES=0, **url))
        times = []
        for name in ("first", "second"):
            stack.enter_context(working(logs / name, **url))
            times.append(seconds_of(job(endpoint, SHARED_JOB)))
        return times


def run(bench):
    table = Table("Simulation", peer="peer")
    table.race("the default job; a Python loop", job(bench.ours, {}), python_loop, 2)

    normal = job(bench.ours, {"replications": NORMAL_SAMPLES})
    ours, script, draws = race(normal, numpy_script, draws_alone)
    table.add(f"normal, {NORMAL_SAMPLES:,} samples of 5; a NumPy script", ours, script, 3)
    table.add("the same; only drawing the numbers, on one core", ours, draws)

    body = {"model": WEIBULL, "sample_sizes": [10], "replications": WEIBULL_SAMPLES}
    ours, loop = race(job(bench.ours, body), scipy_loop)
    case = f"weibull, {WEIBULL_SAMPLES:,} samples of 10; SciPy's `fit`, scaled up"
    table.add(case, ours, loop * WEIBULL_SAMPLES / SCIPY_SAMPLES, 2000)

    if postgres.programs():
        one, two = time_by_workers()
        table.add("two single-core workers on PostgreSQL; one", two, one, 1.8)
    else:
        print("\nPostgreSQL is not installed, so the workers were not compared.")
