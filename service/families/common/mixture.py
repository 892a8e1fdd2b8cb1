"""Mixtures of normal distributions, of x itself or of a function of it."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_ndtr, ndtr

from service.families.common import mixture_search
from service.families.common.mixture_climb import climb, collapsed
from service.families.domains import POSITIVE, REAL
from service.families.family import Model
from service.families.parameter import Parameter
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, blocks, some
from service.numerics.lazy import lazy

ESTIMATORS = (
    "Components are added one at a time, by splitting one or by placing one on a cluster, and each "
    "candidate is climbed by Newton's method. The likelihood is unbounded, so the MLE is the best "
    "maximum with no collapsed component. No bias correction. Profile intervals."
)

_UNDERFLOW = 1e-290
_STARTS, _NEWTON_STEPS = 2, 20
_SPARE_STARTS, _SCATTERED, _WIDE = 4, 12, 40
_MOST_VALUES, _SMOOTH_VALUES = 3000, 200


@dataclass(frozen=True, eq=False)
class Mixture(Univariate):
    """Theta holds all the weights, then all the means, then all the variances."""

    known = ("components",)
    unbounded = True
    part: ClassVar[Univariate]  # one component, whose parameters are a mean and a variance

    components: int = 2

    @abstractmethod
    def as_normal(self, x: Array) -> Array:
        """The function of x whose components are normal."""

    @lazy
    def parameters(self) -> Sequence[Parameter]:
        mean, variance = self.part.parameters
        shape = (self.components,)
        return (
            Parameter("weights", POSITIVE, shape),
            Parameter(f"{mean.name}s", REAL, shape, shifts=mean.shifts),
            Parameter(f"{variance.name}s", POSITIVE, shape),
        )

    def log_density(self, x: Array, theta: Theta) -> Array:
        return _log_sum([np.log(w) + self.part.log_density(x, t) for w, t in self._parts(theta)])

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return self._log_tail(x, theta, 1)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return self._log_tail(x, theta, -1)

    def mixed_from(self, theta: Theta) -> list[tuple[Array, Model]]:
        return [(np.log(weight), Model(self.part, own)) for weight, own in self._parts(theta)]

    def quantile(self, probability: Array, theta: Theta) -> Array:
        """Newton's method between the components' quantiles, and bisection if that stalls."""
        each = [self.part.quantile(probability, own) for _, own in self._parts(theta)]
        low, high = reduce(np.minimum, each), reduce(np.maximum, each)
        x, side = low / 2 + high / 2, np.where(probability > 0.5, -1, 1)
        level = np.log(np.minimum(probability, 1 - probability))
        for _ in range(_NEWTON_STEPS):
            tail = np.where(side > 0, self.log_cdf(x, theta), self.log_survival(x, theta))
            excess = side * (tail - level)
            low, high = np.where(excess < 0, x, low), np.where(excess > 0, x, high)
            x = x - excess * np.exp(tail - self.log_density(x, theta))
            x = np.where((low <= x) & (x <= high), x, low / 2 + high / 2)
            if not np.any(np.abs(excess) > 1e-12):
                return x
        return super().quantile(probability, theta)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        groups = self._groups(theta)
        means, sds = self.part.mean_and_sd(groups[1:])
        mean = (groups[0] * means).sum(axis=0)
        return mean, np.hypot.reduce(np.sqrt(groups[0]) * np.hypot(sds, means - mean))

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        (below, chosen), *others = self._parts(theta)
        level = random.random(shape)
        for weight, own in others:
            later = level >= below
            chosen = np.array([np.where(later, *pair) for pair in zip(own, chosen, strict=True)])
            below = below + weight
        return self.part.draw(random, chosen, shape)

    def starts(self, values: Values) -> list[Theta]:
        return self._by_blocks(self._best, values)

    def spare_starts(self, values: Values) -> list[Theta]:
        return self._by_blocks(self._spare, values)

    def step_units(self, theta: Theta) -> Sequence[Array | float]:
        ones = (1.0,) * self.components
        return (*ones, *np.sqrt(self._groups(theta)[2]), *ones)

    @lazy
    def free_rows(self) -> tuple[int, ...]:
        """A lone component's weight is 1."""
        rows = super().free_rows
        return tuple(row for row in rows if row or self.components > 1)

    @property
    def moving_rows(self) -> tuple[int, ...]:
        return tuple(row for row in self.free_rows if row != self.components - 1)

    def normalised(self, theta: Theta) -> Theta:
        if "weights" not in self.fixed:
            theta[: self.components] /= theta[: self.components].sum(axis=0)
        return theta

    def canonical(self, theta: Theta) -> Theta:
        """Sorted by mean, unless that would move a fixed value."""
        groups = self._groups(theta)
        ordered = np.take_along_axis(groups, np.argsort(groups[1:2], axis=1), axis=1)
        allowed = (ordered == groups)[~self._free].all(axis=(0, 1))
        return np.where(allowed, ordered, groups).reshape(theta.shape)

    def admissible(self, theta: Theta, n: Array) -> Mask:
        weights, _, variances = self._groups(theta)
        return ~collapsed(weights * n, variances, axis=0)

    def correctable(self, theta: Theta, n: Array) -> bool:
        return False

    def conflict(self, theta: Theta) -> str | None:
        excess = theta[: self.components].sum(axis=0) - 1
        return "`weights` must sum to 1." if np.any(np.abs(excess) > 1e-6) else None

    def shaped_like(self, parameters: Mapping[str, Any]) -> Self:
        weights = parameters.get("weights")
        counted = {"components": len(weights)} if isinstance(weights, list) and weights else {}
        return super().shaped_like(counted | dict(parameters))

    @property
    def _free(self) -> Mask:
        return np.array([parameter.name not in self.fixed for parameter in self.parameters])

    def _groups(self, theta: Theta) -> Array:
        return theta.reshape(3, self.components, *theta.shape[1:])

    def _parts(self, theta: Theta) -> list[tuple[Array, Theta]]:
        """Each component's weight and parameters."""
        k = self.components
        return [(theta[index], theta[k + index :: k]) for index in range(k)]

    def _log_tail(self, x: Array, theta: Theta, side: int) -> Array:
        """ln P(side × X ≤ side × x). Both tails are summed, as a sum near 1 has lost its digits."""
        tail: Array = 0.0
        y, rest = self.as_normal(x), tail
        parts = [(w, (y - own[0]) * (side / np.sqrt(own[1]))) for w, own in self._parts(theta)]
        for weight, z in parts:
            smaller = ndtr(-np.abs(z))
            tail = tail + weight * np.where(z < 0, smaller, 1 - smaller)
            rest = rest + weight * np.where(z < 0, 1 - smaller, smaller)
        logs = np.where(tail < rest, np.log(tail), np.log1p(-rest))
        if some(far := tail < _UNDERFLOW):
            far_parts = (np.broadcast_arrays(weight, z) for weight, z in parts)
            logs[far] = _log_sum([np.log(w[far]) + log_ndtr(z[far]) for w, z in far_parts])
        return logs

    def _by_blocks(self, search: Callable[[Values], Array], values: Values) -> list[Theta]:
        """The mixtures that `search` finds, a few samples at a time, as thetas."""
        values = values.like(self.as_normal(values.x)).ordered
        if values.x.shape[1] > _MOST_VALUES:
            values = mixture_search.without_ties(values, _MOST_VALUES)
        parts = blocks(len(values.x), 4 * values.x.shape[1] * self.components**2)
        found = np.concatenate([search(values.take(part)) for part in parts])
        log_weights, means, log_sds = found.transpose(2, 1, 3, 0)
        thetas = np.hstack([np.exp(log_weights), means, np.exp(2 * log_sds)])
        return [self.canonical(self.normalised(theta)) for theta in thetas]

    def _best(self, values: Values, count: int = _STARTS) -> Array:
        return self._climbed(values, mixture_search.candidates(values, self.components), count)

    def _climbed(self, values: Values, starts: Array, count: int) -> Array:
        if self.fixed:
            # The components are no longer interchangeable, so each takes every place.
            starts = np.hstack([np.roll(starts, by, axis=-1) for by in range(self.components)])
            theta = self.with_fixed(np.ones((3 * self.components, 1)))
            weights, means, variances = self._groups(theta)
            held = np.hstack([np.log(weights), means, np.log(variances) / 2]).T
            starts = np.where(self._free[:, None], starts, held)
        return mixture_search.best(climb(values, starts, self._free), values.n, count)

    def _spare(self, values: Values) -> Array:
        """The best for smoothed values, the best of a wider search, and some left unclimbed."""
        smooth = mixture_search.without_ties(values, _SMOOTH_VALUES)
        scattered = mixture_search.scattered(smooth, self.components, _SCATTERED)
        wide = mixture_search.scattered(values, self.components, _WIDE * self.components)
        climbed = self._best(smooth, _SPARE_STARTS), self._climbed(values, wide, _STARTS)
        return np.hstack([*climbed, scattered])


def _log_sum(logs: list[Array]) -> Array:
    """ln Σ exp, several times as fast as `np.logaddexp`."""
    top = np.maximum(reduce(np.maximum, logs), np.finfo(float).min)
    return top + np.log(reduce(np.add, (np.exp(term - top) for term in logs)))
