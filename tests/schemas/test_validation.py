import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.errors import InvalidRequest, TooLarge
from service.schemas import limits
from service.schemas.base import validate
from service.schemas.classify import ClassifyRequest, FitClassifierRequest
from service.schemas.compare import CompareRequest
from service.schemas.drift import DriftRequest
from service.schemas.fit import FitRequest
from service.schemas.likelihood import LikelihoodRequest
from service.schemas.model import Model

NAN, INF = float("nan"), float("inf")
PAIR = {"data": [1, 2]}
BETA = {"family": "beta", "parameters": {"alpha": 2, "beta": 5}}


def pointer_of(schema, fields, refusal=InvalidRequest):
    with pytest.raises(refusal) as caught:
        validate(schema, fields)
    return caught.value.faults[0].pointer


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ([], ""),
        ({}, "/data"),
        ({"data": []}, "/data"),
        ({"data": 3}, "/data"),
        ({"data": [1, 2, None]}, "/data/2"),
        ({"data": [None, 1, 2]}, "/data/0"),
        ({"data": ["1.5", 2, 3]}, "/data/0"),
        ({"data": ["a", "b", 3]}, "/data/2"),
        ({"data": [1, True, 3]}, "/data/1"),
        ({"data": [1, NAN]}, "/data/1"),
        ({"data": [1, 10**400]}, "/data/1"),
        ({"data": [1, [2], 3]}, "/data/1"),
        ({"data": [[1, 2], [3]]}, "/data/1"),
        ({"data": [[], [1, 2]]}, "/data/0"),
        ({"data": [[1, 2], [3, "x"]]}, "/data/1/1"),
        ({"data": [["a"], ["b", 1]]}, "/data/1/1"),
        ({"data": np.array([1, INF])}, "/data/1"),
        ({"data": np.array([[1, 2], [NAN, 4]])}, "/data/1/0"),
        ({**PAIR, "smothing": 1}, "/smothing"),
        ({**PAIR, "a/b~": 1}, "/a~1b~0"),
        ({**PAIR, "weights": [1]}, "/weights"),
        ({**PAIR, "weights": [1, -1]}, "/weights/1"),
        ({**PAIR, "weights": [0, 0]}, "/weights"),
        ({**PAIR, "event": [1, 2]}, "/event/1"),
        ({**PAIR, "event": [True, "no"]}, "/event/1"),
        ({**PAIR, "event": [1, 1], "right_censored": [0, 0]}, "/event"),
        ({**PAIR, "event": [1, 0], "left_censored": [1, 1]}, "/left_censored/1"),
        ({**PAIR, "upper": [None, 1]}, "/upper/1"),
        ({**PAIR, "upper": [NAN, 3]}, "/upper/0"),
        ({**PAIR, "truncated_below": 3, "truncated_above": [None, 3]}, "/truncated_above/1"),
        ({**PAIR, "trials": [3, 2.5]}, "/trials/1"),
        ({**PAIR, "trials": True}, "/trials"),
        ({**PAIR, "exposure": -1}, "/exposure"),
        ({**PAIR, "successes": 1, "trials": 2}, "/successes"),
        ({"successes": 1}, "/trials"),
        ({"successes": 7, "trials": 5}, "/successes"),
        ({"successes": 7, "trials": [5]}, "/successes"),
        ({"successes": [1, 7], "trials": 5}, "/successes/1"),
        ({**PAIR, "confidence": 95}, "/confidence"),
        ({**PAIR, "confidence": "0.9"}, "/confidence"),
        ({**PAIR, "quantiles": [0.5, 1]}, "/quantiles/1"),
        ({**PAIR, "include": ["all"]}, "/include/0"),
        ({**PAIR, "smoothing": 1, "prior": {"p": BETA}}, "/smoothing"),
        ({**PAIR, "fixed": {"mean": None}}, "/fixed/mean"),
        ({**PAIR, "fixed": {"covariance": [[1, 0], [0, "1"]]}}, "/fixed/covariance/1/1"),
        ({**PAIR, "categories": ["a", None]}, "/categories/1"),
    ],
)
def test_a_fault_has_an_exact_pointer(fields, pointer):
    assert pointer_of(FitRequest, fields) == pointer


