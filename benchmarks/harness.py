"""Our server and a baseline side by side, timed in turns, with ratios printed as Markdown.

An area is a module here with `run(bench)`. It may define `baseline`, an APIRouter of what a user
would write instead, which is served by plain uvicorn.
"""

import ast
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from fastapi import FastAPI

from service.operations.wire import write_json
from tests.serving import eventually, free_port, serving

KEY = "benchmark-key"
IDLE_SECONDS = 60  # reconnect before the server drops the connection


def area_names():
    def defines_run(path):
        return any(getattr(node, "name", "") == "run" for node in ast.parse(path.read_text()).body)

    return [path.stem for path in sorted(Path(__file__).parent.glob("*.py")) if defines_run(path)]


def load_area(name):
    return import_module(f"benchmarks.{name}")


class Endpoint:
    """One kept-alive connection, through a thin client so that the server is what is timed."""

    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        self._last_used = time.monotonic()

    def exchange(self, method, path, body=None, media_type="application/json", headers=None):
        """The status and bytes of the answer."""
        sent = {"content-type": media_type, "authorization": f"Bearer {KEY}"} | (headers or {})
        if time.monotonic() - self._last_used > IDLE_SECONDS:
            self.close()
        self._last_used = time.monotonic()
        self._connection.request(method, path, body, sent)
        response = self._connection.getresponse()
        return response.status, response.read()

    def poster(self, path, body, media_type="application/json", headers=None):
        """A function that posts `body` (bytes, or JSON that may hold arrays) and expects a 200."""
        encoded = body if isinstance(body, bytes) else write_json(body)

        def post():
            status, answer = self.exchange("POST", path, encoded, media_type, headers)
            assert status == 200, f"{path}: {status} {answer[:300]}"
            return answer

        return post

    def post(self, path, body, **options):
        """The parsed answer, for checking that both sides agree."""
        return json.loads(self.poster(path, body, **options)())

    def close(self):
        self._connection.close()


class Bench(NamedTuple):
    ours: Endpoint  # with keys, logs and metrics on
    baseline: Endpoint


def seconds_of(work: Callable[[], object]):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def race(*contenders, seconds=1.5, rounds=3):
    """The median time of each, after a warm-up. They take turns, so drift hits all alike."""
    for work in contenders:
        work()
    times = [[] for _ in contenders]
    deadline = time.monotonic() + seconds
    while rounds > 0 or time.monotonic() < deadline:
        rounds -= 1
        for work, taken in zip(contenders, times, strict=True):
            turn_ends = time.monotonic() + 0.02
            taken.append(seconds_of(work))
            while time.monotonic() < turn_ends:
                taken.append(seconds_of(work))
    return [statistics.median(taken) for taken in times]


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.2f} s"


class Table:
    """Prints each row as soon as it is measured."""

    def __init__(self, title, peer="baseline"):
        print(f"\n### {title}\n\n| case | ours | {peer} | ratio | target |\n|---|--:|--:|--:|---|")

    def add(self, case, ours, peer, target=None):
        """A row from two times in seconds. `target` is the least ratio that is wanted."""
        ratio = peer / ours
        verdict = "" if target is None else f"{target:g}×" + " **missed**" * (ratio < target)
        cells = case, duration(ours), duration(peer), f"{ratio:,.2f}×", verdict
        print(f"| {' | '.join(cells)} |", flush=True)

    def race(self, case, ours, peer, target=None, **options):
        """A row from two functions."""
        self.add(case, *race(ours, peer, **options), target)


def baseline_app():
    app = FastAPI()
    for name in os.environ["BENCHMARK_AREAS"].split():
        if router := getattr(load_area(name), "baseline", None):
            app.include_router(router)
    return app


def _is_up(endpoint, process):
    assert process.poll() is None, "the baseline server did not start"
    with suppress(OSError):
        return endpoint.exchange("GET", "/")
    endpoint.close()
    return None


@contextmanager
def _baseline_server(areas):
    endpoint = Endpoint(free_port())
    command = [sys.executable, "-m", "uvicorn", "--factory", "benchmarks.harness:baseline_app"]
    command += ["--port", str(endpoint.port), "--log-level=warning", "--timeout-keep-alive=3600"]
    with subprocess.Popen(
        command, env=os.environ | {"BENCHMARK_AREAS": " ".join(areas)}
    ) as process:
        try:
            eventually(partial(_is_up, endpoint, process))
            yield endpoint
        finally:
            process.kill()


@contextmanager
def our_server(*arguments, **settings):
    """An Endpoint of a new server of ours, and the server."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(folder, *arguments, MLE_API_KEYS=KEY, **settings) as server,
    ):
        yield Endpoint(server.client.base_url.port), server


@contextmanager
def running_bench(areas):
    with our_server() as (ours, _), _baseline_server(areas) as baseline:
        yield Bench(ours, baseline)
