"""Tails, limits and exact results of the location-scale, extreme-value and uniform families."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from service.estimation.fit import Fit, Options
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.families.registry import FAMILIES

pytestmark = pytest.mark.usefixtures("quiet")

T, GEV, PARETO = (FAMILIES[name] for name in ("student-t", "gev", "generalized-pareto"))
FUNCTIONS = ("log_density", "log_cdf", "log_survival")


def column(*theta):
    return np.array(theta, dtype=float)[:, None]


def fit_of(name, x, weights=None, **fixed):
    family = FAMILIES[name].holding({key: np.array(float(v)) for key, v in fixed.items()})
    return Fit(family, Sample(np.array([x], dtype=float), weights and np.array([weights])))


@pytest.mark.parametrize("df", [0.05, 1, 7.5, 49.9, 50.1, 3000, 1e12])
@pytest.mark.parametrize("z", [0.3, 9, 45, 1e6, 1e200])
def test_student_t_keeps_its_digits_far_out(df, z):
    with mp.workdps(60):
        nu, square = mp.mpf(df), mp.mpf(z) ** 2
        density = -mp.log(mp.beta(nu / 2, 0.5) * mp.sqrt(nu)) - (nu + 1) / 2 * mp.log1p(square / nu)
        # The tail over the density, with t = z eᵘ.
        step = min(1 / square + 1 / nu, 1 + 1 / nu)
        mills = mp.quad(
            lambda u: (
                mp.exp(u) * ((nu + square * mp.exp(2 * u)) / (nu + square)) ** (-(nu + 1) / 2)
            ),
            [0, step, 8 * step, 60 * step, 500 * step],
        )
        tail = density + mp.log(z * mills)
        expected = [float(density), float(mp.log1p(-mp.exp(tail))), float(tail)]
    found = [getattr(T, name)(np.array([z]), column(0, 1, df))[0] for name in FUNCTIONS]
    assert_allclose(found, expected, rtol=1e-11, atol=1e-300)


@pytest.mark.parametrize("df", [1.5, 3, 10, 20, 40, 1e4, np.inf])
def test_student_t_quantiles_invert_the_far_tail(df):
    probabilities, theta = 10.0 ** -np.array([2, 8, 20, 50, 100, 200, 280]), column(0, 1, df)
    assert_allclose(
        T.log_cdf(T.quantile(probabilities, theta), theta), np.log(probabilities), 1e-11
    )


@pytest.mark.parametrize(
    ("family", "theta", "limit"),
    [
        (T, (1, 2, np.inf), stats.norm(1, 2)),
        *((GEV, (1, 2, shape), stats.gumbel_r(1, 2)) for shape in (0, 1e-15, -1e-15)),
        *((PARETO, (2, shape), stats.expon(0, 2)) for shape in (0, 1e-15, -1e-15)),
    ],
)
def test_limits_are_met_smoothly(family, theta, limit):
    x, theta = np.array([1e-9, 0.5, 3, 40, 100]), column(*theta)
    for name, expected in zip(FUNCTIONS, (limit.logpdf, limit.logcdf, limit.logsf), strict=True):
        assert_allclose(getattr(family, name)(x, theta), expected(x), rtol=1e-11)
    assert_allclose(np.ravel(family.mean_and_sd(theta)), [limit.mean(), limit.std()], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "theta", "x", "expected"),
    [
        ("gev", (0, 1, 0.5), -3, (-np.inf, -np.inf, 0)),
        ("gev", (0, 1, -0.5), 3, (-np.inf, 0, -np.inf)),
        ("gev", (0, 1, -2), 3, (-np.inf, 0, -np.inf)),
        ("generalized-pareto", (1, -2), 3, (-np.inf, 0, -np.inf)),
        ("uniform", (0, 1), -1, (-np.inf, -np.inf, 0)),
        ("uniform", (0, 1), 1, (0, 0, -np.inf)),
    ],
)
def test_past_the_end_of_the_support(name, theta, x, expected):
    found = [getattr(FAMILIES[name], f)(np.array([x], float), column(*theta))[0] for f in FUNCTIONS]
    assert found == list(expected)


@pytest.mark.parametrize(
    ("name", "x", "reference", "start"),
    [
        # Each has a lower maximum, or none, where the quartiles point.
        ("student-t", [-2.9226, -1.1145, 24.7708], stats.t, (0.6, -1.7, 1.2)),
        ("student-t", [0.1966, 0.234, 0.84, 1.5269, 12.9961, 13.2839], stats.t, (0.25, 0.22, 0.05)),
        ("generalized-pareto", [0.0003, 2.0625, 3.4541], stats.genpareto, (6.7, 0, 0.0013)),
    ],
)
def test_a_cluster_holds_the_best_maximum(name, x, reference, start):
    shape, location, scale = start
    where = {"loc": location} if location else {"floc": 0}
    expected = reference.logpdf(x, *reference.fit(x, shape, scale=scale, **where)).sum()
    fit = fit_of(name, x)
    assert expected - 1e-9 <= fit.log_likelihood(fit.mle.theta)[0] < expected + 1e-3


@pytest.mark.parametrize(
    ("name", "x", "fixed"),
    [
        ("student-t", [5, 5, 5, 5, 5, 5, 9], {}),
        ("gev", [1, 1.1, 9], {}),
        ("generalized-pareto", [1, 2, 2.6, 2.9, 3], {}),
        ("generalized-pareto", [1, 2, 9], {"shape": -1}),
    ],
)
def test_an_unbounded_likelihood_with_no_interior_maximum(name, x, fixed):
    assert fit_of(name, x, **fixed).mle.status[0] == Status.RUNS_OFF


def test_laplace_location_is_the_middle_of_the_level_stretch():
    assert fit_of("laplace", [1, 2, 6, 30]).mle.theta[0, 0] == 4
    assert fit_of("laplace", [1, 2, 6], [0.1, 0.2, 0.3]).mle.theta[0, 0] == 4


@pytest.mark.parametrize("n", [2, 3, 10, 51, 400])
def test_laplace_scale_bias_is_that_of_the_order_statistics(n):
    counts = np.arange(n + 1)

    def nearer_side(z):
        return stats.binom.pmf(counts, n, np.exp(-z) / 2) @ np.minimum(counts, n - counts)

    expected = 2 * integrate.quad(nearer_side, 0, 40, epsabs=1e-11, epsrel=1e-12)[0] / n - 1
    assert_allclose(FAMILIES["laplace"].exact_bias(column(0, 1), n)[1], expected, rtol=1e-8)


@pytest.mark.parametrize("fixed", [{}, {"lower": np.array(2.0)}, {"upper": np.array(7.0)}])
def test_uniform_intervals_cover_exactly(fixed):
    family, probabilities = FAMILIES["uniform"].holding(fixed), np.array([0.01, 0.3, 0.9])
    x = np.random.default_rng(0).uniform(2, 7, (100_000, 4))
    intervals = Fit(family, Sample(x), Options(probabilities=probabilities)).intervals
    ends = np.vstack([intervals.parameters[list(family.free_rows)], intervals.quantiles])
    truth = np.append(np.array([2, 7])[list(family.free_rows)], 2 + 5 * probabilities)[:, None]
    assert_allclose(((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean(axis=1), 0.95, atol=0.003)


@pytest.mark.parametrize("theta", [(0, 1, 0.1), (1, 0.3)])
def test_the_correction_removes_most_of_an_extreme_value_bias(theta):
    family, truth = GEV if len(theta) == 3 else PARETO, column(*theta)
    fit = Fit(family, Sample(family.draw(np.random.default_rng(0), truth[..., None], (3000, 25))))
    before, after = (np.nanmean(t[-2]) - 1 for t in (fit.mle.theta, fit.unbiased.theta))
    assert abs(after) < abs(before) / 3


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    name=st.sampled_from(["logistic", "gumbel", "laplace", "student-t", "gev"]),
    seed=st.integers(0, 1000),
    power=st.integers(-100, 100),
    offset=st.sampled_from([0, -3, 1e6]),
)
def test_the_estimate_moves_with_the_data(name, seed, power, offset):
    x, unit = np.random.default_rng(seed).logistic(size=40), 10.0**power
    expected, found = (fit_of(name, data).mle.theta[:2, 0] for data in (x, (x + offset) * unit))
    assert_allclose(found / unit - [offset, 0], expected, atol=1e-6)
