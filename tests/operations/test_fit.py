"""`/fit` from a request's bytes to its answer."""

import json
import math
from pathlib import Path

import pytest
from scipy import stats

from service.errors import Refusal
from service.families.registry import FAMILIES
from service.operations.dispatch import Call, answer
from service.operations.families import list_families
from service.schemas.families import FamiliesResponse
from service.schemas.fit import FitResponse

MARKS = [62, 71, 58, 79, 66, 74, 69, 61]


def fit(family, **request):
    body = answer(Call("fit", family), json.dumps(request).encode()).body
    FitResponse.model_validate_json(body)
    return json.loads(body)


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def model(family, **parameters):
    return {"family": family, "parameters": parameters}


def test_a_normal_fit_has_the_textbook_values():
    result = fit("normal", data=MARKS, quantiles=[0.1], include=["intervals", "posterior"])
    mle, log_likelihood = result["mle"], stats.norm(67.5, 44.25**0.5).logpdf(MARKS).sum()
    assert mle["parameters"] == result["map"]["parameters"] == {"mean": 67.5, "variance": 44.25}
    assert result["unbiased"]["parameters"]["variance"] == pytest.approx(44.25 * 8 / 7)
    assert mle["log_likelihood"] == pytest.approx(log_likelihood)
    assert result["aicc"] == pytest.approx(4 - 2 * log_likelihood + 12 / 5)
    assert result["bic"] == pytest.approx(2 * math.log(8) - 2 * log_likelihood)
    interval = stats.t(7, 67.5, stats.sem(MARKS)).interval(0.95)
    assert mle["intervals"]["mean"] == pytest.approx(interval)
    assert result["posterior"]["intervals"]["mean"] == pytest.approx(interval)
    assert mle["quantiles"][0]["value"] == pytest.approx(stats.norm(67.5, 44.25**0.5).ppf(0.1))
    assert (mle["interval_method"], codes(result)) == ("exact", [])


def test_wald_intervals_are_symmetric_but_stay_in_range():
    mle = fit("normal", data=[1, 2, 6], interval_method="wald")["mle"]
    reach = stats.norm.ppf(0.975) * mle["standard_errors"]["mean"]
    assert mle["intervals"]["mean"] == pytest.approx([3 - reach, 3 + reach])
    assert mle["intervals"]["variance"][0] == 0


@pytest.mark.parametrize("method", ["auto", "wald", "profile"])
def test_no_successes_never_give_an_empty_interval(method):
    result = fit("bernoulli", successes=0, trials=5, interval_method=method)
    assert result["mle"]["intervals"]["p"][1] > 0.3
    assert result["map"]["parameters"]["p"] == pytest.approx(1 / 7)
    assert codes(result) == ["zero_count"]


def test_the_smoothing_prior_can_be_sent_back():
    smoothed = fit("poisson", data=[0, 2, 1], exposure=[1, 2, 5], smoothing=2)["map"]
    again = fit("poisson", data=[0, 2, 1], exposure=[1, 2, 5], prior=smoothed["prior"])["map"]
    assert again["parameters"] == smoothed["parameters"] == {"rate": 5 / 8}


def test_without_trials_only_the_prior_speaks():
    result = fit("bernoulli", successes=0, trials=0)
    assert (result["mle"], result["unbiased"], codes(result)) == (None, None, ["no_mle"])
    assert result["map"]["parameters"] == {"p": 0.5}


def test_every_way_to_say_right_censored_agrees():
    forms = [
        {"right_censored": [0, 0, 1, 0]},
        {"event": [1, 1, 0, 1]},
        {"upper": [1, 2, None, 5]},
        {"upper": [1, 2, 3, 5], "right_censored": [0, 0, 1, 0]},
    ]
    rates = [fit("exponential", data=[1, 2, 3, 5], **f)["mle"]["parameters"]["rate"] for f in forms]
    assert rates == pytest.approx([3 / 11] * 4)


def test_a_row_of_no_weight_is_left_out():
    assert fit("uniform", data=[1, 2, 9], weights=[1, 1, 0])["mle"]["parameters"]["upper"] == 2


def test_each_null_is_explained():
    result = fit("pareto", data=[1, 30, 900, 5000])
    assert (result["mle"]["moments"]["mean"], codes(result)) == (None, ["infinite_moment"])
    result = fit("negative-binomial", data=[3, 4, 5, 4, 3, 4], include=[])
    assert (result["mle"]["parameters"]["size"], codes(result)) == (None, ["limit_reached"])


