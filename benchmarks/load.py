"""A small fit's latency beside a long simulation and a stream of large fits."""

import json
import multiprocessing
import time

import numpy as np

from benchmarks.harness import Endpoint, duration, seconds_of

MOST_SLOWDOWN = 20
STREAMS = 2
SECONDS = 6
LONG_JOB = {
    "model": {"family": "weibull", "parameters": {"shape": 1.8, "scale": 80}},
    "sample_sizes": [30],
    "replications": 20_000_000,
}


def lifetimes(size):
    return {"data": 80 * np.random.default_rng(0).weibull(1.8, size)}


def stream_large_fits(port):
    post = Endpoint(port).poster("/fit/weibull", lifetimes(300_000))
    while True:
        post()


def p95(work):
    work()
    times = []
    deadline = time.monotonic() + SECONDS / 3
    while time.monotonic() < deadline:
        times.append(seconds_of(work))
        time.sleep(0.002)
    return np.quantile(times, 0.95)


def run(bench):
    small = lifetimes(100)
    probes = {
        "normal, n = 100, `include: []`": bench.ours.poster("/fit/normal", small | {"include": []}),
        "weibull, n = 100, with intervals": bench.ours.poster("/fit/weibull", small),
        "`/health`": lambda: bench.ours.exchange("GET", "/health"),
    }
    idle = [p95(probe) for probe in probes.values()]

    status, job = bench.ours.exchange("POST", "/simulate", json.dumps(LONG_JOB))
    assert status == 202, job
    streams = [
        multiprocessing.get_context("spawn").Process(
            target=stream_large_fits, args=(bench.ours.port,), daemon=True
        )
        for _ in range(STREAMS)
    ]
    for stream in streams:
        stream.start()
    time.sleep(4)
    loaded = [p95(probe) for probe in probes.values()]
    for stream in streams:
        assert stream.is_alive(), "a stream of large fits failed"
        stream.kill()
    _, job = bench.ours.exchange("DELETE", f"/simulate/{json.loads(job)['id']}")
    assert json.loads(job)["status"] == "cancelled", "the simulation ended too soon"

    print(f"\n### p95 beside a long simulation and {STREAMS} streams of 300,000-value fits\n")
    print("| request | idle | loaded | slowdown | target |\n|---|--:|--:|--:|---|")
    for name, before, after in zip(probes, idle, loaded, strict=True):
        verdict = f"at most {MOST_SLOWDOWN}×" + " **missed**" * bool(after > MOST_SLOWDOWN * before)
        cells = name, duration(before), duration(after), f"{after / before:.1f}×", verdict
        print(f"| {' | '.join(cells)} |")
