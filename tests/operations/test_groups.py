import csv
import io
import json

import numpy as np
import pytest
from scipy import optimize, stats

from service.errors import InvalidRequest, OutsideSupport, TooLarge
from service.families.registry import FAMILIES
from service.families.univariate import Univariate
from service.operations.dispatch import CSV, Call, answer
from service.schemas.groups import GroupsResponse

UNIVARIATE = [name for name, family in FAMILIES.items() if isinstance(family, Univariate)]


def call(operation, family, **fields):
    body = json.dumps(fields, default=lambda array: array.tolist()).encode()
    return json.loads(answer(Call(operation, family), body).body)


def groups(family, **fields):
    result = call("groups", family, **fields)
    GroupsResponse.model_validate(result, extra="forbid")
    return result


def codes(result):
    return {warning["code"]: warning.get("groups") for warning in result["warnings"]}


def assert_group_is(grouped, position, single, path=""):
    """Each number or pair of the single fit is at that position of a list."""
    if isinstance(single, dict):
        for key in single.keys() - {"warnings", "prior", "probability"}:
            assert_group_is(grouped[key], position, single[key], f"{path}/{key}")
    elif isinstance(single, list) and not ("interval" in path and np.ndim(single) == 1):
        for own, entry in zip(grouped, single, strict=True):
            assert_group_is(own, position, entry, path)
    elif isinstance(single, str):
        assert single == (grouped if isinstance(grouped, str) else grouped[position]), path
    else:
        own, single = np.array(grouped[position], float), np.array(single, float)
        np.testing.assert_allclose(own, single, rtol=1e-4, atol=1e-7, err_msg=path)


def ragged(name, random):
    """Columns that suit the family, for three groups in shuffled order."""
    labels = random.permutation(np.repeat(["a", "b", "c"], [60, 45, 110]))
    family, count = FAMILIES[name], len(labels)
    if name == "bernoulli":
        return labels, {"data": random.integers(0, 2, count)}
    if family.size_field == "trials":
        trials = random.integers(5, 20, count)
        return labels, {"data": random.binomial(trials, random.beta(2, 3, count)), "trials": trials}
    if family.discrete:
        return labels, {"data": random.negative_binomial(1, 0.25, count)}
    if "mixture" in name:
        return labels, {"data": random.normal(random.choice([10, 20], count))}
    return labels, {"data": random.beta(1.5, 30, count)}


@pytest.mark.parametrize("censored", [False, True])
@pytest.mark.parametrize("name", UNIVARIATE)
def test_each_group_equals_its_single_fit(name, censored):
    random = np.random.default_rng(5)
    labels, columns = ragged(name, random)
    options = {"include": []}
    if censored:
        columns["weights"] = random.integers(0, 3, len(labels))
        can_exceed = columns["data"] < columns.get("trials", 1 if name == "bernoulli" else np.inf)
        columns["right_censored"] = (
            can_exceed & (random.random(len(labels)) < 0.1) & (labels != "b")
        )
    result = groups(name, groups=labels, **columns, **options)
    assert result["groups"] == list(dict.fromkeys(labels))
    for position, label in enumerate(result["groups"]):
        own = {key: column[labels == label] for key, column in columns.items()}
        assert_group_is(result, position, call("fit", name, **own, **options))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("weibull", {"quantiles": [0.1, 0.99]}),
        ("gamma", {"fixed": {"shape": 2}, "truncated_above": 2, "confidence": 0.9}),
        ("normal", {"include": ["intervals", "posterior"], "quantiles": [0.5]}),
        ("normal-mixture", {"interval_method": "wald"}),
        ("poisson", {"smoothing": 3, "exposure": 2}),
        ("gumbel", {"prior": {"scale": {"family": "exponential", "parameters": {"rate": 30}}}}),
    ],
)
def test_options_work_as_in_a_single_fit(name, options):
    labels, columns = ragged(name, np.random.default_rng(6))
    result = groups(name, groups=labels, **columns, **options)
    for position, label in enumerate(result["groups"]):
        single = call("fit", name, data=columns["data"][labels == label], **options)
        assert_group_is(result, position, single)


