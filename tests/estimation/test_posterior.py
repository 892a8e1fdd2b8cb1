"""Posteriors by integration, against closed forms and SciPy's integrators."""

import numpy as np
import pytest
from scipy import integrate, interpolate, optimize, stats
from scipy.special import gammaln

from service.errors import TooLarge
from service.estimation.bayes.posterior import posterior
from service.estimation.fit import Fit, Options
from service.estimation.sample import Sample
from service.families.family import Belief, Model
from service.families.registry import family_named

INF = np.inf
MARKS = np.array([62.0, 71, 58, 79, 66, 74, 69, 61])
LIVES = np.array([0.8, 1.1, 1.9, 2.2, 2.4, 2.9, 3.3, 3.4, 4.1, 4.6, 5.2, 6.8])


def solve(name, x, *, priors=None, fixed=None, confidence=0.95, **columns):
    family = family_named(name).holding({k: np.array(v) for k, v in (fixed or {}).items()})
    models = {
        k: Model(family_named(f), np.array(t, float)) for k, (f, *t) in (priors or {}).items()
    }
    sample = Sample(np.atleast_2d(x) * 1.0, **{k: np.atleast_2d(c) for k, c in columns.items()})
    return posterior(Fit(family, sample, Options(Belief(models), confidence)))[0]


def by_integration(name, x, **options):
    """A truncation that excludes nothing, yet rules the closed forms out."""
    return solve(name, x, above=1e300, **options)


def assert_matches(result, row, mean, ends, tolerance=1e-4):
    assert result.proper.all()
    found = [result.means[row, 0], *result.intervals[row, :, 0]]
    np.testing.assert_allclose(found, [mean, *ends], rtol=0, atol=tolerance * (ends[1] - ends[0]))


def assert_follows(result, row, distribution, confidence=0.95):
    assert_matches(result, row, distribution.mean(), distribution.interval(confidence))


def by_quad(density, *breaks):
    """The mean and the 95% interval of a density that is smooth between the breaks."""

    def up_to(end, function=density):
        edges = np.unique(np.minimum(breaks, end))
        return sum(
            integrate.quad(function, *edges[i : i + 2], epsabs=0)[0] for i in range(len(edges) - 1)
        )

    total = up_to(breaks[-1])
    ends = [
        optimize.brentq(lambda end, p=p: up_to(end) / total - p, breaks[0], breaks[-1], rtol=1e-8)
        for p in (0.025, 0.975)
    ]
    return up_to(breaks[-1], lambda t: t * density(t)) / total, ends


def assert_like_grid(result, log_density, *grids, tolerance=2e-4):
    density = np.exp(log_density - log_density.max())
    for row, grid in enumerate(grids):
        marginal = density
        for other in reversed([other for other in range(len(grids)) if other != row]):
            marginal = integrate.simpson(marginal, x=grids[other], axis=other)
        fine = np.linspace(grid[0], grid[-1], 100_001)
        marginal = interpolate.CubicSpline(grid, marginal)(fine)
        below = integrate.cumulative_trapezoid(marginal, initial=0)
        ends = np.interp([0.025, 0.975], below / below[-1], fine)
        assert_matches(result, row, np.average(fine, weights=marginal), ends, tolerance)


@pytest.mark.parametrize("n", [2, 3, 4, 8, 5000])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-50, 0), (1e50, 0), (1, 1e9)])
def test_normal_reference_posterior(n, unit, offset):
    x = np.random.default_rng(n).integers(0, 50, n) * unit + offset
    result = by_integration("normal", x)
    location = stats.t(n - 1, x.mean(), stats.sem(x - offset))
    assert_matches(result, 0, x.mean() if n > 2 else np.nan, location.interval(0.95))
    assert_follows(result, 1, stats.invgamma((n - 1) / 2, scale=n * np.var(x - offset) / 2))


@pytest.mark.parametrize("confidence", [0.5, 0.9999])
def test_other_levels(confidence):
    result = by_integration("normal", MARKS, confidence=confidence)
    assert_follows(result, 0, stats.t(7, MARKS.mean(), stats.sem(MARKS)), confidence)


def test_the_closed_form_gets_its_offset_back():
    assert_follows(
        solve("normal", MARKS + 1e9), 0, stats.t(7, MARKS.mean() + 1e9, stats.sem(MARKS))
    )


@pytest.mark.parametrize("shape", [0.01, 0.5, 3])
def test_no_failures_and_so_no_mle(shape):
    result = solve("exponential", [2, 3], upper=[INF, INF], priors={"rate": ("gamma", shape, 1)})
    assert_follows(result, 0, stats.gamma(shape, scale=1 / 6))


