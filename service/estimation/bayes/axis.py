"""A parameter's range laid out along the whole real line, where its posterior has no ends."""

from typing import NamedTuple

import numpy as np

from service.numerics.arrays import Array

_SMALLEST, _LARGEST = 1e-300, 1e300
_CLOSEST = 1e-12  # relative to an end; any closer, and the distance has too few digits


class Axis(NamedTuple):
    """Place 0 is `origin`. A place is a logit between two ends, the logarithm of the distance from
    one, and without any the asinh of the distance in `unit`s. Each field has an entry per sample.
    """

    lower: Array
    origin: Array
    upper: Array
    unit: Array

    def take(self, samples: Array) -> "Axis":
        return Axis(*(field[samples] for field in self))

    @property
    def is_endless(self) -> Array:
        return np.isinf(self.lower) & np.isinf(self.upper)

    def value(self, place: Array) -> Array:
        if self.is_endless.all():
            return self.origin + self.unit * np.sinh(place)
        below, above = self.origin - self.lower, self.upper - self.origin
        rising, falling = np.exp(place), np.exp(-place)
        # Each distance is found by itself, so that the shortest keeps all its digits.
        from_lower = (1 + below / above) / (falling / below + 1 / above)
        from_upper = (1 + above / below) / (rising / above + 1 / below)
        value = self.origin + np.expm1(place) / (rising / above + 1 / below)
        value = np.where(from_lower < below / 2, self.lower + from_lower, value)
        value = np.where(from_upper < above / 2, self.upper - from_upper, value)
        value = np.where(np.isinf(rising), self.upper, value)
        return np.where(self.is_endless, self.origin + self.unit * np.sinh(place), value)

    def place(self, value: Array) -> Array:
        """The inverse of `value`; not finite outside the range."""
        change = value - self.origin
        from_lower, from_upper = (
            np.where(np.isinf(end), 0, np.log((value - end) / (self.origin - end)))
            for end in (self.lower, self.upper)
        )
        return np.where(self.is_endless, np.arcsinh(change / self.unit), from_lower - from_upper)

    def log_slope(self, place: Array) -> Array:
        """ln of the derivative of `value`."""
        endless = np.log(self.unit * np.cosh(place))
        if self.is_endless.all():
            return endless
        below, above = self.origin - self.lower, self.upper - self.origin
        ended = np.log(1 / below + 1 / above)
        ended = ended - 2 * np.log(np.exp(place / 2) / above + np.exp(-place / 2) / below)
        return np.where(self.is_endless, endless, ended)

    def limits(self) -> Array:
        """The places between which floating-point numbers can tell values apart: (2, samples)."""
        ends = np.array([self.lower, self.upper])
        distances = np.abs(ends - self.origin)
        scale = np.where(self.is_endless, self.unit, distances.min(axis=0))
        inwards = np.log(distances) - np.log(np.maximum(_CLOSEST * np.abs(ends), _SMALLEST))
        reach = np.where(np.isinf(ends), np.log(_LARGEST) - np.log(scale), inwards)
        return np.asarray(np.clip(reach, 3, np.log(_LARGEST)) * [[-1], [1]])
