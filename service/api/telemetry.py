"""A request id, a log line and metrics for each request. None of them holds any of its input."""

import os
import re
import time
from collections.abc import Iterable, Mapping
from functools import cache

import structlog
from prometheus_client import REGISTRY, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.headers import header
from service.api.problems import CLIENT_GONE

_REQUESTS = Counter("mle_requests", "Requests answered.", ["operation", "status"])
_SECONDS = Histogram(
    "mle_request_duration_seconds",
    "Time from a request's headers to the end of its answer.",
    ["operation"],
    buckets=(0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120),
)
_FITS = Counter("mle_fits", "Calls on a family, by outcome.", ["operation", "family", "outcome"])
# Looking a series up by its labels costs more than updating it.
_requests, _seconds, _fits = cache(_REQUESTS.labels), cache(_SECONDS.labels), cache(_FITS.labels)

_SAFE_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_log = structlog.get_logger()


def observed(app: ASGIApp) -> ASGIApp:
    """Middleware that records what inner layers note in `scope["state"]`, once it has answered."""

    async def observing(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        started = time.perf_counter()
        offered = header(scope, b"x-request-id")
        request_id = offered if offered and _SAFE_ID.fullmatch(offered) else os.urandom(8).hex()
        added = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]

        async def send_noting_status(message: Message) -> None:
            if message["type"] == "http.response.start":
                scope["state"]["status"] = message["status"]
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        try:
            await app(scope, receive, send_noting_status)
        finally:
            _record(scope, request_id, time.perf_counter() - started)

    return observing


def _record(scope: Scope, request_id: str, seconds: float) -> None:
    state = scope["state"]
    operation = state.get("operation") or getattr(scope.get("route"), "name", "other")
    status = state.get("status", CLIENT_GONE)
    _requests(operation, status).inc()
    _seconds(operation).observe(seconds)
    if "family" in state:
        _fits(operation, state["family"], state.get("code", "ok")).inc()
    (_log.error if "trace" in state else _log.info)(
        "request",
        request_id=request_id,
        method=scope["method"],
        operation=operation,
        status=status,
        ms=round(seconds * 1000, 2),
        **{key: state[key] for key in ("family", "code", "trace") if key in state},
    )


class _Snapshot:
    def __init__(self, job_counts: Mapping[str, int] | None) -> None:
        self._job_counts = job_counts

    def collect(self) -> Iterable[Metric]:
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ  # by `serve --workers N`
        yield from (MultiProcessCollector(None) if shared else REGISTRY).collect()  # type: ignore[no-untyped-call]
        reachable = self._job_counts is not None
        yield GaugeMetricFamily("mle_job_store_up", "Whether the job store answers.", reachable)
        jobs = GaugeMetricFamily("mle_jobs", "Jobs in the store.", labels=["status"])
        for status, count in (self._job_counts or {}).items():
            jobs.add_metric([status], count)
        yield jobs


def metrics_text(job_counts: Mapping[str, int] | None) -> bytes:
    """Every metric in Prometheus's text format. The counts are None while the store is down."""
    return generate_latest(_Snapshot(job_counts))
