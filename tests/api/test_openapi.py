import re

import pytest

from service.api.endpoints import ENDPOINTS
from service.operations.dispatch import OPERATIONS
from service.schemas.families import FamiliesResponse

JSON_ENDPOINTS = [endpoint for endpoint in ENDPOINTS if OPERATIONS[endpoint.operation].request]


@pytest.fixture(scope="module")
def document(server):
    return server.get("/openapi.json").json()


@pytest.mark.parametrize("endpoint", JSON_ENDPOINTS, ids=lambda endpoint: endpoint.operation)
def test_each_example_works_and_its_answer_is_fully_declared(server, document, endpoint):
    request = document["components"]["schemas"][OPERATIONS[endpoint.operation].request.__name__]
    for example in request["examples"]:
        response = server.post(endpoint.path.format(family="normal"), json=example)
        assert response.status_code == 200, response.text
        endpoint.response.model_validate(response.json(), extra="forbid")


def test_the_families_are_fully_declared(server):
    assert FamiliesResponse.model_validate(server.get("/families").json(), extra="forbid").families


def test_every_reference_resolves(server, document):
    names = re.findall(r'"\$ref":"([^"]+)"', server.get("/openapi.json").text)
    assert set(names) <= {
        f"#/components/schemas/{name}" for name in document["components"]["schemas"]
    }


def test_every_error_is_a_typed_problem(document):
    for methods in document["paths"].values():
        for operation in methods.values():
            errors = [each for status, each in operation["responses"].items() if status >= "400"]
            assert all(list(error["content"]) == ["application/problem+json"] for error in errors)


def test_the_docs_load_nothing_from_outside(server):
    assets = re.findall(r'(?:src|href)="([^"]+)"', server.get("/docs").text)
    assert assets
    assert all(asset.startswith("/docs/") and server.get(asset).is_success for asset in assets)
