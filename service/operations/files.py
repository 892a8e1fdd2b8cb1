"""A file and a query string, answered as the same request in JSON would be."""

from typing import Any

import numpy as np

from service.errors import Refusal
from service.families.registry import family_named
from service.operations.dispatch import OPERATIONS, function_named
from service.operations.query import Query, read_options, split_layout
from service.operations.selection import select, split_columns, wanted_names
from service.schemas.base import validate
from service.schemas.groups import Grouping
from service.tables.formats import read_table


def answer_from_file(call: str, family: str | None, content: bytes, query: Query) -> dict[str, Any]:
    """`call` names one of the OPERATIONS, and `family` is None where that takes none."""
    operation = OPERATIONS[call]
    assert operation.request is not None
    grouped = "groups" in operation.request.model_fields
    observation = "number" if family is None else family_named(family).observation
    layout, query = split_layout(query)
    names, query = split_columns(query, grouped)
    options = read_options(query)
    selection = select(read_table(content, layout, wanted_names(names)), layout, names, observation)
    fields = options | selection.fields
    if grouped and "groups" not in names and names.keys() & {"trials", "exposure"}:
        # Each row is its own group, and keeps its position when others are skipped.
        positions = np.array(selection.used).tolist()
        fields["groups"] = Grouping(positions, np.arange(len(positions)))
    try:
        request = validate(operation.request, fields)
        arguments = (request,) if family is None else (family, request)
        result: dict[str, Any] = function_named(operation.function)(*arguments)
    except Refusal as refusal:
        raise selection.restated(refusal) from None
    result["warnings"] += selection.warnings
    return result
