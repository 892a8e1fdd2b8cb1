"""The general likelihood and its maximum, against SciPy and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from service.estimation.fit import Fit
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.estimation.terms import contributions
from service.families.registry import FAMILIES
from service.numerics.arrays import quietly

INF = np.inf


def sample_of(x, **columns):
    rows = {name: np.array(column, dtype=float, ndmin=2) for name, column in columns.items()}
    return Sample(np.array(x, dtype=float, ndmin=2), **rows)


@pytest.mark.parametrize(
    ("name", "theta", "reference"),
    [
        ("weibull", [1.7, 4], stats.weibull_min(1.7, scale=4)),
        ("normal", [4, 9], stats.norm(4, 3)),
        ("poisson", [4], stats.poisson(4)),
    ],
)
@quietly
def test_each_kind_of_observation_adds_its_own_probability(name, theta, reference):
    sample = sample_of(
        [3, 5, -INF, 2], upper=[3, INF, 4, 6], weights=[1, 2, 0.5, 3], below=[1], above=[9]
    )
    cdf = reference.cdf
    exact = reference.pmf(3) if name == "poisson" else reference.pdf(3)
    chances = np.array([exact, cdf(9) - cdf(5), cdf(4) - cdf(1), cdf(6) - cdf(2)])
    expected = np.log(chances / (cdf(9) - cdf(1)))
    family, theta = FAMILIES[name], np.array(theta, dtype=float)[:, None]
    assert contributions(family, sample, theta)[0] == pytest.approx(expected, rel=1e-12)
    assert Likelihood.of(family, sample)(theta) == pytest.approx(expected @ sample.weights[0])


@pytest.mark.parametrize(("low", "high"), [(1, 1 + 2**-40), (50, 51), (-51, -50)])
@quietly
def test_an_interval_keeps_its_digits_when_narrow_or_far_out(low, high):
    near, far = sorted([abs(low), abs(high)])
    expected = stats.norm.logpdf(1) - 40 * np.log(2) if near == 1 else stats.norm.logsf(near)
    likelihood = Likelihood.of(FAMILIES["normal"], sample_of([low], upper=[high]))
    assert far > near
    assert likelihood(np.array([[0.0], [1.0]])) == pytest.approx(expected, rel=1e-12)


def test_a_bucket_between_the_zeros_and_the_counts_keeps_its_digits():
    low, high, weights = np.array([[0, 20, 100], [5, 100, 200], [3, 30, 20]])
    sample = sample_of([0, *low], upper=[0, *high], weights=[40, *weights])

    def loss(rate):
        cdf = stats.poisson(rate).cdf
        return -weights @ np.log(cdf(high) - cdf(low))

    rate = optimize.minimize_scalar(loss, bounds=(50, 150)).x
    theta = Fit(FAMILIES["zero-inflated-poisson"], sample).mle.theta[:, 0]
    assert theta == pytest.approx([rate, 40 / 93], rel=1e-6)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    lives=st.lists(st.tuples(st.floats(0.01, 100), st.booleans()), min_size=1, max_size=12),
    unit=st.sampled_from([1e-100, 1, 1e100]),
)
def test_a_censored_exponential_rate_is_failures_over_time(lives, unit):
    times, failed = np.array(lives).T
    sample = sample_of(times * unit, upper=np.where(failed, times * unit, INF))
    theta, status = Fit(FAMILIES["exponential"], sample).mle
    if failed.any():
        assert theta[0, 0] == pytest.approx(failed.sum() / times.sum() / unit, rel=1e-8, abs=0)
    else:
        assert status[0] == Status.ONE_SIDED


def test_a_zero_truncated_poisson_solves_its_moment_equation():
    fit = Fit(FAMILIES["poisson"], sample_of([1, 2, 3, 4], weights=[32, 16, 6, 1], below=[0]))
    rate = optimize.brentq(lambda rate: rate / -np.expm1(-rate) - 86 / 55, 0.1, 5)
    assert fit.mle.theta[0, 0] == pytest.approx(rate, rel=1e-8)


def test_a_truncated_normal_with_known_variance_is_not_lost_in_rounding():
    x = stats.truncnorm(-1, INF).rvs(200, random_state=1)
    family = FAMILIES["normal"].holding({"variance": np.array(1.0)})
    mean = optimize.brentq(lambda m: stats.truncnorm(-1 - m, INF, loc=m).mean() - x.mean(), -3, 3)
    assert Fit(family, sample_of(x, below=[-1])).mle.theta[0, 0] == pytest.approx(mean, abs=1e-7)


@pytest.mark.parametrize(
    ("x", "upper", "status"),
    [
        ([2, 2, 2], [2, 2, 2], Status.ONE_POINT),
        ([1, 2, 3], [INF, INF, 3], Status.ONE_POINT),
        ([1, 2, 2.5], [3, 4, 5], Status.ONE_POINT),
        ([1, 2, 3], [INF, INF, INF], Status.ONE_SIDED),
        ([-INF, 5, -INF, 5], [1, INF, 1, INF], Status.RUNS_OFF),
    ],
)
@pytest.mark.parametrize("name", ["weibull", "gamma", "normal", "logistic"])
def test_data_without_a_maximum_get_the_reason(name, x, upper, status):
    theta, found = Fit(FAMILIES[name], sample_of(x, upper=upper)).mle
    assert found[0] == status
    assert np.isnan(theta).all()


@pytest.mark.parametrize("name", ["normal", "gumbel", "student-t"])
def test_an_offset_only_moves_the_location(name):
    x = np.round(stats.t(3).rvs(40, random_state=2) * 1024) / 1024
    near, far = (
        Fit(FAMILIES[name], sample_of(x + offset).censored_at(offset + 1)) for offset in (0, 2**40)
    )
    assert far.mle.theta[0] - 2**40 == pytest.approx(near.mle.theta[0], abs=2**-12)
    assert far.mle.theta[1:] == pytest.approx(near.mle.theta[1:], rel=1e-7)
    assert far.standard_errors == pytest.approx(near.standard_errors, rel=1e-5)
    assert far.log_likelihood(far.mle.theta) == pytest.approx(near.log_likelihood(near.mle.theta))


def test_a_batch_that_is_partly_censored_equals_its_single_fits():
    x = stats.norm.rvs(size=(12, 6), random_state=3)
    batch = Fit(FAMILIES["normal"], Sample(np.asfortranarray(x)).censored_at(1))
    assert 0 < batch.likelihood.complete.sum() < 12
    for index, row in enumerate(x):
        single = Fit(FAMILIES["normal"], sample_of(row).censored_at(1))
        assert batch.unbiased.theta[:, index] == pytest.approx(single.unbiased.theta[:, 0])
        assert (batch.unbiased.methods[:, index] == single.unbiased.methods[:, 0]).all()
        ends = single.intervals.parameters[..., 0]
        assert batch.intervals.parameters[..., index] == pytest.approx(ends, rel=1e-4)


@pytest.mark.parametrize("decimals", [2, 3])
def test_a_large_sample_gives_what_its_frequency_table_gives(decimals):
    x = np.round(stats.logistic.rvs(size=20_000, random_state=4), decimals)
    values, counts = np.unique(x, return_counts=True)
    large = Fit(FAMILIES["student-t"], sample_of(x))
    table = Fit(FAMILIES["student-t"], sample_of(values, weights=counts))
    assert large.likelihood.summary.width < 2000
    assert large.mle.theta == pytest.approx(table.mle.theta, rel=1e-7, abs=1e-9)
    gap = (large.intervals.parameters - table.intervals.parameters) / table.standard_errors[:, None]
    assert np.abs(gap).max() < 1e-3
