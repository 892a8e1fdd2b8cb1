"""Sufficient statistics of positive values, computed once for each batch."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

from service.families.values import Values
from service.numerics.arrays import Array, some, take
from service.numerics.logs import log_ratio
from service.numerics.stirling import log1p_minus

_Arguments = ParamSpec("_Arguments")
_Summary = TypeVar("_Summary")


def remembered(summarise: Callable[_Arguments, _Summary]) -> Callable[_Arguments, _Summary]:
    """Keeps a result on the Values that are the last argument, as a cached property would."""

    @wraps(summarise)
    def recall(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Summary:
        known: dict[object, _Summary] = vars(arguments[-1]).setdefault("summaries", {})
        key = summarise, arguments[:-1]
        if key not in known:
            known[key] = summarise(*arguments, **named)
        return known[key]

    return recall


@remembered
def mean_log(values: Values) -> Array:
    return values.average(np.log(values.x))


def log_gap(values: Values, unrounded: Values | None = None) -> Array:
    """ln(arithmetic mean / geometric mean), to 11 digits however close the values are.

    `unrounded` differs from the values by a constant, and has digits that they have lost.
    """
    log_mean = np.log(values.mean)
    gap = log_mean - mean_log(values)
    cancelled = gap < 1e-4 * (1 + np.abs(log_mean))
    if some(cancelled):
        rows = np.flatnonzero(cancelled)
        source, mean = (unrounded or values).take(rows), values.mean[rows, None]
        t = (source.x - source.mean[:, None]) / mean
        t -= source.average(t)[:, None]  # the rounding of the mean
        terms = log1p_minus(t)
        if (t < -0.5).any():
            terms = np.where(t < -0.5, log_ratio(take(values.x, rows), mean) - t, terms)
        gap[rows] = -source.average(terms)
    return gap
