"""The normal distribution."""

import numpy as np
from scipy.special import chdtri, log_ndtr, nctdtrit, ndtri, stdtrit

from service.families.common.rates import RateEvidence, gamma_prior
from service.families.domains import POSITIVE, REAL
from service.families.family import Belief, Method, Posterior, Unbiased, labelled
from service.families.inverse_gamma import InverseGamma
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate, tails
from service.families.values import Values
from service.numerics.arrays import Array, Theta, by_distinct, stack
from service.numerics.logs import LOG_2PI


class Normal(Univariate):
    name = "normal"
    about = About(
        suits="Measurements that scatter symmetrically: heights, marks, instrument error.",
        density="exp(−(x − mean)² / (2 variance)) / √(2π variance)",
        estimators="Closed form. Bessel's n − 1 makes the variance unbiased. "
        "Intervals are exact: t, χ², and noncentral t for quantiles.",
        scipy="norm(loc=mean, scale=sqrt(variance))",
        r="dnorm(x, mean, sd = sqrt(variance))",
    )
    parameters = (Parameter("mean", REAL, shifts=True), Parameter("variance", POSITIVE))
    support = REAL
    solves_fixed = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        z = _standardised(x, theta)
        return -0.5 * (z * z + (LOG_2PI + np.log(theta[1])))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_ndtr(_standardised(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return log_ndtr(-_standardised(x, theta))

    def quantile(self, probability: Array, theta: Theta) -> Array:
        mean, sd = self.mean_and_sd(theta)
        return mean + sd * ndtri(probability)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        return theta[0], np.sqrt(theta[1])

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        mean, sd = self.mean_and_sd(theta)
        x = random.standard_normal(shape)
        x *= sd
        x += mean
        return x

    def step_units(self, theta: Theta) -> tuple[Array, float]:
        return np.sqrt(theta[1]), 1.0

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        mean, variance = theta
        squares = values.variance + (values.mean - mean) ** 2
        return -0.5 * values.n * (squares / variance + (LOG_2PI + np.log(variance)))

    def estimate(self, values: Values) -> Theta:
        return self.with_fixed(np.array([values.mean, self._mean_square(values)]))

    def error_axes(self, values: Values, theta: Theta) -> Array:
        axes = np.zeros((2, *theta.shape))
        axes[0, 0] = np.sqrt(theta[1] / values.n)
        axes[1, 1] = theta[1] * np.sqrt(2 / values.n)
        return axes[:, self.free_rows] if self.fixed else axes

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        corrected = theta.copy()
        corrected[1] *= values.n / self._freedom(values.n)
        return labelled(corrected, Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return stack(0.0, truth[1] * (self._freedom(n) - n) / n)

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        mean, variance = theta
        freedom, ends = self._freedom(values.n), tails(confidence)
        if "variance" in self.fixed:
            reach = ndtri(ends) * np.sqrt(variance / values.n)
        else:
            reach = by_distinct(stdtrit, freedom, ends) * np.sqrt(variance / freedom)
        return np.array([mean + reach, variance * (values.n / by_distinct(chdtri, freedom, ends))])

    def exact_quantile_intervals(
        self, values: Values, theta: Theta, confidence: float, probabilities: Array
    ) -> Array | None:
        if self.fixed:
            return None

        def noncentral_t(n: Array, ends: Array) -> Array:
            return _noncentral_t(n - 1, ndtri(probabilities)[:, None, None] * np.sqrt(n), ends)

        mean, variance = theta
        pivot = by_distinct(noncentral_t, values.n, tails(confidence))
        return mean + pivot * np.sqrt(variance / (values.n - 1))

    def posterior_mode(self, values: Values, belief: Belief) -> Theta | None:
        if "variance" in self.fixed:
            known = self._mean_given_variance(values, belief)
            return None if known is None else stack(known[0], self.fixed["variance"])
        precision = self._precision(values, belief, values.n)
        if precision is None:
            return None
        return self.with_fixed(stack(values.mean, precision.total / (precision.events + 1)))

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior | None:
        if "variance" in self.fixed:
            known, variance = self._mean_given_variance(values, belief), self.fixed["variance"]
            if known is None:
                return None
            intervals = stack(self.quantile(tails(confidence), known), variance)
            return Posterior(stack(known[0], variance), intervals, values.n > 0)
        precision = self._precision(values, belief, self._freedom(values.n))
        if precision is None:
            return None
        # The variance is inverse-gamma, and a free mean is t with 2 × events degrees of freedom.
        if "mean" in self.fixed:
            mean = means = self.fixed["mean"]
        else:
            pivot = by_distinct(stdtrit, 2 * precision.events, tails(confidence))
            means = values.mean + pivot / np.sqrt(values.n * precision.mean)
            mean = np.where(precision.events > 0.5, values.mean, np.nan)
        variance = InverseGamma().mean_and_sd(stack(*precision))[0]
        intervals = stack(means, 1 / precision.interval(confidence)[::-1])
        return Posterior(stack(mean, variance), intervals, precision.proper)

    def _mean_given_variance(self, values: Values, belief: Belief) -> Theta | None:
        """The normal posterior of the mean, if its prior is normal or flat."""
        spread = self.fixed["variance"] / values.n
        if "mean" not in belief.priors:
            return stack(values.mean, spread)
        family, prior = belief.priors["mean"]
        if not isinstance(family, Normal):
            return None
        of_data, of_prior = prior[1] / (prior[1] + spread), spread / (prior[1] + spread)
        return stack(of_data * values.mean + of_prior * prior[0], of_data * spread)

    def _precision(self, values: Values, belief: Belief, n: Array | float) -> RateEvidence | None:
        """The gamma posterior of 1/variance from n squares, if the priors are conjugate."""
        prior = _precision_prior(belief)
        if prior is None or ("mean" in belief.priors and "mean" not in self.fixed):
            return None
        squares = values.n * self._mean_square(values)
        return RateEvidence(np.divide(n, 2), squares / 2).under(prior)

    def _mean_square(self, values: Values) -> Array:
        if "mean" in self.fixed:
            return values.variance + (values.mean - self.fixed["mean"]) ** 2
        return values.variance

    def _freedom(self, n: Array | float) -> Array | float:
        return n if "mean" in self.fixed else n - 1


def _standardised(x: Array, theta: Theta) -> Array:
    mean, variance = theta
    return (x - mean) / np.sqrt(variance)


def _noncentral_t(freedom: Array, shift: Array, probability: Array) -> Array:
    """Its quantile. SciPy's slows down and then fails where Cornish–Fisher has become precise."""
    large = freedom > 1e5
    exact = nctdtrit(np.where(large, np.nan, freedom), shift, probability)
    z, variance = ndtri(probability), 1 + shift * shift / (2 * freedom)
    skew = (3 + 1.25 * shift * shift / freedom) / (6 * variance) * (z * z - 1)
    return np.where(large, shift * (1 + (0.75 + skew) / freedom) + z * np.sqrt(variance), exact)


def _precision_prior(belief: Belief) -> Theta | None:
    """The prior of 1/variance as a gamma, for an inverse-gamma or a power of the variance."""
    prior = belief.priors.get("variance")
    if prior and isinstance(prior.family, InverseGamma):
        return prior.theta
    power = gamma_prior(belief, "variance")
    return -power if power is not None and power[1] == 0 else None
