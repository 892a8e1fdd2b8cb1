"""A distribution as seen through a truncation window (below, above]."""

from typing import NamedTuple

import numpy as np

from service.estimation.terms import log_probability
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta


class Window(NamedTuple):
    below: Array
    above: Array

    def log_chance(self, family: Univariate, theta: Theta) -> Array:
        """ln P(below < X ≤ above)."""
        below, above, _ = np.broadcast_arrays(self.below, self.above, family.size)
        return log_probability(family, below, above, theta)

    def log_cdf(self, family: Univariate, x: Array, theta: Theta) -> Array:
        """ln P(X ≤ x | the window), for any x."""
        floor = np.maximum(self.below, family.support.lower - family.discrete)
        inside = (np.floor(x) if family.discrete else x) > floor
        is_open = np.isinf(self.below).all() and np.isinf(self.above).all()
        if is_open and inside.all() and (x < family.ceiling).all():
            return family.log_cdf(x, theta)
        part = Window(self.below, np.where(inside, np.minimum(x, self.above), self.above))
        logs = part.log_chance(family, theta) - self.log_chance(family, theta)
        return np.where(inside, np.minimum(logs, 0), -np.inf)
