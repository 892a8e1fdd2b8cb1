"""The negative binomial distribution: Poisson counts whose rates are gamma distributed."""

import numpy as np
from scipy.special import xlogy

from service.families.common.count import Count, draw_poisson, log_poisson
from service.families.common.overdispersion import (
    LIMIT,
    Steps,
    imagined_deviance,
    log_rising_rest,
    scanned_starts,
)
from service.families.common.summaries import remembered
from service.families.domains import NON_NEGATIVE, POSITIVE_OR_INFINITE
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.poisson import Poisson
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, stack
from service.numerics.incomplete import log_incomplete_beta, log_lower_gamma, log_upper_gamma

# The tails differ from the Poisson's by about (x − mean)² / size, which is then below rounding.
_POISSON_FROM = 1e17


class NegativeBinomial(Count):
    name = "negative-binomial"
    about = About(
        suits="Counts that vary more than the Poisson allows: parasites, insurance claims.",
        density="Γ(x + size) / (Γ(size) x!) (size / (size + μ))^size (μ / (size + μ))^x, "
        "where μ = mean × exposure",
        estimators="Newton's method from the peaks of a scan over the size, or the Poisson limit. "
        "With equal exposures the mean is unbiased. Numerical Cox–Snell correction. "
        "Profile intervals.",
        scipy="nbinom(n=size, p=size / (size + mean * exposure))",
        r="dnbinom(x, size, mu = mean * exposure)",
    )
    parameters = (
        Parameter("mean", NON_NEGATIVE),
        Parameter("size", POSITIVE_OR_INFINITE, limit="poisson"),
    )
    size_field = "exposure"

    def log_density(self, x: Array, theta: Theta) -> Array:
        mean, shape = self._mean_and_shape(theta)
        # Loader's form: x and the shape, each against its share of their sum.
        share = shape / (shape + mean)
        counted = log_poisson(x, mean * ((shape + x) / (shape + mean)))
        imagined = imagined_deviance(shape, (shape + x) * share, (x - mean) * share)
        return np.asarray(counted - imagined + log_rising_rest(shape, x))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return self._log_tail(x, theta, upper=False)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return self._log_tail(x, theta, upper=True)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        mean = theta[0] * self.size
        return mean, np.sqrt(mean) * np.sqrt(1 + mean / theta[1])

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        mean, size = self._mean_and_shape(theta)
        return draw_poisson(random, mean * (random.standard_gamma(size, shape) / size), shape)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        summary = self._summary(values)
        if summary is None:
            return super().log_likelihood(values, theta)
        steps, events, constant = summary
        mean, shape = theta[0], np.minimum(theta[1], LIMIT)
        if values.sizes is None:
            total = (events + values.n * shape) * np.log1p(mean * self.size / shape)
        else:
            logs = np.log1p((mean / shape)[..., None] * values.sizes)
            total = shape * values.total(logs) + values.total(logs * values.x)
        return np.asarray(steps.log_rising(shape) + xlogy(events, mean) - total + constant)

    def unbiased(self, values: Values, theta: Theta) -> Unbiased | None:
        if values.sizes is not None:
            return None
        return labelled(stack(values.mean / self.size, np.nan), Method.EXACT, Method.CORRECTED)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return stack(0 * truth[0], np.nan)

    def starts(self, values: Values) -> list[Theta]:
        [[pooled]] = Poisson(size=self.size).starts(values)

        def centre(shape: Array) -> Array:
            """Steps towards the root of the mean's score, Σ (x − μ) / (1 + μ / size)."""
            mean = pooled
            if values.sizes is not None:
                for _ in range(3):
                    damping = 1 / (1 + (mean / shape)[..., None] * values.sizes)
                    mean = values.total(damping * values.x) / values.total(damping * values.sizes)
                    mean = np.where(mean > 0, mean, pooled)
            return np.asarray(mean)

        return scanned_starts(self, values, centre, values.largest)

    def undetermined(self, values: Values) -> Mask:
        return super().undetermined(values) | ((values.largest == 0) & ("size" not in self.fixed))

    def why_no_maximum(self, values: Values) -> str | None:
        if values.largest.any():
            return None
        return (
            "Every count is 0, so the data do not determine the size. "
            "Fit the poisson family, or fix the size."
        )

    def _mean_and_shape(self, theta: Theta) -> tuple[Array, Array]:
        return theta[0] * self.size, np.minimum(theta[1], LIMIT)

    def _log_tail(self, x: Array, theta: Theta, upper: bool) -> Array:
        mean, shape = self._mean_and_shape(theta)
        poisson_from = _POISSON_FROM * (1 + x + mean) ** 2
        at_limit = shape > poisson_from
        shape = np.minimum(shape, poisson_from) if at_limit.any() else shape
        p, q = shape / (shape + mean), mean / (shape + mean)
        tail = log_incomplete_beta(*((x + 1, shape, q, p) if upper else (shape, x + 1, p, q)))
        if not at_limit.any():
            return tail
        limit = (log_lower_gamma if upper else log_upper_gamma)(x + 1, mean)
        return np.where(at_limit, limit, tail)

    @remembered
    def _summary(self, values: Values) -> tuple[Steps, Array, Array] | None:
        """For small counts: their steps, their total, and Σ ln(exposure^x / x!)."""
        if np.ndim(self.size) or not Steps.suit(values):
            return None
        steps, events = Steps(values), values.total(values.x)
        if values.sizes is None:
            exposures = xlogy(events, self.size)
        else:
            exposures = values.total(xlogy(values.x, values.sizes))
        return steps, events, exposures - steps.log_factorials
