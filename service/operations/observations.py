"""A request's columns as a sample, checked against the family."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from service.errors import MOST_FAULTS_LISTED, Fault, InvalidRequest, OutsideSupport, TooLarge
from service.estimation.sample import Sample
from service.families.family import Family
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Mask, every, some
from service.operations.structured import read_structured
from service.schemas.observations import Observations

_MOST_WEIGHT = 1e18
_RECORDING = frozenset(
    ("right_censored", "left_censored", "event", "upper", "truncated_below", "truncated_above")
)
_FOR_SOME_FAMILIES = _RECORDING | {
    "successes",
    "trials",
    "exposure",
    "threshold",
    "components",
    "categories",
}


def read_observations(family: Family, observations: Observations) -> tuple[Family, Values]:
    """The family with the request's constants, and a batch of one sample that it can produce."""
    if not isinstance(family, Univariate):
        check_fields(family, observations)
        return read_structured(family, _with_fixed_labels(observations))
    family, sample = read_columns(family, observations)
    for outside, detail in impossible_rows(family, sample):
        rows = np.flatnonzero(outside)
        field = "data" if observations.successes is None else "successes"
        faults = [Fault(f"/{field}/{row}", detail) for row in rows[:MOST_FAULTS_LISTED]]
        count = "1 observation is" if len(rows) == 1 else f"{len(rows):,} observations are"
        raise OutsideSupport(f"{count} impossible. {detail}", faults)
    if sample.weights is not None and some(sample.weights) and not every(sample.weights):
        sample = sample.part(np.flatnonzero(sample.weights))
    return family, sample


def _with_fixed_labels(request: Observations) -> Observations:
    """The labels of a fixed map are categories, whether or not they were seen."""
    for value in getattr(request, "fixed", {}).values():
        if isinstance(value, dict) and getattr(request, "categories", None) is None:
            return request.model_copy(update={"categories": list(value)})
    return request


def check_fields(family: Family, request: Observations) -> None:
    """Refuses a field that the family has no use for, rather than ignoring it."""
    if request.weights is not None and not request.weights.sum() <= _MOST_WEIGHT:
        raise TooLarge.at("/weights", f"The weights may add up to {_MOST_WEIGHT:g} at most.")
    given = request.model_fields_set & _FOR_SOME_FAMILIES
    if not given:
        return
    usable: set[str | None] = {"categories"}
    if isinstance(family, Univariate):
        usable = {*_RECORDING, *family.known, family.size_field}
        if family.size_field == "trials":
            usable.add("successes")
        elif _is_binary(family) and request.successes is not None:
            usable = {"successes", "trials"}
    for name in sorted(given - usable):
        if getattr(request, name) is not None:
            raise InvalidRequest.at(
                f"/{name}", f"`{name}` does not apply to these {family.name} data. Leave it out."
            )


def read_columns(family: Univariate, request: Observations) -> tuple[Univariate, Sample]:
    """One observation for each row, not yet checked against the support.

    Bernoulli `successes` give two for each row: its failures, then its successes, as weights.
    """
    check_fields(family, request)
    weights = None if request.weights is None else request.weights[None]
    if request.successes is not None and _is_binary(family):
        successes = np.atleast_1d(request.successes)
        counts = np.column_stack([request.trials - successes, successes])
        counts = counts if weights is None else counts * weights.T
        return family, Sample(np.tile([[0.0, 1.0]], len(successes)), counts.reshape(1, -1))

    x = _numbers(family, request)
    constants = {name: getattr(request, name, None) for name in family.known}
    sizes = getattr(request, family.size_field) if family.size_field else None
    if family.size_field == "trials":
        if sizes is None:
            raise InvalidRequest.at(
                "/trials", f"{family.name} needs `trials`: one number or a list."
            )
        if np.ndim(sizes):
            constants["trials"] = sizes[0] if (sizes == sizes[0]).all() else None
        sizes = sizes if constants["trials"] is None else None
    if given := {name: value for name, value in constants.items() if value is not None}:
        family = family.knowing(**given)
    if sizes is not None:
        sizes = np.broadcast_to(sizes, x.shape)[None]

    x, upper = _ends(x, request)
    below, above = _bound(request.truncated_below, -np.inf), _bound(request.truncated_above, np.inf)
    return family, Sample(
        x[None], weights, sizes, upper if upper is None else upper[None], below, above
    )


