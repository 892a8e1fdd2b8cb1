"""`GET /families`."""

from typing import Any

from service.families.family import Family
from service.families.parameter import Parameter
from service.families.registry import FAMILIES
from service.families.univariate import Univariate

_SUPPORTS = {"label": "labels", "tokens": "lists of tokens", "row": "rows of real numbers"}


def list_families() -> dict[str, Any]:
    return {"families": [_describe(family) for family in FAMILIES.values()]}


def _describe(family: Family) -> dict[str, Any]:
    known = (
        {*family.known, family.size_field}
        if isinstance(family, Univariate)
        else {"categories" * (family.observation != "row")}
    )
    return {
        "name": family.name,
        "parameters": [_describe_parameter(parameter) for parameter in family.parameters],
        "known": sorted(name for name in known if name),
        "observation": family.observation,
        "discrete": family.discrete,
        "support": _support(family),
        "smoothing": family.smooths,
        **family.about._asdict(),
    }


def _describe_parameter(parameter: Parameter) -> dict[str, Any]:
    shape = (
        "map"
        if parameter.labels is not None
        else ("number", "list", "matrix")[len(parameter.shape)]
    )
    return {
        "name": parameter.name,
        "range": str(parameter.domain),
        "shape": shape,
        "limit": parameter.limit,
    }


def _support(family: Family) -> str:
    if not isinstance(family, Univariate):
        return _SUPPORTS[family.observation]
    if family.size_field == "trials":
        return "0, 1, …, trials"
    if family.discrete:
        return "0, 1" if family.support.upper == 1 else "0, 1, 2, …"
    return "[threshold, ∞)" if "threshold" in family.known else str(family.support)
