import json
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.simulation.summary import Summary, merged, moments


def summary_of(*pieces):
    return merged(Summary(*moments(np.array([piece])), np.ones((1, 1), int)) for piece in pieces)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    exponent=st.sampled_from([-290, -200, -100, 0, 100, 200, 290]),
    offset=st.sampled_from([0, 1, -1e6, 1e14]),
    cuts=st.lists(st.integers(1, 59), unique=True, max_size=8),
)
def test_any_cut_gives_the_exact_mean_and_sd_at_any_scale_and_offset(seed, exponent, offset, cuts):
    values = (np.random.default_rng(seed).standard_normal(60) + offset) * 10.0**exponent
    exact = [Fraction(value) for value in values]
    mean = sum(exact) / 60
    variance = sum((value - mean) ** 2 for value in exact) / 60
    sd = float(mpmath.sqrt(mpmath.mpf(variance.numerator) / variance.denominator))

    summary = summary_of(*np.split(values, sorted(cuts)))

    assert abs(Fraction(summary.origin[0]) + Fraction(summary.offset[0]) - mean) < 1e-14 * sd
    assert summary.sd[0] == pytest.approx(sd, rel=1e-13, abs=0)
    assert summary.tallies.tolist() == [[len(cuts) + 1]]


def test_estimates_that_are_not_finite_are_left_out():
    summary = summary_of([np.nan, np.inf], [np.nan, 1.0, -np.inf], [np.nan], [3.0])
    assert (summary.finite, summary.origin + summary.offset, summary.sd) == (2, 2, 1)


def test_equal_estimates_have_exactly_no_spread():
    summary = summary_of([0.1] * 7, [0.1] * 3)
    assert (summary.origin, summary.offset, summary.sd) == (0.1, 0, 0)


def test_a_stored_summary_reads_back_to_the_same_bits():
    summary = summary_of(np.random.default_rng(0).standard_normal(9) * 1e-200, [np.nan])
    stored = json.dumps(summary.to_json(), allow_nan=False)
    for read, written in zip(Summary.from_json(json.loads(stored)), summary, strict=True):
        assert read.tobytes() == written.tobytes()
