"""Every registered one-dimensional family is the distribution that it claims to be."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from service.families.values import Values
from tests.families.references import NAMES, cases_of

PROBABILITIES = np.array([1e-6, 0.003, 0.11, 0.37, 0.52, 0.81, 0.993, 1 - 1e-6])

pytestmark = [pytest.mark.parametrize("name", NAMES), pytest.mark.usefixtures("quiet")]


def test_density_agrees_with_scipy(name):
    for case in cases_of(name):
        x = case.scipy().ppf(PROBABILITIES)
        found = case.family.log_density(x, case.theta[:, None])
        assert_allclose(found, case.scipy_log_density(x), rtol=1e-10, atol=1e-10)


def test_both_tails_agree_with_scipy(name):
    for case in cases_of(name):
        reference, theta = case.scipy(), case.theta[:, None]
        x = reference.ppf(PROBABILITIES)
        x = x[x < case.family.ceiling]
        assert_allclose(np.exp(case.family.log_cdf(x, theta)), reference.cdf(x), rtol=1e-9)
        assert_allclose(np.exp(case.family.log_survival(x, theta)), reference.sf(x), rtol=1e-9)


def test_quantiles_agree_with_scipy(name):
    for case in cases_of(name):
        found = case.family.quantile(PROBABILITIES, case.theta[:, None])
        assert_allclose(found, case.scipy().ppf(PROBABILITIES), rtol=1e-9)


def test_moments_agree_with_scipy(name):
    for case in cases_of(name):
        moments = case.family.moments(case.theta[:, None])
        found = np.ravel([moments["mean"], moments["variance"]])
        expected = np.array([case.scipy().mean(), case.scipy().var()])
        exists = np.isfinite(expected)
        assert_allclose(found[exists], expected[exists], rtol=1e-10)
        assert not np.isfinite(found[~exists]).any()


def test_draws_follow_the_distribution(name):
    for case in cases_of(name):
        x, reference = case.draw(4, 10_000), case.scipy()
        assert case.family.support.contains(x).all()
        points = reference.ppf(PROBABILITIES[1:-1])
        expected = reference.cdf(points)
        found = (x.reshape(-1, 1) <= points).mean(axis=0)
        assert (np.abs(found - expected) <= 4.5 * np.sqrt(expected * (1 - expected) / x.size)).all()


def test_log_likelihood_is_the_weighted_sum_of_the_densities(name):
    for case in cases_of(name):
        x = case.draw(3, 20)
        weights = np.random.default_rng(1).uniform(0, 3, x.shape)
        terms = case.scipy_log_density(x)
        theta = np.tile(case.theta[:, None, None], (1, 2, 3))
        for given, expected in ((None, terms), (weights, terms * weights)):
            found = case.family.log_likelihood(Values(x, given), theta)
            assert_allclose(found, [expected.sum(axis=1)] * 2, rtol=1e-10, atol=1e-9)


def test_unknown_parameters_give_no_number(name):
    case = cases_of(name)[0]
    x, unknown = case.scipy().ppf([0.3]), np.full((len(case.theta), 1), np.nan)
    family = case.family
    for function in (family.log_density, family.log_cdf, family.log_survival):
        assert not np.isfinite(function(x, unknown)).any()
    assert np.isnan(family.quantile(np.array([0.3]), unknown)).all()
