import numpy as np
import pytest
from scipy import integrate, stats

from service.estimation.checks.monte_carlo import significance
from tests.estimation.designs import DESIGNS, fit_p_values, histogram, stopped
from tests.operations.calling import answer, codes


@pytest.fixture
def random():
    return np.random.default_rng(4)


def fitted(family, **fields):
    return answer("fit", family, include=["goodness_of_fit"], **fields)


def verdict(family, **fields):
    return fitted(family, **fields)["goodness_of_fit"]


@pytest.mark.parametrize("design", DESIGNS)
def test_p_values_of_the_right_family_are_uniform(design):
    p_values = fit_p_values(design, 60)
    for level in (0.05, 0.5):
        assert stats.binomtest((p_values <= level).sum(), len(p_values), level).pvalue > 0.002


def test_statistic_and_p_value_agree_with_scipy(random):
    x = random.gamma(9, size=40)
    ours = verdict("normal", data=x)
    assert ours["statistic"] == pytest.approx(
        stats.goodness_of_fit(
            stats.norm, x, known_params={"loc": x.mean(), "scale": x.std()}, n_mc_samples=1
        ).statistic
    )
    assert ours["p_value"] == pytest.approx(
        stats.goodness_of_fit(stats.norm, x, rng=0).pvalue, abs=0.05
    )


def test_a_count_is_spread_over_its_step_of_the_cdf(random):
    x = random.poisson(3, 25)
    low, high = stats.poisson(x.mean()).cdf([x - 1, x])

    def integrand(u):
        return (np.clip((u - low) / (high - low), 0, 1).mean() - u) ** 2 / (u * (1 - u))

    expected = 25 * integrate.quad(integrand, 0, 1, points=np.unique(high))[0]
    assert verdict("poisson", data=x)["statistic"] == pytest.approx(expected, rel=0.01)


WRONG = {
    "rounded": ("normal", lambda r: {"data": (3 * r.standard_t(2, 300)).round()}),
    "counts": ("poisson", lambda r: {"data": r.negative_binomial(2, 0.3, 200)}),
    "censored": ("exponential", lambda r: stopped(r.lognormal(0, 0.5, 80), 3 * r.random(80))),
    "histogram": ("normal", lambda r: histogram(r.exponential(size=500), [0, 0.5, 1, 2, 3, 4])),
    "slightly, among many": ("normal", lambda r: {"data": r.standard_t(30, 200_000)}),
    "a spike": ("normal", lambda r: {"data": [*r.normal(size=200).round(1), *[1.0] * 60]}),
    "rows": ("multivariate-normal", lambda r: {"data": r.standard_t(3, (200, 3))}),
}


@pytest.mark.parametrize("case", WRONG)
def test_the_wrong_family_is_rejected(case, random):
    family, draw = WRONG[case]
    result = fitted(family, **draw(random))
    assert result["goodness_of_fit"]["p_value"] <= 0.01
    assert "poor_fit" in codes(result)


def test_weights_are_frequencies(random):
    x = random.normal(67, 3, 500).round()
    values, counts = np.unique(x, return_counts=True)
    assert verdict("normal", data=x) == verdict("normal", data=values, weights=counts)


@pytest.mark.parametrize(("unit", "offset"), [(1e-100, 0), (1e100, 0), (1, 1.7e9)])
def test_units_and_offsets_change_nothing(unit, offset, random):
    x = random.normal(size=40)
    moved, plain = verdict("normal", data=x * unit + offset), verdict("normal", data=x)
    assert moved == plain | {"statistic": pytest.approx(plain["statistic"], rel=1e-5)}


def test_one_value_on_the_end_of_the_range_does_not_reject(random):
    assert verdict("exponential", data=[0, *random.exponential(size=50)])["p_value"] > 0.05


def test_many_unlike_rows_are_thinned_with_a_warning(random):
    exposure = random.uniform(1, 3, 30_000)
    result = fitted("poisson", data=random.poisson(exposure), exposure=exposure)
    assert (result["goodness_of_fit"]["n"], codes(result)) == (2000, ["subsampled"])


@pytest.mark.parametrize(
    ("family", "data"),
    [("bernoulli", [0, 1, 1, 0]), ("normal", [1, 2]), ("categorical", list("aab"))],
)
def test_a_saturated_fit_has_no_test(family, data):
    result = fitted(family, data=data)
    assert result["goodness_of_fit"] is None
    assert "no_test" in codes(result)


def test_given_shares_get_the_likelihood_ratio_test():
    shares = {"a": 0.2, "b": 0.3, "c": 0.5}
    ours = verdict("categorical", data=list("abc"), weights=[50, 55, 95], fixed={"p": shares})
    expected = stats.power_divergence([50, 55, 95], [40, 60, 100], lambda_=0)
    assert ours["statistic"] == pytest.approx(expected.statistic)
    assert ours["p_value"] == pytest.approx(expected.pvalue, abs=0.04)


def test_stopping_early_keeps_the_level(random):
    results = [significance(x, random.random, width=10_000) for x in random.random(6000)]
    assert np.mean([result.refits for result in results]) < 999 / 5
    assert 0.04 < np.mean([result.p_value <= 0.05 for result in results]) < 0.06
