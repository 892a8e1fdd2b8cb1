"""What the service offers and how it is doing."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from service.api.problems import PROBLEMS
from service.api.telemetry import metrics_text
from service.errors import Busy
from service.operations import families
from service.operations.dispatch import JSON
from service.operations.wire import write_json
from service.schemas import base
from service.schemas.families import FamiliesResponse

router = APIRouter()


class Health(base.Response):
    status: Literal["ok"]


@router.get(
    "/families",
    tags=["Estimation"],
    response_model=FamiliesResponse,
    responses={401: PROBLEMS[401]},
)
async def list_families() -> Response:
    """Every family, with its parameters, support, density and equivalents in SciPy and R."""
    return Response(write_json(families.list_families()), media_type=JSON)


@router.get("/health", tags=["Operations"])
async def health() -> Health:
    """The process is alive and can fit."""
    return Health(status="ok")


@router.get("/ready", tags=["Operations"], responses={503: PROBLEMS[503]})
async def ready(request: Request) -> Health:
    """The job store answers too, so every call can be served."""
    await request.state.jobs.check()
    return Health(status="ok")


@router.get(
    "/metrics",
    tags=["Operations"],
    response_class=PlainTextResponse,
    responses={401: PROBLEMS[401]},
)
async def metrics(request: Request) -> Response:
    """Requests, fit outcomes and jobs, for Prometheus."""
    try:
        job_counts = await request.state.jobs.counts()
    except Busy:
        job_counts = None
    return Response(metrics_text(job_counts), media_type=CONTENT_TYPE_LATEST)
