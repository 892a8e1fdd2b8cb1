"""Studies run in this process, against closed forms and against `/fit` itself."""

import json
import math

import numpy as np
import pytest
from scipy import stats

from service.errors import InvalidRequest, Refusal, TooLarge
from service.families.registry import FAMILIES
from service.operations.fit import fit
from service.operations.simulate import read_study, run_study
from service.schemas.base import validate
from service.schemas.fit import FitRequest
from service.schemas.simulation import SimulationRequest, StudyResult
from service.simulation.plan import Plan
from service.simulation.study import ESTIMATORS, Span
from tests.simulating import model, row_of, study

TRUTHS = {
    "bernoulli": {"p": 0.3},
    "binomial": {"p": 0.3, "trials": 20},
    "beta-binomial": {"p": 0.3, "concentration": 4, "trials": 20},
    "categorical": {"p": {"a": 0.2, "b": 0.5, "c": 0.3}},
    "multinomial": {"p": {"a": 0.2, "b": 0.8}},
    "poisson": {"rate": 3.5},
    "zero-inflated-poisson": {"rate": 3.5, "inflation": 0.3},
    "geometric": {"p": 0.2},
    "negative-binomial": {"mean": 6, "size": 1.5},
    "normal": {"mean": 70, "variance": 144},
    "lognormal": {"log_mean": 1, "log_variance": 0.5},
    "exponential": {"rate": 0.1},
    "gamma": {"shape": 2.5, "rate": 0.1},
    "inverse-gamma": {"shape": 4, "scale": 10},
    "weibull": {"shape": 2, "scale": 100},
    "log-logistic": {"shape": 3, "scale": 10},
    "pareto": {"shape": 3, "scale": 10},
    "beta": {"alpha": 2, "beta": 5},
    "uniform": {"lower": 2, "upper": 9},
    "laplace": {"location": 5, "scale": 2},
    "logistic": {"location": 5, "scale": 2},
    "gumbel": {"location": 5, "scale": 2},
    "student-t": {"location": 5, "scale": 2, "df": 2},
    "gev": {"location": 5, "scale": 2, "shape": 0.1},
    "generalized-pareto": {"scale": 2, "shape": 0.1, "threshold": 7},
    "inverse-gaussian": {"mean": 3, "shape": 8},
    "multivariate-normal": {"mean": [1, 2], "covariance": [[2, 0.5], [0.5, 1]]},
    "normal-mixture": {"weights": [0.6, 0.4], "means": [6, 0], "variances": [2, 1]},
    "lognormal-mixture": {"weights": [0.4, 0.6], "log_means": [0, 3], "log_variances": [0.3, 0.5]},
}
WEIBULL = model("weibull", shape=2, scale=100)


def study_of(**fields):
    return read_study(validate(SimulationRequest, {"seed": 1} | fields))


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_is_consistent_and_as_theory_expects(family):
    replications = 40 if "mixture" in family else 150
    result = study(
        model=model(family, **TRUTHS[family]),
        sample_sizes=[400],
        replications=replications,
        include=["intervals", "plot"],
    )
    StudyResult.model_validate_json(json.dumps(result, allow_nan=False), extra="forbid")
    assert codes(result) == set()
    for row in (row for row in result["rows"] if row["estimator"] == "mle"):
        assert row["failures"] == 0
        assert abs(row["bias"] - (row["theoretical_bias"] or 0)) < 4 * row["bias_standard_error"]
        assert row["coverage"] >= 0.85
        if family in ("uniform", "pareto"):
            assert row["cramer_rao_bound"] is None
        else:
            ratio = row["variance"] / row["cramer_rao_bound"]
            assert abs(math.log(ratio)) < 4 * math.sqrt(2 / replications)
    for histogram in (row["histogram"] for row in result["rows"]):
        assert sum(histogram["counts"]) + histogram["below"] + histogram["above"] == replications


