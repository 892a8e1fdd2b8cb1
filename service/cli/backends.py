"""Where a command's work is done: in this process by the server's own code, or on a server."""

import gc
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from service.cli.terminal import fail

if TYPE_CHECKING:
    from service.client import Client
    from service.schemas.simulation import SimulationRequest, StudyResult

_PATHS = {"fit": "/fit/{}", "groups": "/fit/{}/groups", "compare": "/compare"}


def answer_file(
    url: str | None,
    operation: str,
    family: str | None,
    content: bytes,
    fields: dict[str, Any],
    accept: str = "application/json",
) -> bytes:
    texts = {
        name: value if isinstance(value, str) or name == "data" else json.dumps(value)
        for name, value in fields.items()
    }
    query = urlencode(texts, doseq=True, errors="replace")
    if url is None:
        with _importing():
            from service.operations import files  # noqa: F401
            from service.operations.dispatch import Call, answer

        call = Call(operation, family, "application/octet-stream", query, accept)
        return answer(call, content).body
    with _client(url) as client:
        path = _PATHS[operation].format(quote(family or "", safe="", errors="replace"))
        return client.post_file(path, content, query, accept)


def run_simulation(
    url: str | None, fields: dict[str, Any], on_progress: Callable[[int, int], None]
) -> tuple["SimulationRequest", "StudyResult"]:
    """The request with its defaults and its seed, and the result."""
    from service.schemas.base import validate
    from service.schemas.simulation import SimulationRequest, StudyResult

    request = validate(SimulationRequest, fields)
    if url is None:
        with _importing():
            from service.operations.simulate import run_study, seeded

        request = seeded(request)
        return request, StudyResult.model_validate(run_study(request, on_progress))
    with _client(url) as client:
        job = client.simulate(on_progress=on_progress, **dict(request))
    assert job.result is not None
    return job.request, job.result


@contextmanager
def _client(url: str) -> Iterator["Client"]:
    with _importing():
        from httpx import InvalidURL

        from service.client import Client, JobCancelled, ServiceFailure

    try:
        with Client(url, os.environ.get("MLE_API_KEY")) as client:
            yield client
    except (ServiceFailure, JobCancelled, InvalidURL, ValueError) as error:
        fail(f"Error: {error}", *getattr(error, "__notes__", ()))


@contextmanager
def _importing() -> Iterator[None]:
    """Imports make many objects and no garbage, so looking for it only slows the start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
