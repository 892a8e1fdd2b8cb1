"""A call is a generator that does no I/O, so one body serves blocking and awaiting callers."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

import httpx

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# Yields a request, to be sent back its response, or a number of seconds to sleep.
Steps = Generator[httpx.Request | float, Any, Result]


def run(http: httpx.Client, steps: Steps[Result]) -> Result:
    """Carry out the steps. Whatever goes wrong in one is raised where it was yielded."""
    try:
        step = next(steps)
        while True:
            try:
                act: Any = http.send if isinstance(step, httpx.Request) else time.sleep
                outcome = act(step)
            except BaseException as error:
                step = steps.throw(error)
            else:
                step = steps.send(outcome)
    except StopIteration as end:
        result: Result = end.value
        return result


async def run_async(http: httpx.AsyncClient, steps: Steps[Result]) -> Result:
    try:
        step = next(steps)
        while True:
            try:
                act: Any = http.send if isinstance(step, httpx.Request) else asyncio.sleep
                outcome = await act(step)
            except BaseException as error:
                step = steps.throw(error)
            else:
                step = steps.send(outcome)
    except StopIteration as end:
        result: Result = end.value
        return result


class _Blocking(Protocol):
    _http: httpx.Client


class _Awaiting(Protocol):
    _http: httpx.AsyncClient


class call(Generic[Arguments, Result]):
    """Decorates a method that gives steps, so that it gives their result or a coroutine of it."""

    def __init__(self, steps: Callable[Concatenate[Any, Arguments], Steps[Result]]) -> None:
        self._steps = steps

    @overload
    def __get__(self, client: _Blocking, _: type) -> Callable[Arguments, Result]: ...

    @overload
    def __get__(
        self, client: _Awaiting, _: type
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...

    def __get__(self, client: Any, _: type) -> Any:
        if client is None:
            return self._steps
        steps = self._steps.__get__(client)
        runner: Any = run if isinstance(client._http, httpx.Client) else run_async
        return wraps(steps)(lambda *args, **kwargs: runner(client._http, steps(*args, **kwargs)))