@pytest.mark.parametrize(
    ("truth", "options", "limit"),
    [
        (WEIBULL, {"quantiles": [0.1]}, None),
        (WEIBULL, {}, 60.0),
        (WEIBULL, {"fixed": {"shape": 3}, "confidence": 0.5}, 150.0),
        (WEIBULL, {"prior": {"shape": model("gamma", shape=9, rate=3)}}, None),
        (model("poisson", rate=2), {"smoothing": 3, "interval_method": "wald"}, 3.5),
    ],
)
def test_a_study_measures_what_fit_answers(truth, options, limit):
    fields = {"model": truth, "sample_sizes": [6], "replications": 25} | options
    result = study(**fields, censor_at=limit, include=["intervals"])
    answers = []
    for x in study_of(**fields).sample(Span(6, 0, 25)).x:
        cut = np.floor(limit or np.inf)
        data = {"data": np.minimum(x, cut).tolist(), "right_censored": (x > cut).tolist()}
        try:
            answers.append(fit(truth["family"], validate(FitRequest, data | options)))
        except Refusal:
            continue
    for name, true in truth["parameters"].items():
        for estimator in ESTIMATORS:
            estimates = [a[estimator]["parameters"][name] for a in answers if a[estimator]]
            row = row_of(result, name, estimator)
            assert row["failures"] == 25 - len(estimates)
            assert row["mean"] == pytest.approx(np.mean(estimates), rel=1e-5)
            assert row["mse"] == pytest.approx(np.mean((np.array(estimates) - true) ** 2), rel=1e-4)
        if name not in options.get("fixed", {}):
            ends = np.array([a["mle"]["intervals"][name] for a in answers if a["mle"]])
            covered = (ends[:, 0] <= true) & (true <= ends[:, 1])
            assert row_of(result, name)["coverage"] == covered.mean()


def test_the_textbook_experiment():
    result = study(generator="lcg", seed=9109)
    assert round(row_of(result, "variance")["mean"], 4) == 114.9999
    assert round(row_of(result, "variance", "unbiased")["mean"], 4) == 143.7499
    assert row_of(result, "variance")["theoretical_bias"] == pytest.approx(-28.8)
    assert row_of(result, "variance", "unbiased")["theoretical_bias"] == 0


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_figures_follow_the_unit_and_none_silently_overflows(unit):
    plain = study(model=model("normal", mean=3, variance=1), replications=500)
    scaled = study(model=model("normal", mean=3 * unit, variance=unit**2), replications=500)
    for name, power in (("mean", 1), ("variance", 2)):
        for field in ("mean", "bias", "bias_standard_error", "rmse"):
            expected = row_of(plain, name)[field] * unit**power
            assert row_of(scaled, name)[field] == pytest.approx(expected, rel=1e-10, abs=0)
    bound = row_of(scaled, "mean")["cramer_rao_bound"]
    assert bound == pytest.approx(unit**2 / 5, rel=1e-8, abs=0)
    assert row_of(scaled, "variance")["variance"] is None
    assert codes(scaled) == {"out_of_range"}


def test_an_offset_changes_no_error_and_a_truth_of_zero_has_no_relative_bias():
    near, far = (study(model=model("gumbel", location=at, scale=1)) for at in (0, 1e9))
    for field in ("bias", "variance", "theoretical_bias", "cramer_rao_bound"):
        assert row_of(far, "location")[field] == pytest.approx(row_of(near, "location")[field])
    assert row_of(near, "location")["relative_bias"] is None


def test_a_wrong_fixed_value_shows_its_cost_and_silences_theory():
    result = study(fixed={"mean": 60})
    assert (row_of(result, "mean")["bias"], row_of(result, "mean")["variance"]) == (-10, 0)
    row = row_of(result, "variance", "unbiased")
    assert abs(row["bias"] - 100) < 4 * row["bias_standard_error"]
    assert (row["theoretical_bias"], row["cramer_rao_bound"]) == (None, None)
    assert codes(result) == {"fixed_differs"}


def test_failures_are_counted_and_silence_theory():
    result = study(model=model("exponential", rate=1), censor_at=0.25, replications=4000)
    row = row_of(result, "rate")
    assert stats.binomtest(row["failures"], 4000, math.exp(-1.25)).pvalue > 1e-3
    assert row["theoretical_bias"] is None
    assert "failures" in codes(result)


def test_a_study_in_which_all_fails_has_no_figures():
    row = row_of(study(sample_sizes=[1], replications=10, include=["plot"]), "variance")
    assert (row["failures"], row["mean"], row["mse"]) == (10, None, None)


@pytest.mark.parametrize(
    "truth",
    [
        model("normal", mean=1e15, variance=1),
        model("gamma", shape=0.002, rate=1),
        model("beta", alpha=2, beta=0.05),
        model("weibull", shape=0.003, scale=1),
        model("pareto", shape=0.003, scale=1),
        model("poisson", rate=1e17),
    ],
)
def test_draws_that_floating_point_cannot_hold_are_called_out(truth):
    assert "rounded_draws" in codes(study(model=truth, replications=100))


