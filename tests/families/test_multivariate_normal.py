import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from service.families.common import wishart
from service.families.family import Belief
from service.families.multivariate_normal import MultivariateNormal
from service.families.normal import Normal
from service.families.values import Values

FAMILY = MultivariateNormal(dimension=3)
MIXING = np.array([[2, 0, 0], [1, 1, 0], [-1, 0.5, 0.3]])
ROWS = np.random.default_rng(4).standard_normal((15, 3)) @ MIXING.T + [1, 5, -2]


@pytest.fixture(autouse=True)
def _quietly():
    with np.errstate(all="ignore"):
        yield


def test_the_estimate_and_its_likelihood_agree_with_scipy():
    values = Values(ROWS[None])
    theta = FAMILY.estimate(values)
    mean, covariance = stats.multivariate_normal.fit(ROWS)
    assert_allclose(theta[:, 0], np.append(mean, covariance))
    expected = stats.multivariate_normal.logpdf(ROWS, mean, covariance)
    assert_allclose(FAMILY.log_density(values.x, theta[..., None])[0], expected)
    assert_allclose(FAMILY.log_likelihood(values, theta), expected.sum())
    assert_allclose(FAMILY.unbiased(values, theta).theta[3:, 0], np.cov(ROWS.T).ravel())


def test_each_column_may_have_its_own_unit_and_offset():
    rows, units = np.round(ROWS * 64), np.array([2.0**330, 2.0**-330, 1])
    plain, moved = Values(rows[None]), Values((rows * units + [0, 0, 2.0**45])[None])
    scales = np.outer(units, units).ravel()[:, None]
    theta, other = FAMILY.estimate(plain), FAMILY.estimate(moved)
    assert_allclose(other[3:], theta[3:] * scales, rtol=1e-12)
    assert_allclose(FAMILY.log_likelihood(moved, other), FAMILY.log_likelihood(plain, theta))
    intervals = FAMILY.exact_intervals(plain, theta, 0.95)[3:] * scales[..., None]
    assert_allclose(FAMILY.exact_intervals(moved, other, 0.95)[3:], intervals, rtol=1e-11)


@pytest.mark.parametrize(
    ("rows", "reason", "has_map"),
    [
        (ROWS[:3], "fewer than 4 rows", True),
        (np.c_[ROWS[:, :2], ROWS[:, 0] - 3 * ROWS[:, 1]], "linear function", True),
        (np.c_[ROWS[:, :2], ROWS[:, 0] + 1e12], "linear function", True),
        (np.c_[ROWS[:, :2], np.full(15, 0.1)], "Column 2", False),
        (ROWS * [1, 1e170, 1], "unit", False),
        (ROWS * [1, 1e-170, 1], "unit", False),
    ],
)
def test_a_singular_covariance_is_no_estimate(rows, reason, has_map):
    values = Values(rows[None])
    assert np.isnan(FAMILY.estimate(values)).all()
    assert reason in FAMILY.why_no_maximum(values)
    assert np.isfinite(FAMILY.posterior_mode(values, Belief({}, 1))).all() == has_map
    assert np.isnan(FAMILY.posterior_mode(values, Belief({}, 0))).all()


def test_one_bad_sample_leaves_the_rest_of_a_batch_alone():
    values = Values(np.array([np.ones_like(ROWS), ROWS]))
    theta = FAMILY.estimate(values)
    assert_allclose(theta[:, 1:], FAMILY.estimate(Values(ROWS[None])))
    assert np.isnan(FAMILY.log_likelihood(values, theta)).tolist() == [True, False]


@pytest.mark.parametrize("fixed", [None, "mean", "covariance"])
def test_one_dimension_is_the_normal_family(fixed):
    held = {"mean": {"mean": np.array([0.5])}, "covariance": {"covariance": np.array([[3.0]])}}
    flat = {"mean": {"mean": np.array(0.5)}, "covariance": {"variance": np.array(3.0)}}
    family = MultivariateNormal(fixed=held.get(fixed, {}), dimension=1)
    normal = Normal(fixed=flat.get(fixed, {}))
    rows, numbers = Values(ROWS[None, :, :1]), Values(ROWS[None, :, 0])
    theta, free = family.estimate(rows), list(normal.free_rows)
    assert_allclose(theta, normal.estimate(numbers))
    assert family.parameter_count == len(free)
    for answer in (
        lambda f, values: f.exact_intervals(values, theta, 0.9),
        lambda f, values: f.unbiased(values, theta).theta,
        lambda f, values: f.exact_bias(theta, 15),
    ):
        assert_allclose(answer(family, rows)[free], answer(normal, numbers)[free])


@pytest.mark.parametrize("n", [4, 10])
@pytest.mark.parametrize("correlation", [0, 0.5, -0.9])
def test_intervals_cover_in_small_samples(n, correlation):
    family, truth = MultivariateNormal(), np.array([1, 2, 4, 2 * correlation, 2 * correlation, 1])
    values = Values(family.draw(np.random.default_rng(n), truth, (20_000, n)))
    lower, upper = family.exact_intervals(values, family.estimate(values), 0.95).transpose(1, 2, 0)
    coverage = ((lower <= truth) & (truth <= upper)).mean(axis=0)
    assert ((coverage > 0.94) & (coverage < 0.965)).all()


def test_the_posterior_is_inverse_wishart():
    k, (n, d) = 2, ROWS.shape
    scatter = np.cov(ROWS.T, bias=True)
    reference = stats.invwishart(n + k - d - 2, n * scatter + k * np.diag(np.diag(scatter)))
    random = np.random.default_rng(0)
    covariances = reference.rvs(40_000, random)
    sds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2) / n)
    draws = np.c_[random.normal(ROWS.mean(axis=0), sds), covariances.reshape(-1, 9)]
    posterior = FAMILY.posterior(Values(ROWS[None]), Belief({}, k), 0.9)
    assert_allclose(posterior.means[3:, 0], reference.mean().ravel())
    below = (draws[..., None] < posterior.intervals[..., 0]).mean(axis=0)
    assert_allclose(below, np.tile([0.05, 0.95], (12, 1)), atol=0.004)


def test_the_posterior_is_improper_with_too_few_rows():
    proper = [FAMILY.posterior(Values(ROWS[None, :n]), Belief({}, 1), 0.9).proper for n in (6, 7)]
    assert np.ravel(proper).tolist() == [False, True]


def test_interpolated_credible_intervals_match_solved_ones():
    rows = np.random.default_rng(0).standard_normal((60, 24)).cumsum(axis=1)
    products, freedom = (rows.T @ rows)[None], np.array([12.0])
    interpolated = wishart.credible_intervals(products, freedom, 0.95)[..., ::6, ::6]
    solved = wishart.credible_intervals(products[:, ::6, ::6], freedom, 0.95)
    assert (np.abs(interpolated - solved) < 1e-4 * (solved[1] - solved[0])).all()


@pytest.mark.parametrize(
    ("covariance", "fault"),
    [([1, 0.5, 0.4, 1], "symmetric"), ([1, 2, 2, 1], "definite"), ([0, 0, 0, 1], "positive")],
)
def test_a_covariance_must_be_one(covariance, fault):
    assert fault in MultivariateNormal().conflict(np.array([0, 0, *covariance], dtype=float))
