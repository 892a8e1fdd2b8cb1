"""Reads a file's bytes under a query string, as the operations do."""

from urllib.parse import parse_qsl

import numpy as np

from service.operations.query import split_layout
from service.operations.selection import select, split_columns, wanted_names
from service.tables.formats import read_table


def read(content, query="", observation="number"):
    content = content.encode() if isinstance(content, str) else content
    layout, rest = split_layout(parse_qsl(query, keep_blank_values=True))
    names, _ = split_columns(rest, grouped=True)
    return select(read_table(content, layout, wanted_names(names)), layout, names, observation)


def data(content, query="", observation="number"):
    column = read(content, query, observation).fields["data"]
    return column.tolist() if isinstance(column, np.ndarray) else column
