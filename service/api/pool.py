"""Worker processes for whatever might hold up the event loop.

Parsing holds the GIL and a thread cannot be stopped, so heavy work runs in processes. Killing one
is how a deadline or a departed client stops its work. They fork from a server process that has
the code loaded, so a replacement is ready in milliseconds.
"""

import asyncio
import multiprocessing
import os
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple, Self

import structlog

from service.api.bodies import Body
from service.api.frames import FrameStart, frame_start, read_frame_start
from service.api.worker import answer_calls, out_of_memory
from service.errors import Busy, Refusal, TooLarge
from service.operations.dispatch import Call
from service.processes import reuse_freed_memory
from service.settings import MEBIBYTE, Settings

LARGE_BODY = 2**18
# A process that has held this much is replaced, which hands its memory back to the system. It
# stays for a moment first, since large requests come in runs and a warm process is twice as fast.
RETIRING_SIZE, RETIRING_SECONDS = 64 * MEBIBYTE, 3
LARGE_LANE_NICENESS = 5

_FORK_SERVER = multiprocessing.get_context("forkserver")
_log = structlog.get_logger()


class Reply(NamedTuple):
    media_type: str
    body: Body


class _Worker(asyncio.Protocol):
    """The server's end of a worker process. Bodies pass through in pieces, and are not copied."""

    _transport: asyncio.Transport

    def __init__(self, pid: int) -> None:
        self.alive = True
        self._pid = pid
        self._chunks: list[bytes] = []
        self._received = 0
        self._start: FrameStart | None = None
        self._answer: asyncio.Future[Reply | Refusal] | None = None
        self._retires_at: float | None = None
        self._retirement: asyncio.TimerHandle | None = None

    @classmethod
    async def start(cls, settings: Settings, niceness: int) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MEBIBYTE)
            process = _FORK_SERVER.Process(target=answer_calls, args=(theirs, settings, niceness))
            await asyncio.to_thread(process.start)
        assert process.pid is not None
        worker = cls(process.pid)
        loop = asyncio.get_running_loop()
        worker._transport, _ = await loop.create_unix_connection(lambda: worker, sock=ours)
        return worker

    def ask(self, call: Call, body: Body) -> asyncio.Future[Reply | Refusal]:
        if self._retirement:
            self._retirement.cancel()
        self._answer = asyncio.get_running_loop().create_future()
        self._transport.writelines([frame_start(call, body.size), *body.chunks])
        return self._answer

    def rest(self, held: int) -> None:
        """After a call that held so many bytes. Only another large one puts off a retirement."""
        loop = asyncio.get_running_loop()
        if held >= RETIRING_SIZE:
            self._retires_at = loop.time() + RETIRING_SECONDS
        if self._retires_at is not None:
            self._retirement = loop.call_at(self._retires_at, self.kill)

    def data_received(self, data: bytes) -> None:
        self._chunks.append(data)
        self._received += len(data)
        if self._start is None:
            data = b"".join(self._chunks)
            if (start := read_frame_start(data)) is None:
                return
            self._start, self._chunks = start, [data[start.size :]]
        head, size, body_size = self._start
        if self._received == size + body_size:
            chunks, self._chunks, self._received, self._start = self._chunks, [], 0, None
            self._settle(
                head if isinstance(head, Refusal) else Reply(head, Body(chunks, body_size))
            )

    def connection_lost(self, error: Exception | None) -> None:
        if self.alive:  # native code aborts, or the kernel kills it, when memory runs out
            self.alive = False
            _log.error("worker died")
            self._settle(out_of_memory())

    def kill(self) -> None:
        if self.alive:
            self.alive = False
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
            self._transport.abort()

    def _settle(self, outcome: Reply | Refusal) -> None:
        answer, self._answer = self._answer, None
        if answer and not answer.done():
            answer.set_result(outcome)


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
                return await self._ask(call, body)
            finally:
                self._turns.release()
        finally:
            self._room += 1

    async def _wait_for_turn(self) -> None:
        patience = self._settings.deadline_seconds if self._turns.locked() else None
        try:
            async with asyncio.timeout(patience):
                await self._turns.acquire()
        except TimeoutError:
            raise Busy("No worker came free in time. Try again shortly.") from None

    async def _take_worker(self) -> _Worker:
        while self._idle:
            if (worker := self._idle.pop()).alive:  # the last used has the warmest caches
                return worker
        return await _Worker.start(self._settings, self._niceness)

    async def _ask(self, call: Call, body: Body) -> Reply:
        seconds = self._settings.deadline_seconds
        worker = await self._take_worker()
        outcome = None
        try:
            async with asyncio.timeout(seconds):
                outcome = await worker.ask(call, body)
        except TimeoutError:
            raise TooLarge(
                f"The work was stopped at its deadline of {seconds:g} s. "
                "Send less data, or ask for less with `include`."
            ) from None
        finally:
            if outcome is None:  # it is in the middle of something
                worker.kill()
        worker.rest(body.size + (outcome.body.size if isinstance(outcome, Reply) else 0))
        self._idle.append(worker)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome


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
        reuse_freed_memory(RETIRING_SIZE)  # for the bodies that pass through this process
        # multiprocessing has each worker import the main script, and that is the command.
        _FORK_SERVER.set_forkserver_preload(["service.cli", "service.api.preload"])
        try:
            await self._small.warm()
            await self._large.warm()
            yield
        finally:
            self._small.close()
            self._large.close()
