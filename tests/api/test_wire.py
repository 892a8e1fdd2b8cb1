import json
from codecs import BOM_UTF8

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.errors import InvalidRequest
from service.operations.wire import HAS_COLUMN_READER, read_json, write_json
from service.schemas.base import validate
from service.schemas.fit import FitRequest

LONG = np.random.default_rng(0).normal(size=1000).tolist()
ROWS = [[x, -x] for x in LONG]


def encoded(value):
    return json.dumps(value).encode()


@pytest.mark.skipif(not HAS_COLUMN_READER, reason="needs pysimdjson")
@pytest.mark.parametrize("data", [LONG, ROWS])
def test_a_long_column_is_read_straight_into_an_array(data):
    fields = read_json(encoded({"current": {"data": data}, "groups": LONG, "include": []}))
    assert fields["current"]["data"].tolist() == data
    assert fields["groups"] == LONG


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.integers(), max_size=20))
def test_every_number_is_read_exactly(numbers):
    data = validate(FitRequest, read_json(encoded({"data": LONG + numbers}))).data
    assert data.tolist() == LONG + [float(number) for number in numbers]


TEXTS = st.sampled_from(["data", "data\0", "features", "", "[", "a\0b", "é😀"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS | st.just(LONG[:300]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.sampled_from([b"", BOM_UTF8]), st.sampled_from([b"", b" " * 100_000]))
def test_the_length_of_a_body_does_not_change_its_reading(value, mark, padding):
    read = read_json(mark + encoded(value) + padding)
    assert json.loads(json.dumps(read, default=np.ndarray.tolist)) == value


@pytest.mark.parametrize("odd", [None, True, "1", [2.0], [], [[1, 2]], {}, float("nan")])
@pytest.mark.parametrize("others", [{}, {"categories": ["[", "]"]}])
def test_a_long_column_is_as_strict_as_a_short_one(odd, others):
    with pytest.raises(InvalidRequest) as caught:
        validate(FitRequest, read_json(encoded({"data": [*LONG, odd, 1.0], **others})))
    assert caught.value.faults[0].pointer == "/data/1000"


@pytest.mark.parametrize("odd", [[[1], [1, 2, 3]], [[1, [2]]], [[[1, 2], []]], [3], ["ab"]])
def test_long_rows_are_as_strict_as_short_ones(odd):
    with pytest.raises(InvalidRequest) as caught:
        validate(FitRequest, read_json(encoded({"data": ROWS + odd})))
    assert caught.value.faults[0].pointer.startswith("/data/1000")


@pytest.mark.parametrize("padding", [b"", b" " * 100_000])
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b'{"data": [1, 2',
        b"{} x",
        b'"\xff"',
        b'"\\ud800"',
        b"[" * 900 + b"]" * 901,
        b"[" * 10**5,
    ],
    ids=range(7),
)
def test_broken_json_is_refused(body, padding):
    with pytest.raises(InvalidRequest, match="not valid JSON"):
        read_json(body + padding)


def test_any_array_can_be_written():
    table = np.arange(6.0).reshape(2, 3)
    result = [table.T, table[:, 1], np.array(2.0), np.array(["a"]), {np.str_("k"): np.bool_(True)}]
    expected = [table.T.tolist(), [1, 4], 2, ["a"], {"k": True}]
    assert json.loads(write_json(result)) == expected


def test_what_json_cannot_hold_is_null():
    assert write_json([np.array([np.inf, np.nan]), -np.inf]) == b"[[null,null],null]"
