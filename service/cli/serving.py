"""The commands that run the service."""

import ipaddress
import os
import signal
import socket
import sys
import tempfile
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.terminal import MISUSED, fail

if TYPE_CHECKING:
    from service.settings import Settings

KEEP_ALIVE_SECONDS = 75  # longer than load balancers keep an idle connection


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="How many processes take requests.")] = 1,
) -> None:
    """Serve the API and the web page, and run jobs."""
    import uvicorn

    settings = _settings()
    if not (settings.api_keys or settings.allow_unauthenticated or _is_loopback(host)):
        fail(
            f"Listening on {host!r} would open the service to other machines with no key. "
            "Set MLE_API_KEYS, or MLE_ALLOW_UNAUTHENTICATED=true if something else guards it.",
            status=MISUSED,
        )
    # Uvicorn raises the signal again once it has drained. That is a clean end, not a kill.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if workers > 1:
            _share_between(workers, settings, stack.enter_context(tempfile.TemporaryDirectory()))
        uvicorn.run(
            "service.api.app:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            lifespan="on",
            http="service.api.connection:HttpProtocol",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_worker_healthcheck=30,
        )


def worker() -> None:
    """Run simulation jobs from the job store, and serve nothing."""
    settings = _settings()
    from service.jobs.worker import work

    work(settings)


def _settings() -> "Settings":
    from pydantic import ValidationError

    from service.logs import configure_logs
    from service.settings import Settings

    try:
        settings = Settings()
    except ValidationError as invalid:
        faults = (f"MLE_{str(e['loc'][0]).upper()}: {e['msg']}." for e in invalid.errors())
        fail(*faults, status=MISUSED)
    configure_logs(settings.log_level)
    return settings


def _share_between(workers: int, settings: "Settings", metrics_folder: str) -> None:
    """Have the server's processes add up their metrics and divide the cores between them."""
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
    for name in ("compute_processes", "job_processes"):
        os.environ[f"MLE_{name.upper()}"] = str(-(-getattr(settings, name) // workers))


def _is_loopback(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host or None, 0, flags=socket.AI_PASSIVE)
    except OSError:
        fail(f"{host!r} is not an address or a known host name.", status=MISUSED)
    return all(ipaddress.ip_address(address[4][0]).is_loopback for address in addresses)
