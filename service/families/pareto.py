"""The Pareto distribution of the first type."""

from functools import partial

import numpy as np
from scipy.special import gammaincc, hyp1f1

from service.families.common.rates import RateEvidence, gamma_prior
from service.families.common.summaries import remembered
from service.families.domains import POSITIVE
from service.families.family import Belief, Method, Posterior, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate, tails
from service.families.values import Values
from service.numerics.arrays import Array, Theta, by_distinct, stack
from service.numerics.incomplete import log_lower_gamma
from service.numerics.inversion import smallest_float
from service.numerics.logs import log_complement, log_ratio
from service.numerics.stirling import log_gamma_kernel


class Pareto(Univariate):
    name = "pareto"
    about = About(
        suits="Sizes above a minimum that follow a power law: incomes, large claims, file sizes.",
        density="(shape / x) (scale / x)^shape for x ≥ scale",
        estimators="Closed form: the scale is the smallest value. The unbiased estimates and "
        "all intervals are exact; the scale's interval ends at the smallest value.",
        scipy="pareto(b=shape, scale=scale)",
        r="actuar::dpareto1(x, shape, min = scale)",
    )
    parameters = (
        Parameter("shape", POSITIVE),
        Parameter("scale", POSITIVE, rough=True, is_endpoint=True),
    )
    support = POSITIVE
    solves_fixed = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        shape, scale = theta
        return np.where(x < scale, -np.inf, np.log(shape) - np.log(x) - shape * log_ratio(x, scale))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_complement(self.log_survival(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        shape, scale = theta
        return -shape * np.maximum(log_ratio(x, scale), 0)

    def quantile(self, probability: Array, theta: Theta) -> Array:
        shape, scale = theta
        return scale * np.exp(-np.log1p(-probability) / shape)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        shape, scale = theta
        mean = scale * shape / np.maximum(shape - 1, 0)
        return mean, mean / np.sqrt(shape * np.maximum(shape - 2, 0))

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return theta[1] * np.exp(random.standard_exponential(shape) / theta[0])

    def bracket(self, row: int, lowest: Array, highest: Array) -> tuple[Array, Array]:
        return np.zeros_like(lowest), lowest

    def corners(self, theta: Theta) -> tuple[float]:
        return (theta[1].item(),)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        shape, scale = theta
        each = np.log(shape) - np.log(scale) - (shape + 1) * _mean_log_above(values, scale)
        return np.where(values.smallest < scale, -np.inf, values.n * each)

    def starts(self, values: Values) -> list[Theta]:
        scale = np.minimum(self.fixed.get("scale", np.inf), values.smallest)
        return [stack(1 / _mean_log_above(values, scale), scale)]

    def estimate(self, values: Values) -> Theta:
        scale = self.fixed.get("scale", values.smallest)
        theta = self.with_fixed(stack(1 / _mean_log_above(values, scale), scale))
        return np.where(values.smallest < scale, np.nan, theta)

    def standard_errors(self, values: Values, theta: Theta) -> Theta:
        """The scale has no information in the usual sense, so it gets the sd of ln(smallest)."""
        shape, scale = theta
        errors = np.array([shape / np.sqrt(values.n), scale / (values.n * shape)])
        errors[[row for row in (0, 1) if row not in self.free_rows]] = 0
        return errors

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        # E[smallest] = scale / (1 − 1/(n shape)), and the evidence is independent of it.
        evidence = self._evidence(values)
        inverse_shape = 1 / (theta[0] if "shape" in self.fixed else evidence.mean)
        scale = theta[1] * (1 - inverse_shape / values.n)
        return labelled(self.with_fixed(np.array([evidence.mode, scale])), Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        shape, scale = truth
        inflation = n / np.maximum(self._freedom(n) - 1, 0)
        return stack(shape * (inflation - 1), RateEvidence.bias(scale, n * shape))

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        # n shape ln(smallest / scale) is exponential, and over an estimated shape it is Lomax.
        shape, scale = theta
        evidence, reach = self._evidence(values), -np.log1p(-confidence)
        if "shape" in self.fixed:
            reach = reach / shape
        else:
            reach = evidence.total * np.expm1(reach / evidence.events)
        scales = [scale * np.exp(-reach / values.n), scale]
        return np.array([evidence.interval(confidence), scales])

    def exact_quantile_intervals(
        self, values: Values, theta: Theta, confidence: float, probabilities: Array
    ) -> Array:
        if not self.fixed:
            hazards = -np.log1p(-probabilities)[:, None, None]
            pivot = by_distinct(partial(_pivot_quantile, hazards), values.n, tails(confidence))
            return theta[1] * np.exp(pivot * self._evidence(values).total)
        shapes, scales = self.exact_intervals(values, theta, confidence)
        ends = (shapes[::-1], theta[1]) if "scale" in self.fixed else (theta[0], scales)
        return self.quantile(probabilities[:, None, None], stack(*ends))

    def posterior_mode(self, values: Values, belief: Belief) -> Theta | None:
        prior = gamma_prior(belief, "shape")
        if prior is None or "scale" not in self.fixed:
            return None
        theta = stack(self._evidence(values).under(prior).mode, self.fixed["scale"])
        return np.where(values.smallest < theta[1], np.nan, theta)

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior | None:
        prior = gamma_prior(belief, "shape")
        if prior is None or "scale" not in self.fixed:
            return None
        shape, scale = self._evidence(values).under(prior), self.fixed["scale"]
        intervals = stack(shape.interval(confidence), scale)
        return Posterior(
            stack(shape.mean, scale), intervals, shape.proper & (values.smallest >= scale)
        )

    def _freedom(self, n: Array | float) -> Array | float:
        return n if "scale" in self.fixed else np.maximum(n - 1, 0)

    def _evidence(self, values: Values) -> RateEvidence:
        """About the shape, which is the rate of the exponential ln(x / scale)."""
        total = values.n * _mean_log_above(values, self.fixed.get("scale", values.smallest))
        return RateEvidence(np.asarray(self._freedom(values.n)), total)


@remembered
def _mean_log_above_smallest(values: Values) -> Array:
    smallest = values.smallest[:, None]
    excess = values.x - smallest
    excess /= smallest
    return values.average(np.log1p(excess, out=excess))


def _mean_log_above(values: Values, scale: Array) -> Array:
    """The mean of ln(x / scale)."""
    return _mean_log_above_smallest(values) + log_ratio(values.smallest, scale)


def _pivot_quantile(hazard: Array, n: Array, level: Array) -> Array:
    """Of W = ln(quantile / smallest) / Σ ln(x / smallest), at the quantile's cumulative hazard.

    W is (hazard − E/n) / G, for independent E ~ Exponential(1) and G ~ Gamma(n − 1).
    """
    m = n - 1

    def reached(w: Array) -> Array:
        # P(W ≤ w) = P(G ≥ cut) + E[exp(−n (hazard − w G)); G < cut]
        cut = np.where(w > 0, hazard / w, np.inf)
        tilted = cut * (1 - n * w)
        as_gamma = np.exp(log_lower_gamma(m, tilted) - n * hazard - m * np.log1p(-n * w))
        kummer = hyp1f1(1, n, np.clip(tilted, -1e100, 0)) * np.exp(log_gamma_kernel(m, cut)) / m
        return gammaincc(m, cut) + np.where(tilted > 0, as_gamma, kummer) >= level

    found = smallest_float(reached, np.broadcast(hazard, n, level).shape, -1e100, 1e100)
    return np.where(m > 0, found, np.nan)
