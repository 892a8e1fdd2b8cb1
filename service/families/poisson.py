"""The Poisson distribution."""

import numpy as np

from service.families.common.count import Count, draw_poisson, log_poisson
from service.families.common.rates import gamma_prior
from service.families.common.summaries import remembered
from service.families.domains import NON_NEGATIVE
from service.families.family import Belief, Method, Model, Posterior, Unbiased, labelled
from service.families.gamma import Gamma
from service.families.parameter import About, Parameter
from service.families.univariate import posterior_of, tails
from service.families.values import Values
from service.numerics.arrays import Array, Theta, stack
from service.numerics.incomplete import log_lower_gamma, log_upper_gamma
from service.numerics.stirling import deviance


class Poisson(Count):
    name = "poisson"
    about = About(
        suits="Independent events in a span of time or space: calls, claims, defects.",
        density="μ^x exp(−μ) / x!, where μ = rate × exposure",
        estimators="Σx / Σ exposure, which is unbiased. Garwood's exact intervals.",
        scipy="poisson(mu=rate * exposure)",
        r="dpois(x, lambda = rate * exposure)",
    )
    parameters = (Parameter("rate", NON_NEGATIVE),)
    size_field = "exposure"
    smooths = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        return log_poisson(x, theta[0] * self.size)

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_upper_gamma(x + 1, theta[0] * self.size)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return log_lower_gamma(x + 1, theta[0] * self.size)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        mean = theta[0] * self.size
        return mean, np.sqrt(mean)

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return draw_poisson(random, theta[0] * self.size, shape)

    @remembered
    def totals(self, values: Values) -> tuple[Array, Array]:
        """The events and the exposure in each sample."""
        return values.total(values.x), self.total_size(values)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        events, exposure = self.totals(values)
        return self._peak(values) - deviance(events, theta[0] * exposure)

    def estimate(self, values: Values) -> Theta:
        events, exposure = self.totals(values)
        return (events / exposure)[None]

    def error_axes(self, values: Values, theta: Theta) -> Array:
        events, exposure = self.totals(values)
        return (np.sqrt(events) / exposure)[None, None]

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        return labelled(theta, Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return np.zeros_like(truth)

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        events, exposure = self.totals(values)
        below, above = tails(confidence)
        start = np.where(events == 0, 0, Gamma().quantile(below, stack(events, exposure)))
        return np.array([[start, Gamma().quantile(above, stack(events + 1, exposure))]])

    def smoothing_priors(self, k: float) -> dict[str, Model]:
        return {"rate": Model(Gamma(), np.array([k + 1.0, 0.0]))}

    def posterior_mode(self, values: Values, belief: Belief) -> Theta | None:
        prior = gamma_prior(belief, "rate")
        if prior is None:
            return None
        events, exposure = self.totals(values)
        mode = np.maximum(events + (prior[0] - 1), 0) / (exposure + prior[1])
        return np.asarray(mode)[None]

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior | None:
        prior = gamma_prior(belief, "rate")
        if prior is None:
            return None
        updated = np.array(self.totals(values)) + prior.reshape(2, -1)
        return posterior_of([Model(Gamma(), updated)], (updated > 0).all(axis=0), confidence)

    def starts(self, values: Values) -> list[Theta]:
        events, exposure = self.totals(values)
        return [stack((events + 0.5) / np.where(exposure == 0, 1, exposure))]

    @remembered
    def _peak(self, values: Values) -> Array:
        """The log-likelihood at its maximum."""
        events, exposure = self.totals(values)
        rate = np.where(exposure == 0, 0, events / exposure)
        return super().log_likelihood(values, rate[None])
