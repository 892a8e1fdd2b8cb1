"""Low-priority child processes. Unlike a `ProcessPoolExecutor`'s, one can be stopped mid-task."""

import multiprocessing
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection
from threading import Event, local
from typing import Any, TypeVar

from service.jobs.store import JobTooLarge
from service.processes import confine

Task = TypeVar("Task")
Result = TypeVar("Result")

_CHECK_SECONDS = 0.4  # between asking whether a result is still wanted
_WAITING_SECONDS = 0.1
_ATTEMPTS = 3
# Children are forked from a process that has done their imports and has no threads.
_CONTEXT = multiprocessing.get_context("forkserver")


class Abandoned(Exception):
    """Nobody wants the result any more."""


class Pool:
    def __init__(self, size: int, niceness: int, memory_mb: int, preload: str) -> None:
        _CONTEXT.set_forkserver_preload([preload])
        self._size = size
        self._limits = niceness, memory_mb
        self._threads = ThreadPoolExecutor(size)
        self._own = local()  # each thread has one child

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], wanted: Callable[[], bool]
    ) -> Iterator[Result]:
        """The results in order. Few tasks are queued at a time, so that callers take turns."""
        tasks, abandoned = iter(tasks), Event()
        running: deque[Future[Result]] = deque()
        next_check = time.monotonic() + _CHECK_SECONDS
        try:
            while True:
                for task in islice(tasks, 2 * self._size - len(running)):
                    running.append(self._threads.submit(self._run, function, task, abandoned))
                if not running:
                    return
                if wait([running[0]], _WAITING_SECONDS).done:
                    yield running.popleft().result()
                if time.monotonic() > next_check:
                    if not wanted():
                        raise Abandoned
                    next_check = time.monotonic() + _CHECK_SECONDS
        finally:
            abandoned.set()

    def _run(self, function: Callable[[Task], Result], task: Task, abandoned: Event) -> Result:
        for _ in range(_ATTEMPTS):
            if abandoned.is_set():
                raise Abandoned
            try:
                self._own.child = getattr(self._own, "child", None) or _Child(*self._limits)
                result: Result = self._own.child.call(function, task, abandoned)
            except (EOFError, ConnectionError, Abandoned):
                if child := vars(self._own).pop("child", None):
                    child.kill()
            else:
                return result
        raise JobTooLarge(
            f"The process that ran this simulation died {_ATTEMPTS} times, most likely for lack of "
            "memory. Use smaller `sample_sizes`, or give the workers more memory."
        )


class _Child:
    def __init__(self, *limits: int) -> None:
        self._pipe, far_end = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_serve, args=(far_end, *limits), daemon=True)
        with far_end:
            self._process.start()

    def call(self, function: Callable[[Task], Any], task: Task, abandoned: Event) -> Any:
        self._pipe.send((function, task))
        while not self._pipe.poll(_WAITING_SECONDS):
            if abandoned.is_set():
                raise Abandoned
        result, trace = self._pipe.recv()
        if trace:
            raise RuntimeError(trace)
        return result

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection, niceness: int, memory_mb: int) -> None:
    confine(niceness, memory_mb)
    with suppress(EOFError, ConnectionError):
        while True:
            function, task = pipe.recv()
            try:
                answer = function(task), ""
            except MemoryError:
                return
            except Exception:
                answer = None, traceback.format_exc()
            pipe.send(answer)
