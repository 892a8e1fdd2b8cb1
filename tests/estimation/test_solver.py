"""The solver's verdicts where truncation or kinks make the likelihood awkward."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from service.estimation.fit import Fit
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.families.registry import FAMILIES


@pytest.mark.parametrize(
    ("name", "x", "below"), [("poisson", [1, 1, 1], 0), ("geometric", [5], 4), ("poisson", [4], 3)]
)
def test_an_edge_that_truncation_makes_impossible_is_no_estimate(name, x, below):
    sample = Sample(np.array([x], dtype=float), below=np.full((1, 1), float(below)))
    assert Fit(FAMILIES[name], sample).mle.status[0] == Status.RUNS_OFF


@pytest.mark.parametrize(
    "recording", [{"upper": np.full((1, 4), np.inf)}, {"above": np.full((1, 1), 5.0)}]
)
def test_an_end_outside_the_range_is_no_estimate(recording):
    """No success was seen, or the counts rise towards their cap: ln L is highest as p → 0."""
    sample = Sample(np.array([[1.0, 3, 4, 5]]), **recording)
    assert Fit(FAMILIES["geometric"], sample).mle.status[0] == Status.RUNS_OFF


def test_a_maximum_close_to_such_an_edge_is_found():
    # The mean of a Poisson without zeros is rate / (1 − exp(−rate)).
    sample = Sample(np.array([[1.0, 2]]), np.array([[9999.0, 1]]), below=np.zeros((1, 1)))
    rate = Fit(FAMILIES["poisson"], sample).mle.theta[0]
    assert_allclose(rate / -np.expm1(-rate) - 1, 1e-4, rtol=1e-5)


@pytest.mark.parametrize("unit", [1, 1e80])
def test_a_truncated_normal_has_a_maximum_just_where_its_sd_is_below_its_mean(unit):
    x = np.random.default_rng(0).exponential(unit, (400, 30))
    ratio = x.std(axis=1) / x.mean(axis=1)
    found = Fit(FAMILIES["normal"], Sample(x, below=np.zeros((1, 1)))).mle.found
    assert found[ratio < 0.999].all()
    assert not found[ratio >= 1].any()


def test_a_uniform_matches_the_shares_of_its_buckets():
    x = np.array([[0.0, 1, 2]])
    fit = Fit(FAMILIES["uniform"], Sample(x, np.array([[3.0, 5, 2]]), upper=x + 1))
    assert_allclose(fit.mle.theta[:, 0], [0.4, 2.4], atol=2e-7)
