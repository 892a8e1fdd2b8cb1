"""The geometric distribution of the failures before the first success."""

import numpy as np
from scipy.special import xlog1py

from service.families.common.proportion import Proportion, exact_interval
from service.families.common.summaries import remembered
from service.families.domains import Fraction
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Theta, stack
from service.numerics.logs import log_complement


class Geometric(Proportion):
    name = "geometric"
    about = About(
        suits="Failures before the first success: retries, or visits before a purchase.",
        density="p (1 − p)^x",
        estimators="n / (n + Σx). Haldane's (n − 1) / (n − 1 + Σx) is unbiased for n > 1. "
        "Exact intervals from the negative binomial distribution of Σx.",
        scipy="geom(p, loc=-1)",
        r="dgeom(x, prob = p)",
    )
    parameters = (Parameter("p", Fraction(0, 1, includes_upper=True)),)

    def log_density(self, x: Array, theta: Theta) -> Array:
        return np.asarray(np.log(theta[0]) + xlog1py(x, -theta[0]))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_complement(self.log_survival(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return (x + 1) * np.log1p(-theta[0])

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        p = theta[0]
        return (1 - p) / p, np.sqrt(1 - p) / p

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return np.floor(random.standard_exponential(shape) / -np.log1p(-theta[0]))

    @remembered
    def outcomes(self, values: Values) -> tuple[Array, Array]:
        return values.n, values.total(values.x)

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        n, failures = self.outcomes(values)
        # For one observation the only unbiased estimate is 1 if x = 0 and else 0, out of range.
        return labelled(stack(np.where(n > 1, (n - 1) / (n - 1 + failures), np.nan)), Method.EXACT)

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        n, failures = self.outcomes(values)
        return exact_interval(stack(n, failures + 1), stack(n, failures), confidence)

    def starts(self, values: Values) -> list[Theta]:
        n, failures = self.outcomes(values)
        return [stack(n / (n + failures + 0.5))]
