"""The families on positive values and proportions, at parameters where plain formulas fail."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from service.estimation.fit import Fit
from service.estimation.sample import Sample
from service.families.beta import Beta
from service.families.family import Method
from service.families.gamma import Gamma
from service.families.inverse_gamma import InverseGamma
from service.families.inverse_gaussian import InverseGaussian
from service.families.lognormal import Lognormal
from service.families.pareto import Pareto
from service.families.values import Values

pytestmark = pytest.mark.usefixtures("quiet")


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(250):
        yield


def column(*theta):
    return np.array(theta, dtype=float)[:, None]


def sample(family, *theta, n=12):
    return Values(family.draw(np.random.default_rng(3), column(*theta)[..., None], (1, n)))


def average(function, values):
    return mp.fsum(function(mp.mpf(x)) for x in values.x[0]) / values.x.size


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
@pytest.mark.parametrize("shape", [0.03, 1, 30, 1e4, 1e14, 1e24])
def test_gamma_estimate_solves_the_likelihood_equation(shape, unit):
    values = sample(Gamma(), shape, 1 / unit)
    found, rate = Gamma().estimate(values)[:, 0]
    mean = average(lambda x: x, values)
    gap = mp.log(mean) - average(mp.log, values)
    assert_allclose(float(mp.log(found) - mp.digamma(found)), float(gap), rtol=1e-11)
    assert_allclose(found / rate, float(mean), rtol=1e-15)


def test_gamma_estimate_sees_one_tiny_value_among_many_close_ones():
    values = Values(np.array([[1e-30, 1.0, 1.001]]), np.array([[1, 1e7, 1e7]]))
    shape = Gamma().estimate(values)[0, 0]
    n, close = mp.mpf(2e7 + 1), mp.mpf(1.001)
    gap = mp.log(1e7 * (1 + close) / n) - (mp.log(1e-30) + 1e7 * mp.log(close)) / n
    assert_allclose(float(mp.log(shape) - mp.digamma(shape)), float(gap), rtol=1e-11)


@pytest.mark.parametrize(
    ("shape", "rate", "x"), [(1e14, 0.5, 2.0000003e14), (0.001, 1e-100, 1e-300), (3, 2, 5000)]
)
def test_gamma_density(shape, rate, x):
    a, z = mp.mpf(shape), mp.mpf(rate) * x
    expected = a * mp.log(z) - z - mp.loggamma(a) - mp.log(x)
    assert_allclose(Gamma().log_density(np.array([x]), column(shape, rate)), float(expected), 1e-14)


def test_gamma_tails_where_the_standardised_value_underflows():
    lower = mp.gammainc(0.001, 0, mp.mpf("1e-400"), regularized=True)
    expected = [[float(mp.log(lower))], [float(mp.log1p(-lower))]]
    theta, x = column(0.001, 1e-100), np.array([1e-300])
    gamma, inverse = Gamma(), InverseGamma()
    assert_allclose([gamma.log_cdf(x, theta), gamma.log_survival(x, theta)], expected, 1e-13)
    assert_allclose([inverse.log_survival(1 / x, theta), inverse.log_cdf(1 / x, theta)], expected)


@pytest.mark.parametrize(
    ("family", "theta"),
    [
        (Gamma(), (1e9, 3)),
        (InverseGamma(), (1e9, 3)),
        (Beta(), (3e9, 1e10)),
        (InverseGaussian(), (1, 1e9)),
        (InverseGaussian(), (1e100, 1e91)),
        (InverseGaussian(), (np.inf, 2)),
    ],
)
def test_quantiles_invert_both_tails(family, theta):
    p = np.array([1e-12, 1e-6, 0.2, 0.5, 0.7, 1 - 1e-6, 1 - 1e-12])
    x = family.quantile(p, column(*theta))
    assert_allclose(family.log_cdf(x, column(*theta)), np.log(p), rtol=1e-9)
    assert_allclose(family.log_survival(x, column(*theta)), np.log1p(-p), rtol=1e-9)


def test_beta_quantiles_reach_the_normal_limit():
    p, theta = np.array([0.001, 0.5, 0.9]), column(1e20, 3e20)
    mean, sd = Beta().mean_and_sd(theta)
    assert_allclose((Beta().quantile(p, theta) - mean) / sd, stats.norm.ppf(p), atol=1e-5)


@pytest.mark.parametrize("family", [Gamma(), InverseGamma(), Beta()])
def test_draws_at_tiny_shapes_stay_in_the_support(family):
    assert family.support.contains(sample(family, 0.002, 0.002, n=1000).x).all()


@pytest.mark.parametrize(
    "theta", [(0.02, 0.1), (2, 5), (0.3, 1e100), (6e13, 2800), (3e13, 1e14), (1e6, 0.5)]
)
def test_beta_estimate_is_a_fixed_point_of_exact_newton_steps(theta):
    values = sample(Beta(), *theta)
    a, b = map(mp.mpf, Beta().estimate(values)[:, 0])
    of_a = average(mp.log, values) - mp.digamma(a) + mp.digamma(a + b)
    of_b = average(lambda x: mp.log1p(-x), values) - mp.digamma(b) + mp.digamma(a + b)
    shared = mp.psi(1, a + b)
    aa, bb = mp.psi(1, a) - shared, mp.psi(1, b) - shared
    determinant = aa * bb - shared**2
    assert abs(bb * of_a + shared * of_b) / determinant < 1e-10 * a
    assert abs(shared * of_a + aa * of_b) / determinant < 1e-10 * b

    axes = Beta().error_axes(values, column(a, b))[..., 0]
    covariance = [[float(c / (12 * determinant)) for c in r] for r in ((bb, shared), (shared, aa))]
    assert_allclose(axes @ axes.T, covariance, rtol=1e-10)


@pytest.mark.parametrize("ratio", [1e-14, 1e-3, 1, 1e3, 1e12])
def test_inverse_gaussian_tails(ratio):
    x = np.array([1e-15, 1e-3, 0.6, 1 - 1e-6, 1, 1 + 3e-6, 4, 1e3, 1e8, 1e17])
    theta = column(1, ratio)
    found = InverseGaussian().log_cdf(x, theta), InverseGaussian().log_survival(x, theta)
    for value, log_cdf, log_survival in zip(map(mp.mpf, x), *found, strict=True):
        root = mp.sqrt(ratio / value)
        mirrored = mp.exp(2 * mp.mpf(ratio)) * mp.ncdf(-root * (value + 1))
        lower, upper = mp.ncdf(root * (value - 1)), mp.ncdf(root * (1 - value))
        assert_allclose(log_cdf, float(mp.log(lower + mirrored)), rtol=1e-11, atol=1e-200)
        assert_allclose(log_survival, float(mp.log(upper - mirrored)), rtol=1e-11, atol=1e-200)


def test_inverse_gaussian_with_an_infinite_mean_is_levy():
    x, theta, levy = np.array([0.1, 2, 1e6]), column(np.inf, 3), stats.levy(scale=3)
    assert_allclose(InverseGaussian().log_density(x, theta), levy.logpdf(x), rtol=1e-13)
    assert_allclose(InverseGaussian().log_cdf(x, theta), levy.logcdf(x), rtol=1e-11)
    assert stats.kstest(sample(InverseGaussian(), np.inf, 3, n=5000).x[0], levy.cdf).pvalue > 0.01


def test_lognormal_variance_of_timestamps():
    values = Values(1.7e9 + np.array([[0.001, 0.004, 0.002, 0.009]]))
    mean = average(mp.log, values)
    expected = average(lambda x: (mp.log(x) - mean) ** 2, values)
    assert_allclose(Lognormal().estimate(values)[1], float(expected), rtol=1e-12)


@pytest.mark.parametrize(
    ("family", "theta", "reference"),
    [
        (Gamma(), (3, 2), stats.gamma(3, scale=0.5).logpdf),
        (Gamma(), (1, 2), stats.expon(scale=0.5).logpdf),
        (Gamma(), (3, 0), lambda x: 2 * np.log(x)),
        (Gamma(), (0, 0), lambda x: -np.log(x)),
        (InverseGamma(), (3, 2), stats.invgamma(3, scale=2).logpdf),
        (InverseGamma(), (0, 0), lambda x: -np.log(x)),
        (Beta(), (3, 2), stats.beta(3, 2).logpdf),
        (Beta(), (1, 4), stats.beta(1, 4).logpdf),
        (Beta(), (0, 0), lambda x: -np.log(x * (1 - x))),
        (Lognormal(), (0, 1), stats.lognorm(1).logpdf),
        (InverseGaussian(), (1, 1), stats.invgauss(1).logpdf),
    ],
)
def test_priors_are_densities_up_to_a_constant_also_at_the_ends(family, theta, reference):
    x = np.array([0.5, 0, 0.1, 0.9, 1])
    found, expected = family.log_prior(x, np.array(theta, dtype=float)), reference(x)
    assert_allclose(found - found[0], expected - expected[0], atol=1e-13)


def test_pareto_claims_no_unbiased_estimate_from_less_than_one_observation():
    fit = Fit(Pareto(), Sample(np.array([[1.0, 2.0]]), np.full((1, 2), 0.3)))
    assert (fit.unbiased.methods == Method.NONE).all()


def test_beta_quantiles_where_scipy_is_wrong():
    p, theta = np.array([0.025, 0.975]), np.array([[[1000], [1e9]], [[1e9], [1000]]])
    assert_allclose(stats.beta.cdf(Beta().quantile(p, theta), *theta), [p, p], rtol=1e-7)
