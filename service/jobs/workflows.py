"""What a worker does with a job.

A small job runs where it was dequeued. A large one queues its parts for all the workers and merges
their stored summaries in order. Neither has DBOS steps: a part's id says what it holds, so a
resumed job finds its finished parts again, and no release is bound to another's order of steps.
"""

import contextvars
import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from threading import Timer
from typing import Any

import structlog
from dbos import DBOS

from service.errors import Refusal
from service.jobs.database import PARTS, SMALL_JOBS, StoreUnavailable, patiently
from service.jobs.pool import Abandoned, Pool
from service.jobs.store import JOB_WORKFLOW, PART_WORKFLOW, JobFailure, JobTooLarge, Order, Store
from service.operations import simulate
from service.schemas.limits import MOST_STUDY_SECONDS
from service.schemas.simulation import SimulationRequest
from service.settings import Settings
from service.simulation.plan import Plan
from service.simulation.summary import Summary, merged

_POLLING_SECONDS = 0.2
_PARTS_AHEAD = 128
# Backstops for studies whose cost was badly underestimated.
_SMALL_JOB_SECONDS = 10
_MOST_SECONDS_SPENT = 5 * MOST_STUDY_SECONDS
_WARM_PROCESSES = 2
# DBOS frees a workflow's place in its queue once the output is stored, just after it returns.
_STORING_SECONDS = 0.02


class Workflows:
    def __init__(self, store: Store, settings: Settings, on_end: Callable[[str], None]) -> None:
        self._store = store
        self._on_end = on_end
        processes, memory_mb = max(settings.job_processes, 1), settings.compute_memory_mb
        # Two pools, so that a small job never waits for a large one's chunk, however long.
        self._small_pool = Pool(
            processes, niceness=2, memory_mb=memory_mb, preload=simulate.__name__
        )
        self._large_pool = Pool(
            processes, niceness=10, memory_mb=memory_mb, preload=simulate.__name__
        )

    def register(self) -> None:
        @DBOS.workflow(name=JOB_WORKFLOW)
        def job(order: Order) -> Any:
            job_id = str(DBOS.workflow_id)
            try:
                return _run(SMALL_JOBS.name, self._job, job_id, order["request"])
            finally:
                self._on_end(job_id)

        @DBOS.workflow(name=PART_WORKFLOW)
        def part(job_id: str, index: int) -> Any:
            return _run(PARTS.name, self._part, job_id, index)

    def warm_up(self) -> None:
        """Starts processes now, so that the first job does not wait for their imports."""
        request = SimulationRequest(seed=0)
        list(self._small_pool.map(simulate.run_study, [request] * _WARM_PROCESSES, lambda: True))

    def _job(self, job_id: str, fields: dict[str, Any]) -> dict[str, Any]:
        request = json.dumps(fields)
        plan = Plan(simulate.stored_study(request))
        if plan.is_small and (summaries := self._run_whole(job_id, request, plan)):
            pool = self._small_pool
        else:
            try:
                pool, summaries = self._large_pool, plan.by_size(self._gather(job_id, plan))
            finally:
                patiently(self._store.cancel_parts, job_id)
        report = partial(simulate.report_stored, request)
        return next(pool.map(report, [summaries], partial(self._is_wanted, job_id)))

    def _run_whole(self, job_id: str, request: str, plan: Plan) -> list[Summary] | None:
        """None if the job proves not to be small after all, or is cancelled."""
        deadline = time.monotonic() + _SMALL_JOB_SECONDS
        results = self._small_pool.map(
            partial(simulate.summarise_stored, request),
            plan.all_chunks(),
            lambda: time.monotonic() < deadline and self._is_wanted(job_id),
        )
        with suppress(Abandoned):
            return plan.by_size(plan.by_part(summary for summary, _ in results))
        return None

    def _gather(self, job_id: str, plan: Plan) -> Iterator[Summary]:
        added, done, seconds = 0, 0, 0.0
        for index, part in enumerate(plan.parts):
            while added < min(index + _PARTS_AHEAD, len(plan.parts)):
                patiently(self._store.add_part, job_id, added)
                if added < PARTS.at_once:
                    DBOS.wake_queue(PARTS.name)
                added += 1
            while (stored := patiently(self._store.part_output, job_id, index)) is None:
                if not self._is_wanted(job_id):
                    raise Abandoned
                time.sleep(_POLLING_SECONDS)
            done, seconds = done + part.replications, seconds + stored["seconds"]
            if seconds > _MOST_SECONDS_SPENT:
                raise JobTooLarge(
                    f"This study was far dearer than estimated, and was stopped after {done:,} "
                    f"replications and {seconds:,.0f} s of processor time. Use fewer."
                )
            patiently(self._store.record_progress, job_id, done)
            yield Summary.from_json(stored["summary"])

    def _part(self, job_id: str, index: int) -> dict[str, Any]:
        fields = patiently(self._store.wanted_request, job_id)
        if fields is None:
            raise Abandoned
        request = json.dumps(fields)
        plan = Plan(simulate.stored_study(request))
        results = self._large_pool.map(
            partial(simulate.summarise_stored, request),
            plan.chunks(plan.parts[index]),
            partial(self._is_wanted, job_id),
        )
        summaries, seconds = zip(*results, strict=True)
        return {"summary": merged(summaries).to_json(), "seconds": sum(seconds)}

    def _is_wanted(self, job_id: str) -> bool:
        with suppress(StoreUnavailable):
            return self._store.is_wanted(job_id)
        return True


def _run(queue: str, work: Callable[..., Any], job_id: str, argument: Any) -> Any:
    try:
        # Outside the workflow's context, where DBOS would record each use of the store as a step.
        return contextvars.Context().run(work, job_id, argument)
    except Abandoned:
        return None
    except Refusal as refusal:
        raise JobFailure(f"This release refuses the stored request. {refusal}") from None
    except Exception:
        structlog.get_logger().exception("job failed", job=job_id)
        raise
    finally:
        Timer(_STORING_SECONDS, DBOS.wake_queue, [queue]).start()
