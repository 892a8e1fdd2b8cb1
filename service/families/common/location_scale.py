"""What the families of X = location + scale × Z have in common."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from service.families.domains import POSITIVE, REAL
from service.families.parameter import Parameter
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta

LOCATION = Parameter("location", REAL, shifts=True)
SCALE = Parameter("scale", POSITIVE)


class LocationScale(Univariate):
    """Theta begins with the location and the scale. Any further rows shape Z."""

    parameters: Sequence[Parameter] = (LOCATION, SCALE)
    support = REAL

    @abstractmethod
    def standard_quantile(self, probability: Array, theta: Theta) -> Array: ...

    def quantile(self, probability: Array, theta: Theta) -> Array:
        return unstandardised(self.standard_quantile(probability, theta), theta)

    def step_units(self, theta: Theta) -> tuple[Array | float, ...]:
        return (theta[1], *(1.0,) * (len(theta) - 1))


def standardised(x: Array, theta: Theta) -> Array:
    return (x - theta[0]) / theta[1]


def unstandardised(z: Array, theta: Theta) -> Array:
    return theta[0] + theta[1] * z


def mean_distance(values: Values, centre: Array) -> Array:
    return values.average(np.abs(values.x - centre[..., None]))


def quartile_range(values: Values) -> Array:
    """The interquartile range, or where ties close it, a spread that is not zero."""
    spread = values.quantile(0.75) - values.quantile(0.25)
    if spread.all():
        return spread
    return np.where(spread > 0, spread, mean_distance(values, values.quantile(0.5)))
