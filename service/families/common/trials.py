"""Counts of successes among a known number of trials."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from service.families.common.count import Count
from service.families.common.summaries import remembered
from service.families.values import Values
from service.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class AmongTrials(Count):
    known: ClassVar[tuple[str, ...]] = ("trials",)
    size_field: ClassVar[str | None] = "trials"

    trials: float | None = None  # where one number was given for all observations

    def knowing(self, **constants: float) -> Self:
        trials = constants.get("trials")
        return self if trials is None else replace(self, trials=trials, size=float(trials))

    @property
    def constants(self) -> dict[str, float]:
        return {} if self.trials is None else {"trials": int(self.trials)}

    @remembered
    def outcomes(self, values: Values) -> tuple[Array, Array]:
        """The successes and the failures in each sample."""
        return values.total(values.x), values.total(self.sizes_of(values) - values.x)
