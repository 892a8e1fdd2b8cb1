"""What the gamma and the inverse-gamma share: X, or 1/X, is a gamma variable Y.

Theta is the shape and the rate of Y.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import gammainccinv, gammaincinv, gammaln

from service.families.common.rates import RateEvidence, gamma_prior
from service.families.common.summaries import log_gap, mean_log
from service.families.domains import POSITIVE
from service.families.family import Belief, Method, Posterior, Unbiased, labelled
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta, some, stack
from service.numerics.incomplete import HUGE_SHAPE, log_lower_gamma, log_upper_gamma
from service.numerics.logs import log_complement
from service.numerics.polygamma import digamma_gap, tetragamma_gap, trigamma_gap
from service.numerics.stirling import log_gamma_kernel

_SMALLEST, _LARGEST = np.finfo(float).smallest_subnormal, np.finfo(float).max
_UNDERFLOW = 1e-300


class Statistics(NamedTuple):
    """Of Y: the mean, the mean log, and the log of the first less the second."""

    mean: Array
    mean_log: Array
    gap: Array

    @classmethod
    def of(cls, y: Values) -> "Statistics":
        return cls(y.mean, mean_log(y), log_gap(y))


class GammaBase(Univariate):
    power: ClassVar[int]  # Y = X^power
    support = POSITIVE
    solves_fixed = True
    has_monotone_quantiles = True

    @abstractmethod
    def _statistics(self, values: Values) -> Statistics: ...

    def log_density(self, x: Array, theta: Theta) -> Array:
        return self._at(
            x, theta, log_gamma_kernel, lambda log_p: log_p + np.log(theta[0])
        ) - np.log(x)

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return self._log_tail(x, theta, upper=self.power < 0)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return self._log_tail(x, theta, upper=self.power > 0)

    def quantile(self, probability: Array, theta: Theta) -> Array:
        shape, rate = theta
        # SciPy's inverse shares the fault of its far lower tail at huge shapes.
        if np.any(shape > HUGE_SHAPE) and np.any(np.abs(probability - 0.5) > 0.49999):
            return super().quantile(probability, theta)
        inverse = gammaincinv if self.power > 0 else gammainccinv
        return self._unstandardised(inverse(shape, probability), rate)

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        x = self._unstandardised(random.standard_gamma(theta[0], shape), theta[1])
        # A tiny shape gives values beyond the floats, which take the nearest one in the support.
        return np.clip(x, _SMALLEST, _LARGEST, out=x) if np.any(theta[0] < 0.2) else x

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        shape, rate = theta
        y = self._statistics(values)
        each = log_gamma_kernel(shape, rate * y.mean) - shape * y.gap - self.power * y.mean_log
        return values.n * each

    def starts(self, values: Values) -> list[Theta]:
        y = self._statistics(values)
        shape = self.fixed.get("shape", _approximate_shape(y.gap))
        return [stack(shape, shape / y.mean)]

    def estimate(self, values: Values) -> Theta | None:
        if self._rate_name in self.fixed:
            return None
        y = self._statistics(values)
        shape = self.fixed["shape"] if self.fixed else _shape(y.gap)
        return stack(shape, shape / y.mean)

    def error_axes(self, values: Values, theta: Theta) -> Array | None:
        if self._rate_name in self.fixed:
            return None
        # The shape and the mean, shape / rate, are orthogonal.
        shape, rate = theta
        axes = np.zeros((2, *theta.shape))
        axes[:, 0] = theta / np.sqrt(values.n * trigamma_gap(_unboxed(shape)))
        axes[1, 1] = rate / np.sqrt(values.n * shape)
        return axes[:, self.free_rows] if self.fixed else axes

    def unbiased(self, values: Values, theta: Theta) -> Unbiased | None:
        if self._rate_name in self.fixed:
            return None
        shape, method = _unboxed(theta[0]), Method.EXACT
        if not self.fixed:
            second, third = trigamma_gap(shape), tetragamma_gap(shape)
            shape = shape - shape * (second + third) / (2 * second * second) / values.n
            method = Method.CORRECTED
        # The shape's estimate is independent of the mean, and E[1/mean] = rate / (shape − 1/n).
        rate = (shape - 1 / values.n) / self._statistics(values).mean
        return labelled(stack(shape, rate), method)

    def exact_bias(self, truth: Theta, n: float) -> Theta | None:
        if not self._rate_alone_is_free:
            return None
        return stack(0.0, RateEvidence.bias(truth[1], n * truth[0]))

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array | None:
        if not self._rate_alone_is_free:
            return None
        return stack(theta[0], self._evidence(values).interval(confidence))

    def posterior_mode(self, values: Values, belief: Belief) -> Theta | None:
        prior = gamma_prior(belief, self._rate_name)
        if prior is None or not self._rate_alone_is_free:
            return None
        return stack(self.fixed["shape"], self._evidence(values).under(prior).mode)

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior | None:
        prior = gamma_prior(belief, self._rate_name)
        if prior is None or not self._rate_alone_is_free:
            return None
        rate, shape = self._evidence(values).under(prior), self.fixed["shape"]
        return Posterior(
            stack(shape, rate.mean), stack(shape, rate.interval(confidence)), rate.proper
        )

    @property
    def _rate_name(self) -> str:
        return self.parameters[1].name

    @property
    def _rate_alone_is_free(self) -> bool:
        return self.free_rows == (1,)

    def _evidence(self, values: Values) -> RateEvidence:
        return RateEvidence(
            values.n * self.fixed["shape"], values.n * self._statistics(values).mean
        )

    def _unstandardised(self, z: Array, rate: Array) -> Array:
        return z / rate if self.power > 0 else rate / z

    def _log_tail(self, x: Array, theta: Theta, upper: bool) -> Array:
        if upper:
            return self._at(x, theta, log_upper_gamma, log_complement)
        return self._at(x, theta, log_lower_gamma, np.positive)

    def _at(
        self,
        x: Array,
        theta: Theta,
        function: Callable[[Array, Array], Array],
        from_log_cdf: Callable[[Array], Array],
    ) -> Array:
        """A function of the shape and z = rate × y, or of ln P(Y ≤ y) where z underflows."""
        shape, rate = theta
        z = rate * x if self.power > 0 else rate / x
        result = function(shape, z)
        if some(z < _UNDERFLOW):
            log_cdf = shape * (np.log(rate) + self.power * np.log(x)) - gammaln(shape + 1)
            return np.where(z < _UNDERFLOW, from_log_cdf(log_cdf), result)
        return result


def _unboxed(row: Array) -> Array:
    """A batch of one as a scalar, whose arithmetic is several times faster."""
    return row[0] if len(row) == 1 else row


def _approximate_shape(gap: Array) -> Array:
    """Within 1.5% of the root of ln a − ψ(a) = gap."""
    return (3 - gap + np.sqrt(9 + gap * (18 + gap))) / (12 * gap)


def _shape(gap: Array) -> Array:
    """The one root of ln a − ψ(a) = gap. The left side is nearly linear in 1/a, so Newton's method
    in 1/a reaches rounding error in three steps for every gap.
    """
    gap = _unboxed(gap)
    shape = _approximate_shape(gap)
    for _ in range(3):
        shape = shape / (1 + shape * (gap - digamma_gap(shape)) / trigamma_gap(shape))
    return shape
