"""Profile intervals against a plain search, and coverage and bias by simulation."""

import numpy as np
import pytest
from scipy import optimize, stats

from service.estimation.fit import Fit, Options
from service.estimation.sample import Sample
from service.families.registry import FAMILIES

DROP = stats.chi2(1).ppf(0.95) / 2
REGULAR = {
    "gamma": [3, 2],
    "inverse-gamma": [4, 2],
    "weibull": [1, 100],
    "log-logistic": [3, 5],
    "logistic": [10, 2],
    "gumbel": [10, 2],
    "beta": [2, 5],
}


def profiled(name, sample, probability=0.9):
    options = Options(interval_method="profile", probabilities=np.array([probability]))
    fit = Fit(FAMILIES[name], sample, options)
    return fit, fit.log_likelihood(fit.mle.theta)[0]


def highest(log_likelihood, low, high):
    result = optimize.minimize_scalar(
        lambda value: -log_likelihood(value), bounds=(low, high), options={"xatol": 1e-10}
    )
    return -result.fun


@pytest.mark.parametrize("failures", [2, 12])
def test_weibull_ends_lie_on_the_contour(failures):
    x = np.sort(stats.weibull_min(1.5, scale=10).rvs(20, random_state=1))
    end = x[failures - 1] * 1.2
    fit, top = profiled("weibull", Sample(x[None]).censored_at(end))

    def log_likelihood(shape, scale):
        model = stats.weibull_min(shape, scale=scale)
        return model.logpdf(x[x <= end]).sum() + (x > end).sum() * model.logsf(end)

    for scale in fit.intervals.parameters[1, :, 0]:
        best = highest(lambda k, scale=scale: log_likelihood(k, scale), 0.02, 30)
        assert best == pytest.approx(top - DROP, abs=1e-3)
    for q in fit.intervals.quantiles[0, :, 0]:
        best = highest(lambda k, q=q: log_likelihood(k, q / np.log(10) ** (1 / k)), 0.02, 30)
        assert best == pytest.approx(top - DROP, abs=1e-3)


def test_a_quantile_of_a_family_with_an_endpoint_lies_on_the_contour():
    x = stats.pareto(3, scale=2).rvs(40, random_state=2)
    fit, top = profiled("pareto", Sample(x[None]), probability=0.1)
    for q in fit.intervals.quantiles[0, :, 0]:

        def log_likelihood(scale, q=q):
            return stats.pareto(np.log(0.9) / np.log(scale / q), scale=scale).logpdf(x).sum()

        best = highest(log_likelihood, 1, min(x.min(), q))
        assert best == pytest.approx(top - DROP, abs=2e-3)


def test_an_interval_that_reaches_a_limit_is_unbounded():
    x = stats.uniform.rvs(size=40, random_state=3)
    fit, top = profiled("student-t", Sample(x[None]))
    least, most = fit.intervals.parameters[2, :, 0]
    assert fit.mle.theta[2, 0] == most == np.inf
    assert stats.t.logpdf(x, *stats.t.fit(x, fdf=least)).sum() == pytest.approx(
        top - DROP, abs=1e-3
    )


def test_a_large_sample_on_an_edge_bounds_the_other_end():
    """Without a zero, ln L falls by −n ln(1 − inflation) whatever the rate."""
    x = np.tile([15.0, 18, 21], (1, 1000))
    fit, _ = profiled("zero-inflated-poisson", Sample(x))
    assert fit.intervals.parameters[1, :, 0] == pytest.approx([0, -np.expm1(-DROP / 3000)], 1e-3)


def test_an_estimate_just_short_of_its_limit_has_a_lower_end():
    x = np.arange(-6, 6, 0.5)
    weights = np.round(44100 * stats.norm.pdf(x))
    fit, top = profiled("student-t", Sample(x[None], weights[None]))
    df = fit.intervals.parameters[2, 0, 0]
    assert 1e4 < fit.mle.theta[2, 0] < np.inf
    height = highest(lambda scale: weights @ stats.t.logpdf(x, df, 0, scale), 0.9, 1.1)
    assert top - height == pytest.approx(DROP, abs=1e-3)


def test_the_interval_of_a_count_quantile_is_its_range_over_the_region():
    x = stats.nbinom(3, 0.3).rvs(40, random_state=4).astype(float)
    fit, top = profiled("negative-binomial", Sample(x[None]))
    (means, sizes) = fit.intervals.parameters[..., 0]
    mean, size = np.meshgrid(np.linspace(*means, 300), np.geomspace(*sizes, 300))
    model = stats.nbinom(size, size / (size + mean))
    quantiles = model.ppf(0.9)[model.logpmf(x[:, None, None]).sum(axis=0) >= top - DROP]
    assert fit.intervals.quantiles[0, :, 0].tolist() == [quantiles.min(), quantiles.max()]


def simulated(name, n, censored, replications):
    family, truth = FAMILIES[name], np.array(REGULAR[name], dtype=float)
    sample = Sample(family.draw(np.random.default_rng(5), truth, (n, replications)).T)
    if censored:
        sample = sample.censored_at(family.quantile(np.array(0.5), truth))
    return Fit(family, sample, Options(probabilities=np.array([0.1]))), truth


