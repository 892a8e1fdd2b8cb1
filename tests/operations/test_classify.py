import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from service.errors import InvalidRequest, NoEstimate, OutsideSupport, TooLarge
from service.operations.dispatch import Call, answer
from service.operations.wire import write_json
from service.schemas.classify import ClassifyResponse, FitClassifierResponse
from tests.families.references import NAMES, cases_of

LABELS = ["a", "b", "a", "b", "a", "b", "b"]
NUMBERS = [1.0, 5.0, 2.0, 7.0, 4.0, 6.5, 9.0]
ROWS = [[1, 2], [5, 1], [2, 5], [7, 3], [4, 4], [6, 0], [9, 6]]


def call(operation, family=None, **fields):
    return json.loads(answer(Call(operation, family), write_json(fields)).body)


def train(labels=LABELS, options=None, **features):
    result = call("fit_classifier", labels=labels, features=features, **options or {})
    FitClassifierResponse.model_validate(result, extra="forbid")
    return result


def predict(trained, options=None, **features):
    result = call("classify", classifier=trained["classifier"], features=features, **options or {})
    ClassifyResponse.model_validate(result, extra="forbid")
    return result


def feature(family, data, **fields):
    return {"family": family, "data": data, **fields}


def parameters(trained, label, name="x"):
    return trained["classifier"]["classes"][label]["features"][name]["parameters"]


def by_hand(**classes):
    """Equally probable classes, each given as its Models by feature."""
    described = {label: {"prior": 1, "features": models} for label, models in classes.items()}
    return {"classifier": {"classes": described}}


def normal(mean, variance=1):
    return {"family": "normal", "parameters": {"mean": mean, "variance": variance}}


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize("name", NAMES)
def test_every_family_gives_each_class_its_own_fit(name):
    case = cases_of(name)[0]
    x, labels = case.draw(1, 150, seed=3)[0], np.array(["a", "b", "a"] * 50)
    constants = case.family.constants
    trained = train(labels.tolist(), x=feature(name, x, **constants))
    joint = []
    for label, prior in (("a", 2 / 3), ("b", 1 / 3)):
        alone = call("fit", name, data=x[labels == label], include=[], **constants)["map"]
        for parameter, value in alone["parameters"].items():
            assert parameters(trained, label)[parameter] == pytest.approx(value, rel=1e-6)
        logs = np.array(call("score", model=alone, data=x[:9])["log_density"], dtype=float)
        joint.append(prior * np.nan_to_num(np.exp(logs)))
    probabilities = predict(trained, x=x[:9])["probabilities"]
    assert_allclose(probabilities["a"], joint[0] / sum(joint), rtol=1e-5)


@pytest.mark.parametrize(("estimator", "ddof"), [("mle", 0), ("unbiased", 1)])
def test_rows_get_the_estimator_asked_for(estimator, ddof):
    trained = train(options={"estimator": estimator}, x=feature("multivariate-normal", ROWS))
    for label in "ab":
        own = np.array(ROWS)[np.array(LABELS) == label]
        assert_allclose(parameters(trained, label)["covariance"], np.cov(own.T, ddof=ddof))


def test_features_of_different_families_multiply():
    trained = train(
        options={"class_prior": "uniform"},
        size=feature("normal", NUMBERS),
        colour=feature("categorical", ["red", "red", "red", "blue", "red", "blue", None]),
        calls=feature("poisson", [0, 3, 1, 4, 0, 2, 2], exposure=[1, 1, 1, 2, 2, 2, 1]),
    )
    a = stats.norm.pdf(4, 7 / 3, np.std([1, 2, 4])) * 1 / 5 * stats.poisson.pmf(3, 2 * 2 / 4)
    b = stats.norm.pdf(4, 6.875, np.std([5, 7, 6.5, 9])) * 3 / 5 * stats.poisson.pmf(3, 2 * 12 / 6)
    result = predict(trained, {"exposure": {"calls": 2}}, size=[4], colour=["blue"], calls=[3])
    assert_allclose(result["probabilities"]["a"], a / (a + b))


def test_tokens_are_pooled_over_classes_and_new_ones_skipped():
    trained = train(["a", "b", "b"], x=feature("multinomial", [["u", "u"], ["v"], None]))
    assert parameters(trained, "a")["p"] == pytest.approx({"u": 3 / 4, "v": 1 / 4})
    result = predict(trained, x=[["u", "new"], ["new"], [], None])
    assert_allclose(result["probabilities"]["a"], [3 / 4 / (3 / 4 + 2 / 3), 1 / 3, 1 / 3, 1 / 3])
    assert not any(result["atypical"])


