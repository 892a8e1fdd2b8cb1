"""A process that runs jobs.

It has no orderly shutdown to get wrong: it may be killed at any moment, its children go with it,
and whichever worker is next takes up its jobs from their last finished part.
"""

import os
import signal
import sys
import time
import uuid
from contextlib import suppress
from datetime import timedelta
from threading import Thread
from typing import NoReturn

import structlog
from dbos import DBOS, error

from service.jobs.database import QUEUES, Database, StoreUnavailable, patiently
from service.jobs.heartbeat import BEAT_SECONDS, Heartbeat
from service.jobs.store import Store
from service.jobs.workflows import Workflows
from service.logs import configure_logs
from service.settings import Settings


def work(settings: Settings, attached: bool = False) -> NoReturn:
    """Runs jobs until SIGTERM or SIGINT.

    A worker that is attached to a server saves both sides their polling: it reads the names of
    queues with new jobs from standard input, and writes the ids of ending jobs to standard output.
    It ends with its input.
    """
    configure_logs(settings.log_level)
    database, name = Database(settings), uuid.uuid4().hex
    store, heartbeat = Store(database), Heartbeat(database, name)
    workflows = Workflows(store, settings, _announce if attached else _ignore)
    retention = timedelta(days=settings.job_retention_days)
    status = 0
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        DBOS(config=database.executor_config(name))
        if attached:
            Thread(target=_follow_server, daemon=True).start()
        workflows.register()
        workflows.warm_up()
        patiently(heartbeat.beat)
        DBOS.listen_queues([queue.name for queue in QUEUES])
        DBOS.launch()
        Thread(target=_expire, args=(store, retention), daemon=True).start()
        structlog.get_logger().info("worker started", worker=name)
        while True:
            if dead := patiently(heartbeat.beat):
                structlog.get_logger().info("taking over", workers=dead)
                DBOS.recover_workflows(dead)
            time.sleep(BEAT_SECONDS)
    except KeyboardInterrupt:
        with suppress(StoreUnavailable):
            heartbeat.stop()
    except Exception:
        structlog.get_logger().exception("worker failed")
        status = 1
    finally:
        # A plain exit would wait for the threads of running workflows.
        os._exit(status)


def _expire(store: Store, retention: timedelta) -> None:
    while True:
        patiently(store.expire, retention)
        time.sleep(min(60, retention.total_seconds()))


def _follow_server() -> None:
    for queue in sys.stdin:
        with suppress(error.DBOSException):  # before the launch, which polls anyway
            DBOS.wake_queue(queue.strip())
    os.kill(os.getpid(), signal.SIGTERM)


def _announce(job_id: str) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{job_id}\n".encode())


def _ignore(job_id: str) -> None:
    pass
