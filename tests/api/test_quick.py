"""Attempts on the event loop."""

import json
import signal
from contextlib import suppress

import numpy as np
import orjson
import pytest

from service.api.quick import QuickLane
from service.operations.dispatch import Answer, Call, answer
from tests.serving import eventually

BODY = json.dumps({"data": [1, 2, 4, 7]}).encode()


@pytest.fixture
def lane():
    handler = signal.getsignal(signal.SIGALRM)
    yield QuickLane()
    signal.signal(signal.SIGALRM, handler)


def test_a_small_fit_is_answered_as_a_worker_would(lane):
    call = Call("fit", "normal")
    assert eventually(lambda: lane.attempt(call, BODY)) == answer(call, BODY)


def test_a_long_search_is_dropped_and_leaves_no_trace(lane):
    data = np.random.default_rng(0).normal(size=2000).tolist()
    body, state = json.dumps({"data": data, "components": 6}).encode(), np.geterr()
    assert lane.attempt(Call("fit", "normal-mixture"), body) is None
    assert (np.geterr(), signal.getitimer(signal.ITIMER_REAL)) == (state, (0, 0))


def test_a_kind_that_was_slow_is_not_tried_again_at_once(lane, monkeypatch):
    tried = []
    monkeypatch.setattr("service.api.quick.monotonic", lambda: 0)
    monkeypatch.setattr(
        "service.api.quick.answer", lambda _, body: (tried.append(body), wait_to_be_interrupted())
    )
    alike, other = b'{"data": [8, 3, 5.5]}', b'{"data": [1], "seed": 2}'
    for body in (BODY, alike, other):
        assert lane.attempt(Call("fit", "normal"), body) is None
    monkeypatch.setattr("service.api.quick.monotonic", lambda: 60)
    lane.attempt(Call("fit", "normal"), alike)
    assert tried == [BODY, other, alike]


def wait_to_be_interrupted():
    while True:
        signal.pause()


def swallows_then_answers(call, body):
    with suppress(BaseException):
        wait_to_be_interrupted()
    return Answer(b"half done", "application/json")


def swallows_then_goes_on(call, body):
    swallows_then_answers(call, body)
    wait_to_be_interrupted()


def raises_another_error(call, body):
    """orjson does so with whatever its callback raises."""
    return orjson.dumps(object(), lambda _: wait_to_be_interrupted())


@pytest.mark.parametrize(
    "operation", [swallows_then_answers, swallows_then_goes_on, raises_another_error]
)
def test_nothing_is_kept_of_an_interrupted_attempt(lane, monkeypatch, operation):
    monkeypatch.setattr("service.api.quick.answer", operation)
    assert lane.attempt(Call("fit", "normal"), BODY) is None