@pytest.mark.parametrize("successes", [0, 3, 10])
def test_a_probability_under_the_reference_prior(successes):
    result = solve(
        "bernoulli",
        [0, 1],
        weights=[10.0 - successes, successes],
        priors={"p": ("uniform", 0.2, 1)},
    )
    whole = stats.beta(successes + 1, 11 - successes)
    assert_matches(result, 0, *by_quad(whole.pdf, 0.2, 1))
    result = by_integration("geometric", [0] * 5 + [successes], weights=np.ones(6))
    assert_follows(result, 0, stats.beta(6.5, successes + 0.5))


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_the_gamma_ridge(scale):
    x, n = 1 + (LIVES - 3) * scale / 4, len(LIVES)
    gap = -np.log1p(x / x.mean() - 1).mean() + (x / x.mean() - 1).mean()
    if scale < 1:  # for huge shapes, Stirling's formula leaves a gamma distribution
        assert_follows(solve("gamma", x), 0, stats.gamma((n - 1) / 2, scale=1 / (n * gap)))
    else:

        def density(a):
            return np.exp(gammaln(n * a) - n * gammaln(a) - n * a * (np.log(n) + gap)) / a

        assert_matches(solve("gamma", x), 0, *by_quad(density, 0.01, 5, 60))


def test_uniform_ends():
    # Under flat priors, the gap past either extreme is Lomax.
    result, gap = solve("uniform", MARKS), stats.lomax(len(MARKS) - 2, scale=21)
    assert_matches(result, 1, 79 + gap.mean(), 79 + np.array(gap.interval(0.95)))
    assert_matches(result, 0, 58 - gap.mean(), 58 - np.array(gap.interval(0.95))[::-1])


def test_pareto_shape():
    total = np.log(LIVES / LIVES.min()).sum()
    assert_follows(solve("pareto", LIVES), 0, stats.gamma(len(LIVES) - 1, scale=1 / total))


@pytest.mark.parametrize("unit", [1, 1e20])
def test_a_limit_parameter_that_has_a_unit(unit):
    def density(mean):
        return mean**-1.5 * ((MARKS / mean - 1) ** 2 / MARKS).sum() ** -4

    mean, ends = by_quad(density, 1, 60, 75, 1000)
    result = solve("inverse-gaussian", MARKS * unit)
    assert_matches(result, 0, mean * unit, np.multiply(ends, unit))


def test_laplace_kinks():
    expected = by_quad(lambda m: np.abs(MARKS - m).mean() ** -8, -1000, *np.sort(MARKS), 1000)
    assert_matches(solve("laplace", MARKS), 0, *expected)


@pytest.mark.parametrize(
    ("prior", "density", "breaks"),
    [
        (("laplace", 70, 0.5), stats.laplace(70, 0.5).pdf, (40, 70, 100)),
        (("uniform", 90, 95), lambda _: 1, (90, 95)),
        (("pareto", 3, 68), lambda m: m**-4, (68, 100)),
        (("gamma", 0.5, 0.1), stats.gamma(0.5, scale=10).pdf, (40, 100)),
    ],
)
def test_priors_with_corners(prior, density, breaks):
    result = solve("normal", MARKS, fixed={"variance": 50.0}, priors={"mean": prior})
    assert_matches(
        result, 0, *by_quad(lambda m: np.exp(-0.08 * (m - 67.5) ** 2) * density(m), *breaks)
    )
    assert result.means[1, 0] == 50


def test_two_humps_far_apart():
    """The data say 0 and the prior 1000, with a valley between them that is 1e-70 deep."""
    x, sd = stats.norm.ppf((np.arange(50) + 0.5) / 50), 38.5

    def density(mean):
        return np.exp(340 - 25 * np.log(x.var() + mean**2) - ((mean - 1000) / sd) ** 2 / 2)

    priors = {"mean": ("normal", 1000, sd**2), "variance": ("gamma", 0, 0)}
    mean, ends = by_quad(density, -5, 5, 400, 1400)
    assert ends[0] < 1 < 700 < ends[1]
    assert_matches(solve("normal", x, priors=priors), 0, mean, ends)


def test_a_hump_for_each_cluster():
    x = np.repeat([-10.0, 10.0], 5)

    def density(location):
        return (1 / (1 + (10 * (x - location)) ** 2)).prod() * 1e23

    result = solve("student-t", x, fixed={"scale": 0.1, "df": 1.0})
    assert_matches(result, 0, *by_quad(density, -12, -10, -8, 0, 8, 10, 12))


