"""`python -m benchmarks.soak [SECONDS]`: a mixed load on a server of its own, on loopback.

It fails on any error but `busy`, on memory that keeps growing, or on a job that does not succeed.
"""

import json
import random
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil

from benchmarks.harness import Endpoint, our_server
from service.operations.dispatch import CSV, JSON
from service.operations.wire import write_json
from tests.serving import eventually

CLIENTS = 8
MOST_GROWTH = 1.2


def mix():
    """The requests, as (share, path, body, media type)."""
    lives = 80 * np.random.default_rng(0).weibull(1.8, 300_000)
    few, some = lives[:100], lives[:30_000]
    model = {"family": "weibull", "parameters": {"shape": 1.8, "scale": 80}}
    bodies = [
        (400, "/fit/normal", {"data": few}),
        (200, "/fit/weibull", {"data": few, "right_censored": few > 120, "quantiles": [0.1]}),
        (30, "/fit/gamma", {"data": lives}),
        (20, "/fit/weibull/groups", {"data": some, "groups": np.arange(some.size) % 300}),
        (50, "/score", {"model": model, "data": some}),
        (50, "/likelihood/gamma", {"data": few, "parameter": "shape"}),
        (20, "/drift/lognormal", {"reference": {"data": few}, "current": {"data": some[-50:]}}),
        (10, "/compare", {"data": few}),
        (10, "/simulate", {"model": model, "sample_sizes": [10], "replications": 20_000}),
    ]
    table = "hours\n" + "\n".join(map(str, some))
    encoded = [(share, path, write_json(body), JSON) for share, path, body in bodies]
    return [*encoded, (20, "/fit/lognormal", table.encode(), CSV)]


def send_until(deadline, port, requests, seed):
    """The count of each (path, status), and the jobs that were accepted."""
    endpoint, chooser = Endpoint(port), random.Random(seed)
    outcomes, jobs = Counter(), []
    while time.monotonic() < deadline:
        ((_, path, body, media_type),) = chooser.choices(requests, [each[0] for each in requests])
        status, answer = endpoint.exchange("POST", path, body, media_type)
        outcomes[path, status] += 1
        if status == 202:
            jobs.append(json.loads(answer)["id"])
    return outcomes, jobs


def megabytes(pid):
    server, total = psutil.Process(pid), 0
    for process in [server, *server.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().uss
    return total / 2**20


def ending_of(endpoint, job):
    def ending():
        status = json.loads(endpoint.exchange("GET", f"/simulate/{job}")[1])["status"]
        return None if status in ("queued", "running") else status

    return eventually(ending)


def soak(seconds):
    requests = mix()
    with our_server() as (endpoint, server), ThreadPoolExecutor(CLIENTS) as threads:
        deadline = time.monotonic() + seconds
        clients = [
            threads.submit(send_until, deadline, endpoint.port, requests, seed)
            for seed in range(CLIENTS)
        ]
        memory = []
        while time.monotonic() < deadline:
            memory.append(megabytes(server.process.pid))
            time.sleep(seconds / 60)
        results = [client.result() for client in clients]
        endings = Counter(ending_of(endpoint, job) for _, jobs in results for job in jobs)
    outcomes = sum((outcomes for outcomes, _ in results), Counter())
    thirds = [statistics.median(part) for part in np.array_split(memory, 3)]

    for (path, status), count in sorted(outcomes.items()):
        print(f"{count:>9,}  {status}  {path}")
    print("Jobs:", dict(endings))
    print("Memory in each third of the run:", ", ".join(f"{each:.0f} MB" for each in thirds))
    assert {status for _, status in outcomes} <= {200, 202, 503}, "a request failed"
    assert set(endings) <= {"succeeded"}, "a job was lost"
    assert thirds[2] <= MOST_GROWTH * thirds[1], "memory keeps growing"


if __name__ == "__main__":
    soak(float(sys.argv[1]) if sys.argv[1:] else 600)
