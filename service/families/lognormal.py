"""The lognormal distribution: the normal, applied to ln x."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from service.families.common.summaries import remembered
from service.families.domains import POSITIVE, REAL
from service.families.family import Belief, Posterior, Unbiased
from service.families.normal import Normal
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta, some
from service.numerics.lazy import lazy

_Entry = TypeVar("_Entry")


class Lognormal(Univariate):
    name = "lognormal"
    about = About(
        suits="Positive amounts made of many factors: latencies, incomes, concentrations.",
        density="exp(−(ln x − log_mean)² / (2 log_variance)) / (x √(2π log_variance))",
        estimators="Those of the normal, applied to ln x. Intervals are exact.",
        scipy="lognorm(s=sqrt(log_variance), scale=exp(log_mean))",
        r="dlnorm(x, meanlog = log_mean, sdlog = sqrt(log_variance))",
    )
    parameters = (Parameter("log_mean", REAL), Parameter("log_variance", POSITIVE))
    support = POSITIVE
    solves_fixed = True

    @lazy
    def _normal(self) -> Normal:
        return Normal(_renamed(self.fixed))

    def log_density(self, x: Array, theta: Theta) -> Array:
        logs = np.log(x)
        return self._normal.log_density(logs, theta) - logs

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return self._normal.log_cdf(np.log(x), theta)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return self._normal.log_survival(np.log(x), theta)

    def quantile(self, probability: Array, theta: Theta) -> Array:
        return np.exp(self._normal.quantile(probability, theta))

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        log_mean, log_variance = theta
        sd = np.exp(log_mean + log_variance) * np.sqrt(-np.expm1(-log_variance))
        return np.exp(log_mean + log_variance / 2), sd

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return np.exp(self._normal.draw(random, theta, shape))

    def log_prior(self, x: Array, theta: Theta) -> Array:
        return np.where(x > 0, self.log_density(x, theta), -np.inf)

    def step_units(self, theta: Theta) -> tuple[Array, float]:
        return self._normal.step_units(theta)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        logs = _logs(values)
        return self._normal.log_likelihood(logs, theta) - values.n * logs.mean

    def estimate(self, values: Values) -> Theta:
        return self._normal.estimate(_logs(values))

    def error_axes(self, values: Values, theta: Theta) -> Array:
        return self._normal.error_axes(_logs(values), theta)

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        return self._normal.unbiased(_logs(values), theta)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return self._normal.exact_bias(truth, n)

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        return self._normal.exact_intervals(_logs(values), theta, confidence)

    def exact_quantile_intervals(
        self, values: Values, theta: Theta, confidence: float, probabilities: Array
    ) -> Array | None:
        logs = self._normal.exact_quantile_intervals(
            _logs(values), theta, confidence, probabilities
        )
        return None if logs is None else np.exp(logs)

    def posterior_mode(self, values: Values, belief: Belief) -> Theta | None:
        return self._normal.posterior_mode(_logs(values), Belief(_renamed(belief.priors)))

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior | None:
        return self._normal.posterior(_logs(values), Belief(_renamed(belief.priors)), confidence)


def _renamed(by_parameter: Mapping[str, _Entry]) -> dict[str, _Entry]:
    return {name.removeprefix("log_"): entry for name, entry in by_parameter.items()}


@remembered
def _logs(values: Values) -> Values:
    logs = values.like(np.log(values.x))
    # Rounding ln x blurs the differences between close values, which their ratios keep.
    if some(logs.variance < 1e-8 * logs.mean * logs.mean):
        logs.variance = values.logs.variance
    return logs