@pytest.mark.parametrize(
    "column",
    [
        feature("normal", NUMBERS),
        feature("bernoulli", [True, False, None, False, True, True, False]),
        feature("categorical", [1, 2, 1, None, 3, 3, 2]),
        feature("multinomial", [["u"], ["v"], [], None, ["u"], ["u"], ["v"]]),
        feature("multivariate-normal", ROWS),
    ],
    ids=lambda column: column["family"],
)
def test_a_missing_value_is_left_out(column):
    trained = train(x=column, y=feature("normal", NUMBERS))
    without = predict(trained, y=[3, 4])
    assert codes(without) == ["features_missing"]
    assert predict(trained, x=[None, None], y=[3, 4])["probabilities"] == without["probabilities"]
    mixed = predict(trained, x=[None, column["data"][0]], y=[3, 4])["probabilities"]["a"]
    assert mixed[0] == pytest.approx(without["probabilities"]["a"][0])
    assert mixed[1] > without["probabilities"]["a"][1]


def test_training_leaves_out_missing_values_and_reports_partial_rows():
    labels = [*LABELS, "a", "a"]
    gaps = train(
        labels,
        x=feature("multivariate-normal", [*ROWS, [50, None], None]),
        y=feature("gamma", [*NUMBERS, None, None]),
    )
    whole = train(x=feature("multivariate-normal", ROWS), y=feature("gamma", NUMBERS))
    assert parameters(gaps, "a") == parameters(whole, "a")
    assert parameters(gaps, "a", "y") == parameters(whole, "a", "y")
    assert gaps["classifier"]["classes"]["a"]["prior"] == pytest.approx(5 / 9)
    assert codes(gaps) == ["rows_skipped"]


def test_a_missing_cell_is_marginalised():
    random = np.random.default_rng(0)
    trained = train(["a", "b"] * 20, x=feature("multivariate-normal", random.normal(size=(40, 10))))
    points = np.where(random.random((30, 10)) < 0.2, np.nan, random.normal(size=(30, 10)))

    def density(label, point):
        mean, covariance = map(np.array, parameters(trained, label).values())
        kept = ~np.isnan(point)
        return stats.multivariate_normal.pdf(point[kept], mean[kept], covariance[kept][:, kept])

    expected = [1 / (1 + density("b", point) / density("a", point)) for point in points]
    assert_allclose(predict(trained, x=points)["probabilities"]["a"], expected)


def test_a_point_that_no_class_can_produce_has_no_label():
    result = predict(train(x=feature("gamma", NUMBERS)), x=[-1, 2])
    assert result["labels"] == [None, "a"]
    assert result["probabilities"]["a"][0] is None
    assert result["atypical"] == [True, False]
    assert codes(result) == ["impossible"]


def test_a_far_point_is_classified_and_flagged():
    result = predict(by_hand(a={"x": normal(0)}, b={"x": normal(20)}), x=[3.2, 3.4, 10, 1e6])
    assert result["labels"] == ["a", "a", "a", "b"]
    assert result["atypical"] == [False, True, True, True]


@pytest.mark.parametrize("family", ["categorical", "bernoulli"])
@pytest.mark.parametrize("last", [False, None])
@pytest.mark.parametrize("beside", [False, None])
def test_a_null_among_booleans_changes_no_other_value(family, last, beside):
    trained = train(list("aabbb"), x=feature(family, [True, True, False, False, last]))
    in_b = 1 / 4 if last is None else 1 / 5
    result = predict(trained, x=[True, beside])
    assert result["probabilities"]["a"][0] == pytest.approx(2 * 3 / 4 / (2 * 3 / 4 + 3 * in_b))


def test_labels_that_no_class_has_seen_are_reported():
    trained = train(list("ab"), x=feature("categorical", ["yes", "no"]))
    assert codes(predict(trained, x=["Yes", "no"])) == ["unseen_labels"]
    assert codes(predict(trained, x=[None, "no"])) == []


@pytest.mark.parametrize(
    ("family", "data"),
    [("exponential", [0, 1, 3]), ("pareto", [2, 3, 7]), ("uniform", [2, 3, 7])],
)
def test_the_likeliest_end_of_a_range_is_typical(family, data):
    trained = train(list("aaa"), x=feature(family, data))
    assert predict(trained, x=[*data, 1e6])["atypical"] == [False, False, False, True]