@pytest.mark.parametrize("weight", [1e6, 1e10])
def test_huge_weights(weight):
    n = 8 * weight
    result = by_integration("normal", MARKS, weights=np.full(8, weight))
    assert_follows(result, 0, stats.t(n - 1, 67.5, np.sqrt(44.25 / (n - 1))))


def test_a_vague_prior_whose_median_is_tiny():
    def density(variance):
        return variance ** (0.001 - 1 - 3.5) * np.exp(-177 / variance - 0.001 * variance)

    result = solve("normal", MARKS, priors={"variance": ("gamma", 0.001, 0.001)})
    assert_matches(result, 1, *by_quad(density, 1, 50, 500, 20_000))


def test_censored_weibull():
    x, upper = np.minimum(LIVES, 4.5), np.where(LIVES > 4.5, INF, LIVES)
    shapes, scales = np.linspace(0.3, 9, 301), np.geomspace(0.5, 40, 801)
    model = stats.weibull_min(shapes[:, None, None], scale=scales[:, None])
    logs = np.where(upper == INF, model.logsf(x), model.logpdf(x)).sum(axis=-1)
    logs += stats.gamma(8, scale=1 / 4).logpdf(shapes)[:, None] + stats.lognorm(
        0.5, scale=4
    ).logpdf(scales)
    priors = {"shape": ("gamma", 8, 4), "scale": ("lognormal", np.log(4), 0.25)}
    assert_like_grid(solve("weibull", x, upper=upper, priors=priors), logs, shapes, scales)


def test_three_parameters_with_a_moving_support():
    x = stats.genextreme(0.1).ppf((np.arange(40) + 0.5) / 40)
    grids = np.linspace(-1.2, 1.2, 61), np.linspace(0.45, 2.4, 61), np.linspace(-0.9, 0.9, 61)
    location, scale, shape = np.ix_(*grids)
    logs = sum(stats.genextreme.logpdf(value, -shape, location, scale) for value in x)
    assert_like_grid(solve("gev", x), logs - np.log(scale), *grids)


def test_a_size_that_the_data_leave_to_its_prior():
    x = np.array([3, 4, 5, 4, 3, 4, 5, 4, 4, 3, 5, 4, 6, 2, 4, 4])
    steps = np.concatenate([np.arange(count) for count in x])

    def density(size):
        rising = np.log1p(steps / size).sum()
        likelihood = np.exp(rising - (x + size).sum() * np.log1p(4 / size) + x.sum())
        return likelihood * np.exp(-((np.log(size) - 2) ** 2) / 18) / size

    result = solve("negative-binomial", x, fixed={"mean": 4.0})
    assert_matches(result, 1, *by_quad(density, *np.geomspace(0.1, 1e11, 7)))


@pytest.mark.parametrize(
    ("name", "x", "options"),
    [
        ("student-t", LIVES, {"priors": {"location": ("normal", 0, 100)}}),
        ("student-t", LIVES, {"priors": {"df": ("gamma", 0, 0)}}),
        ("normal-mixture", np.append(LIVES, MARKS), {}),
        ("gamma", [2, 2, 2], {}),
        ("uniform", MARKS, {"priors": {"upper": ("uniform", 0, 70)}}),
        ("weibull", [2, 3], {"upper": [INF, INF]}),
        ("uniform", [2, 3], {}),
        ("negative-binomial", [0, 0, 0], {}),
        ("logistic", [2], {"priors": {"location": ("logistic", 0, 1)}}),
        ("normal", [2, 2, 2, 2], {"priors": {"mean": ("logistic", 0, 1)}}),
        ("exponential", [2, 3], {"upper": [INF, INF], "priors": {"rate": ("gamma", 0, 1)}}),
    ],
)
def test_improper_posteriors(name, x, options):
    result = solve(name, x, **options)
    assert not result.proper.any()
    assert np.isnan(result.intervals).all()


def test_a_batch_equals_its_samples():
    x = np.array([LIVES, LIVES**2 * 1e9, np.full(12, 3.0), 1e9 + LIVES])
    together = solve("gumbel", x)
    assert together.proper.tolist() == [True, True, False, True]
    for index, row in enumerate(x):
        for whole, single in zip(together, solve("gumbel", row), strict=True):
            np.testing.assert_allclose(whole[..., index], single[..., 0], rtol=1e-5)


def test_too_many_integrals_are_refused():
    with pytest.raises(TooLarge):
        solve("gumbel", np.tile(LIVES, (20_000, 1)))
