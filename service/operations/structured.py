"""Observations that are not single numbers: labels, lists of tokens and rows."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from service.errors import InvalidRequest, TooLarge
from service.estimation.prediction.points import (
    Coded,
    LabelPoints,
    Points,
    RowPoints,
    TokenPoints,
    positions_in,
)
from service.families.categorical import Categorical
from service.families.family import Family
from service.families.multinomial import Multinomial, Tokens
from service.families.multivariate_normal import MultivariateNormal
from service.families.values import Values
from service.numerics.arrays import Array, Mask
from service.schemas.columns import label_text
from service.schemas.limits import MOST_CATEGORIES
from service.schemas.observations import Observations

# From here on, different whole numbers can be the same float.
_LARGEST_EXACT = 2.0**53


def read_structured(family: Family, observations: Observations) -> tuple[Family, Values]:
    """The family with the labels or the dimension of the data, and the data as a batch of one."""
    weights, categories = observations.weights, getattr(observations, "categories", None)
    if isinstance(family, Categorical):
        labels, codes, rows = read_labels(family, observations.data, categories)
        family = replace(family, labels=labels)
        each = None if weights is None else weights[rows][None]
        if not isinstance(family, Multinomial):
            return family, Values(codes[None], each)
        if not len(codes):
            raise InvalidRequest.at("/data", "Every list is empty. Send at least one token.")
        lists = observations.row_count if weights is None else weights.sum()
        return family, Tokens(codes[None], each, lists=float(lists))
    assert isinstance(family, MultivariateNormal)
    x = read_rows(family, observations.data, categories)
    family = replace(family, dimension=x.shape[1])
    if weights is None:
        return family, Values(x[None])
    return family, Values(x[weights > 0][None], weights[weights > 0][None])


def read_points(family: Family, data: Any) -> Points:
    """New points for a family that already has its labels or dimension."""
    if isinstance(family, Categorical):
        kind = TokenPoints if isinstance(family, Multinomial) else LabelPoints
        return kind(read_labels(family, data), len(data))
    assert isinstance(family, MultivariateNormal)
    if _is_blank(data):
        return RowPoints(np.full((len(data), 1), np.nan))
    x = read_rows(family, data)
    if x.shape[1] != family.dimension:
        detail = (
            f"The Model is for rows of {family.dimension} numbers, and these have {x.shape[1]}."
        )
        raise InvalidRequest.at("/data/0", detail)
    return RowPoints(x)


def read_rows(family: Family, data: Any, categories: list[str] | None = None) -> Array:
    if categories is not None:
        raise InvalidRequest.at("/categories", f"{family.name} has no categories. Leave them out.")
    if not (isinstance(data, np.ndarray) and data.ndim == 2):
        raise _wrong_kind(family, data, "a row of numbers, as in [[1.5, 20], [1.7, 31]]")
    return data


def read_labels(family: Categorical, data: Any, categories: list[str] | None = None) -> Coded:
    """The `categories` come first, then texts as they appear or numbers in ascending order."""
    items = _tokens if isinstance(family, Multinomial) else _single_labels
    seen, codes, rows = items(family, data)
    labels = tuple(dict.fromkeys(chain(categories, seen))) if categories else seen
    if len(labels) > MOST_CATEGORIES:
        raise TooLarge.at(
            "/data", f"At most {MOST_CATEGORIES:,} distinct labels are allowed. Merge rare ones."
        )
    return Coded(labels, positions_in(labels, seen)[codes] if categories else codes, rows)


def code_texts(texts: list[Any]) -> Coded:
    """In order of first appearance."""
    index = dict.fromkeys(texts, -1)
    labels = tuple(label for label in index if label is not None)
    index.update(zip(labels, range(len(labels)), strict=True))
    codes = np.fromiter(map(index.__getitem__, texts), np.intp, len(texts))
    rows = np.flatnonzero(codes >= 0)
    return Coded(labels, codes[rows], rows)


def missing(data: Any) -> Mask:
    """Which items of a column are null. A row counts when all its cells are."""
    if isinstance(data, list):
        return np.array([item is None for item in data])
    return np.isnan(data).reshape(len(data), -1).all(axis=1)


def numbers_with_gaps(data: Any) -> Any:
    """Booleans among nulls stay a list until the family says whether they are labels."""
    return np.array(data, dtype=float) if _are_flags_with_gaps(data) else data


def _are_flags_with_gaps(data: Any) -> bool:
    return isinstance(data, list) and isinstance(_first(data), bool)


def _single_labels(family: Family, data: Any) -> Coded:
    if isinstance(data, list) and isinstance(_first(data), str):
        return code_texts(data)
    if _are_flags_with_gaps(data):
        return code_texts([flag if flag is None else label_text(flag) for flag in data])
    if not (isinstance(data, np.ndarray) and data.ndim == 1):
        raise _wrong_kind(family, data, 'one label, as in ["red", "blue", "red"]')
    if (inexact := np.abs(data) >= _LARGEST_EXACT).any():
        raise InvalidRequest.at(
            f"/data/{inexact.argmax()}",
            "A number this large loses digits, so labels could merge. Send the labels as text.",
        )
    rows = np.flatnonzero(~np.isnan(data))
    distinct, codes = np.unique(data[rows], return_inverse=True)
    return Coded(tuple(map(label_text, distinct.tolist())), codes, rows)


def _tokens(family: Family, data: Any) -> Coded:
    if _is_blank(data):
        data = []
    elif not (isinstance(data, list) and isinstance(_first(data), list)):
        raise _wrong_kind(family, data, 'a list of text tokens, as in [["to", "be"], ["or"]]')
    lists = [tokens or () for tokens in data]
    labels, codes, _ = code_texts(list(chain.from_iterable(lists)))
    lengths = np.fromiter(map(len, lists), np.intp, len(lists))
    return Coded(labels, codes, np.repeat(np.arange(len(lists)), lengths))


def _is_blank(data: Any) -> bool:
    """Nulls alone say nothing of their kind, and arrive as numbers."""
    return isinstance(data, np.ndarray) and bool(missing(data).all())


def _first(items: list[Any]) -> Any:
    return next(item for item in items if item is not None)


def _wrong_kind(family: Family, data: Any, expected: str) -> Exception:
    pointer = "/successes" if data is None else f"/data/{missing(data).argmin()}"
    return InvalidRequest.at(pointer, f"For {family.name}, each item of `data` is {expected}.")
