"""The routes of simulation jobs."""

import re
from collections.abc import AsyncIterable
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from service.api.access import Caller
from service.api.bodies import read_json
from service.api.openapi import json_body
from service.api.problems import PROBLEMS
from service.jobs.service import Jobs
from service.jobs.store import UNFINISHED
from service.operations.dispatch import JSON
from service.operations.wire import write_json
from service.schemas.simulation import Job, JobPage, PageQuery, SimulationRequest

LONGEST_WAIT_SECONDS = 60
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)', re.IGNORECASE)

router = APIRouter(prefix="/simulate", tags=["Simulation"], responses=PROBLEMS)


async def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.state.jobs
    return jobs


_Jobs = Annotated[Jobs, Depends(_jobs)]
_Prefer = Annotated[
    str | None,
    Header(description=f"`wait=N` waits up to N seconds, {LONGEST_WAIT_SECONDS} at most."),
]
_IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="The same request under the same key is the same job."),
]


def _seconds_to_wait(prefer: str | None) -> float:
    """A preference that is not understood is ignored (RFC 7240)."""
    wait = _WAIT.search(prefer or "")
    return min(float(wait[1]), LONGEST_WAIT_SECONDS) if wait else 0


def _respond(body: dict[str, Any], status: int = 200) -> Response:
    return Response(write_json(body), status, media_type=JSON)


@router.post(
    "",
    status_code=202,
    response_model=Job,
    response_description="The job, which `Location` points at.",
    responses={200: {"model": Job, "description": "The job ended within `Prefer: wait`."}},
    openapi_extra=json_body(SimulationRequest),
)
async def simulate(
    request: Request,
    jobs: _Jobs,
    caller: Caller,
    prefer: _Prefer = None,
    idempotency_key: _IdempotencyKey = None,
) -> Response:
    """Start a Monte Carlo study of the bias, error and coverage of the three estimators."""
    job = await jobs.submit(caller, await read_json(request, SimulationRequest), idempotency_key)
    if seconds := _seconds_to_wait(prefer):
        job = await jobs.wait(caller, job, seconds)
    response = _respond(job, 200 if seconds and job["status"] not in UNFINISHED else 202)
    response.headers["location"] = f"{router.prefix}/{job['id']}"
    return response


@router.get("", response_model=JobPage)
async def list_jobs(jobs: _Jobs, caller: Caller, page: Annotated[PageQuery, Query()]) -> Response:
    """Your jobs, newest first, without their results."""
    return _respond(await jobs.page(caller, page.limit, page.offset))


@router.get("/{id}", response_model=Job)
async def get_job(id: str, jobs: _Jobs, caller: Caller, prefer: _Prefer = None) -> Response:
    """A job's progress, and its result once it has succeeded."""
    job = await jobs.get(caller, id)
    if seconds := _seconds_to_wait(prefer):
        job = await jobs.wait(caller, job, seconds)
    return _respond(job)


@router.delete("/{id}", response_model=Job)
async def cancel_job(id: str, jobs: _Jobs, caller: Caller) -> Response:
    """Cancel a job. One that has already ended stays as it is."""
    return _respond(await jobs.cancel(caller, id))


async def _job_to_watch(id: str, jobs: _Jobs, caller: Caller) -> dict[str, Any]:
    """A dependency, since a refusal can no longer be sent once the stream has begun."""
    jobs.check_room_to_watch()
    return await jobs.get(caller, id)


@router.get("/{id}/events", response_class=EventSourceResponse)
async def watch_job(
    job: Annotated[dict[str, Any], Depends(_job_to_watch)], jobs: _Jobs, caller: Caller
) -> AsyncIterable[ServerSentEvent]:
    """The whole job as a server-sent event, now and at each change, until it ends."""
    async with aclosing(jobs.watch(caller, job)) as changes:
        async for latest in changes:
            yield ServerSentEvent(raw_data=write_json(latest).decode())
