"""Grouped fits as CSV, with one row for each group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_SHARED = ("family", "groups", "warnings", "prior", "learned_prior", "probability")


def groups_csv(result: dict[str, Any]) -> bytes:
    """Columns are named by their path in the JSON response, such as mle.parameters.shape."""
    labels = pl.Series("group", result["groups"])
    columns = [_as_text(labels), *_columns("", result, len(labels)), _warnings(result, labels)]
    # Quoting all text keeps a label whole where the spreadsheet splits at semicolons.
    return pl.DataFrame(columns).write_csv(quote_style="non_numeric").encode()


def _as_text(labels: pl.Series) -> pl.Series:
    return labels.str.replace(_FORMULA, "'$1") if labels.dtype == pl.String else labels


def _columns(path: str, node: Any, count: int) -> Iterator[pl.Series]:
    if isinstance(node, dict):
        for key, child in node.items():
            if key == "quantiles":
                child = {str(quantile["probability"]): quantile for quantile in child}
            if key not in _SHARED and child is not None:
                yield from _columns(f"{path}.{key}".lstrip("."), child, count)
    elif isinstance(node, str):
        yield pl.repeat(node, count, eager=True).alias(path)
    elif "method" in path:
        yield pl.Series(path, node, pl.String)
    elif isinstance(node, tuple):  # a vector parameter
        for index, entry in enumerate(node):
            yield from _columns(f"{path}.{index}", entry, count)
    elif "interval" in path:
        if isinstance(node, list):
            node = np.array([pair or (np.nan, np.nan) for pair in node])
        yield pl.Series(f"{path}.lower", node[:, 0], nan_to_null=True)
        yield pl.Series(f"{path}.upper", node[:, 1], nan_to_null=True)
    else:
        yield pl.Series(path, node, nan_to_null=True)


def _warnings(result: dict[str, Any], labels: pl.Series) -> pl.Series:
    """Each group's warning codes. One that names no groups concerns them all."""
    codes = [
        pl.when(labels.is_in(warning["groups"]) if "groups" in warning else True).then(
            pl.lit(warning["code"])
        )
        for warning in result["warnings"]
    ]
    joined = pl.concat_str([pl.lit(""), *codes], separator=" ", ignore_nulls=True)
    return labels.to_frame().with_columns(warnings=joined.str.strip_chars())["warnings"]
