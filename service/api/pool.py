"""Worker processes for whatever might hold up the event loop.

Parsing holds the GIL and a thread cannot be stopped, so heavy work runs in processes. Killing one
is how a deadline or a departed client stops its work. They fork from a server process that has
the code loaded, so a replacement is ready in milliseconds.
"""

import asyncio
import multiprocessing
import os
import pickle
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from multiprocessing.process import BaseProcess
from typing import NamedTuple, Self

import structlog

from service.api.bodies import Body
from service.api.worker import LENGTHS, answer_calls, frame_start, out_of_memory
from service.errors import Busy, Refusal, TooLarge
from service.operations.dispatch import Call
from service.settings import MEBIBYTE, Settings

LARGE_BODY = 2**18
# A process that has held this much is replaced, which hands its memory back to the system.
RETIRING_SIZE = 64 * MEBIBYTE
LARGE_LANE_NICENESS = 5
# Have glibc reuse large blocks. Faulting in fresh pages for each is half the cost of a large fit.
_MALLOC_SIZES = {"MALLOC_MMAP_THRESHOLD_": 256 * MEBIBYTE, "MALLOC_TRIM_THRESHOLD_": 512 * MEBIBYTE}

_FORK_SERVER = multiprocessing.get_context("forkserver")
_log = structlog.get_logger()


class Reply(NamedTuple):
    media_type: str
    body: Body


class _Worker(NamedTuple):
    process: BaseProcess
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    @classmethod
    async def start(cls, settings: Settings, niceness: int) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MEBIBYTE)
            process = _FORK_SERVER.Process(target=answer_calls, args=(theirs, settings, niceness))
            await asyncio.to_thread(process.start)
        return cls(process, *await asyncio.open_unix_connection(sock=ours, limit=MEBIBYTE))

    async def exchange(self, call: Call, body: Body) -> tuple[str | Refusal, Body]:
        first, *rest = body.chunks
        self.writer.write(frame_start(call, body.size) + first)
        for chunk in rest:
            await self.writer.drain()
            self.writer.write(chunk)
        head_size, size = LENGTHS.unpack(await self.reader.readexactly(LENGTHS.size))
        head = pickle.loads(await self.reader.readexactly(head_size))
        chunks = [
            await self.reader.readexactly(min(MEBIBYTE, size - start))
            for start in range(0, size, MEBIBYTE)
        ]
        return head, Body(chunks, size)

    def kill(self) -> None:
        if self.process.pid and not self.reader.at_eof():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, signal.SIGKILL)
        self.writer.transport.abort()


class _Lane:
    """A bounded set of workers, started as needed, with a bounded queue in front."""

    def __init__(self, settings: Settings, size: int, niceness: int) -> None:
        self._settings = settings
        self._niceness = niceness
        self._turns = asyncio.Semaphore(size)
        self._room = size + settings.compute_queue_limit
        self._idle: list[_Worker] = []

    async def warm(self) -> None:
        self._idle.append(await _Worker.start(self._settings, self._niceness))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    async def run(self, call: Call, body: Body) -> Reply:
        if not self._room:
            raise Busy("The queue of requests is full. Try again shortly.")
        self._room -= 1
        try:
            await self._wait_for_turn()
            try:
                head, answer = await self._exchange(call, body)
            finally:
                self._turns.release()
        finally:
            self._room += 1
        if isinstance(head, Refusal):
            raise head
        return Reply(head, answer)

    async def _wait_for_turn(self) -> None:
        try:
            async with asyncio.timeout(self._settings.deadline_seconds):
                await self._turns.acquire()
        except TimeoutError:
            raise Busy("No worker came free in time. Try again shortly.") from None

    async def _take_worker(self) -> _Worker:
        while self._idle:
            worker = self._idle.pop()  # the last used has the warmest caches
            if not worker.reader.at_eof():
                return worker
            worker.kill()
        return await _Worker.start(self._settings, self._niceness)

    async def _exchange(self, call: Call, body: Body) -> tuple[str | Refusal, Body]:
        seconds = self._settings.deadline_seconds
        worker = await self._take_worker()
        reusable = False
        try:
            async with asyncio.timeout(seconds):
                head, answer = await worker.exchange(call, body)
            reusable = body.size + answer.size < RETIRING_SIZE
        except TimeoutError:
            raise TooLarge(
                f"The work was stopped at its deadline of {seconds:g} s. "
                "Send less data, or ask for less with `include`."
            ) from None
        except (asyncio.IncompleteReadError, ConnectionError):
            # Native code aborts, or the kernel kills it, when memory runs out.
            _log.error("worker died", operation=call.operation)
            raise out_of_memory() from None
        finally:
            if reusable:
                self._idle.append(worker)
            else:
                worker.kill()
        return head, answer


class Pool:
    """Two lanes, so that a small request never waits behind large ones."""

    def __init__(self, settings: Settings) -> None:
        # Twice the cores, so that a few slow requests with short bodies do not block their lane.
        self._small = _Lane(settings, 2 * settings.compute_processes, niceness=0)
        self._large = _Lane(settings, settings.compute_processes, LARGE_LANE_NICENESS)

    async def run(self, call: Call, body: Body) -> Reply:
        """The answer to a call. Cancelling this stops the work."""
        return await (self._large if body.size > LARGE_BODY else self._small).run(call, body)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for name, size in _MALLOC_SIZES.items():
            os.environ.setdefault(name, str(size))
        # multiprocessing has each worker import the main script, and that is the command.
        _FORK_SERVER.set_forkserver_preload(["service.cli", "service.api.preload"])
        try:
            await self._small.warm()
            await self._large.warm()
            yield
        finally:
            self._small.close()
            self._large.close()
