"""The database behind the jobs: embedded SQLite, or PostgreSQL for several machines."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
import structlog
from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, error

from service.errors import Busy
from service.settings import Settings

Result = TypeVar("Result")

APPLICATION = "mle-service"
# DBOS runs only the workflows of its own application version, so this one never changes.
APPLICATION_VERSION = "1"
RELEASE = version(APPLICATION)

_RETRY_SECONDS = 1.0
_COLUMNS_READ = "workflow_uuid name status queue_name executor_id authenticated_user"
_POSTGRES_TIMEOUTS = {"connect_timeout": "3", "tcp_user_timeout": "10000"}
_FAULTS = (
    sa.exc.SQLAlchemyError,
    error.DBOSInitializationError,
    error.DBOSQueryTimeoutError,
    OSError,
)


def _is_news(record: logging.LogRecord) -> bool:
    """DBOS logs the end of each cancelled workflow as a warning and then as an error."""
    raised = record.exc_info and record.exc_info[1]
    is_cancellation = isinstance(raised, error.DBOSAwaitedWorkflowCancelledError)
    return not (is_cancellation or "outcome was not recorded" in record.getMessage())


# Once it has a handler, DBOS adds none of its own, and its warnings join the service's log.
_DBOS_LOG = logging.getLogger("dbos")
_DBOS_LOG.addHandler(logging.NullHandler())
_DBOS_LOG.addFilter(_is_news)
_DBOS_LOG.setLevel(logging.WARNING)


class Queue(NamedTuple):
    name: str
    at_once: int  # on each worker
    polling_seconds: float  # for work from other processes; a worker's own wakes it


SMALL_JOBS = Queue("small-jobs", 8, 0.2)
LARGE_JOBS = Queue("large-jobs", 16, 0.5)
# A part fills all of a worker's processes; the second covers the gap between two parts.
# Each release has its own queue, so that one result never mixes the estimators of two.
PARTS = Queue(f"parts-{RELEASE}", 2, 0.3)
QUEUES = (SMALL_JOBS, LARGE_JOBS, PARTS)

HEARTBEATS = sa.Table(
    "worker_heartbeats",
    sa.MetaData(),
    sa.Column("worker", sa.Text, primary_key=True),
    sa.Column("beats", sa.BigInteger, nullable=False),
)


class StoreUnavailable(Busy):
    """The database does not answer."""

    @classmethod
    def now(cls) -> "StoreUnavailable":
        return cls("The job store does not answer. Accepted jobs are safe; try again shortly.")


def patiently(call: Callable[..., Result], *arguments: Any) -> Result:
    """Waits for as long as the database is down."""
    while True:
        with suppress(StoreUnavailable):
            return call(*arguments)
        time.sleep(_RETRY_SECONDS)


class Database:
    """Connects and migrates on first use, so a process can start while the database is down."""

    def __init__(self, settings: Settings) -> None:
        self._directory = settings.data_dir.resolve()
        self._embedded = settings.database_url is None
        if settings.database_url is None:
            url = sa.URL.create("sqlite", database=str(self._directory / "jobs.sqlite"))
        else:
            url = sa.make_url(settings.database_url.get_secret_value())
            query = _POSTGRES_TIMEOUTS | dict(url.query)
            url = url.set(drivername="postgresql+psycopg", query=query)
        self._url = url.render_as_string(hide_password=False)
        self._engine = sa.create_engine(url, pool_pre_ping=True)
        self._client = DBOSClient(
            system_database_url=self._url,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
            retry_connection_errors=False,
        )
        self._prepared = False
        self._preparing = Lock()
        self.workflows = sa.table(
            "workflow_status",
            *map(sa.column, _COLUMNS_READ.split()),
            schema=None if self._embedded else "dbos",
        )
        # Some versions of SQLite keep `created_at` in whole seconds.
        self.arrival = sa.column("rowid" if self._embedded else "created_at", sa.BigInteger)

    @contextmanager
    def client(self) -> Iterator[DBOSClient]:
        """DBOS's view of the database. A fault inside the block becomes `StoreUnavailable`."""
        try:
            with self._preparing:
                if not self._prepared:
                    self._prepare()
            yield self._client
        except _FAULTS as fault:
            # The driver's own message has neither the statement nor its values.
            reason = str(getattr(fault, "orig", fault))
            structlog.get_logger().warning("job store unavailable", reason=reason)
            raise StoreUnavailable.now() from fault

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.client(), self._engine.begin() as connection:
            yield connection

    def executor_config(self, worker: str) -> DBOSConfig:
        return {
            "name": APPLICATION,
            "application_version": APPLICATION_VERSION,
            "executor_id": worker,
            "system_database_url": self._url,
            "sys_db_pool_size": 8,
            "db_engine_kwargs": {"pool_events": [(_skip_syncs, "connect")] * self._embedded},
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }

    def close(self) -> None:
        self._client.destroy()
        self._engine.dispose()

    def _prepare(self) -> None:
        if self._embedded:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        DBOS.migrate(self._url)
        with self._engine.begin() as connection:
            connection.execute(sa.schema.CreateTable(HEARTBEATS, if_not_exists=True))
        for name, at_once, polling_seconds in QUEUES:
            self._client.register_queue(
                name, worker_concurrency=at_once, polling_interval_sec=polling_seconds
            )
        self._prepared = True


def _skip_syncs(connection: sqlite3.Connection, _: object) -> None:
    """A worker's last writes may be lost with the power, since it would only do the same again."""
    connection.execute("PRAGMA synchronous=NORMAL")
