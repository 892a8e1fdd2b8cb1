"""A call without a server, from JSON to JSON, with the answer checked against its schema."""

import json

from service.api.endpoints import ENDPOINTS
from service.operations import dispatch
from service.operations.wire import write_json

RESPONSES = {endpoint.operation: endpoint.response for endpoint in ENDPOINTS}


def answer(operation, family=None, **fields):
    body = dispatch.answer(dispatch.Call(operation, family), write_json(fields)).body
    RESPONSES[operation].model_validate_json(body, extra="forbid")
    return json.loads(body)


def codes(result):
    return [warning["code"] for warning in result["warnings"]]
