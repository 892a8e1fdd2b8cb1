"""A batch of samples as they were recorded: exactly, censored or truncated."""

from dataclasses import dataclass, fields, replace

import numpy as np

from service.families.values import Values
from service.numerics.arrays import Array, Rows, take


@dataclass(eq=False)
class Sample(Values):
    """The true value is `x` where `upper` equals it, and otherwise lies in (x, upper].

    So x is −∞ for a left-censored value, and upper is ∞ for a right-censored one. Only values in
    (below, above] could have been recorded. These two may have the shape (1, 1).
    """

    upper: Array | None = None
    below: Array | None = None
    above: Array | None = None

    @property
    def is_plain(self) -> bool:
        return self.upper is None and self.below is None and self.above is None

    @property
    def window(self) -> tuple[Array, Array]:
        below = np.full((1, 1), -np.inf) if self.below is None else self.below
        return below, np.full((1, 1), np.inf) if self.above is None else self.above

    def part(self, observations: Rows) -> "Sample":
        """Some of the observations of every sample."""
        columns = self._columns().items()
        return replace(self, **{k: c[:, observations] for k, c in columns if c.shape[1] > 1})

    def shifted(self, offset: Array) -> "Sample":
        columns = self._columns().items()
        moved = {k: c + offset[:, None] for k, c in columns if k not in ("weights", "sizes")}
        return replace(self, **moved)

    def _columns(self) -> dict[str, Array]:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: column for name, column in columns.items() if column is not None}

    def take(self, rows: Rows) -> "Sample":
        return replace(self, **{name: take(c, rows) for name, c in self._columns().items()})

    def censored_at(self, limit: float) -> "Sample":
        """These exact values as a test that stops at `limit` records them."""
        survives = self.x > limit
        x = np.minimum(self.x, limit)
        return replace(self, x=x, upper=np.where(survives, np.inf, x))
