"""Observations as columns, and the known constants of a family."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from service.schemas.base import DISTINCT, WHOLE, Number, Request, at_most, reject
from service.schemas.columns import (
    Amounts,
    Bounds,
    Counts,
    Data,
    Flags,
    Labels,
    NumbersWithGaps,
    Weights,
    reject_first,
)
from service.schemas.limits import MOST_CATEGORIES, MOST_COMPONENTS

Components = Annotated[int, Field(strict=True, ge=1), WHOLE, at_most(MOST_COMPONENTS, "components")]


class Constants(Request):
    """What a family needs to know beforehand and does not estimate."""

    threshold: Number | None = None
    """Where a `generalized-pareto` starts; 0 by default."""
    components: Components | None = None
    """How many components a mixture has; 2 by default."""
    categories: Annotated[Labels, DISTINCT, at_most(MOST_CATEGORIES, "categories")] | None = None
    """Labels or tokens that are possible, whether or not they were seen."""


class Observations(Request):
    """`data`, and optional columns of the same length."""

    data: Data | None = None
    """Numbers, booleans, labels, rows of numbers or lists of tokens, as the family requires."""
    successes: Counts | None = None
    """For `bernoulli`, with `trials`, in place of `data`."""
    trials: Counts | None = None
    """The number of trials behind each count."""
    exposure: Amounts | None = None
    """The time or space over which each count was taken."""
    weights: Weights | None = None
    """How often each value occurred; may be fractional."""
    right_censored: Flags | None = None
    """The true value is above this one."""
    left_censored: Flags | None = None
    """The true value is at or below this one."""
    event: Flags | None = None
    """The opposite of `right_censored`, as survival tables have it."""
    upper: NumbersWithGaps | None = None
    """The true value lies in (`data`, `upper`]. Equal to `data` is exact; null has no upper end."""
    truncated_below: Bounds | None = None
    """Only values above this could have been recorded."""
    truncated_above: Bounds | None = None
    """Only values at or below this could have been recorded."""

    @property
    def row_count(self) -> int:
        """The length of the columns; 1 for a lone number of `successes`."""
        return np.size(self.successes) if self.data is None else len(self.data)  # type: ignore[arg-type]

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        self._check_source()
        if others := (self.model_fields_set & _COLUMNS) - {"data"}:
            for name in sorted(others):
                column = getattr(self, name)
                if isinstance(column, np.ndarray) and len(column) != self.row_count:
                    reject(
                        f"This list has {len(column)} items, but needs one for each of the "
                        f"{self.row_count} observations",
                        name,
                    )
            self._check_rows()
        return self

    def _check_source(self) -> None:
        if self.successes is None:
            if self.data is None:
                reject("Send the observations as `data`, or as `successes` and `trials`", "data")
        elif self.data is not None:
            reject("Send either `data` or `successes`, not both", "successes")
        elif self.trials is None:
            reject("`successes` needs `trials`, the number of attempts", "trials")
        elif self.row_count == 0:
            reject("There are no observations; send at least one", "successes")

    def _check_rows(self) -> None:
        if self.successes is not None and self.trials is not None:
            excess = np.greater(self.successes, self.trials).reshape(np.shape(self.successes))
            reject_first(excess, "There cannot be more successes than trials", "successes")
        if self.weights is not None and not self.weights.any():
            reject("Every weight is 0, which leaves no observations", "weights")
        if self.event is not None and self.right_censored is not None:
            reject("Send either `event` or its opposite `right_censored`, not both", "event")
        above = self.right_censored if self.event is None else ~self.event
        if above is not None and self.left_censored is not None:
            detail = "A value cannot be censored on both sides; give an interval with `upper`"
            reject_first(above & self.left_censored, detail, "left_censored")
        if self.upper is not None and isinstance(self.data, np.ndarray) and self.data.ndim == 1:
            reject_first(self.upper < self.data, "`upper` cannot be below `data`", "upper")
        if self.truncated_below is not None and self.truncated_above is not None:
            empty = np.greater_equal(self.truncated_below, self.truncated_above)
            listed = isinstance(self.truncated_above, np.ndarray)
            detail = "`truncated_above` should be above `truncated_below`"
            reject_first(empty if listed else empty.any(), detail, "truncated_above")


_COLUMNS = frozenset(Observations.model_fields)