@pytest.mark.parametrize("name", REGULAR)
@pytest.mark.parametrize(("n", "censored", "kept"), [(10, False, 0.2), (20, True, 0.5)])
def test_the_correction_removes_most_of_the_bias(name, n, censored, kept):
    fit, truth = simulated(name, n, censored, 4000 if censored else 20_000)
    before, after = (
        np.abs(np.nanmean(theta, axis=1) / truth - 1)
        for theta in (fit.mle.theta, fit.unbiased.theta)
    )
    assert (after < np.maximum(kept * before, 0.005)).all()


@pytest.mark.parametrize("name", ["normal", "logistic", "gumbel"])
def test_the_correction_adds_little_error_under_heavy_truncation(name):
    family, truth = FAMILIES[name], np.array([0.0, 1])
    x = family.quantile(np.random.default_rng(5).uniform(0.5, 1, (300, 30)), truth)
    fit = Fit(family, Sample(x, below=family.quantile(np.full((1, 1), 0.5), truth)))
    before, after = (np.nanmean(theta[0] ** 2) for theta in (fit.mle.theta, fit.unbiased.theta))
    assert after < 2 * before


@pytest.mark.parametrize("name", ["gamma", "beta"])
def test_three_close_values_get_no_correction(name):
    """The MLE's mean is infinite here, and Cox–Snell gives a shape near 0.2 for any such data."""
    fit = Fit(FAMILIES[name], Sample(np.array([[0.4, 0.5, 0.55]])))
    assert not fit.unbiased.methods.any()
    assert (fit.unbiased.theta == fit.mle.theta).all()


@pytest.mark.parametrize(
    ("name", "n", "censored", "least", "most"),
    [
        *((name, 10, False, 0.94, 0.96) for name in REGULAR),
        *((name, 20, True, 0.935, 0.97) for name in ("weibull", "logistic")),
    ],
)
def test_default_intervals_cover(name, n, censored, least, most):
    fit, truth = simulated(name, n, censored, 6000)
    with np.errstate(all="ignore"):
        truths = np.append(truth, fit.family.quantile(np.array(0.1), truth))[:, None]
    ends = np.concatenate(fit.intervals[:2])
    coverage = ((ends[:, 0] <= truths) & (truths <= ends[:, 1])).mean(axis=1)
    chance = 2 * np.sqrt(0.95 * 0.05 / 6000)
    assert ((least - chance < coverage) & (coverage < most + chance)).all()


def test_a_profile_that_levels_off_within_the_contour_has_no_end():
    """A truncated normal of growing variance tends to an exponential, which fits nearly as well."""
    x = stats.truncnorm(0.5, np.inf).rvs(15, random_state=3)
    fit, top = profiled("normal", Sample(x[None], below=np.array([[0.5]])))
    assert top - DROP < stats.expon(0.5, x.mean() - 0.5).logpdf(x).sum() < top
    assert (fit.intervals.parameters[0, 0, 0], fit.intervals.parameters[1, 1, 0]) == (
        -np.inf,
        np.inf,
    )


def test_a_profile_that_runs_into_a_spike_has_no_end():
    """Serving sizes: a component on the 49 fifties outweighs any value of the other's variance."""
    servings = {10: 1, 11.5: 1, 17: 1, 20: 8, 24: 2, 25: 7, 25.5: 2, 26: 1, 30: 6, 32: 1, 40: 18}
    servings |= {44: 1, 50: 49, 51: 11, 52.5: 1, 60: 6, 64: 1, 65: 1, 70: 3, 75: 5, 79: 3, 80: 54}
    servings |= {90: 1, 100: 19, 105: 13, 115: 2, 117: 1, 120: 1, 125: 1, 130: 26, 150: 3}
    x = np.repeat([*servings, 160, 200], [*servings.values(), 1, 3])
    fit, _ = profiled("normal-mixture", Sample(x[None]))
    assert fit.intervals.parameters[5, 1, 0] == np.inf


def test_a_quantile_is_unbounded_where_its_only_parameter_is():
    """Any lower end below the truncation bound fits alike, and nearly as well as the best."""
    family = FAMILIES["uniform"].holding({"upper": np.array([10.0])})
    sample = Sample(np.array([[2.0, 7]]), below=np.ones((1, 1)))
    fit = Fit(family, sample, Options(probabilities=np.array([0.5])))
    assert fit.intervals.quantiles[0, :, 0] == pytest.approx([-np.inf, 6])


def test_a_mixtures_median_is_bounded_even_where_its_components_are_not():
    x = np.round(stats.norm(5, 0.35).rvs(50, random_state=1), 1)
    fit, _ = profiled("normal-mixture", Sample(x[None]), probability=0.5)
    assert not np.isfinite(fit.intervals.parameters).all()
    lower, upper = fit.intervals.quantiles[0, :, 0]
    assert (
        np.quantile(x, 0.25)
        < lower
        < fit.quantiles(fit.mle.theta)[0, 0]
        < upper
        < np.quantile(x, 0.75)
    )
