"""Schemathesis against our own document: no 500, and no answer outside its schema.

FUZZ_EXAMPLES=2000 makes it a long run.
"""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from service.api.endpoints import ENDPOINTS
from service.operations.dispatch import JSON, OPERATIONS
from tests.serving import PATIENCE_SECONDS, serving

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
QUICK = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 12)),
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
JSON_CALLS = [("POST", each.path) for each in ENDPOINTS if OPERATIONS[each.operation].request]
OTHER_CALLS = [
    ("POST", "/simulate"),
    ("GET", "/simulate"),
    ("GET", "/simulate/{id}"),
    ("DELETE", "/simulate/{id}"),
]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("fuzzed"), MLE_JOB_PROCESSES=0) as server:
        document = server.client.get("/openapi.json").json()
        # Left in, files and their query strings would crowd out the JSON bodies.
        for method, path in JSON_CALLS:
            call = document["paths"][path][method.lower()]
            call["parameters"] = [each for each in call["parameters"] if each["in"] == "path"]
            call["requestBody"]["content"] = {JSON: call["requestBody"]["content"][JSON]}
        schema = schemathesis.openapi.from_dict(document)
        schema.config.update(base_url=server.url)
        yield schema


@pytest.mark.parametrize(("method", "path"), JSON_CALLS + OTHER_CALLS)
def test_any_request_gets_a_documented_answer(api, method, path):
    @QUICK
    @given(api[path][method].as_strategy())
    def check(case):
        case.headers.pop("prefer", None)  # no job would end, so it would wait in vain
        answer = case.call_and_validate(checks=CHECKS, timeout=PATIENCE_SECONDS)
        if answer.status_code == 202:  # or a long run would fill the queue
            cancel = api["/simulate/{id}"]["DELETE"].Case(
                path_parameters={"id": answer.json()["id"]}
            )
            cancel.call_and_validate(checks=CHECKS, timeout=PATIENCE_SECONDS)

    check()


# Requests drawn from the schema alone seldom have columns of equal length, so few reach a fit.
NUMBERS = st.sampled_from(
    [
        st.integers(0, 1),
        st.integers(0, 30),
        st.floats(0.01, 0.99),
        st.floats(0.1, 100),
        st.floats(allow_nan=False, allow_infinity=False),
    ]
)


@st.composite
def observations(draw):
    size = draw(st.integers(1, 12))

    def column(items):
        return st.lists(items, min_size=size, max_size=size)

    fields = {"data": draw(column(draw(NUMBERS)))}
    extras = {
        "weights": column(st.floats(0, 9)),
        "right_censored": column(st.booleans()),
        "truncated_below": st.just(0),
        "trials": st.just(30),
    }
    for name in draw(st.lists(st.sampled_from(list(extras)), max_size=2)):
        fields[name] = draw(extras[name])
    return fields


@pytest.mark.parametrize("path", ["/fit/{family}", "/fit/{family}/groups", "/drift/{family}"])
def test_any_observations_get_a_documented_answer(api, path):
    families = api.raw_schema["components"]["schemas"]["FamilyName"]["enum"]

    @settings(QUICK, max_examples=3 * QUICK.max_examples)
    @given(st.sampled_from(families), observations(), st.sampled_from([[], [0.9]]))
    def check(family, sample, quantiles):
        if path.startswith("/drift"):
            body = {"reference": sample, "current": sample | {"data": sample["data"][::-1]}}
        else:
            body = sample | {"quantiles": quantiles}
        if path.endswith("/groups"):
            body["groups"] = [row % 2 for row in range(len(sample["data"]))]
        case = api[path]["POST"].Case(
            path_parameters={"family": family}, body=body, media_type=JSON
        )
        case.call_and_validate(checks=CHECKS, timeout=PATIENCE_SECONDS)

    check()
