import math

import pytest

from service.simulation import lcg


def plain_stream(x, count):
    draws = []
    for _ in range(count):
        x = (1664525 * x + 1013904223) % 2**32
        first = x / 2**32
        x = (1664525 * x + 1013904223) % 2**32
        radius = math.sqrt(-2 * math.log(max(first, 1e-12)))
        draws.append(radius * math.cos(2 * math.pi * x / 2**32))
    return draws


# The third seed's first state is 0, whose log the floor of 1e-12 replaces.
@pytest.mark.parametrize("seed", [0, 9109, 634785765, 2**53 - 1])
@pytest.mark.parametrize("start", [0, 1, 777])
def test_any_stretch_equals_the_stream_taken_step_by_step(seed, start):
    expected = plain_stream(seed, start + 50)[start:]
    assert lcg.standard_normals(seed, start, 50) == pytest.approx(expected, rel=1e-12)


def test_the_stream_repeats_after_its_distinct_draws():
    again = lcg.standard_normals(5, lcg.DISTINCT_DRAWS, 3)
    assert again.tolist() == lcg.standard_normals(5, 0, 3).tolist()