def test_an_estimator_with_no_mean_is_called_out():
    result = study(model=model("exponential", rate=1), sample_sizes=[1])
    assert row_of(result, "rate")["theoretical_bias"] is None
    assert "heavy_tail" in codes(result)


@pytest.mark.parametrize(("n", "expected"), [(3, {"infinite_bias"}), (4, set())])
def test_a_mean_that_theory_rules_out_is_called_out_in_a_short_study_too(n, expected):
    """The MLE of the shape is n × shape / χ²ₙ₋₁, which has a mean from n = 4 on."""
    truth = model("inverse-gaussian", mean=1, shape=2)
    assert codes(study(model=truth, sample_sizes=[n], replications=100)) == expected


def test_a_model_without_its_trials_is_called_out():
    for trials, expected in (({}, {"one_trial"}), ({"trials": 1}, set())):
        result = study(model=model("binomial", p=0.2, **trials), replications=10)
        assert row_of(result, "p")["cramer_rao_bound"] == pytest.approx(0.2 * 0.8 / 5)
        assert codes(result) == expected


def test_an_infinite_truth_has_no_bias():
    truth = model("negative-binomial", mean=3, size=None)
    result = study(model=truth, sample_sizes=[20], replications=100)
    assert (row_of(result, "size")["truth"], row_of(result, "size")["bias"]) == (None, None)
    assert row_of(result, "mean")["failures"] == 0
    assert "limit_reached" in codes(result)


def test_a_histogram_counts_the_estimates():
    histogram = row_of(study(replications=3000, include=["plot"]), "mean")["histogram"]
    means = study_of(replications=3000).sample(Span(5, 0, 3000)).x.mean(axis=1)
    assert histogram["counts"] == np.histogram(means, histogram["edges"])[0].tolist()


def test_samples_do_not_depend_on_the_options_or_on_other_sizes():
    plain = study(sample_sizes=[9], replications=30_000)
    richer = study(sample_sizes=[9, 3], replications=30_000, include=["intervals", "plot"])
    assert richer["rows"][1]["mean"] == pytest.approx(plain["rows"][1]["mean"], rel=1e-13)


@pytest.mark.parametrize("n", [1, 7, 70_000, 10_000_000])
@pytest.mark.parametrize("family", ["normal", "gev"])
def test_chunks_cover_each_replication_once(family, n):
    replications = 3 + 10_000_000 // n
    truth = model(family, **TRUTHS[family])
    chunks = list(
        Plan(study_of(model=truth, sample_sizes=[n], replications=replications)).all_chunks()
    )
    assert [c.start for c in chunks] + [replications] == [0] + [c.stop for c in chunks]


def test_samples_larger_than_a_block_differ_and_progress_is_reported():
    progress = []
    request = validate(SimulationRequest, {"sample_sizes": [2_000_000], "replications": 3})
    result = run_study(request, lambda *step: progress.append(step))
    assert progress == [(1, 3), (2, 3), (3, 3)]
    assert 0 < row_of(result, "mean")["variance"] < 1e-2


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"model": model("normal", mean=0, variance=-1)}, "/model/parameters/variance"),
        ({"model": WEIBULL, "generator": "lcg"}, "/generator"),
        ({"model": WEIBULL, "censor_at": 0}, "/censor_at"),
        ({"model": model("categorical", p={"a": 1}), "censor_at": 1}, "/censor_at"),
        ({"fixed": {"sd": 1}}, "/fixed/sd"),
        ({"sample_sizes": []}, "/sample_sizes"),
        ({"replications": 0}, "/replications"),
    ],
)
def test_an_impossible_study_is_refused_at_its_fault(fields, pointer):
    with pytest.raises(InvalidRequest) as refusal:
        study_of(**fields)
    assert refusal.value.faults[0].pointer == pointer


@pytest.mark.parametrize(
    "costly",
    [
        {"model": model("normal-mixture", **TRUTHS["normal-mixture"])},
        {"prior": {"shape": model("gamma", shape=9, rate=3)}},
        {"include": ["intervals"]},
        {"censor_at": 100},
        {"sample_sizes": [5000]},
        {"replications": 10**400},
        {"sample_sizes": list(range(2, 50)), "quantiles": [0.5] * 99, "replications": 1},
    ],
)
def test_the_work_limit_allows_for_costly_families_and_options(costly):
    affordable = {"model": WEIBULL, "sample_sizes": [10], "replications": 500_000_000}
    assert not Plan(study_of(**affordable)).is_small
    with pytest.raises(TooLarge):
        study_of(**affordable | costly)
