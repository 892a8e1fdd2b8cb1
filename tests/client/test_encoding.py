import json
from math import inf, nan

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from service.client.encoding import as_json
from service.errors import InvalidRequest

NUMERIC = arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes()
FINITE = {"allow_nan": False, "allow_infinity": False}


def sent(**fields):
    return json.loads(as_json(fields))


@given(arrays.arrays(NUMERIC, arrays.array_shapes(min_dims=0, max_dims=2), elements=FINITE))
def test_any_array_arrives_with_its_exact_values(array):
    for view in (array, array.T, np.flip(array)):
        assert sent(data=view) == {"data": view.tolist()}


@given(st.lists(st.floats()))
def test_a_list_is_sent_whole_or_refused(values):
    if np.isfinite(values).all():
        assert sent(data=values) == {"data": values}
    else:
        with pytest.raises(InvalidRequest) as refused:
            as_json({"data": values})
        assert refused.value.faults[0].pointer == f"/data/{np.isfinite(values).argmin()}"


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (range(3), [0, 1, 2]),
        ((1.5, np.float32(0.25), np.int8(3)), [1.5, 0.25, 3]),
        ([np.arange(2), np.arange(2.0)], [[0, 1], [0, 1]]),
        (np.array(["null", "é"]), ["null", "é"]),
        (list(np.array(["a", "b"])), ["a", "b"]),
        (np.ma.masked_equal([1.0, -999], -999), [1, None]),
        (pl.Series([1.5, 2]), [1.5, 2]),
    ],
)
def test_other_columns(column, expected):
    assert sent(data=column) == {"data": expected}


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"data": np.array([1, nan])}, "/data/1"),
        ({"data": np.array([[1, 2], [inf, 3]])}, "/data/1/0"),
        ({"data": np.array(["a", nan], dtype=object)}, "/data/1"),
        ({"data": np.array([1, 2], dtype="m8[ns]")}, "/data"),
        ({"upper": [1, -inf]}, "/upper/1"),
        ({"truncated_below": np.array([inf])}, "/truncated_below/0"),
        ({"truncated_above": nan}, "/truncated_above"),
        ({"smoothing": nan}, "/smoothing"),
        ({"censor_at": np.float32(nan)}, "/censor_at"),
        ({"fixed": {"upper": inf}}, "/fixed/upper"),
        ({"model": {"parameters": {"df": nan}}}, "/model/parameters/df"),
        ({"features": {"upper": [inf]}}, "/features/upper/0"),
        ({"features": {"x": {"exposure": [nan]}}}, "/features/x/exposure/0"),
    ],
)
def test_what_would_become_a_false_null_is_refused(fields, pointer):
    with pytest.raises(InvalidRequest) as refused:
        as_json(fields)
    assert refused.value.faults[0].pointer == pointer


@pytest.mark.parametrize("column", [list, np.array])
def test_null_is_written_where_it_has_that_meaning(column):
    side = {"upper": column([nan, inf]), "truncated_below": column([nan, -inf])}
    nulls = {"upper": [None, None], "truncated_below": [None, None]}
    assert sent(**side, current=side) == nulls | {"current": nulls}
    features = {"a/b": column([[1, nan]]), "c": {"data": column([nan])}}
    assert sent(features=features)["features"] == {"a/b": [[1, None]], "c": {"data": [None]}}
    assert sent(model={"parameters": {"df": inf}}) == {"model": {"parameters": {"df": None}}}


def test_what_has_no_json_form_is_refused():
    with pytest.raises(InvalidRequest, match="set"):
        as_json({"data": {1, 2}})