def test_a_point_between_the_components_of_a_mixture_is_atypical():
    parameters = {"weights": [0.5, 0.5], "means": [0, 100], "variances": [1, 4]}
    trained = by_hand(a={"x": {"family": "normal-mixture", "parameters": parameters}})
    result = predict(trained, x=[3.2, 3.4, 50, 93.2, 93.6, None])  # |z| > 3.29 has p < 0.001
    assert result["atypical"] == [False, True, True, True, False, False]


def test_a_point_that_fits_a_less_probable_class_is_typical():
    result = predict(by_hand(a={"x": normal(0)}, b={"x": normal(0, 1e12)}), x=[4])
    assert (result["labels"], result["atypical"]) == (["a"], [False])


def test_one_in_a_thousand_of_a_class_is_atypical_whatever_the_features():
    count, random = 100_000, np.random.default_rng(0)
    plane = {"mean": [0, 0], "covariance": [[1, 0], [0, 1]]}
    models = {
        "x": normal(0),
        "y": {"family": "exponential", "parameters": {"rate": 1}},
        "z": {"family": "multivariate-normal", "parameters": plane},
    }
    x = np.where(random.random(count) < 0.5, np.nan, random.normal(size=count))
    y, z = random.exponential(size=count), random.normal(size=(count, 2))
    assert 70 < sum(predict(by_hand(a=models), x=x, y=y, z=z)["atypical"]) < 130


def test_the_mle_warns_of_a_zero_count_and_of_unused_smoothing():
    column = feature("categorical", list("uvuvuvv"))
    assert codes(train(x=column)) == []
    trained = train(options={"estimator": "mle", "smoothing": 2}, x=column)
    assert codes(trained) == ["zero_count", "smoothing_unused"]


@pytest.mark.parametrize(
    ("column", "kind", "pointer"),
    [
        (feature("normal", [1, 5, 2, 5, 3, 5, 5]), NoEstimate, "/data"),
        (feature("normal", [1, None, 2, None, 3, None, None]), NoEstimate, "/data"),
        (feature("gamma", [1, 5, 2, 0, 3, 4, 6]), OutsideSupport, "/data/3"),
        (
            feature(
                "multivariate-normal", [[1, 2], [5, 0], [2, 5], [7, 0], [4, 4], [6, 0], [9, 0]]
            ),
            NoEstimate,
            "/data",
        ),
    ],
)
def test_a_training_error_names_the_class_and_the_feature(column, kind, pointer):
    with pytest.raises(kind, match="Feature `x`: Class `b`") as refusal:
        train(x=column)
    assert [fault.pointer for fault in refusal.value.faults] == [f"/features/x{pointer}"]


COUNTS = {"family": "poisson", "parameters": {"rate": 1}}
LOTS = {"family": "binomial", "parameters": {"p": 0.5}}


@pytest.mark.parametrize(
    ("a", "b", "features", "pointer"),
    [
        (normal(0), {"x": normal(1)}, {"y": [1]}, "/features/y"),
        (normal(0), {"x": normal(1)}, {"x": ["text"]}, "/features/x/0"),
        (normal(0), {"y": normal(1)}, {"x": [1]}, "/classifier/classes/b/features"),
        (normal(0), {"x": COUNTS}, {"x": [1]}, "/classifier/classes/b/features/x"),
        (
            normal(0),
            {"x": normal(1, -1)},
            {"x": [1]},
            "/classifier/classes/b/features/x/parameters/variance",
        ),
        (LOTS, {"x": LOTS}, {"x": [1]}, "/trials/x"),
    ],
)
def test_a_prediction_error_points_at_the_fault(a, b, features, pointer):
    with pytest.raises(InvalidRequest) as refusal:
        predict(by_hand(a={"x": a}, b=b), **features)
    assert refusal.value.faults[0].pointer == pointer


def test_great_work_from_a_small_request_is_refused():
    labels = [str(index) for index in range(1000)]
    tokens = [[f"{label} {word}" for word in range(6)] for label in labels]
    with pytest.raises(TooLarge, match="5,000,000 numbers"):
        train(labels, x=feature("multinomial", tokens))
    with pytest.raises(TooLarge, match="points × classes"):
        predict(by_hand(**{label: {"x": normal(0)} for label in labels}), x=np.zeros(20_001))
    space = {"mean": np.zeros(12), "covariance": np.eye(12)}
    rows = {"x": {"family": "multivariate-normal", "parameters": space}}
    gaps = np.where(np.random.default_rng(0).random((200, 12)) < 0.5, np.nan, 0)
    with pytest.raises(TooLarge, match="pattern"):
        predict(by_hand(**dict.fromkeys(labels, rows)), x=gaps)
