from functools import partial

import numpy as np
import pytest
from scipy import optimize, stats

from service.errors import InvalidRequest, OutsideSupport, UnknownFamily
from service.operations import compare as module
from tests.estimation.designs import stopped
from tests.operations.calling import answer, codes

compare = partial(answer, "compare")


@pytest.fixture
def random():
    return np.random.default_rng(5)


def ranked(result):
    return {entry["family"]: entry for entry in result["ranking"]}


def skipped(result):
    return {entry["family"]: entry["code"] for entry in result["skipped"]}


@pytest.mark.parametrize(("criterion", "penalty"), [("aic", 2), ("bic", np.log(80))])
def test_scores_weights_and_quantiles(criterion, penalty, random):
    x = random.gamma(2, 3, 80)
    models = {
        "gamma": (stats.gamma(*stats.gamma.fit(x, floc=0)), 2),
        "exponential": (stats.expon(0, x.mean()), 1),
    }
    result = compare(data=x, families=list(models)[::-1], criterion=criterion, quantiles=[0.9])
    scores = np.array([k * penalty - 2 * model.logpdf(x).sum() for model, k in models.values()])
    assert [entry[criterion] for entry in result["ranking"]] == pytest.approx(scores)
    weights = np.exp(-scores / 2) / np.exp(-scores / 2).sum()
    assert [entry["weight"] for entry in result["ranking"]] == pytest.approx(weights)
    for name, (model, _) in models.items():
        assert ranked(result)[name]["quantiles"][0]["value"] == pytest.approx(model.ppf(0.9))
    assert result["empirical_quantiles"][0]["value"] == np.quantile(x, 0.9, method="inverted_cdf")


def test_beside_counts_a_continuous_family_gets_the_cells_of_the_same_events(random):
    x = random.poisson(4, 200)
    sample = stopped(x[x > 1], 6)
    result = compare(**sample, truncated_below=1, families=["poisson", "normal"])
    low = np.where(sample["right_censored"], 6.5, sample["data"] - 0.5)
    high = np.where(sample["right_censored"], np.inf, sample["data"] + 0.5)

    def loss(theta):
        model = stats.norm(*theta)
        return -np.log((model.cdf(high) - model.cdf(low)) / model.sf(1.5)).sum()

    best = optimize.minimize(loss, [4, 2], method="Nelder-Mead")
    assert result["rounded"]
    assert ranked(result)["normal"]["log_likelihood"] == pytest.approx(-best.fun)


def test_without_a_count_beside_them_whole_numbers_keep_their_densities():
    x = np.array([-3, 0, 1, 2, 2, 5, 9])
    result = compare(data=x, families=["poisson", "normal"])
    assert skipped(result) == {"poisson": "outside_support"}
    expected = stats.norm(x.mean(), x.std()).logpdf(x).sum()
    assert ranked(result)["normal"]["log_likelihood"] == pytest.approx(expected)


def test_the_default_families_suit_the_data(random):
    def tried(**fields):
        result = compare(**fields, include=[])
        return {*ranked(result), *skipped(result)}

    x = random.binomial(10, 0.3, 40)
    assert (
        tried(data=x, trials=10) == tried(successes=x, trials=10) == {"binomial", "beta-binomial"}
    )
    assert {"poisson", "gamma"} <= tried(data=x)
    assert not {"binomial", "bernoulli", "beta"} & tried(data=x)
    assert "gamma" not in tried(data=x, exposure=2)
    assert "poisson" not in tried(data=x + 0.5) | tried(data=10 * x)
    assert tried(data=list("abca")) == {"categorical"}


def test_a_small_sample_skips_what_aicc_cannot_judge():
    assert skipped(compare(data=[1.2, 3.4, 2.2]))["gamma"] == "no_estimate"


def test_two_humps_need_a_mixture(random):
    x = random.normal(size=200) + 5 * (random.random(200) < 0.4)
    result = compare(data=x, include=["plot"])
    assert result["goodness_of_fit"]
    assert [curve["name"] for curve in result["plot"]["curves"]] == list(ranked(result))
    assert result["ranking"][0]["family"] == "normal-mixture"
    assert "poor_fit" in codes(compare(data=x, families=["normal", "logistic"]))


def test_a_chance_end_does_not_win_by_default():
    x = stats.norm.ppf(np.linspace(0.05, 0.95, 12))
    assert skipped(compare(data=x))["uniform"] == "degenerate"
    named = compare(data=x, families=["normal", "uniform"])
    assert (named["ranking"][0]["family"], codes(named)) == ("uniform", ["flattered"])
    assert compare(data=np.linspace(0.5, 9, 100))["ranking"][0]["family"] == "uniform"


def test_a_beta_whose_ends_are_given_does_not_unseat_the_uniform():
    assert compare(data=np.linspace(0.001, 0.999, 200))["ranking"][0]["family"] == "uniform"


def test_a_spike_on_a_heap_is_no_component(random):
    x = (random.normal(60, 15, 400) / 10).round() * 10
    result = compare(data=[*x, *[60.5] * 40], families=["normal", "normal-mixture"])
    assert skipped(result) == {"normal-mixture": "degenerate"}


def test_families_past_the_time_limit_are_skipped(monkeypatch):
    clock = iter([0, 1, 1000])
    monkeypatch.setattr(module, "monotonic", lambda: next(clock))
    result = compare(data=[1.5, 2.5, 7, 9.1, 3], families=["gamma", "exponential"])
    assert (list(ranked(result)), skipped(result)) == (["exponential"], {"gamma": "too_large"})


@pytest.mark.parametrize(
    ("families", "kind", "pointer"),
    [
        (["normal", "gama"], UnknownFamily, "/families/1"),
        (["gamma", "weibull"], OutsideSupport, "/data/1"),
        (["normal", "categorical"], InvalidRequest, "/families"),
    ],
)
def test_a_hopeless_list_is_refused(families, kind, pointer):
    with pytest.raises(kind) as refusal:
        compare(data=[1, -2, 3, 4, 5], families=families)
    assert refusal.value.faults[0].pointer == pointer
