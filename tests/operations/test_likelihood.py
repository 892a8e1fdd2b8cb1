from functools import partial

import numpy as np
import pytest
from scipy import stats

from service.errors import InvalidRequest, TooLarge
from service.families.registry import FAMILIES
from tests.estimation.designs import stopped
from tests.families.references import NAMES, PARAMETERS
from tests.operations.calling import answer, codes

curve = partial(answer, "likelihood")
X = np.random.default_rng(1).normal(10, 2, 20)


def test_a_coin_peaks_at_its_share():
    grid = {"start": 0, "stop": 1, "points": 1001}
    result = curve("bernoulli", successes=7, trials=10, parameter="p", grid=grid)
    p = np.array(result["values"])
    assert result["likelihood"] == pytest.approx(p**7 * (1 - p) ** 3)
    assert result["maximum"]["value"] == 0.7
    assert (result["log_likelihood"][0], codes(result)) == (None, ["impossible"])


@pytest.mark.parametrize("offset", [0, 2.0**31])
def test_the_variance_is_profiled_out(offset):
    x, means = (X + offset) - offset, np.array([-50, 9, 10.5, 1e4])
    result = curve("normal", data=x + offset, parameter="mean", values=means + offset)
    expected = [stats.norm(m, np.sqrt(np.mean((x - m) ** 2))).logpdf(x).sum() for m in means]
    assert result["log_likelihood"] == pytest.approx(expected, rel=1e-10)


def test_a_fixed_parameter_is_not():
    result = curve("normal", data=X, parameter="mean", values=[9], fixed={"variance": 1})
    assert result["log_likelihood"] == pytest.approx([stats.norm(9, 1).logpdf(X).sum()])


def test_a_large_censored_sample_is_profiled_exactly():
    sample = stopped(np.random.default_rng(0).weibull(2, 20_000), 1.0)
    result = curve("weibull", **sample, parameter="shape", values=[1.9])
    x, failed = sample["data"], ~sample["right_censored"]
    model = stats.weibull_min(1.9, scale=((x**1.9).sum() / failed.sum()) ** (1 / 1.9))
    expected = np.where(failed, model.logpdf(x), model.logsf(x)).sum()
    assert result["log_likelihood"] == pytest.approx([expected], abs=1e-5)


@pytest.mark.parametrize("name", [name for name in NAMES if "mixture" not in name])
def test_a_chosen_grid_holds_the_mle_and_agrees_with_fixed_fits(name):
    given = PARAMETERS[name][0]
    family = FAMILIES[name].shaped_like(given)
    theta = np.array([given[parameter.name] for parameter in family.parameters], dtype=float)
    sample = {"data": family.draw(np.random.default_rng(3), theta, (60,))} | family.constants
    best = answer("fit", name, **sample, include=[])["mle"]
    for parameter in best["standard_errors"]:
        result = curve(name, **sample, parameter=parameter)
        assert result["maximum"]["value"] == pytest.approx(best["parameters"][parameter])
        assert result["maximum"]["log_likelihood"] == pytest.approx(best["log_likelihood"])
        assert min(result["relative_likelihood"]) < 0.01
        held = answer("fit", name, **sample, include=[], fixed={parameter: result["values"][20]})
        assert result["log_likelihood"][20] == pytest.approx(held["mle"]["log_likelihood"])


def test_an_end_of_the_support_inside_the_data_is_impossible():
    result = curve("uniform", data=[1, 2, 4], parameter="upper", values=[0, 3, 4, 5])
    assert result["likelihood"] == pytest.approx([0, 0, 3.0**-3, 4.0**-3])


def test_data_with_no_mle_still_have_a_curve():
    result = curve("exponential", data=[1, 2], right_censored=[1, 1], parameter="rate")
    assert result["log_likelihood"] == pytest.approx(-3 * np.array(result["values"]))
    assert codes(result) == ["no_mle"]


def test_an_unbounded_point_is_null_and_explained():
    result = curve("normal", data=[2, 2, 2], parameter="mean", values=[1, 2])
    assert result["likelihood"] == [pytest.approx(stats.norm.pdf(1) ** 3), None]
    assert "no_maximum" in codes(result)


@pytest.mark.parametrize(
    ("family", "fields", "pointer"),
    [
        ("normal", {"parameter": "variance", "values": [1, 0]}, "/values/1"),
        ("normal", {"parameter": "variance", "grid": {"start": -1, "stop": 1}}, "/grid/start"),
        ("normal", {"parameter": "sd"}, "/parameter"),
        ("normal-mixture", {"parameter": "means"}, "/parameter"),
    ],
)
def test_a_bad_axis_is_pointed_at(family, fields, pointer):
    with pytest.raises(InvalidRequest) as refusal:
        curve(family, data=X, **fields)
    assert refusal.value.faults[0].pointer == pointer


def test_points_times_data_is_limited():
    grid = {"start": 0, "stop": 1, "points": 10_001}
    with pytest.raises(TooLarge):
        curve("gev", data=np.arange(2000.0), parameter="shape", grid=grid)