def test_a_bad_group_holds_null_and_spares_the_rest():
    result = groups(
        "gamma",
        data=[1, 5, 3, 2, 5, -1, 4, 9],
        groups=["ok", "equal", "negative", "ok", "equal", "negative", "ok", "empty"],
        weights=[1, 1, 1, 1, 1, 1, 1, 0],
    )
    assert result["n"] == [3, 2, 2, 0]
    shape, _, _ = stats.gamma.fit([1, 2, 4], floc=0)
    assert result["mle"]["parameters"]["shape"] == [pytest.approx(shape), None, None, None]
    assert result["mle"]["intervals"]["shape"][1:] == [None] * 3
    assert result["map"]["log_likelihood"][1:] == [None] * 3
    blamed = {(warning["code"], *warning["groups"]) for warning in result["warnings"]}
    assert blamed == {
        ("outside_support", "negative"),
        ("no_estimate", "equal"),
        ("no_estimate", "empty"),
    }


def test_labels_come_back_as_they_were_sent():
    assert groups("exponential", data=[1, 2, 3], groups=[7, 3, 7])["groups"] == [7, 3]
    assert groups("exponential", data=[1, 2, 3], groups=["007", 7, "7"])["groups"] == ["007", "7"]


@pytest.mark.parametrize(
    ("name", "fields", "refusal"),
    [
        ("normal", {"data": [1, 2]}, InvalidRequest),
        ("normal", {"data": [1, 2], "groups": ["a"]}, InvalidRequest),
        ("normal", {"data": [1, 2], "groups": ["a", None]}, InvalidRequest),
        ("categorical", {"data": ["x"], "groups": ["a"]}, InvalidRequest),
        ("gamma", {"data": [-1, -2], "groups": ["a", "b"]}, OutsideSupport),
        ("poisson", {"data": [1] * 40_000, "exposure": 1, "quantiles": [0.5] * 100}, TooLarge),
    ],
)
def test_refusals(name, fields, refusal):
    with pytest.raises(refusal):
        groups(name, **fields)


def maximised(log_likelihood):
    options = {"xatol": 1e-8, "fatol": 1e-10}
    found = optimize.minimize(
        lambda logs: -log_likelihood(*np.exp(logs)), [0, 1], method="Nelder-Mead", options=options
    )
    return np.exp(found.x)


@pytest.mark.parametrize("name", ["bernoulli", "binomial"])
def test_a_beta_prior_is_learned_and_can_be_reused(name):
    random = np.random.default_rng(1)
    trials = np.append(random.integers(1, 60, 300), 0)
    successes = random.binomial(trials, random.beta(2, 30, len(trials)))
    result = groups(name, successes=successes, trials=trials, include=["posterior"])
    alpha, beta = maximised(lambda a, b: stats.betabinom.logpmf(successes, trials, a, b).sum())
    assert result["learned_prior"] == {
        "family": "beta",
        "parameters": pytest.approx({"alpha": alpha, "beta": beta}, rel=1e-5),
    }
    posterior = stats.beta(successes + alpha, trials - successes + beta)
    np.testing.assert_allclose(result["map"]["parameters"]["p"], posterior.mean(), rtol=1e-5)
    np.testing.assert_allclose(result["posterior"]["means"]["p"], posterior.mean(), rtol=1e-5)
    ends = np.transpose(posterior.interval(0.95))
    np.testing.assert_allclose(result["posterior"]["intervals"]["p"], ends, rtol=1e-4)
    assert result["mle"]["parameters"]["p"][-1] is None
    assert codes(result)["no_mle"] == [300]
    new = call("fit", "bernoulli", successes=1, trials=4, prior=result["map"]["prior"])
    assert new["map"]["parameters"]["p"] == pytest.approx((1 + alpha) / (4 + alpha + beta), 1e-5)


