"""Jobs and their parts, kept as DBOS workflows whose inputs and outputs are plain JSON."""

from datetime import UTC, datetime, timedelta
from threading import Lock
from typing import Any, Literal, TypedDict

import sqlalchemy as sa
from dbos import WorkflowStatus

from service.errors import Busy, InvalidRequest, NotFound
from service.jobs.database import APPLICATION_VERSION, PARTS, RELEASE, Database, Queue

JOB_WORKFLOW = "job"
PART_WORKFLOW = "part"

UNFINISHED = ("queued", "running")
_STATUSES = {
    "ENQUEUED": "queued",
    "PENDING": "running",
    "SUCCESS": "succeeded",
    "ERROR": "failed",
    "MAX_RECOVERY_ATTEMPTS_EXCEEDED": "failed",
    "CANCELLED": "cancelled",
}
_ACTIVE = [stored for stored, status in _STATUSES.items() if status in UNFINISHED]
# Spelt as in DBOS's partial index, which SQLite does not use for bound values.
_IN_FLIGHT = sa.text("status IN ('ENQUEUED', 'PENDING')")
_BARE: dict[str, Any] = {"load_input": False, "load_output": False}
_PARTS_KEPT = timedelta(minutes=10)
_DELETED_AT_ONCE = 200


class Order(TypedDict):
    """The stored input of a job."""

    version: Literal[1]
    request: dict[str, Any]  # with its seed
    fingerprint: str  # of the request as it was sent


class JobFailure(Exception):
    """A failure whose message is meant for the caller."""

    status, code = 500, "internal_error"


class JobTooLarge(JobFailure):
    """The study ran out of memory or time."""

    status, code = 422, "too_large"