@pytest.mark.parametrize(
    ("family", "request_", "code", "pointer"),
    [
        ("weibull", {"data": [1, 0, 2]}, "outside_support", "/data/1"),
        ("weibull", {"data": [1, -1], "event": [1, 0]}, "outside_support", "/data/1"),
        ("weibull", {"data": [0, 2], "left_censored": [1, 0]}, "outside_support", "/data/0"),
        ("poisson", {"data": [1, 2.5]}, "outside_support", "/data/1"),
        ("poisson", {"data": [1, 0], "truncated_below": 0}, "outside_support", "/data/1"),
        ("poisson", {"data": [1, 1], "exposure": [1, 0]}, "outside_support", "/data/1"),
        ("binomial", {"data": [1, 7], "trials": 5}, "outside_support", "/data/1"),
        ("binomial", {"data": [1, 2]}, "invalid_request", "/trials"),
        ("normal", {"data": [True, False]}, "invalid_request", "/data/0"),
        ("normal", {"data": [1, 2], "exposure": 2}, "invalid_request", "/exposure"),
        ("normal", {"data": [1, 2], "smoothing": 2}, "invalid_request", "/smoothing"),
        ("normal", {"data": [1, 2], "fixed": {"sd": 1}}, "invalid_request", "/fixed/sd"),
        ("gamma", {"data": [1, 2], "fixed": {"rate": 0}}, "invalid_request", "/fixed/rate"),
        ("normal", {"data": [1], "upper": [3], "event": [0]}, "invalid_request", "/upper/0"),
        (
            "gamma",
            {"data": [1, 2], "prior": {"rate": model("uniform", lower=-2, upper=-1)}},
            "invalid_request",
            "/prior/rate",
        ),
        ("uniform", {"data": [1, 5], "fixed": {"upper": 3}}, "no_estimate", None),
        ("normal", {"data": [1e200, -1e200]}, "no_estimate", None),
        ("normal", {"data": [1e-160, 3e-160]}, "no_estimate", None),
    ],
)
def test_refusals_name_the_place(family, request_, code, pointer):
    with pytest.raises(Refusal) as raised:
        fit(family, **request_)
    assert raised.value.code == code
    assert [fault.pointer for fault in raised.value.faults] == [pointer] * bool(pointer)


def test_every_family_is_listed():
    listed = FamiliesResponse.model_validate(list_families()).families
    assert [family.name for family in listed] == list(FAMILIES)
    assert len(listed) == 29


def test_no_interval_is_given_around_a_peak_narrower_than_rounding():
    result = fit("gamma", data=[1, 1 + 2**-52, 1])
    assert (result["mle"]["intervals"]["shape"], codes(result)) == ([None, None], ["no_interval"])


def test_the_reference_page_says_what_the_service_says():
    page = (Path(__file__).parents[2] / "docs" / "families.md").read_text()
    for family in list_families()["families"]:
        assert all(family[field] in page for field in ("suits", "density", "estimators", "scipy"))


@pytest.mark.parametrize("method", ["auto", "wald", "profile"])
def test_with_every_parameter_fixed_the_likelihood_remains(method):
    fixed = {"shape": 2, "scale": 70}
    result = fit("weibull", data=MARKS, fixed=fixed, quantiles=[0.5], interval_method=method)
    expected = stats.weibull_min(2, scale=70)
    assert result["mle"]["log_likelihood"] == pytest.approx(expected.logpdf(MARKS).sum())
    assert result["mle"]["quantiles"][0]["interval"] == pytest.approx([expected.median()] * 2)
    assert (result["parameter_count"], result["unbiased"]["parameters"]) == (0, fixed)


def test_intervals_survive_a_likelihood_too_large_for_its_last_digits():
    mle = fit("weibull", data=[1, 2, 3], weights=[1e15] * 3)["mle"]
    lower, upper = mle["intervals"]["shape"]
    assert (upper - lower) / mle["standard_errors"]["shape"] == pytest.approx(2 * 1.95996, rel=1e-4)


def test_a_wald_interval_of_a_variance_in_a_covariance_stops_at_zero():
    mle = fit("multivariate-normal", data=[[1, 2], [3, 1], [2, 7]], interval_method="wald")["mle"]
    (first, cross), (_, second) = mle["intervals"]["covariance"]
    assert cross[0] < first[0] == second[0] == 0


@pytest.mark.parametrize(
    ("rows", "fixed", "method"),
    [
        ([[1, 2], [3, 1], [2, 7], [5, 4]], {}, "approximate"),
        ([[1, 2], [3, 1], [2, 7], [5, 4]], {"covariance": [[2, 1], [1, 3]]}, "exact"),
        ([[1], [3], [2], [5]], {}, "exact"),
    ],
)
def test_intervals_of_covariances_are_not_called_exact(rows, fixed, method):
    assert fit("multivariate-normal", data=rows, fixed=fixed)["mle"]["interval_method"] == method
