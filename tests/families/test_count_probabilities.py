"""Masses and tails of the count families against mpmath, at edges and far out."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.families.bernoulli import Bernoulli
from service.families.beta_binomial import BetaBinomial
from service.families.binomial import Binomial
from service.families.geometric import Geometric
from service.families.negative_binomial import NegativeBinomial
from service.families.poisson import Poisson
from service.families.values import Values
from service.families.zero_inflated_poisson import ZeroInflatedPoisson

INF = np.inf


@pytest.fixture(autouse=True)
def quiet_and_precise():
    with np.errstate(all="ignore"), mp.workdps(120):
        yield


def poisson(x, mean):
    return mean**x * mp.exp(-mean) / mp.factorial(x)


def binomial(x, n, p):
    return mp.binomial(n, x) * p**x * (1 - p) ** (n - x)


def negative_binomial(x, mean, size):
    if size == INF:
        return poisson(x, mean)
    q = mean / (size + mean)
    return mp.rf(size, x) / mp.factorial(x) * (1 - q) ** size * q**x


def beta_binomial(x, n, p, c):
    if c == INF:
        return binomial(x, n, p)
    return mp.binomial(n, x) * mp.rf(p * c, x) * mp.rf((1 - p) * c, n - x) / mp.rf(c, n)


def mass(family, x, theta):
    x, size, theta = mp.mpf(x), mp.mpf(family.size), [mp.mpf(value) for value in theta]
    match family:
        case Binomial():
            return binomial(x, size, *theta)
        case BetaBinomial():
            return beta_binomial(x, size, *theta)
        case Geometric():
            return theta[0] * (1 - theta[0]) ** x
        case Poisson():
            return poisson(x, theta[0] * size)
        case NegativeBinomial():
            return negative_binomial(x, theta[0] * size, theta[1])
    return theta[1] * (x == 0) + (1 - theta[1]) * poisson(x, theta[0] * size)


def logs(probabilities):
    return np.array([float(mp.log(p)) if p > 0 else -INF for p in probabilities])


SMALL = [
    *((Bernoulli(), [p]) for p in (0, 1e-20, 0.3, 1)),
    *((Binomial(size=n), [p]) for n in (0, 1, 25) for p in (0, 1e-3, 0.6, 1)),
    *((Geometric(), [p]) for p in (1e-15, 0.2, 0.99, 1)),
    *((Poisson(size=e), [rate]) for e in (0, 2.5) for rate in (0, 0.1, 4, 5000)),
    *((ZeroInflatedPoisson(size=2), [r, i]) for r in (0, 0.1, 900) for i in (0, 1e-14, 0.7)),
    *(
        (NegativeBinomial(size=2), [mean, size])
        for mean in (0, 0.1, 6, 5000)
        for size in (1e-9, 0.4, 30, 1e12, 1e18, 1e24, INF)
    ),
    *(
        (BetaBinomial(size=n), [p, concentration])
        for n in (0, 25)
        for p in (0, 1e-3, 0.6, 1)
        for concentration in (1e-9, 0.4, 30, 1e12, 1e24, INF)
    ),
]


@pytest.mark.parametrize(("family", "theta"), SMALL)
def test_mass_and_both_tails(family, theta):
    x = np.arange(min(family.ceiling, 25) + 1.0)
    masses = [mass(family, value, theta) for value in x]
    below = np.cumsum(masses)
    below[x == family.ceiling] = 1
    theta = np.array(theta, dtype=float)
    np.testing.assert_allclose(family.log_density(x, theta), logs(masses), rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose(family.log_cdf(x, theta), logs(below), rtol=1e-11, atol=1e-110)
    np.testing.assert_allclose(family.log_survival(x, theta), logs(1 - below), 1e-11, 1e-110)


@pytest.mark.parametrize(
    ("family", "theta"),
    [
        (Poisson(), [1e9]),
        (Binomial(size=4e9), [0.25]),
        *((NegativeBinomial(), [1e9, size]) for size in (0.3, 1e4, 1e9, 1e15, 1e30)),
        *((BetaBinomial(size=4e9), [0.25, c]) for c in (0.3, 1e4, 1e9, 1e15, 1e30)),
    ],
)
def test_huge_counts_keep_their_digits(family, theta):
    x = np.array([0, 3, 1e9 - 4e4, 1e9, 1e9 + 7, 3e9])
    expected = logs(mass(family, value, theta) for value in x)
    np.testing.assert_allclose(family.log_density(x, np.array(theta)), expected, rtol=1e-12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(-9, 5), st.floats(-4, 20), st.integers(400, 3000))
def test_the_beta_binomial_integral_equals_the_sum(log_odds, log_concentration, trials):
    family, p = BetaBinomial(size=trials), 1 / (1 + np.exp(-log_odds))
    theta = np.array([p, 10**log_concentration])
    x = np.array([0, 1, 5, trials * p // 1, trials * p // 1 + 1, trials // 2, trials - 1])
    for tail in (family.log_cdf, family.log_survival):
        summed = tail(np.arange(trials + 1.0), theta)[x.astype(int)]
        integrated = tail(x, np.repeat(theta[:, None], len(x), axis=1))
        np.testing.assert_allclose(integrated, summed, rtol=1e-9, atol=1e-300)


def test_beta_binomial_tails_for_a_billion_trials():
    # With both shapes 1 every count is as likely as any other.
    x = np.array([0, 17, 4e8, 1e9 - 1])
    log_cdf = BetaBinomial(size=1e9).log_cdf(x, np.array([0.5, 2.0]))
    np.testing.assert_allclose(log_cdf, logs(mp.mpf(k + 1) / (1e9 + 1) for k in x), rtol=1e-10)


@pytest.mark.parametrize(
    ("family", "theta"),
    [
        (Binomial(), [[0.3, 0.0, 1.0]]),
        (BetaBinomial(), [[0.3, 0.0, 1.0, 0.3], [2.0, 2.0, 2.0, INF]]),
        (Poisson(), [[0.3, 0.0]]),
        (ZeroInflatedPoisson(), [[0.3, 0.0, 0.3], [0.2, 0.2, 0.0]]),
        (NegativeBinomial(), [[0.3, 0.0, 0.3], [2.0, 2.0, INF]]),
    ],
)
@pytest.mark.parametrize("scale", [9, 90_000])
@pytest.mark.parametrize("ragged", [False, True])
def test_summaries_give_the_sum_of_the_densities(family, theta, scale, ragged):
    random = np.random.default_rng(1)
    sizes = random.integers(0, scale, (3, 12)).astype(float) if ragged else None
    family, theta = family.sized(None if ragged else scale), np.array(theta)
    x = random.binomial(sizes.astype(int) if ragged else scale, 0.2, (3, 12)).astype(float)
    x[0] = 0
    values = Values(x, random.random(x.shape), sizes)
    theta = np.repeat(theta[..., None], 3, axis=-1)
    expected = values.total(family.sized(sizes).log_density(x, theta[..., None]))
    np.testing.assert_allclose(family.log_likelihood(values, theta), expected, 1e-12, 1e-12)


@pytest.mark.parametrize(("family", "theta"), SMALL[::7])
def test_nan_parameters_pass(family, theta):
    theta, x = np.full(len(theta), np.nan), np.array([0.0])
    assert np.isnan(family.draw(np.random.default_rng(0), theta, (2,))).all()
    assert np.isnan([family.log_cdf(x, theta), family.log_survival(x, theta)]).all()
