"""Notices dead workers, which DBOS does not."""

import time

import sqlalchemy as sa

from service.jobs.database import HEARTBEATS, Database

BEAT_SECONDS = 1.0
_SILENT_SECONDS = 8.0


class Heartbeat:
    """Each worker raises its own counter and watches the others', so clocks need not agree.

    Taking a slow worker for dead wastes work and does no other harm: DBOS lets only one of the two
    runs record its output, and both would compute the same.
    """

    def __init__(self, database: Database, worker: str) -> None:
        self._database = database
        self._worker = worker
        self._first_seen: dict[tuple[str, int], float] = {}

    def beat(self) -> list[str]:
        """Shows that this worker lives, and returns the dead ones that still hold work."""
        # A failed beat forgets what was seen: nobody can beat while the database is down.
        earlier, self._first_seen = self._first_seen, {}
        workflows, worker = self._database.workflows.c, HEARTBEATS.c.worker
        with self._database.transaction() as connection:
            raise_count = HEARTBEATS.update().values(beats=HEARTBEATS.c.beats + 1)
            if not connection.execute(raise_count.where(worker == self._worker)).rowcount:
                connection.execute(HEARTBEATS.insert().values(worker=self._worker, beats=0))
            now = time.monotonic()
            beats = [(name, count) for name, count in connection.execute(HEARTBEATS.select())]
            seen = {beat: earlier.get(beat, now) for beat in beats}
            silent = [name for (name, _), since in seen.items() if now - since > _SILENT_SECONDS]
            connection.execute(HEARTBEATS.delete().where(worker.in_(silent)))
            orphaned = sa.select(workflows.executor_id).where(
                workflows.status == "PENDING", workflows.executor_id.not_in(sa.select(worker))
            )
            dead = list(connection.scalars(orphaned.distinct()))
        self._first_seen = seen
        return dead

    def stop(self) -> None:
        """Lets the others take over at once."""
        with self._database.transaction() as connection:
            connection.execute(HEARTBEATS.delete().where(HEARTBEATS.c.worker == self._worker))
