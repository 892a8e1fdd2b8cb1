"""`POST /columns`: a file's table, for a client that holds no parser of its own."""

from typing import Any

from service.errors import InvalidRequest
from service.operations.query import Query, split_layout
from service.schemas.base import validate
from service.schemas.files import FileLayout
from service.tables.cells import is_numeric, read_labels, read_numbers
from service.tables.formats import read_table
from service.tables.table import Layout, Table

MOST_CELLS_RETURNED = 1_000_000


def list_columns(content: bytes, query: Query) -> dict[str, Any]:
    layout, unknown = split_layout(query)
    validate(FileLayout, dict(unknown))
    table = read_table(content, layout)
    head = table.head(MOST_CELLS_RETURNED // len(table.names))
    return {
        "row_count": len(table.rows),
        "truncated": len(head.rows) < len(table.rows),
        "columns": [_describe(head, index, layout) for index in range(len(table.names))],
    }


def _describe(table: Table, index: int, layout: Layout) -> dict[str, Any]:
    kind, values, problem = "text", [None] * len(table.rows), None
    try:
        if is_numeric(table, index):
            numbers = read_numbers(table, index, "", layout)
            kind, values = "number", numbers.set(numbers.is_infinite(), None).to_list()
    except InvalidRequest as refusal:
        problem = refusal.detail
    try:
        if kind == "text":
            values = read_labels(table, index, "").to_list()
    except InvalidRequest as refusal:
        problem = refusal.detail
    return {
        "name": table.names[index],
        "kind": kind,
        "missing": values.count(None),
        "values": values,
        "problem": problem,
    }
