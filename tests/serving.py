"""A real `mle-service serve` on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx

PATIENCE_SECONDS = 120


class Server(NamedTuple):
    url: str
    client: httpx.Client
    process: subprocess.Popen
    log: Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=PATIENCE_SECONDS):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def environment(**settings):
    """This process's environment, with `settings` as the only MLE_* variables."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MLE_")}
    return inherited | {name: str(value) for name, value in settings.items()}


@contextmanager
def serving(folder, *arguments, **settings):
    """Serve with `folder` for the job store and the log, and `settings` in the environment."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    log = Path(folder) / f"server-{port}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "service", "serve", "--port", str(port), *arguments],
            env=environment(**{"MLE_DATA_DIR": Path(folder) / "data", **settings}),
            stdout=output,
            stderr=output,
        )

    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return client.get("/health").is_success

    try:
        with httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False) as client:
            eventually(is_up)
            yield Server(url, client, process, log)
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()
