import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from service.families.categorical import Categorical
from service.families.family import Belief
from service.families.values import Values

ABC = Categorical(labels=("a", "b", "c"))
THREE_ONE_NONE = Values(np.array([[0, 1, 0, 0]]))


@pytest.mark.parametrize(("k", "expected"), [(0, [3 / 4, 1 / 4, 0]), (2, [0.5, 0.3, 0.2])])
def test_smoothing_adds_k_to_every_count(k, expected):
    assert_allclose(ABC.posterior_mode(THREE_ONE_NONE, Belief({}, k))[:, 0], expected)


def test_intervals_are_clopper_pearson():
    intervals = ABC.exact_intervals(THREE_ONE_NONE, ABC.estimate(THREE_ONE_NONE), 0.9)
    expected = [stats.binomtest(count, 4).proportion_ci(0.9) for count in (3, 1, 0)]
    assert_allclose(intervals[..., 0], expected, rtol=1e-9)


def test_the_posterior_has_the_dirichlet_marginals():
    posterior = ABC.posterior(THREE_ONE_NONE, Belief({}, 1), 0.95)
    assert_allclose(posterior.means[:, 0], stats.dirichlet.mean([5, 3, 2]))
    expected = [stats.beta.interval(0.95, alpha, 10 - alpha) for alpha in (5, 3, 2)]
    assert_allclose(posterior.intervals[..., 0], expected)


def test_a_lone_label_is_certain():
    lone, values = Categorical(labels=("a",)), Values(np.zeros((1, 5), dtype=int))
    assert lone.parameter_count == 0
    assert lone.posterior(values, Belief({}, 1), 0.95).intervals.ravel().tolist() == [1, 1]


def test_each_sample_draws_from_its_own_probabilities():
    theta = np.array([[0.2, 0], [0, 0.5], [0.8, 0.5]])
    x = ABC.draw(np.random.default_rng(1), theta[..., None], (2, 40_000))
    shares = ABC.estimate(Values(x))
    assert_allclose(shares, theta, atol=0.01)
    assert not shares[theta == 0].any()


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 4)), min_size=1, max_size=12))
def test_weights_equal_repetition_and_the_likelihood_sums_the_density(pairs):
    x, weights = np.array(pairs).T
    weighted, repeated = Values(x[None], weights[None] * 1.0), Values(np.repeat(x, weights)[None])
    theta = ABC.estimate(weighted)
    assert_allclose(theta, ABC.estimate(repeated))
    by_density = ABC.log_density(repeated.x, theta[..., None]).sum()
    assert_allclose(ABC.log_likelihood(weighted, theta), by_density)


def test_probabilities_must_add_up_to_one():
    assert ABC.conflict(np.array([0.1, 0.2, 0.7])) is None
    assert "0.999" in ABC.conflict(np.array([0.333, 0.333, 0.333]))
