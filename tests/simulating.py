"""Running studies and workers, for tests and benchmarks."""

import subprocess
import sys
from contextlib import contextmanager

from service.operations.simulate import run_study
from service.schemas.base import validate
from service.schemas.simulation import SimulationRequest
from tests.serving import PATIENCE_SECONDS, environment, eventually

WAIT = {"Prefer": "wait=60"}


def study(**fields):
    """The result of a request, worked out in this process."""
    return run_study(validate(SimulationRequest, {"seed": 1} | fields))


def model(family, **parameters):
    return {"family": family, "parameters": parameters}


def row_of(result, parameter, estimator="mle"):
    (row,) = (
        r for r in result["rows"] if (r["parameter"], r["estimator"]) == (parameter, estimator)
    )
    return row


def job_when(client, job, condition):
    """The job, once `condition` holds for it."""

    def latest():
        response = client.get(f"/simulate/{job['id']}")
        return response.is_success and condition(response.json()) and response.json()

    return eventually(latest)


def ended(client, job):
    return job_when(client, job, lambda latest: latest["status"] not in ("queued", "running"))


def under_way(client, job):
    return job_when(client, job, lambda latest: latest["progress"]["done"] > 0)


@contextmanager
def working(log, **settings):
    """The process of a started `mle-service worker` that computes on one core."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "service", "worker"],
            env=environment(MLE_JOB_PROCESSES=1, **settings),
            stderr=output,
        )
    try:
        eventually(lambda: "worker started" in log.read_text())
        yield process
    finally:
        process.terminate()
        process.wait(PATIENCE_SECONDS)
