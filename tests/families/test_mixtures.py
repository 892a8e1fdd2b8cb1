"""The mixtures: their rule of collapse, their order, and the search for the best maximum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from service.estimation.fit import Fit
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.families.lognormal_mixture import LognormalMixture
from service.families.normal_mixture import NormalMixture

pytestmark = pytest.mark.usefixtures("quiet")


def hump(n, mean, sd):
    return stats.norm.ppf((np.arange(n) + 0.5) / n, mean, sd)


def fit_of(x, components=2, **fixed):
    fixed = {name: np.array(value, dtype=float) for name, value in fixed.items()}
    return Fit(NormalMixture(fixed=fixed, components=components), Sample(x[None]))


def best_by_em(x, components):
    """The highest admissible maximum that plain EM converges to from many random starts."""
    random, shape = np.random.default_rng(0), (40, components, 1)
    weights, means = np.full(shape, 1 / components), random.choice(x, shape)
    variances = x.var() * random.uniform(0.1, 1, shape) ** 4
    for _ in range(800):
        earlier = variances
        parts = weights * np.exp(-((x - means) ** 2) / (2 * variances)) / np.sqrt(variances)
        held = parts / parts.sum(axis=1, keepdims=True)
        counts = held.sum(axis=-1, keepdims=True)
        weights, means = counts / len(x), (held * x).sum(axis=-1, keepdims=True) / counts
        variances = (held * (x - means) ** 2).sum(axis=-1, keepdims=True) / counts
    narrow = variances < variances.max(axis=1, keepdims=True) / 100
    admissible = (counts >= np.where(narrow, 30, 5)).all(axis=(1, 2))
    admissible &= (np.abs(variances / earlier - 1) < 1e-6).all(axis=(1, 2))
    return np.log(parts.sum(axis=1) / np.sqrt(2 * np.pi)).sum(axis=-1)[admissible].max()


@pytest.mark.parametrize("components", range(1, 7))
def test_em_from_many_starts_finds_nothing_better(components):
    random = np.random.default_rng(components)
    member = random.integers(components, size=30 * components)
    x = random.normal(2.5 * member, random.uniform(0.4, 1.5, components)[member])
    fit = fit_of(x, components)
    assert fit.log_likelihood(fit.mle.theta)[0] > best_by_em(x, components) - 1e-8
    weights, means, _ = fit.mle.theta.reshape(3, components)
    assert_allclose(weights.sum(), 1)
    assert (np.diff(means) > 0).all()


def test_a_narrow_component_counts_once_it_holds_thirty():
    narrow, collapsed = (fit_of(np.append(hump(200, 0, 1), hump(n, 1, 1e-3))) for n in (35, 20))
    assert_allclose(narrow.mle.theta[[1, 3, 5], 0], [35 / 235, 1, 1e-6], rtol=0.06)
    assert not (collapsed.mle.theta[4:] < 1e-3).any()


@pytest.mark.parametrize("others", [11, 23, 57, 200, 2500])
def test_a_cluster_of_exactly_five_counts(others):
    fit = fit_of(np.append(hump(others, 0, 1), hump(5, 30, 1)))
    assert_allclose(fit.mle.theta[[1, 3], 0], [5 / (others + 5), 30], rtol=1e-6)


def test_too_few_values_for_the_components():
    assert fit_of(hump(9, 0, 1)).mle.status[0] == Status.COLLAPSED


def test_fixed_values_keep_their_places():
    x = np.append(hump(70, 0, 1), hump(30, 20, 1))
    assert_allclose(fit_of(x, weights=[0.3, 0.7]).mle.theta[2:4, 0], [20, 0], atol=1e-6)
    assert_allclose(fit_of(x, means=[20, 0]).mle.theta[:2, 0], [0.3, 0.7], atol=1e-6)
    assert_allclose(fit_of(x, variances=[1, 1]).mle.theta[2:4, 0], [0, 20], atol=1e-6)


def test_the_lognormal_mixture_is_the_normal_one_of_the_logs():
    x = np.append(hump(60, 0, 1), hump(40, 2.5, 0.5))
    found = Fit(LognormalMixture(), Sample(np.exp(x)[None])).mle.theta
    assert_allclose(found, fit_of(x).mle.theta, rtol=1e-6, atol=1e-7)


def test_both_tails_keep_their_digits():
    family, theta = NormalMixture(), np.array([[0.25], [0.75], [0], [3], [1], [1]])
    x = np.array([-20.0, 200.0])
    assert_allclose(family.log_survival(x, theta)[0], -0.25 * stats.norm.cdf(-20), rtol=1e-12)
    assert_allclose(family.log_survival(x, theta)[1], np.log(0.75) + stats.norm.logsf(197))


def test_weights_must_sum_to_one():
    assert NormalMixture().conflict(np.array([0.5, 0.6, 0, 1, 1, 1]))
    assert not NormalMixture().conflict(np.array([0.4, 0.6, 0, 1, 1, 1]))


def test_a_large_rounded_sample_is_searched_as_its_frequency_table():
    x = np.random.default_rng(1).lognormal(4, 0.8, 100_000).round()
    values, counts = np.unique(x, return_counts=True)
    repeated = Fit(LognormalMixture(), Sample(x[None]))
    tabled = Fit(LognormalMixture(), Sample(values[None], counts[None] * 1.0))
    assert repeated.likelihood.summary.width == len(values)
    assert_allclose(repeated.mle.theta, tabled.mle.theta, rtol=1e-7)


def test_a_stray_count_between_distant_modes_keeps_its_probability():
    edges = np.arange(0, 120, 2.0)
    modes = (5000 * stats.norm.cdf(edges, 20, 3)) + (3000 * stats.norm.cdf(edges, 90, 3))
    counts = np.diff(modes).round()
    counts[27] = 1
    low, high, counts = (column[None, counts > 0] for column in (edges[:-1], edges[1:], counts))
    fit = Fit(NormalMixture(), Sample(low, counts, upper=high))
    # By Nelder–Mead, with each component's probability taken from its nearer tail.
    assert fit.log_likelihood(fit.mle.theta)[0] == pytest.approx(-20092.853, abs=1e-3)


@pytest.mark.parametrize("probability", [1e-200, 1e-5, 0.3, 0.5, 0.7, 0.99, 1 - 1e-12])
@pytest.mark.parametrize("distance", [0, 3, 40])
def test_a_quantile_has_its_probability(probability, distance):
    weights, means, sds = np.array([[0.6, 0.4], [0, distance], [1, 0.1]])
    x = NormalMixture().quantile(np.array([probability]), np.r_[weights, means, sds**2])
    assert weights @ stats.norm.cdf(x, means, sds) == pytest.approx(probability, rel=1e-9, abs=0)
    assert weights @ stats.norm.sf(x, means, sds) == pytest.approx(1 - probability, rel=1e-9, abs=0)
