import io
import json

import polars as pl
import pytest

from service.errors import InvalidRequest, OutsideSupport
from service.operations.dispatch import CSV, Call, answer
from service.schemas.files import ColumnsResponse

TABLE = {
    "x": [3, 5, 7, 18, 4, 9],
    "y": [1.5, 0.5, 2.5, 4.0, 2.0, 1.0],
    "size": [20, 21, 22, 23, 24, 25],
    "failed": [1, 1, 0, 1, 1, 1],
    "line": ["a", "b", "a", "b", "a", "b"],
}
TEXT = pl.DataFrame(TABLE).write_csv()
BETA = {"p": {"family": "beta", "parameters": {"alpha": 2, "beta": 5}}}


def from_file(operation, family, text, query=""):
    return json.loads(answer(Call(operation, family, CSV, query), text.encode()).body)


@pytest.mark.parametrize(
    ("operation", "family", "query", "fields"),
    [
        ("fit", "weibull", "event=failed&quantiles=.1,0.9&quantiles=0.99",
         {"event": TABLE["failed"], "quantiles": [0.1, 0.9, 0.99]}),
        ("fit", "normal", "fixed.mean=0&include=", {"fixed": {"mean": 0}, "include": []}),
        ("fit", "normal", 'fixed={"mean":1}&confidence=0.9&interval_method=wald&seed=3',
         {"fixed": {"mean": 1}, "confidence": 0.9, "interval_method": "wald"}),
        ("fit", "binomial", f"trials=size&prior={json.dumps(BETA)}",
         {"trials": TABLE["size"], "prior": BETA}),
        ("fit", "binomial", "trials=30&smoothing=0", {"trials": 30, "smoothing": 0}),
        ("fit", "poisson", "exposure=y&truncated_below=0&truncated_above=size",
         {"exposure": TABLE["y"], "truncated_below": 0, "truncated_above": TABLE["size"]}),
        ("fit", "generalized-pareto", "threshold=2&fixed.shape=0",
         {"threshold": 2, "fixed": {"shape": 0}}),
        ("fit", "multivariate-normal", "data=y",
         {"data": list(zip(TABLE["x"], TABLE["y"], strict=True))}),
        ("fit", "categorical", "categories=007,3",
         {"data": list(map(str, TABLE["x"])), "categories": ["007", "3"]}),
        ("groups", "gamma", "groups=line&weights=y",
         {"groups": TABLE["line"], "weights": TABLE["y"]}),
        ("groups", "binomial", "trials=size", {"trials": TABLE["size"]}),
        ("compare", None, "families=gamma,normal&criterion=bic",
         {"families": ["gamma", "normal"], "criterion": "bic"}),
    ],
)  # fmt: skip
def test_a_file_gets_the_answer_that_json_gets(operation, family, query, fields):
    expected = answer(Call(operation, family), json.dumps({"data": TABLE["x"]} | fields).encode())
    assert from_file(operation, family, TEXT, f"data=x&{query}") == json.loads(expected.body)


def test_a_later_fault_is_placed_in_the_file():
    text = "Title\n\nx,w\n1,1\nNA,1\n\n-2,1\n3,-1\n"
    with pytest.raises(OutsideSupport, match=r"^Row 7, column 'x': "):
        from_file("fit", "gamma", text, "data=x")
    with pytest.raises(InvalidRequest, match=r"^Row 8, column 'w': Input should not be negative"):
        from_file("fit", "normal", text, "data=x&weights=w")
    with pytest.raises(InvalidRequest, match=r"^Row 3, column 'b': "):
        from_file("fit", "multivariate-normal", "a,b\n1,2\n3,inf\n", "data=a,b")


@pytest.mark.parametrize(
    "query",
    [
        "wieghts=y",
        "groups=line",
        "data=y",
        "weights=y&weights=y",
        "confidence=high",
        "confidence=0.9&confidence=0.8",
        "fixed=1&fixed.mean=0",
        "decimal=dot",
        "header_row=-1",
        "quantiles=" + "[" * 500,
    ],
)
def test_a_wrong_query_is_refused(query):
    with pytest.raises(InvalidRequest):
        from_file("fit", "normal", TEXT, f"data=x&{query}")


def test_rows_as_groups_keep_their_positions_when_some_are_skipped():
    result = from_file("groups", "bernoulli", "s,n\n1,4\n,5\n3,6\n", "successes=s&trials=n")
    assert result["groups"] == [0, 2]
    assert result["mle"]["parameters"]["p"] == [0.25, 0.5]
    assert result["warnings"][-1]["code"] == "rows_skipped"


def test_columns_lists_what_a_fit_would_read():
    result = from_file("columns", None, "Ort;Größe;n\nKöln;1,5;1\nBonn;;x\nUlm;2;3\n")
    ColumnsResponse.model_validate(result, extra="forbid")
    town, size, flawed = result["columns"]
    assert (town["kind"], town["values"]) == ("text", ["Köln", "Bonn", "Ulm"])
    assert (size["kind"], size["values"], size["missing"]) == ("number", [1.5, None, 2], 1)
    assert flawed["kind"] == "text"
    assert "Row 3, column 'n'" in flawed["problem"]


def test_columns_cuts_a_long_file_and_says_so(monkeypatch):
    monkeypatch.setattr("service.operations.columns.MOST_CELLS_RETURNED", 10)
    result = from_file("columns", None, TEXT)
    assert (result["row_count"], result["truncated"]) == (6, True)
    assert result["columns"][0]["values"] == [3, 5]


def test_an_upload_over_http_can_be_answered_in_csv(server):
    parquet = io.BytesIO()
    pl.DataFrame(TABLE).write_parquet(parquet)
    response = server.post(
        "/fit/normal/groups?data=y&groups=line",
        files={"file": ("table.parquet", parquet.getvalue())},
        headers={"Accept": CSV},
    )
    assert pl.read_csv(response.content)["mle.parameters.mean"].to_list() == pytest.approx(
        [2, 11 / 6]
    )
