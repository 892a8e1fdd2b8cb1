"""The exponential distribution."""

import numpy as np

from service.families.common.rates import GammaKernel, RateEvidence, gamma_prior
from service.families.domains import NON_NEGATIVE, POSITIVE
from service.families.family import Belief, Method, Posterior, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta, stack
from service.numerics.logs import log_failure


class Exponential(Univariate, GammaKernel):
    name = "exponential"
    about = About(
        suits="Times between events that happen at a constant rate; lifetimes without wear.",
        density="rate exp(−rate x)",
        estimators="Closed form: n / Σx, and the unbiased (n − 1) / Σx. Exact χ² intervals.",
        scipy="expon(scale=1 / rate)",
        r="dexp(x, rate)",
    )
    parameters = (Parameter("rate", POSITIVE),)
    support = NON_NEGATIVE
    concentrates = False
    has_monotone_quantiles = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        return np.log(theta[0]) - theta[0] * x

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_failure(np.log(theta[0] * x))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return -theta[0] * x

    def quantile(self, probability: Array, theta: Theta) -> Array:
        return -np.log1p(-probability) / theta[0]

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        return 1 / theta[0], 1 / theta[0]

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        x = random.standard_exponential(shape)
        x /= theta[0]
        return x

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        return values.n * self.log_density(values.mean, theta)

    def starts(self, values: Values) -> list[Theta]:
        return [stack(np.where(values.mean > 0, 1 / values.mean, 1))]

    def estimate(self, values: Values) -> Theta:
        return 1 / values.mean[None]

    def why_no_maximum(self, values: Values) -> str | None:
        if values.largest.any():
            return None
        return (
            "Every value is 0, so the likelihood grows without bound with the rate. "
            "If they stand for times too short to measure, send them as left-censored."
        )

    def error_axes(self, values: Values, theta: Theta) -> Array:
        return theta[None] / np.sqrt(values.n)

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        return labelled(_evidence(values).mode[None], Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return RateEvidence.bias(truth, n)

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        return _evidence(values).interval(confidence)[None]

    def posterior_mode(self, values: Values, belief: Belief) -> Theta | None:
        prior = gamma_prior(belief, "rate")
        return None if prior is None else _evidence(values).under(prior).mode[None]

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior | None:
        prior = gamma_prior(belief, "rate")
        if prior is None:
            return None
        rate = _evidence(values).under(prior)
        return Posterior(rate.mean[None], rate.interval(confidence)[None], rate.proper)

    def as_gamma(self, theta: Theta) -> Theta:
        return stack(1.0, theta[0])


def _evidence(values: Values) -> RateEvidence:
    return RateEvidence(values.n, values.n * values.mean)
