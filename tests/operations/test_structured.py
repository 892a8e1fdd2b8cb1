import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from service.errors import InvalidRequest, NoEstimate
from service.operations.dispatch import Call, answer
from service.operations.wire import write_json
from service.schemas.fit import FitResponse

ROWS = [[1, 2], [2, 1], [4, 7], [0, 3]]


def fit(family, **fields):
    result = json.loads(answer(Call("fit", family), write_json(fields)).body)
    FitResponse.model_validate(result, extra="forbid")
    return result


@pytest.mark.parametrize(
    ("fields", "shares"),
    [
        ({"data": [2.0, 1, 2, 0.5]}, {"0.5": 0.25, "1": 0.25, "2": 0.5}),
        ({"data": [True, False]}, {"false": 0.5, "true": 0.5}),
        ({"data": [1, 2], "categories": [3, 2]}, {"3": 0, "2": 0.5, "1": 0.5}),
        ({"data": ["b", "a", ""], "weights": [3, 1, 0]}, {"b": 0.75, "a": 0.25, "": 0}),
        ({"data": ["a"], "fixed": {"p": {"b": 0.9, "a": 0.1}}}, {"b": 0.9, "a": 0.1}),
    ],
)
def test_labels_become_keys_in_order(fields, shares):
    assert list(fit("categorical", **fields)["mle"]["parameters"]["p"].items()) == [*shares.items()]


def test_a_multinomial_counts_lists_as_observations():
    result = fit("multinomial", data=[["a", "b", "a"], [], ["b"]], weights=[2, 1, 4])
    assert (result["n"], result["parameter_count"]) == (7, 1)
    assert result["mle"]["parameters"]["p"] == pytest.approx({"a": 0.4, "b": 0.6})
    assert result["mle"]["standard_errors"]["p"]["a"] == pytest.approx(np.sqrt(0.24 / 10))
    assert result["mle"]["log_likelihood"] == pytest.approx(4 * np.log(0.4) + 6 * np.log(0.6))
    assert result["map"]["parameters"]["p"]["a"] == pytest.approx(5 / 12)


def test_weighted_rows_equal_repeated_ones():
    weighted = fit("multivariate-normal", data=[*ROWS, [1e300, 0]], weights=[2, 1, 1, 1, 0])
    repeated = fit("multivariate-normal", data=[ROWS[0], *ROWS])
    for field in ("parameters", "standard_errors", "intervals"):
        assert_allclose(weighted["mle"][field]["covariance"], repeated["mle"][field]["covariance"])


def test_without_smoothing_a_singular_covariance_has_no_estimate():
    assert fit("multivariate-normal", data=ROWS[:2])["mle"] is None
    with pytest.raises(NoEstimate, match="fewer than 3 rows"):
        fit("multivariate-normal", data=ROWS[:2], smoothing=0)


@pytest.mark.parametrize(
    ("family", "fields", "pointer"),
    [
        ("categorical", {"data": [["a"]]}, "/data/0"),
        ("categorical", {"data": ROWS}, "/data/0"),
        ("categorical", {"data": [1, 2**53 + 1]}, "/data/1"),
        ("multinomial", {"data": ["a sentence"]}, "/data/0"),
        ("multinomial", {"data": ROWS}, "/data/0"),
        ("multinomial", {"data": [[], []]}, "/data"),
        ("multivariate-normal", {"data": [1, 2, 3]}, "/data/0"),
        ("multivariate-normal", {"data": ROWS, "categories": ["a"]}, "/categories"),
    ],
)
def test_the_wrong_kind_of_data_is_refused(family, fields, pointer):
    with pytest.raises(InvalidRequest) as refusal:
        fit(family, **fields)
    assert refusal.value.faults[0].pointer == pointer
