"""Estimates and intervals of the count families, against exact sums and SciPy."""

import numpy as np
import pytest
from scipy import optimize, stats

from service.estimation.fit import Fit
from service.estimation.sample import Sample
from service.families.family import Method
from service.families.registry import family_named


def fit(name, x, sizes=None, weights=None):
    x, weights, sizes = (c if c is None else np.atleast_2d(c) * 1.0 for c in (x, weights, sizes))
    return Fit(family_named(name), Sample(x, weights, sizes))


@pytest.mark.parametrize(("successes", "trials"), [(0, 15), (7, 10), (9, 9), (3, 10**6)])
def test_clopper_pearson(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="exact")
    found = fit("binomial", [successes, 0], [trials, 0]).intervals.parameters
    np.testing.assert_allclose(found.ravel(), expected, rtol=1e-5)


def test_garwood_ends_leave_the_right_tails():
    low, high = fit("poisson", [3, 0, 4], [1.5, 0.5, 2]).intervals.parameters.ravel()
    assert stats.poisson.sf(6, 4 * low) == pytest.approx(0.025)
    assert stats.poisson.cdf(7, 4 * high) == pytest.approx(0.025)


@pytest.mark.parametrize("n", [2, 5])
@pytest.mark.parametrize("p", [0.1, 0.6, 0.97])
def test_the_geometric_over_every_possible_total(n, p):
    totals = np.arange(600)
    chances = stats.nbinom.pmf(totals, n, p)
    result = fit("geometric", np.pad(totals[:, None], ((0, 0), (0, n - 1))))
    assert (result.unbiased.methods == Method.EXACT).all()
    assert result.unbiased.theta[0] @ chances == pytest.approx(p, rel=1e-12)
    low, high = result.intervals.parameters[0]
    assert chances[p < low].sum() <= 0.025
    assert chances[p > high].sum() <= 0.025


@pytest.mark.parametrize("x", [0, 4])
def test_one_geometric_count_has_no_unbiased_estimate(x):
    assert fit("geometric", [x]).unbiased.methods.item() == Method.NONE


@pytest.mark.parametrize(
    ("x", "weights"), [([0, 1, 2], [1e7, 1e4, 8]), ([0, 1, 2, 5], [9, 3, 2, 1]), ([0, 900], [1, 3])]
)
def test_zero_inflation_reproduces_the_zeros_and_the_mean(x, weights):
    rate, inflation = fit("zero-inflated-poisson", x, weights=weights).mle.theta.ravel()
    assert (1 - inflation) * rate == pytest.approx(np.average(x, weights=weights), rel=1e-12)
    assert (1 - inflation) * -np.expm1(-rate) == pytest.approx(1 - weights[0] / sum(weights), 1e-12)


def test_the_mean_is_exact_and_the_size_corrected():
    x = np.random.default_rng(0).negative_binomial(0.4, 0.02, 60)
    result = fit("negative-binomial", x)
    assert result.unbiased.methods.ravel().tolist() == [Method.EXACT, Method.CORRECTED]
    assert result.unbiased.theta[0] == pytest.approx(x.mean(), rel=1e-14)
    assert 0.9 < result.unbiased.theta[1] / result.mle.theta[1] < 1


@pytest.mark.parametrize("agreeing", [2, 12])
def test_the_higher_of_two_maxima(agreeing):
    """Large observations agree, which favours the limit, while small ones differ widely."""
    x = np.array([0, 0, 0, 0, 10, 10, 9, 1] + [5000] * agreeing)
    trials = np.array([10] * 8 + [10_000] * agreeing)

    def loss(log_concentration):
        shape = np.exp(log_concentration)
        return optimize.minimize_scalar(
            lambda p: -stats.betabinom.logpmf(x, trials, p * shape, (1 - p) * shape).sum(),
            bounds=(0.1, 0.9),
            options={"xatol": 1e-8},
        ).fun

    interior = -optimize.minimize_scalar(loss, bounds=(-3, 3)).fun
    limit = stats.binom.logpmf(x, trials, x.sum() / trials.sum()).sum()
    assert (limit > interior) == (agreeing == 12)
    result = fit("beta-binomial", x, trials)
    assert result.log_likelihood(result.mle.theta).item() == pytest.approx(max(interior, limit))


@pytest.mark.parametrize(
    ("name", "x", "sizes", "reason"),
    [
        ("binomial", [0, 0], [0, 0], "`trials` 0"),
        ("poisson", [0, 0], [0, 0], "`exposure` 0"),
        ("negative-binomial", [0, 0, 0], None, "size"),
        ("zero-inflated-poisson", [0, 0, 0], None, "inflation"),
        ("beta-binomial", [0, 1, 1], [1, 1, 1], "concentration"),
        ("beta-binomial", [0, 5, 0], [5, 5, 5], "concentration"),
    ],
)
def test_an_undetermined_parameter_is_named(name, x, sizes, reason):
    result = fit(name, x, sizes)
    assert not result.mle.found.any()
    assert reason in result.why_no_mle()
