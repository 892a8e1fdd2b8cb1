"""The binomial distribution."""

import numpy as np

from service.families.common.count import draw_binomial, log_binomial
from service.families.common.proportion import Proportion, exact_interval
from service.families.common.summaries import remembered
from service.families.common.trials import AmongTrials
from service.families.domains import PROBABILITY
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Theta, stack
from service.numerics.incomplete import log_incomplete_beta
from service.numerics.stirling import deviance


class Binomial(AmongTrials, Proportion):
    name = "binomial"
    about = About(
        suits="Successes among a known number of trials with one chance: defects in a lot.",
        density="C(trials, x) p^x (1 − p)^(trials − x)",
        estimators="Σx / Σ trials, which is unbiased. Clopper–Pearson intervals.",
        scipy="binom(n=trials, p=p)",
        r="dbinom(x, size = trials, prob = p)",
    )
    parameters = (Parameter("p", PROBABILITY),)

    def log_density(self, x: Array, theta: Theta) -> Array:
        return log_binomial(x, self.size - x, theta[0], 1 - theta[0])

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        tail = log_incomplete_beta(np.maximum(self.size - x, 1), x + 1, 1 - theta[0], theta[0])
        return np.where(x >= self.size, 0 * theta[0], tail)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        tail = log_incomplete_beta(x + 1, np.maximum(self.size - x, 1), theta[0], 1 - theta[0])
        return np.where(x >= self.size, theta[0] - np.inf, tail)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        mean = self.size * theta[0]
        return mean, np.sqrt(mean * (1 - theta[0]))

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return draw_binomial(random, self.size, theta[0], shape)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        successes, failures = self.outcomes(values)
        p, trials = theta[0], successes + failures
        shortfall = deviance(successes, trials * p) + deviance(failures, trials * (1 - p))
        return self._peak(values) - shortfall

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        return labelled(theta, Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return np.zeros_like(truth)

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        successes, failures = self.outcomes(values)
        lower, upper = stack(successes, failures + 1), stack(successes + 1, failures)
        return exact_interval(lower, upper, confidence)

    def starts(self, values: Values) -> list[Theta]:
        successes, failures = self.outcomes(values)
        return [stack((successes + 0.5) / (successes + failures + 1))]

    @remembered
    def _peak(self, values: Values) -> Array:
        """The log-likelihood at its maximum."""
        successes, failures = (total[:, None] for total in self.outcomes(values))
        trials = np.where(successes + failures == 0, 1, successes + failures)
        x, rest = values.x, self.sizes_of(values) - values.x
        return values.total_of_logs(log_binomial(x, rest, successes / trials, failures / trials))