def impossible_rows(family: Univariate, sample: Sample) -> Iterator[tuple[Mask, str]]:
    """Masks, shaped like the sample, of observations that cannot have happened, with the reason."""
    support, x = family.support, sample.x
    extremes = np.concatenate([sample.smallest, sample.largest])
    if sample.is_plain and not family.discrete and every(support.contains(extremes)):
        return
    counted = True if sample.weights is None else sample.weights > 0
    for outside, detail in _conditions(family, sample, x):
        if (outside := outside & counted).any():
            yield outside, detail


def _conditions(family: Univariate, sample: Sample, x: Array) -> Iterator[tuple[Any, str]]:
    support, ceiling = family.support, family.sized(sample.sizes).ceiling
    exact = True if sample.upper is None else x == sample.upper
    if family.discrete:
        top = "`trials`" if family.size_field == "trials" else f"{support.upper:g}"
        span = "0 or more" if top == "inf" else f"from 0 to {top}"
        yield (
            exact & ((x < 0) | (x > ceiling) | (x != np.floor(x))),
            f"{family.name} values are whole numbers, {span}.",
        )
    else:
        yield (
            exact & ~support.contains(x),
            f"{family.name} values lie in {support}. If one was rounded to an end of that range or "
            "fell below a detection limit, send it as censored.",
        )
    if sample.sizes is not None and family.size_field == "exposure":
        yield (
            (sample.sizes == 0) & (x >= np.where(exact, 1, 0)),
            "No event occurs without exposure.",
        )
    if sample.is_plain:
        return
    below, above = sample.window
    if sample.upper is not None:
        edge = support.lower - family.discrete
        low, high = np.maximum(x, edge), np.minimum(sample.upper, ceiling)
        yield (
            ~exact & (_is_empty(family, low, high) | ((x < edge) & (x > -np.inf))),
            f"This censored value does not fit in {support}, where {family.name} values lie.",
        )
        yield (
            ~exact & _is_empty(family, np.maximum(low, below), np.minimum(high, above)),
            "This censored value lies wholly outside the truncation bounds.",
        )
    yield (
        exact & ((x <= below if family.discrete else x < below) | (x > above)),
        "Only values in (`truncated_below`, `truncated_above`] could have been recorded.",
    )


def _is_empty(family: Univariate, low: Array, high: Array) -> Mask:
    return np.floor(high) <= np.floor(low) if family.discrete else high <= low


def _is_binary(family: Univariate) -> bool:
    return family.discrete and family.support.upper == 1


def _numbers(family: Univariate, request: Observations) -> Array:
    data = request.data if request.successes is None else np.atleast_1d(request.successes)
    is_column = isinstance(data, np.ndarray) and data.ndim == 1
    if is_column and (np.asarray(data).dtype != bool or _is_binary(family)):
        return np.asarray(data, dtype=float)
    raise InvalidRequest.at("/data/0", f"For {family.name}, each item of `data` is one number.")


def _ends(x: Array, request: Observations) -> tuple[Array, Array | None]:
    """Each observation as (x, upper], and no upper ends if all are exact."""
    right = request.right_censored if request.event is None else ~request.event
    left, upper = request.left_censored, x
    if request.upper is not None:
        upper = np.where(np.isnan(request.upper), np.inf, request.upper)
        clash = np.zeros(len(x), dtype=bool)
        for flags, agrees in ((right, upper == np.inf), (left, False)):
            clash |= flags is not None and flags & (upper > x) & np.logical_not(agrees)
        if request.event is not None:
            clash |= request.event & (upper == np.inf)
        if some(clash):
            raise InvalidRequest.at(
                f"/upper/{clash.argmax()}",
                "This row's `upper` contradicts its censoring flag. Say it in one way only.",
            )
    if right is not None:
        upper = np.where(right, np.inf, upper)
    if left is not None:
        x = np.where(left, -np.inf, x)
    return x, None if upper is x or (upper == x).all() else upper


def _bound(bound: Array | float | None, default: float) -> Array | None:
    if bound is None or np.isnan(bound).all():
        return None
    return np.where(np.isnan(bound), default, bound).reshape(1, -1)
