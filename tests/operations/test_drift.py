import numpy as np
import pytest
from scipy import stats

from service.errors import InvalidRequest, NoEstimate, OutsideSupport, TooLarge
from tests.estimation.designs import DRIFT_DESIGNS, drift_p_values
from tests.operations.calling import answer, codes


@pytest.fixture
def random():
    return np.random.default_rng(6)


def drift(family, *sides, **fields):
    reference, current = (side if isinstance(side, dict) else {"data": side} for side in sides)
    return answer("drift", family, reference=reference, current=current, **fields)


def normal_ratio(old, new):
    def fitted(x):
        return x.shape[-1] * np.log(x.var(axis=-1))

    return fitted(np.concatenate([old, new], axis=-1)) - fitted(old) - fitted(new)


@pytest.mark.parametrize("design", DRIFT_DESIGNS)
def test_the_level_holds_at_five(design):
    p_values = drift_p_values(design, 120)
    for level in (0.05, 0.2):
        alarms = (p_values <= level).sum()
        assert stats.binomtest(alarms, len(p_values), level, alternative="greater").pvalue > 0.002


def test_a_small_sample_gets_the_exact_distribution(random):
    old, new = random.normal(size=5), random.normal(1.5, 1, 5)
    result, ratio = drift("normal", old, new), normal_ratio(old, new)
    assert result["statistic"] == pytest.approx(ratio)
    assert result["current"]["parameters"]["mean"] == pytest.approx(new.mean())
    exact = (normal_ratio(*random.normal(size=(2, 100_000, 5))) >= ratio).mean()
    assert result["p_value"] == pytest.approx(exact, abs=4 * np.sqrt(exact / 999))


def test_a_large_sample_gets_chi_square(random):
    old, new = random.normal(size=5000), random.normal(0.15, 1, 3000)
    result = drift("normal", old, new)
    assert result["method"] == "chi-square"
    assert result["p_value"] == pytest.approx(stats.chi2(2).sf(normal_ratio(old, new)), rel=1e-9)


def test_rare_events_are_a_small_sample():
    result = drift("bernoulli", *({"successes": k, "trials": 10**7} for k in (2, 12)))
    assert result["method"] == "bootstrap"
    assert result["p_value"] < 0.03


def test_the_seed_alone_decides(random):
    sides = random.gamma(2, size=(2, 6))
    assert drift("gamma", *sides) == drift("gamma", *sides) != drift("gamma", *sides, seed=1)


def test_each_side_keeps_its_own_trials():
    result = drift("binomial", {"data": [3, 4], "trials": 10}, {"data": [15], "trials": 20})
    table = stats.chi2_contingency([[7, 13], [15, 5]], correction=False, lambda_=0)
    assert result["statistic"] == pytest.approx(table.statistic)
    assert result["current"]["parameters"] == {"p": 0.75, "trials": 20}


def test_labels_are_pooled_and_permuted():
    old, new = list("a" * 30 + "b" * 20), list("c" * 3 + "b" * 25 + "a" * 22)
    result = drift("categorical", old, new)
    table = stats.chi2_contingency([[30, 20, 0], [22, 25, 3]], lambda_=0)
    assert result["statistic"] == pytest.approx(table.statistic)
    assert result["p_value"] == pytest.approx(table.pvalue, abs=0.04)
    assert result["reference"]["parameters"]["p"] == {"a": 0.6, "b": 0.4, "c": 0}


def test_a_change_of_correlation_is_seen(random):
    old, new = (random.multivariate_normal([0, 0], [[1, r], [r, 1]], 30) for r in (0.8, -0.8))
    assert drift("multivariate-normal", old, new)["p_value"] <= 0.005


@pytest.mark.parametrize("value", [0.5, 2.2, 9])
def test_one_new_value_is_judged_like_a_prediction(value, random):
    old = random.normal(size=20)
    result = drift("normal", old, [value])
    assert (result["current"], result["statistic"], codes(result)) == (None, None, ["no_mle"])
    expected = stats.ttest_ind(old, [value]).pvalue
    assert result["p_value"] == pytest.approx(expected, abs=0.005 + 4 * np.sqrt(expected / 999))


def test_a_side_with_no_failure_still_has_a_ratio():
    result = drift("exponential", [1, 2, 3], {"data": [10, 20], "right_censored": [1, 1]})
    assert result["statistic"] == pytest.approx(2 * 3 * np.log(36 / 6))


@pytest.mark.parametrize(
    ("family", "new", "fields", "kind", "pointers"),
    [
        ("gamma", [1, -1], {}, OutsideSupport, ["/current/data/1"]),
        ("gamma", [1, 3], {"threshold": 1}, InvalidRequest, ["/threshold"]),
        ("exponential", [1, 3], {"fixed": {"rate": 1}}, InvalidRequest, ["/fixed"]),
        ("poisson", {"data": [1, 3], "weights": [1e15, 1]}, {}, TooLarge, []),
        ("normal", [2, 2], {}, NoEstimate, []),
    ],
)
def test_refusals(family, new, fields, kind, pointers):
    with pytest.raises(kind) as refusal:
        drift(family, [2, 2], new, **fields)
    assert [fault.pointer for fault in refusal.value.faults] == pointers
