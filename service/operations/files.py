"""A file and a query string, answered as the same request in JSON would be."""

from importlib import import_module
from typing import Any, Literal

import numpy as np

from service.errors import Refusal
from service.families.registry import family_named
from service.operations.query import Query, read_options, split_layout
from service.operations.selection import select, split_columns, wanted_names
from service.schemas.base import validate
from service.schemas.compare import CompareRequest
from service.schemas.fit import FitRequest
from service.schemas.groups import Grouping, GroupsRequest
from service.tables.formats import read_table

Call = Literal["fit", "groups", "compare"]
SCHEMAS = {"fit": FitRequest, "groups": GroupsRequest, "compare": CompareRequest}


def answer_from_file(
    call: Call, family: str | None, content: bytes, query: Query
) -> dict[str, Any]:
    """`family` is None for "compare"."""
    observation = "number" if family is None else family_named(family).observation
    layout, query = split_layout(query)
    names, query = split_columns(query, grouped=call == "groups")
    options = read_options(query)
    table = read_table(content, layout, wanted_names(names))
    selection = select(table, layout, names, observation)
    fields = options | selection.fields
    if call == "groups" and "groups" not in names and names.keys() & {"trials", "exposure"}:
        # Each row is its own group, and keeps its position when others are skipped.
        fields["groups"] = Grouping(
            np.array(selection.used).tolist(), np.arange(len(selection.used))
        )
    try:
        request = validate(SCHEMAS[call], fields)
        module = import_module(f"service.operations.{call}")
        if family is None:
            result = module.compare(request)
        else:
            result = (module.fit if call == "fit" else module.fit_groups)(family, request)
    except Refusal as refusal:
        raise selection.restated(refusal) from None
    result["warnings"] += selection.warnings
    return result
