"""The jobs as a server sees them. Nothing here blocks the event loop."""

import asyncio
import hashlib
import json
import re
import uuid
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from typing import Any, Self, TypeVar

from service.errors import Busy
from service.jobs.attached import AttachedWorker
from service.jobs.database import LARGE_JOBS, SMALL_JOBS, Database, Queue, StoreUnavailable
from service.jobs.store import UNFINISHED, Order, Store, unknown_job
from service.operations.simulate import read_study, seeded
from service.schemas.simulation import SimulationRequest
from service.settings import Settings
from service.simulation.plan import Plan

Result = TypeVar("Result")

MOST_WATCHERS = 128
_JOB_ID = re.compile("[0-9a-f]{32}")
_THREADS = 4
_PATIENCE_SECONDS = 10.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.2


class Jobs:
    """`caller` tells one API key from another. A caller sees only their own jobs."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database = Database(settings)
        self._store = Store(self._database)
        # Threads of its own, so that a database that hangs holds up nothing else.
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="jobs")
        self._worker = AttachedWorker(settings, self._note_ending)
        self._supervision: asyncio.Task[None] | None = None
        self._watchers: dict[asyncio.Event, str] = {}
        self._is_draining = False

    async def __aenter__(self) -> Self:
        if self._settings.job_processes:
            self._supervision = asyncio.create_task(self._worker.keep_running())
        with suppress(StoreUnavailable):
            await self.check()
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._supervision:
            self._supervision.cancel()
            await asyncio.wait([self._supervision])
        self._threads.shutdown(cancel_futures=True)
        self._database.close()

    async def submit(
        self, caller: str, request: SimulationRequest, idempotency_key: str | None
    ) -> dict[str, Any]:
        job, queue = await self._call(self._add, _owner(caller), request, idempotency_key)
        self._worker.wake(queue)
        return job

    async def get(self, caller: str, job_id: str) -> dict[str, Any]:
        return await self._call(self._store.job, _owner(caller), _checked(job_id))

    async def cancel(self, caller: str, job_id: str) -> dict[str, Any]:
        return await self._call(self._store.cancel, _owner(caller), _checked(job_id))

    async def page(self, caller: str, limit: int, offset: int) -> dict[str, Any]:
        jobs = await self._call(self._store.outlines, _owner(caller), limit + 1, offset)
        return {"jobs": jobs[:limit], "next_offset": offset + limit if jobs[limit:] else None}

    async def watch(self, caller: str, job: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
        """The job as it is, and again at each change until it ends. It outlasts an outage."""
        ending = asyncio.Event()
        self._watchers[ending] = job["id"]
        pause = _LONGEST_PAUSE / 4
        try:
            yield job
            while job["status"] in UNFINISHED and not self._is_draining:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await ending.wait()
                # The worker announces the end just before it stores the result.
                pause = _SHORTEST_PAUSE if ending.is_set() else min(1.5 * pause, _LONGEST_PAUSE)
                ending.clear()
                with suppress(StoreUnavailable):
                    earlier, job = job, await self.get(caller, job["id"])
                    if job != earlier:
                        yield job
        finally:
            del self._watchers[ending]

    async def wait(self, caller: str, job: dict[str, Any], seconds: float) -> dict[str, Any]:
        """The job once it has ended, or as it is when the time is up."""
        with suppress(TimeoutError, Busy):
            self.check_room_to_watch()
            async with asyncio.timeout(seconds), aclosing(self.watch(caller, job)) as changes:
                async for latest in changes:
                    job = latest
        return job

    def drain(self) -> None:
        """Ends each stream and wait, which would otherwise hold up a shutdown."""
        self._is_draining = True

    def check_room_to_watch(self) -> None:
        if len(self._watchers) >= MOST_WATCHERS:
            raise Busy("Too many jobs are being watched. Poll GET /simulate/{id}, or try later.")

    async def counts(self) -> dict[str, int]:
        """The stored jobs of all callers, by status."""
        return await self._call(self._store.counts)

    async def check(self) -> None:
        """Raises `StoreUnavailable` unless the database answers."""
        await self._call(self._store.is_wanted, "")

    def _add(
        self, owner: str, request: SimulationRequest, idempotency_key: str | None
    ) -> tuple[dict[str, Any], Queue]:
        # Before a seed is drawn, so that a retry with none finds the first attempt.
        fingerprint = _digest(request.model_dump(mode="json"))
        request = seeded(request)
        plan = Plan(read_study(request))
        order = Order(version=1, request=request.model_dump(mode="json"), fingerprint=fingerprint)
        job_id = _digest([owner, idempotency_key]) if idempotency_key else uuid.uuid4().hex
        queue = SMALL_JOBS if plan.is_small else LARGE_JOBS
        shortest_first = 1 + round(1000 * plan.seconds)
        limit = self._settings.job_queue_limit
        return self._store.add(owner, job_id, order, queue, shortest_first, limit), queue

    def _note_ending(self, job_id: str) -> None:
        for ending, watched in self._watchers.items():
            if watched == job_id:
                ending.set()

    async def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        call = asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await call
        except TimeoutError:
            raise StoreUnavailable.now() from None


def _owner(caller: str) -> str:
    """Never empty, which DBOS would read as anyone."""
    return f"caller:{caller}"


def _checked(job_id: str) -> str:
    if not _JOB_ID.fullmatch(job_id):
        raise unknown_job()
    return job_id


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