@pytest.mark.parametrize("weight", [1, 0.75])
def test_a_gamma_prior_is_learned_from_the_totals_of_each_group(weight):
    random = np.random.default_rng(2)
    labels, exposure = np.arange(1600) // 2, random.uniform(0.5, 3, 1600)
    counts = random.poisson(random.gamma(3, 0.5, 800)[labels] * exposure)
    result = groups(
        "poisson", data=counts, exposure=exposure, groups=labels, weights=[weight] * 1600
    )
    events, time = (np.bincount(labels, weight * column) for column in (counts, exposure))

    def marginal(shape, rate):
        # Bayes' rule at a rate of 1: the marginal is likelihood × prior / posterior.
        posterior = stats.gamma.logpdf(1, shape + events, scale=1 / (rate + time))
        return (stats.gamma.logpdf(1, shape, scale=1 / rate) - posterior).sum()

    shape, rate = maximised(marginal)
    expected = pytest.approx({"shape": shape, "rate": rate}, rel=1e-5)
    assert result["learned_prior"]["parameters"] == expected
    mode = (events + shape) / (time + rate)
    np.testing.assert_allclose(result["map"]["parameters"]["rate"], mode, rtol=1e-5)


@pytest.mark.parametrize(
    ("successes", "trials", "pooled"),
    [
        ([0] * 12, [20] * 12, 0),
        ([20] * 12, [20] * 12, 1),
        ([3, 4] * 6 + [0], [20] * 12 + [0], 0.175),
        ([0, 1, 0] * 4, [1] * 12, 1 / 3),
    ],
)
def test_groups_that_do_not_differ_get_the_pooled_rate(successes, trials, pooled):
    result = groups("bernoulli", successes=successes, trials=trials, include=["posterior"])
    assert result["learned_prior"] is None
    assert result["map"]["parameters"]["p"] == pytest.approx([pooled] * len(trials))
    assert all(low < high for low, high in result["posterior"]["intervals"]["p"])
    assert "limit_reached" in codes(result)


@pytest.mark.parametrize(
    ("fields", "warned"),
    [
        ({"data": [0, 9, 1] * 3}, False),
        ({"data": [0, 9, 1] * 4, "smoothing": 1}, False),
        ({"data": [0, 10] * 6}, True),
        ({"data": [0, 9, 1] * 4, "right_censored": [False] * 11 + [True]}, True),
    ],
)
def test_add_one_stays_where_no_prior_is_learned(fields, warned):
    result = groups("binomial", trials=10, **fields)
    assert result["learned_prior"] is None
    assert result["map"]["parameters"]["p"][0] == pytest.approx(1 / 12)
    assert ("prior_not_learned" in codes(result)) is warned


def test_csv_has_a_row_for_each_group_and_no_formula():
    labels = ["=1+1", "-2", "@x", " +1", 'a,"b";=c', "007"]
    fields = {"data": [1, 2, 3, 4, 5, -6], "groups": labels, "quantiles": [0.5]}
    body = answer(Call("groups", "exponential", accept=CSV), json.dumps(fields).encode()).body
    rows = list(csv.DictReader(io.StringIO(body.decode())))
    assert [row["group"] for row in rows] == ["'=1+1", "'-2", "'@x", "' +1", 'a,"b";=c', "007"]
    assert float(rows[1]["mle.parameters.rate"]) == 0.5
    assert float(rows[1]["mle.intervals.rate.upper"]) == pytest.approx(stats.expon.ppf(0.975) / 2)
    assert float(rows[1]["mle.quantiles.0.5.value"]) == pytest.approx(2 * np.log(2))
    assert rows[5]["mle.parameters.rate"] == rows[5]["mle.intervals.rate.lower"] == ""
    assert [row["warnings"] for row in rows] == [""] * 5 + ["outside_support"]
