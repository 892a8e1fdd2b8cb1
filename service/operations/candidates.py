"""The families that a comparison tries, each with the observations in a form that it can take."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from service.errors import InvalidRequest, OutsideSupport, UnknownFamily
from service.estimation.checks.rounding import heaps_among
from service.families.family import Family
from service.families.registry import FAMILIES, family_named
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array
from service.operations.observations import impossible_rows, read_columns, read_observations
from service.schemas.compare import CompareRequest

# Whole numbers that take more values than this are measurements, unless the caller names a count.
_MOST_COUNTS = 300
_LARGEST_ROUNDED = 2.0**51


class Entry(NamedTuple):
    family: Family
    sample: Values


def entrants(request: CompareRequest) -> list[Family]:
    """The families that were named, or else those that suit the kind of data."""
    if request.families is not None:
        return [_named(name, index) for index, name in enumerate(request.families)]
    data = request.data
    if isinstance(data, list):
        kind = "label" if isinstance(data[0], str) else "tokens"
    else:
        kind = "row" if data is not None and data.ndim == 2 else "number"
    families = [family for family in FAMILIES.values() if family.observation == kind]
    if kind != "number":
        return families
    numeric = cast(list[Univariate], families)
    for field in ("trials", "exposure"):
        if getattr(request, field) is not None:
            return [family for family in numeric if family.size_field == field]
    numeric = [family for family in numeric if family.size_field != "trials"]
    if not _look_like_counts(request):
        return [family for family in numeric if not family.discrete]
    if np.max(cast(Array, data)) <= 1 and request.upper is None:
        return [family for family in numeric if family.discrete]
    return [family for family in numeric if family.support.upper > 1]


def _named(name: str, index: int) -> Family:
    try:
        return family_named(name)
    except UnknownFamily as unknown:
        raise UnknownFamily.at(f"/families/{index}", unknown.detail) from None


def _look_like_counts(request: CompareRequest) -> bool:
    data = np.asarray(request.data, dtype=float)
    if (data % 1).any() or data.min() < 0 or data.max() > _LARGEST_ROUNDED:
        return False
    if request.upper is not None and not (request.upper == data).any():
        return False  # a histogram's edges are whole for convenience
    values, positions = np.unique(data, return_inverse=True)
    # Nor are values counts if they are mostly rounded, to tens for instance.
    is_coarse = len(values) > 5 and np.gcd.reduce(values.astype(np.int64)) > 1
    is_heaped = heaps_among(values, np.bincount(positions, request.weights)).size
    return len(values) <= _MOST_COUNTS and not (is_coarse or is_heaped)


def read_entry(family: Family, request: CompareRequest) -> Entry:
    """Refuses data that the family cannot produce, with the reason."""
    return Entry(*read_observations(family, _own_fields(family, request)))


def _own_fields(family: Family, request: CompareRequest) -> CompareRequest:
    """The request without the constants that are meant for other families."""
    known = family.known if isinstance(family, Univariate) else ("categories",)
    others = {"threshold", "components", "categories", "trials"} - set(known)
    update: dict[str, Array | None] = dict.fromkeys(others)
    if request.successes is not None:  # as counts, so that all likelihoods are of the same events
        update |= {"data": np.atleast_1d(request.successes), "successes": None}
    return request.model_copy(update=update)


def read_rounded(family: Univariate, request: CompareRequest) -> Entry:
    """A continuous family on the cells (x − ½, x + ½], so that its likelihood is a probability."""
    family, sample = read_columns(family, _own_fields(family, request))
    upper = sample.x if sample.upper is None else sample.upper
    low = np.floor(sample.x) + np.where(sample.x == upper, -0.5, 0.5)
    high = np.floor(upper) + 0.5
    if np.abs(high[np.isfinite(high)]).max(initial=0) > _LARGEST_ROUNDED:
        raise InvalidRequest("These numbers are too large to tell x − ½ from x + ½.")
    below, above = (b if b is None else np.floor(b) + 0.5 for b in (sample.below, sample.above))
    low = np.where(low > family.support.lower, low, -np.inf)
    sample = replace(sample, x=low, upper=high, below=below, above=above)
    for _, detail in impossible_rows(family, sample):
        raise OutsideSupport(f"Some values are impossible, even if rounded. {detail}")
    return Entry(family, sample)


def merged(request: CompareRequest) -> CompareRequest:
    """Plain counts as a table of frequencies, which every family then reads quickly."""
    columns = {name for name, value in request if isinstance(value, np.ndarray)}
    if not columns <= {"data", "weights"} or request.data is None:
        return request
    data, positions = np.unique(cast(Array, request.data), return_inverse=True)
    weights = np.bincount(positions, request.weights).astype(float)
    return request.model_copy(update={"data": data, "weights": weights})
