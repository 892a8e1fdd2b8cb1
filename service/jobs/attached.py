"""The worker that a server keeps beside itself, in another process so as not to share a GIL."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable

import structlog

from service.jobs.database import Queue
from service.settings import Settings

_RESTART_SECONDS = 1.0
_STOP_SECONDS = 5.0


class AttachedWorker:
    def __init__(self, settings: Settings, on_end: Callable[[str], None]) -> None:
        url = settings.database_url
        self._environment = {
            "MLE_DATA_DIR": str(settings.data_dir),
            "MLE_DATABASE_URL": url.get_secret_value() if url else "",
            "MLE_JOB_PROCESSES": str(settings.job_processes),
            "MLE_JOB_RETENTION_DAYS": str(settings.job_retention_days),
            "MLE_COMPUTE_MEMORY_MB": str(settings.compute_memory_mb),
            "MLE_LOG_LEVEL": settings.log_level,
        }
        self._on_end = on_end
        self._process: Process | None = None

    async def keep_running(self) -> None:
        """Until it is cancelled."""
        command = (sys.executable, "-P", "-m", __package__)
        while True:
            self._process = process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, env=os.environ | self._environment
            )
            assert process.stdout is not None
            try:
                async for job_id in process.stdout:
                    self._on_end(job_id.decode().strip())
            finally:
                self._process = None
                await _stop(process)
            await asyncio.sleep(_RESTART_SECONDS)
            structlog.get_logger().warning("restarting the worker", status=process.returncode)

    def wake(self, queue: Queue) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(f"{queue.name}\n".encode())


async def _stop(process: Process) -> None:
    assert process.stdin is not None
    process.stdin.close()
    try:
        async with asyncio.timeout(_STOP_SECONDS):
            await process.wait()
    except TimeoutError:
        process.kill()
        await process.wait()
