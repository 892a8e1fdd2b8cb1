import math
import os
import time

import pytest

from service.jobs.pool import Abandoned, Pool
from service.jobs.store import JobTooLarge


@pytest.fixture(scope="module")
def pool():
    return Pool(1, niceness=3, memory_mb=1024, preload=Pool.__module__)


def run(pool, function, *tasks):
    return list(pool.map(function, tasks, lambda: True))


def test_results_come_in_order_from_a_process_of_lower_priority(pool):
    assert run(pool, abs, *range(0, -9, -1)) == list(range(9))
    assert run(pool, os.nice, 0) == [min(os.nice(0) + 3, 19)]


def test_an_abandoned_task_is_stopped_midway(pool):
    with pytest.raises(Abandoned):
        list(pool.map(time.sleep, [3600] * 3, lambda: False))
    assert run(pool, abs, -1) == [1]


@pytest.mark.parametrize(("function", "task"), [(os._exit, 1), (bytearray, 2**31)])
def test_a_task_that_kills_its_process_or_exhausts_its_memory_fails_alone(pool, function, task):
    with pytest.raises(JobTooLarge, match="died 3 times"):
        run(pool, function, task)
    assert run(pool, abs, -1) == [1]


def test_an_exception_brings_its_trace(pool):
    with pytest.raises(RuntimeError, match="ValueError"):
        run(pool, math.sqrt, -1)
