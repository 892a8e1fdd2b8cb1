"""Ranges of parameters and of observations, each with a way to move inside it."""

import math
import sys
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from service.numerics.arrays import Array, Mask


@dataclass(frozen=True)
class Domain:
    """An interval. Optimisers work in steps, which are free, and `move` keeps them inside it."""

    # Whether `link` is a logarithm, of a value or of its odds.
    is_logarithmic: ClassVar[bool] = False

    lower: float = -math.inf
    upper: float = math.inf
    includes_lower: bool = False
    includes_upper: bool = False

    def __str__(self) -> str:
        opening, closing = "(["[self.includes_lower], ")]"[self.includes_upper]
        return f"{opening}{self.lower:.15g}, {self.upper:.15g}{closing}".replace("inf", "∞")

    @property
    def edges(self) -> tuple[float, ...]:
        """The ends that belong to the range."""
        return (self.lower,) * self.includes_lower + (self.upper,) * self.includes_upper

    @property
    def open_folds(self) -> tuple[float, ...]:
        """The ends that `move` reaches although they do not belong to the range."""
        return ()

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest float inside that still has all its digits."""
        least = self.lower if self.includes_lower else math.nextafter(self.lower, math.inf)
        most = self.upper if self.includes_upper else math.nextafter(self.upper, -math.inf)
        return (max(least, sys.float_info.min) if least > 0 else least), most

    def contains(self, values: Array) -> Mask:
        above = values >= self.lower if self.includes_lower else values > self.lower
        below = values <= self.upper if self.includes_upper else values < self.upper
        return above & below

    def move(self, origin: Array, step: Array, unit: Array | float) -> Array:
        """The value at `step` from `origin`: linear nearby, geometric far away."""
        return origin + unit * np.sinh(step)

    def slope(self, origin: Array, unit: Array | float) -> Array | float:
        """The derivative of `move` at step 0."""
        return unit

    def link(self, values: Array) -> Array:
        """An increasing map onto the whole real line."""
        return values

    def unlink(self, linked: Array) -> Array:
        return linked


class Above(Domain):
    """Values above `lower`, which move by factors."""

    is_logarithmic = True

    def move(self, origin: Array, step: Array, unit: Array | float) -> Array:
        if self.lower == 0:
            return origin * np.exp(step)
        return origin + (origin - self.lower) * np.expm1(step)

    def slope(self, origin: Array, unit: Array | float) -> Array:
        return origin - self.lower

    def link(self, values: Array) -> Array:
        return np.log(values - self.lower)

    def unlink(self, linked: Array) -> Array:
        return self.lower + np.exp(linked)


# A range that includes an end moves by a square. The end is then an ordinary point, about which the
# likelihood is even, so a maximum there is found and verified like any other.
_FOLD = math.asinh(1)


class Folded(Above):
    """Positive values together with either 0 or ∞."""

    @property
    def _power(self) -> int:
        return 2 if self.includes_lower else -2

    def move(self, origin: Array, step: Array, unit: Array | float) -> Array:
        return origin * np.sinh(_FOLD + step / self._power) ** self._power

    def slope(self, origin: Array, unit: Array | float) -> Array:
        return math.sqrt(2) * origin


class Fraction(Domain):
    """Values between 0 and 1, which move as sin² of an angle."""

    is_logarithmic = True

    @property
    def open_folds(self) -> tuple[float, ...]:
        return tuple(end for end in (self.lower, self.upper) if end not in self.edges)

    def move(self, origin: Array, step: Array, unit: Array | float) -> Array:
        spread = np.sqrt(origin * (1 - origin))
        return np.sin(np.arcsin(np.sqrt(origin)) + spread * np.sinh(step) / 2) ** 2

    def slope(self, origin: Array, unit: Array | float) -> Array:
        return origin * (1 - origin)

    def link(self, values: Array) -> Array:
        return logit(values)

    def unlink(self, linked: Array) -> Array:
        return expit(linked)


REAL = Domain()
POSITIVE = Above(0)
NON_NEGATIVE = Folded(0, includes_lower=True)
POSITIVE_OR_INFINITE = Folded(0, includes_upper=True)
PROBABILITY = Fraction(0, 1, includes_lower=True, includes_upper=True)