def test_a_pointer_reaches_into_nested_observations():
    fields = {"reference": PAIR, "current": {**PAIR, "weights": [1, -1]}}
    assert pointer_of(DriftRequest, fields) == "/current/weights/1"


def many(count):
    return [str(index) for index in range(count + 1)]


@pytest.mark.parametrize(
    ("schema", "fields", "pointer"),
    [
        (FitRequest, {**PAIR, "components": 7}, "/components"),
        (FitRequest, {**PAIR, "quantiles": [0.5] * (limits.MOST_QUANTILES + 1)}, "/quantiles"),
        (FitRequest, {"data": [[0] * (limits.MOST_DIMENSIONS + 1)]}, "/data/0"),
        (FitRequest, dict.fromkeys(many(limits.MOST_FIELDS)), ""),
        (FitRequest, {**PAIR, "fixed": dict.fromkeys(many(limits.MOST_PARAMETERS), 1)}, "/fixed"),
        (CompareRequest, {**PAIR, "families": many(limits.MOST_FAMILIES)}, "/families"),
        (
            LikelihoodRequest,
            {**PAIR, "parameter": "mean", "grid": {"start": 0, "stop": 1, "points": 10**9}},
            "/grid/points",
        ),
        (
            FitClassifierRequest,
            {
                "labels": many(limits.MOST_CLASSES),
                "features": {"x": {"family": "categorical", "data": many(limits.MOST_CLASSES)}},
            },
            "/labels",
        ),
    ],
)
def test_a_count_past_its_limit_is_too_large(schema, fields, pointer):
    assert pointer_of(schema, fields, TooLarge) == pointer


@pytest.mark.parametrize(
    ("data", "dtype", "shape"),
    [([1, 2.5], float, (2,)), ([True, False], bool, (2,)), ([[1, 2]] * 3, float, (3, 2))],
)
def test_numeric_data_becomes_an_array(data, dtype, shape):
    array = validate(FitRequest, {"data": data}).data
    assert (array.dtype, array.shape, array.tolist()) == (dtype, shape, data)


@pytest.mark.parametrize("data", [["a", "b"], [[], ["a", "b"]], [[], []]])
def test_labels_and_tokens_stay_lists(data):
    assert validate(FitRequest, {"data": data}).data == data


def test_a_ready_array_is_not_copied():
    data = np.arange(5.0)
    assert validate(FitRequest, {"data": data}).data is data


def test_labels_read_as_the_keys_that_they_become():
    request = validate(FitRequest, {**PAIR, "categories": [1, 1.0, 2.5, True, "007"]})
    assert request.categories == ["1", "2.5", "true", "007"]


def test_a_request_is_written_back_as_it_was_sent():
    fields = {**PAIR, "upper": [None, 3], "event": [True, False], "trials": 4, "prior": {"p": BETA}}
    assert json.loads(validate(FitRequest, fields).model_dump_json(exclude_unset=True)) == fields


def test_a_model_ignores_extra_fields_and_takes_every_shape():
    parameters = {"df": None, "mean": [1, 2], "covariance": [[1, 0], [0, 1]], "p": {"a": 1}}
    model = validate(Model, {"family": "any", "parameters": parameters, "log_likelihood": -1})
    assert model.parameters == parameters


def test_a_missing_feature_value_is_nan_or_none():
    columns = {"x": [None, 1], "rows": [None, [1, None]], "word": [None, "a"]}
    classifier = {"classes": {"a": {"prior": 1, "features": dict.fromkeys(columns, BETA)}}}
    features = validate(ClassifyRequest, {"classifier": classifier, "features": columns}).features
    np.testing.assert_equal(features["x"], [NAN, 1])
    np.testing.assert_equal(features["rows"], [[NAN, NAN], [1, NAN]])
    assert features["word"] == [None, "a"]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(list(FitRequest.model_fields)), JSON_VALUES, max_size=3))
def test_any_json_is_accepted_or_refused(fields):
    try:
        request = validate(FitRequest, PAIR | fields)
    except (InvalidRequest, TooLarge) as refusal:
        faults = refusal.faults
        assert all(fault.pointer.startswith("/") for fault in faults)
    else:
        assert request.row_count >= 1
