"""The Bernoulli distribution."""

import numpy as np

from service.families.binomial import Binomial
from service.families.common.proportion import Proportion
from service.families.domains import PROBABILITY
from service.families.parameter import About
from service.families.values import Values
from service.numerics.arrays import Array, Theta


class Bernoulli(Binomial):
    name = "bernoulli"
    about = About(
        suits="Yes-or-no outcomes: coin flips, conversions, pass or fail.",
        density="p^x (1 − p)^(1 − x)",
        estimators="The share of successes, which is unbiased. Clopper–Pearson intervals.",
        scipy="bernoulli(p)",
        r="dbinom(x, size = 1, prob = p)",
    )
    support = PROBABILITY
    known = ()
    size_field = None

    def log_density(self, x: Array, theta: Theta) -> Array:
        return np.where(x == 0, np.log1p(-theta[0]), np.log(theta[0]))

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return np.heaviside(theta[0] - random.random(shape), 0)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        return Proportion.log_likelihood(self, values, theta)
