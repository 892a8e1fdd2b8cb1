import json

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from service.errors import InvalidRequest
from service.operations.dispatch import Call, answer
from service.operations.wire import write_json
from service.schemas.score import ScoreResponse
from tests.families.references import NAMES, cases_of


def model(family, **parameters):
    return {"family": family, "parameters": parameters}


def score(model, **observations):
    result = json.loads(answer(Call("score"), write_json({"model": model, **observations})).body)
    ScoreResponse.model_validate(result, extra="forbid")
    return result


STANDARD = model("normal", mean=0, variance=1)
POISSON = model("poisson", rate=3)
COLOURS = model("categorical", p={"red": 0.6, "blue": 0.2, "green": 0.2, "grey": 0})
PLANE = model("multivariate-normal", mean=[1, 2], covariance=[[2, 0.6], [0.6, 1]])


@pytest.mark.parametrize("name", NAMES)
def test_every_family_agrees_with_scipy(name):
    case = cases_of(name)[0]
    x, reference = case.draw(1, 20)[0], case.scipy()
    result = score(case.family.describe(case.theta), data=x)
    at_least = reference.sf(x - case.family.discrete)
    assert_allclose(result["log_density"], case.scipy_log_density(x), rtol=1e-9)
    assert_allclose(result["cdf"], reference.cdf(x), rtol=1e-9)
    assert_allclose(result["survival"], reference.sf(x), rtol=1e-9, atol=1e-15)
    two_sided = np.minimum(2 * np.minimum(reference.cdf(x), at_least), 1)
    assert_allclose(result["tail_probability"], two_sided, rtol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_any_number_has_a_score_of_its_own(name):
    x = [-1e300, -1e30, -2.5, -1, 0, 1e-300, 0.5, 1, 2, 7, 12, 13, 1e15, 1e200, 1e300]
    for case in cases_of(name):
        described = case.family.describe(case.theta)
        together = score(described, data=x)
        assert_allclose(np.add(together["cdf"], together["survival"]), 1, rtol=1e-12)
        assert (np.diff(together["cdf"]) >= -1e-15).all()
        alone = [score(described, data=[value]) for value in x]
        for field in ("log_density", "cdf", "survival", "tail_probability"):
            scores = np.array([together[field], [own[field][0] for own in alone]], dtype=float)
            assert_allclose(*scores, rtol=1e-12)


def test_far_tails_keep_their_digits():
    result = score(STANDARD, data=[-37, 37])
    tail = float(mpmath.ncdf(-37))
    assert_allclose([result["cdf"][0], result["survival"][1]], tail, rtol=1e-12)
    assert_allclose(result["tail_probability"], 2 * tail, rtol=1e-12)


def test_an_impossible_value_scores_null_and_leaves_the_others():
    result = score(POISSON, data=[-1, 2.5, 2])
    assert result["log_density"] == [None, None, pytest.approx(stats.poisson.logpmf(2, 3))]
    assert_allclose(result["cdf"], stats.poisson.cdf([-1, 2, 2], 3))
    assert result["tail_probability"][:2] == [0, 0]
    assert result["log_likelihood"] is None
    assert [warning["code"] for warning in result["warnings"]] == ["impossible"]


def test_weights_count_in_the_total_alone():
    result = score(POISSON, data=[-1, 2, 5], weights=[0, 2, 0.5])
    logs = stats.poisson.logpmf([2, 5], 3)
    assert_allclose(result["log_density"][1:], logs)
    assert result["log_likelihood"] == pytest.approx(logs @ [2, 0.5])


def test_a_censored_value_scores_its_range():
    result = score(STANDARD, data=[3, -3, 1, 1], upper=[None, -3, 2, 1], left_censored=[0, 1, 0, 0])
    normal = stats.norm()
    chances = [normal.sf(3), normal.cdf(-3), normal.cdf(2) - normal.cdf(1), normal.pdf(1)]
    assert_allclose(result["log_density"], np.log(chances))
    assert_allclose(result["cdf"], normal.cdf([3, -3, 1, 1]))
    assert_allclose(result["tail_probability"], 2 * normal.sf([3, 3, 1, 1]))


@given(st.floats(-40, 40), st.floats(0.1, 5), st.floats(0.01, 0.99))
def test_truncation_conditions_every_score(below, width, share):
    x, reference = below + share * width, stats.truncnorm(below, below + width)
    result = score(STANDARD, data=[x], truncated_below=below, truncated_above=below + width)
    assert_allclose(result["log_density"], reference.logpdf(x), atol=1e-9)
    assert_allclose(
        [*result["cdf"], *result["survival"]], [reference.cdf(x), reference.sf(x)], 1e-8
    )


def test_counts_without_zeros():
    result = score(POISSON, data=[0, 1, 9], truncated_below=0)
    poisson = stats.poisson(3)
    assert result["log_density"][0] is None
    assert_allclose(result["log_density"][1:], poisson.logpmf([1, 9]) - poisson.logsf(0))
    tails = 2 * np.array([0, poisson.pmf(1), poisson.sf(8)]) / poisson.sf(0)
    assert_allclose(result["tail_probability"], tails)


def test_a_window_without_a_chance_is_explained():
    result = score(model("uniform", lower=0, upper=1), data=[3], truncated_below=2)
    assert result["log_density"] == result["cdf"] == [None]
    assert [warning["code"] for warning in result["warnings"]] == ["impossible", "no_cdf"]


def test_trials_and_exposure_apply_to_each_row():
    lots = model("binomial", p=0.3, trials=10)
    assert_allclose(score(lots, data=[4])["cdf"], stats.binom.cdf(4, 10, 0.3))
    result = score(lots, data=[4, 4, 4], trials=[3, 4, 30])
    assert result["log_density"][0] is None
    assert_allclose(result["survival"], stats.binom.sf(4, [3, 4, 30], 0.3))
    exposed = score(POISSON, data=[1, 40], exposure=[0.5, 10])
    assert_allclose(exposed["log_density"], stats.poisson.logpmf([1, 40], [1.5, 30]))


def test_bernoulli_successes_have_no_coefficient():
    result = score(model("bernoulli", p=0.5), successes=7, trials=10)
    assert result["log_likelihood"] == pytest.approx(10 * np.log(0.5))
    assert_allclose(result["tail_probability"], stats.binomtest(7, 10).pvalue)


def test_a_parameter_at_its_limit_is_the_limiting_family():
    limit = score(model("negative-binomial", mean=3, size=None), data=[0, 8])
    assert_allclose(limit["survival"], stats.poisson.sf([0, 8], 3))


def test_labels_are_judged_by_rarity():
    result = score(COLOURS, data=["blue", "red", "grey", "pink"])
    assert result["log_density"] == pytest.approx([np.log(0.2), np.log(0.6), None, None])
    assert_allclose(result["tail_probability"], [0.4, 1, 0, 0])
    assert result["cdf"] is None


def test_a_list_scores_the_sum_of_its_tokens():
    words = model("multinomial", p={"a": 0.75, "b": 0.25})
    result = score(words, data=[["a", "b", "a"], [], ["c"]])
    assert result["log_density"] == pytest.approx([np.log(0.75**2 * 0.25), 0, None])


def test_rows_are_judged_by_mahalanobis_distance():
    x, reference = [[0, 0], [9, -20]], stats.multivariate_normal([1, 2], [[2, 0.6], [0.6, 1]])
    result = score(PLANE, data=x)
    assert_allclose(result["log_density"], reference.logpdf(x))
    # In two dimensions the tail is the density relative to its peak.
    assert_allclose(result["tail_probability"], reference.pdf(x) / reference.pdf([1, 2]))


@pytest.mark.parametrize(
    ("given_model", "observations", "pointer"),
    [
        (STANDARD, {"data": ["a"]}, "/data/0"),
        (STANDARD, {"data": [1], "exposure": 2}, "/exposure"),
        (model("binomial", p=0.5), {"data": [1]}, "/trials"),
        (PLANE, {"data": [[1, 2, 3]]}, "/data/0"),
        (COLOURS, {"data": ["red"], "right_censored": [True]}, "/right_censored"),
        (model("categorical", p={"a": 0.5}), {"data": ["a"]}, "/model/parameters"),
    ],
)
def test_refusals_point_at_the_fault(given_model, observations, pointer):
    with pytest.raises(InvalidRequest) as refusal:
        score(given_model, **observations)
    assert refusal.value.faults[0].pointer == pointer