class Store:
    """Every method raises `StoreUnavailable` while the database is down."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._adding = Lock()  # or a burst of jobs would all find the same room

    # For callers, who see only their own jobs.

    def add(
        self, owner: str, job_id: str, order: Order, queue: Queue, priority: int, limit: int
    ) -> dict[str, Any]:
        """The new job, or the one that an earlier attempt left under the same id."""
        columns = self._database.workflows.c
        query = sa.select(sa.func.count()).where(
            columns.authenticated_user == owner, columns.queue_name == queue.name, _IN_FLIGHT
        )
        with self._adding, self._database.client() as client:
            with self._database.transaction() as connection:
                has_room = connection.execute(query).scalar_one() < limit
            if has_room:
                client.enqueue(
                    {
                        "workflow_name": JOB_WORKFLOW,
                        "workflow_id": job_id,
                        "queue_name": queue.name,
                        "priority": priority,
                        "authenticated_user": owner,
                        "app_version": APPLICATION_VERSION,
                    },
                    order,
                )
        record = self._find(job_id, user=owner)
        if record is None:
            raise Busy(f"You have {limit} unfinished jobs. Wait for one to end, or cancel one.")
        if _order(record)["fingerprint"] != order["fingerprint"]:
            raise InvalidRequest(
                "This Idempotency-Key was used for a different request. Send a new key with a new "
                "request, or repeat the first request unchanged."
            )
        return _job(record)

    def job(self, owner: str, job_id: str) -> dict[str, Any]:
        record = self._find(job_id, user=owner, name=JOB_WORKFLOW)
        if record is None:
            raise unknown_job()
        return _job(record)

    def outlines(self, owner: str, limit: int, offset: int) -> list[dict[str, Any]]:
        """Newest first."""
        columns = self._database.workflows.c
        query = sa.select(columns.workflow_uuid).where(columns.authenticated_user == owner)
        query = query.order_by(self._database.arrival.desc()).limit(limit).offset(offset)
        with self._database.transaction() as connection:
            ids = list(connection.scalars(query))
        with self._database.client() as client:
            records = client.list_workflows(workflow_ids=ids, load_output=False) if ids else []
        return sorted(map(_outline, records), key=lambda outline: ids.index(outline["id"]))

    def cancel(self, owner: str, job_id: str) -> dict[str, Any]:
        """A job that has ended stays as it is."""
        if self.job(owner, job_id)["status"] in UNFINISHED:
            with self._database.client() as client:
                client.cancel_workflow(job_id)
        return self.job(owner, job_id)

    # For workers.

    def is_wanted(self, job_id: str) -> bool:
        return self._find(job_id, status=_ACTIVE, **_BARE) is not None

    def wanted_request(self, job_id: str) -> dict[str, Any] | None:
        record = self._find(job_id, status=_ACTIVE)
        return _order(record)["request"] if record else None

    def record_progress(self, job_id: str, done: int) -> None:
        """Progress never falls, although a resumed job counts its finished parts again."""
        record = self._find(job_id, **_BARE)
        if record and done > _done(record):
            with self._database.client() as client:
                client.update_workflow_attributes(job_id, {"done": done})

    def add_part(self, job_id: str, index: int) -> None:
        """Adding a part again changes nothing. Early parts go first, so jobs share the workers."""
        with self._database.client() as client:
            client.enqueue(
                {
                    "workflow_name": PART_WORKFLOW,
                    "workflow_id": _part_id(job_id, index),
                    "queue_name": PARTS.name,
                    "priority": index + 1,
                    "app_version": APPLICATION_VERSION,
                },
                job_id,
                index,
            )

    def part_output(self, job_id: str, index: int) -> Any:
        """None until the part has ended."""
        record = self._find(_part_id(job_id, index), load_input=False)
        if record and _STATUSES[record.status] in ("failed", "cancelled"):
            raise _failure(record)
        return record and record.output

    def cancel_parts(self, job_id: str) -> None:
        with self._database.client() as client:
            parts = client.list_workflows(workflow_id_prefix=f"{job_id}.", status=_ACTIVE, **_BARE)
            client.cancel_workflows([part.workflow_id for part in parts])

    # For operators.

    def counts(self) -> dict[str, int]:
        """The stored jobs by status."""
        columns = self._database.workflows.c
        query = sa.select(columns.status, sa.func.count()).where(columns.name == JOB_WORKFLOW)
        counts = dict.fromkeys(_STATUSES.values(), 0)
        with self._database.transaction() as connection:
            for status, count in connection.execute(query.group_by(columns.status)):
                counts[_STATUSES[status]] += count
        return counts

    def expire(self, retention: timedelta) -> None:
        """Deletes the jobs that ended longer ago, and the parts that no job needs any more."""
        with self._database.client() as client:

            def ids(**filters: Any) -> list[str]:
                return [record.workflow_id for record in client.list_workflows(**filters, **_BARE)]

            expired = ids(name=JOB_WORKFLOW, completed_before=_ago(retention))
            parts = ids(name=PART_WORKFLOW, completed_before=_ago(min(retention, _PARTS_KEPT)))
            active = set(ids(name=JOB_WORKFLOW, status=_ACTIVE))
            expired += [part for part in parts if part.partition(".")[0] not in active]
            for start in range(0, len(expired), _DELETED_AT_ONCE):
                client.delete_workflows(expired[start : start + _DELETED_AT_ONCE])

    def _find(self, workflow_id: str, **filters: Any) -> WorkflowStatus | None:
        with self._database.client() as client:
            return next(iter(client.list_workflows(workflow_ids=[workflow_id], **filters)), None)


def unknown_job() -> NotFound:
    return NotFound("You have no job with this id; it may have expired. GET /simulate lists yours.")


def _part_id(job_id: str, index: int) -> str:
    return f"{job_id}.{RELEASE}.{index}"


def _order(record: WorkflowStatus) -> Order:
    assert record.input is not None
    order: Order = record.input["args"][0]
    return order


def _done(record: WorkflowStatus) -> int:
    return int((record.attributes or {}).get("done", 0))


def _failure(record: WorkflowStatus) -> JobFailure:
    for kind in (JobFailure, JobTooLarge):
        if getattr(record.error, "name", None) == kind.__name__:
            return kind(str(record.error))
    return JobFailure(
        "The simulation failed through a fault of the service. The worker's log has the cause."
    )


def _ago(age: timedelta) -> str:
    return (datetime.now(UTC) - age).isoformat()


def _moment(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="seconds")


def _outline(record: WorkflowStatus) -> dict[str, Any]:
    request, status = _order(record)["request"], _STATUSES[record.status]
    total = request["replications"] * len(request["sample_sizes"])
    return {
        "id": record.workflow_id,
        "status": status,
        "progress": {"done": total if status == "succeeded" else _done(record), "total": total},
        "created_at": _moment(record.created_at),
        "ended_at": _moment(record.completed_at),
        "request": request,
    }


def _job(record: WorkflowStatus) -> dict[str, Any]:
    job = _outline(record) | {"error": None, "result": record.output}
    if job["status"] == "failed":
        failure = _failure(record)
        job["error"] = {
            "title": "The job failed",
            "status": failure.status,
            "code": failure.code,
            "detail": str(failure),
            "errors": [],
        }
    return job
