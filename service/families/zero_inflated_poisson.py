"""The Poisson distribution with extra zeros."""

import numpy as np
from scipy.special import xlog1py

from service.families.common.count import Count, draw_poisson, log_poisson
from service.families.common.summaries import remembered
from service.families.domains import NON_NEGATIVE, Fraction
from service.families.family import Model
from service.families.parameter import About, Parameter
from service.families.poisson import Poisson
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, stack
from service.numerics.incomplete import log_lower_gamma, log_upper_gamma
from service.numerics.logs import LOG_2

_NEWTON_STEPS = 6


class ZeroInflatedPoisson(Count):
    name = "zero-inflated-poisson"
    about = About(
        suits="Counts where some units can have no event at all: fish caught by a park's visitors.",
        density="inflation × [x = 0] + (1 − inflation) μ^x exp(−μ) / x!, where μ = rate × exposure",
        estimators="Newton's method on the mean of the positive counts; with no excess of zeros, "
        "the Poisson limit. Numerical Cox–Snell correction. Profile intervals.",
        scipy="none; poisson(mu=rate * exposure) mixed with zeros",
        r="VGAM::dzipois(x, lambda = rate * exposure, pstr0 = inflation)",
    )
    parameters = (
        Parameter("rate", NON_NEGATIVE),
        Parameter("inflation", Fraction(0, 1, includes_lower=True), limit="poisson"),
    )
    size_field = "exposure"

    def log_density(self, x: Array, theta: Theta) -> Array:
        mean, inflation = theta[0] * self.size, theta[1]
        positive = np.log1p(-inflation) + log_poisson(x, mean)
        return np.where(x == 0, _log_zero(mean, inflation), positive)

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return _with_zeros(log_upper_gamma(x + 1, theta[0] * self.size), theta[1])

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return np.asarray(np.log1p(-theta[1]) + log_lower_gamma(x + 1, theta[0] * self.size))

    def mixed_from(self, theta: Theta) -> list[tuple[Array, Model]]:
        return [(np.log1p(-theta[1]), Model(Poisson(size=self.size), theta[:1]))]

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        active_mean, inflation = theta[0] * self.size, theta[1]
        mean = (1 - inflation) * active_mean
        return mean, np.sqrt(mean * (1 + inflation * active_mean))

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        active = np.heaviside(random.random(shape) - theta[1], 1)
        return np.asarray(active * draw_poisson(random, theta[0] * self.size, shape))

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        poisson, positives, zeros = self._parts(values)
        rate, inflation = theta
        of_zeros = zeros.total(_log_zero(rate[..., None] * zeros.x, inflation[..., None]))
        of_positives = poisson.log_likelihood(positives, theta) + xlog1py(positives.n, -inflation)
        return np.asarray(of_zeros + of_positives)

    def estimate(self, values: Values) -> Theta | None:
        if values.sizes is not None or np.ndim(self.size):
            return None
        # The positive counts have the mean μ / (1 − exp(−μ)). Newton's steps fall to that root.
        target = values.total(values.x) / self._parts(values)[1].n
        mean = np.minimum(target, 2 * (target - 1))
        for _ in range(_NEWTON_STEPS):
            mean -= (mean + target * np.expm1(-mean)) / (1 - target * np.exp(-mean))
        excess = (values.smallest == 0) & (mean > values.mean)
        mean = np.where(excess, mean, values.mean)
        return stack(mean / self.size, 1 - values.mean / mean)

    def starts(self, values: Values) -> list[Theta]:
        """One where most zeros are Poisson counts, and one where none is."""
        poisson, positives, zeros = self._parts(values)
        [pooled], [among_positives] = poisson.starts(values), poisson.starts(positives)
        share = (zeros.n + 0.5) / (values.n + 1)
        rate = np.where(positives.n > 0, among_positives[0], pooled[0])
        return [stack(pooled[0], share / 10), stack(rate, share)]

    def undetermined(self, values: Values) -> Mask:
        return super().undetermined(values) | (
            (values.largest == 0) & ("inflation" not in self.fixed)
        )

    def why_no_maximum(self, values: Values) -> str | None:
        if values.largest.any():
            return None
        return (
            "Every count is 0, which a rate of 0 explains at any inflation. "
            "Fit the poisson family, or fix the inflation."
        )

    @remembered
    def _parts(self, values: Values) -> tuple[Poisson, Values, Values]:
        """The active units' family, the positive counts, and the exposures of the zeros."""
        weights = 1.0 if values.weights is None else values.weights
        positives = Values(values.x, weights * (values.x > 0), values.sizes)
        zeros = Values(self.sizes_of(values), weights * (values.x == 0))
        if values.sizes is None and np.ndim(self.size) == 0:
            zeros = Values(zeros.x[:, :1], zeros.n[:, None])
        return Poisson(size=self.size), positives, zeros


def _log_zero(mean: Array, inflation: Array) -> Array:
    return _with_zeros(-mean, inflation)


def _with_zeros(log_p: Array, inflation: Array) -> Array:
    """ln(inflation + (1 − inflation) p), precise near both 0 and 1."""
    mixed = np.logaddexp(np.log(inflation), np.log1p(-inflation) + log_p)
    return np.where(mixed < -LOG_2, mixed, np.log1p((1 - inflation) * np.expm1(log_p)))
