"""The gamma-function machinery against mpmath, where plain formulas cancel or underflow."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from service.numerics import polygamma, stirling
from service.numerics.incomplete import log_incomplete_beta, log_lower_gamma, log_upper_gamma

pytestmark = pytest.mark.usefixtures("quiet")

ARGUMENTS = np.geomspace(1e-4, 1e20, 121)
SIGMAS = (-100, -6, -4.2, -0.5, 3, 4.2, 35)


def exactly(function, *columns):
    with mp.workdps(70):
        return np.array([float(function(*map(mp.mpf, row))) for row in np.broadcast(*columns)])


def log_tail_by_quadrature(log_integrand, slope, width):
    with mp.workdps(30):
        step, start = mp.sign(slope) * min(1 / abs(slope), width), log_integrand(0)
        area = mp.quad(lambda t: mp.exp(log_integrand(t * step) - start), [0, 8, 100], maxdegree=5)
        return start + mp.log(abs(step) * area)


@pytest.mark.parametrize(
    ("function", "definition"),
    [
        (
            stirling.stirling_remainder,
            lambda a: mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2,
        ),
        (polygamma.digamma_gap, lambda a: mp.log(a) - mp.digamma(a)),
        (polygamma.trigamma_gap, lambda a: a**2 * mp.psi(1, a) - a),
        (polygamma.tetragamma_gap, lambda a: -(a**3) * mp.psi(2, a) - a),
        (lambda a: stirling.log1p_minus(1 / a), lambda a: mp.log1p(1 / a) - 1 / a),
        (
            lambda a: stirling.log_gamma_ratio(a, 2.5),
            lambda a: mp.loggamma(a + 2.5) - mp.loggamma(a) - 2.5 * mp.log(a),
        ),
    ],
)
def test_remainders_keep_their_digits_together_and_alone(function, definition):
    expected = exactly(definition, ARGUMENTS)
    assert_allclose(function(ARGUMENTS), expected, rtol=1e-12)
    assert_allclose([function(a) for a in ARGUMENTS], expected, rtol=1e-12)


def test_deviance_keeps_its_digits():
    mean = ARGUMENTS + 2 * np.sqrt(ARGUMENTS)
    expected = exactly(lambda x, m: x * mp.log(x / m) + m - x, ARGUMENTS, mean)
    assert_allclose(stirling.deviance(ARGUMENTS, mean), expected, rtol=1e-13)


def test_deviance_at_the_edges():
    x, mean = np.array([0, 0, 2, 2, np.nan]), np.array([0, 3, 0, np.inf, 1])
    assert_array_equal(stirling.deviance(x, mean), [0, 3, np.inf, np.inf, np.nan])


@pytest.mark.parametrize("a", [30, 9e4, 2e5, 1e14])
def test_gamma_tails(a):
    for sigmas in SIGMAS:
        x = a * np.exp(sigmas / np.sqrt(a))

        def tail(a, x):
            constant = a * mp.log(x) - mp.loggamma(a)
            return log_tail_by_quadrature(
                lambda s: constant + a * s - x * mp.exp(s), x - a, a**-0.5
            )

        expected = exactly(tail, a, x)
        near, other = (log_lower_gamma, log_upper_gamma)[:: 1 if sigmas < 0 else -1]
        assert_allclose(near(a, x), expected, rtol=1e-11)
        assert_allclose(other(a, x), np.log1p(-np.exp(expected)), rtol=1e-8)


def test_gamma_tail_of_a_tiny_shape():
    x = np.array([1e-200, 0.5, 30, 1e4])
    expected = exactly(lambda a, x: mp.log(mp.gammainc(a, x, regularized=True)), 1e-9, x)
    assert_allclose(log_upper_gamma(1e-9, x), expected, rtol=1e-13)


@pytest.mark.parametrize(("a", "b"), [(30, 50), (5, 1e9), (2e8, 2e8), (1e9, 1e12)])
def test_beta_tails(a, b):
    def tail(a, b, x):
        constant = a * mp.log(x) + b * mp.log(1 - x) - mp.log(mp.beta(a, b))
        return log_tail_by_quadrature(
            lambda s: constant + a * s - (a + b) * mp.log1p(x * mp.expm1(s)),
            b * x - a * (1 - x),
            mp.sqrt(1 / a + 1 / b),
        )

    for sigmas in SIGMAS:
        x = expit(np.log(a / b) + sigmas * np.sqrt(1 / a + 1 / b))
        arguments = (a, b, x, 1 - x) if sigmas < 0 else (b, a, 1 - x, x)
        assert_allclose(log_incomplete_beta(*arguments), exactly(tail, a, b, x), rtol=1e-10)


def test_tails_at_the_edges():
    x = np.array([0, np.inf, np.nan])
    assert_array_equal(log_lower_gamma(2.0, x), [-np.inf, 0, np.nan])
    assert_array_equal(log_upper_gamma(2.0, x), [0, -np.inf, np.nan])
    x = np.array([0, 1, np.nan])
    assert_array_equal(log_incomplete_beta(2.0, 3.0, x, 1 - x), [-np.inf, 0, np.nan])


magnitudes = st.floats(-6, 12).map(lambda power: 10**power)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(magnitudes, magnitudes)
def test_tails_are_finite_monotone_and_complementary(a, b):
    odds = np.geomspace(1e-100, 1e100, 81)
    x, y = odds / (1 + odds), 1 / (1 + odds)
    for lower, upper in (
        (log_lower_gamma(a, b * odds), log_upper_gamma(a, b * odds)),
        (log_incomplete_beta(a, b, x, y), log_incomplete_beta(b, a, y, x)),
    ):
        assert np.isfinite([lower, upper]).all()
        assert (np.diff(lower) >= 0).all()
        assert_allclose(np.logaddexp(lower, upper), 0, atol=1e-13)
