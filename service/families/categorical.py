"""The categorical distribution. An observation is the position of its label in `labels`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.special import xlogy

from service.families.beta import Beta
from service.families.domains import PROBABILITY
from service.families.family import Belief, Family, Method, Posterior, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Theta, by_distinct

# Probabilities that were rounded to seven places still pass.
_SUM_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Categorical(Family):
    name = "categorical"
    about = About(
        suits="One label for each observation: a colour, a country, an error type.",
        density="p[x]",
        estimators="The observed shares, which are unbiased. Each label has its own "
        "Clopper–Pearson interval, and a beta marginal of the Dirichlet posterior.",
        scipy="multinomial(n=1, p=p)",
        r="dmultinom(x, size = 1, prob = p)",
    )
    observation: ClassVar[Literal["label", "tokens"]] = "label"
    discrete = True
    solves_fixed = True
    smooths = True

    labels: tuple[str, ...] = ()

    @property
    def parameters(self) -> tuple[Parameter]:
        return (Parameter("p", PROBABILITY, (len(self.labels),), self.labels),)

    def log_density(self, x: Array, theta: Theta) -> Array:
        samples = np.indices(theta.shape[1:], sparse=True)
        return np.log(theta[(x, *samples)])

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        # Bisect for the first label whose cumulative probability exceeds a uniform draw.
        cumulative = np.cumsum(theta, axis=0)
        level = random.random(shape) * cumulative[-1]
        samples = np.indices(theta.shape[1:], sparse=True)
        low, high = np.zeros(shape, dtype=np.intp), np.full(shape, len(theta) - 1)
        for _ in range((len(theta) - 1).bit_length()):
            middle = (low + high) >> 1
            beyond = cumulative[(middle, *samples)] <= level
            low, high = np.where(beyond, middle + 1, low), np.where(beyond, high, middle)
        return high

    def moments(self, theta: Theta) -> dict[str, Any]:
        return {}

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        counts = np.expand_dims(self.counts(values), tuple(range(1, theta.ndim - 1)))
        return xlogy(counts, theta).sum(axis=0)

    def counts(self, values: Values) -> Array:
        """The weight of each label in each sample, of shape (labels, batch)."""
        batch, size = len(values.x), len(self.labels)
        cells = values.x * batch + np.arange(batch)[:, None]
        weights = None if values.weights is None else values.weights.ravel()
        counts = np.bincount(cells.ravel(), weights, minlength=size * batch)
        return counts.reshape(size, batch).astype(float, copy=False)

    def estimate(self, values: Values) -> Theta:
        return self.with_fixed(_shares(self.counts(values)))

    def standard_errors(self, values: Values, theta: Theta) -> Theta:
        if self.fixed:
            return np.zeros_like(theta)
        return np.sqrt(theta * (1 - theta) / self.counts(values).sum(axis=0))

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        return labelled(theta, Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        return np.zeros_like(truth)

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        if self.fixed:
            return np.stack([theta, theta], axis=1)
        counts = self.counts(values)
        others = counts.sum(axis=0) - counts
        lower = _beta_quantile(counts, others + 1, (1 - confidence) / 2)
        upper = _beta_quantile(counts + 1, others, (1 + confidence) / 2)
        return np.stack([lower, upper], axis=1)

    def posterior_mode(self, values: Values, belief: Belief) -> Theta:
        return self.with_fixed(_shares(self.counts(values) + (belief.smoothing or 0)))

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior:
        alpha = self.counts(values) + (belief.smoothing or 0) + 1
        means, proper = self.with_fixed(_shares(alpha)), np.ones(len(values.x), dtype=bool)
        if self.fixed:
            return Posterior(means, np.stack([means, means], axis=1), proper)
        others = alpha.sum(axis=0) - alpha
        ends = [_beta_quantile(alpha, others, (1 + side * confidence) / 2) for side in (-1, 1)]
        return Posterior(means, np.stack(ends, axis=1), proper)

    def describe_belief(self, values: Values, belief: Belief) -> dict[str, Any]:
        if self.fixed:
            return {}
        return {"p": {"family": "dirichlet", "parameters": {"alpha": (belief.smoothing or 0) + 1}}}

    def why_no_maximum(self, values: Values) -> str | None:
        if self.counts(values).any():
            return None
        return "Nothing was observed, so there are no shares to estimate."

    def shaped_like(self, parameters: Mapping[str, Any]) -> Self:
        p = parameters.get("p")
        return replace(self, labels=tuple(p)) if isinstance(p, Mapping) else self

    def conflict(self, theta: Theta) -> str | None:
        total = theta.sum()
        if abs(total - 1) > _SUM_TOLERANCE:
            return f"The probabilities in p add up to {total:.9g}. They must add up to 1."
        return None

    @property
    def parameter_count(self) -> int:
        return 0 if self.fixed else len(self.labels) - 1


def _shares(counts: Array) -> Array:
    return counts / counts.sum(axis=0)


def _beta_quantile(alpha: Array, beta: Array, probability: float) -> Array:
    """Solved once for each distinct pair, since most labels share a few small counts."""

    def solve(pairs: Array, level: float) -> Array:
        return Beta().quantile(np.array(level), np.array([pairs.real, pairs.imag]))

    quantiles = by_distinct(solve, (alpha + 1j * beta).ravel(), probability).reshape(alpha.shape)
    return np.where(alpha == 0, 0, np.where(beta == 0, 1, quantiles))
