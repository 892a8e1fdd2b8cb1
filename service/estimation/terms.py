"""A sample sorted into the kinds of term that its log-likelihood has."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce

import numpy as np

from service.estimation.sample import Sample
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Rows, Theta, every, some, take
from service.numerics.logs import log_complement

_GAUSS_NODES = (-(3**-0.5), 3**-0.5)


class Kind(Enum):
    EXACT = auto()  # f(x)
    ABOVE = auto()  # P(X > x)
    AT_MOST = auto()  # P(X ≤ x)
    BETWEEN = auto()  # P(x < X ≤ upper)


@dataclass(frozen=True, eq=False)
class Term:
    """Observations of one kind. Truncation windows are such terms too, and are subtracted."""

    kind: Kind
    values: Values
    upper: Array | None = None
    is_window: bool = False

    def take(self, rows: Rows) -> "Term":
        upper = None if self.upper is None else take(self.upper, rows)
        return Term(self.kind, self.values.take(rows), upper, self.is_window)

    def logs(self, family: Univariate, theta: Theta) -> Array:
        """The log-density or log-probability of each observation."""
        family, x, theta = family.sized(self.values.sizes), self.values.x, theta[..., None]
        if self.upper is not None:
            return log_between(family, x, self.upper, theta)
        if self.kind is Kind.EXACT:
            return family.log_density(x, theta)
        return (family.log_survival if self.kind is Kind.ABOVE else family.log_cdf)(x, theta)

    def total(self, family: Univariate, theta: Theta) -> Array:
        if self.kind is not Kind.EXACT:
            total = self.values.total_of_logs(self.logs(family, theta))
            # Far out a window cancels the other terms, and rounding must not look like a gain.
            return total * (4e-15 - 1) if self.is_window else total
        total = family.log_likelihood(self.values, theta)
        return total if self.values.weights is None else np.where(self.values.n > 0, total, 0)


def log_between(family: Univariate, low: Array, high: Array, theta: Theta) -> Array:
    """ln P(low < X ≤ high), for ends inside the support."""
    if parts := family.mixed_from(theta):
        logs = (share + log_between(part, low, high, own) for share, (part, own) in parts)
        return reduce(np.logaddexp, logs)
    larger, smaller = family.log_cdf(high, theta), family.log_cdf(low, theta)
    far_right = smaller > -1e-200
    if some(far_right):
        larger = np.where(far_right, family.log_survival(low, theta), larger)
        smaller = np.where(far_right, family.log_survival(high, theta), smaller)
    gap = np.minimum(smaller - larger, 0)
    result = np.where(larger == -np.inf, larger, larger + log_complement(gap))
    # Over a sliver the two probabilities cancel, and two-point Gauss quadrature is exact instead.
    narrow = -gap < 3e-3 * np.minimum(-larger, 1)
    if not family.discrete and some(narrow):
        middle, half = low / 2 + high / 2, high / 2 - low / 2
        left, right = (family.log_density(middle + side * half, theta) for side in _GAUSS_NODES)
        narrow &= np.abs(left - right) < 1e-2
        result = np.where(narrow, np.log(half) + np.logaddexp(left, right), result)
    return result


def log_probability(family: Univariate, low: Array, high: Array, theta: Theta) -> Array:
    """ln P(low < X ≤ high) element by element, for any ends with low < high."""
    low, high, has_low, has_high = _ends(family, low, high)
    result = np.zeros(np.broadcast(low, high, theta[0], family.size).shape)
    low, high = np.where(has_low, low, high), np.where(has_high, high, low)
    neither = ~(has_low | has_high)
    if every(neither):
        return result
    if some(neither):  # any end that is in use keeps the family inside its support
        low, high = (np.where(neither, end[~neither][0], end) for end in (low, high))
    if some(chosen := has_low & ~has_high):
        result = np.where(chosen, family.log_survival(low, theta), result)
    if some(chosen := has_high & ~has_low):
        result = np.where(chosen, family.log_cdf(high, theta), result)
    if some(chosen := has_low & has_high):
        result = np.where(chosen, log_between(family, low, high, theta), result)
    return result


def contributions(family: Univariate, sample: Sample, theta: Theta) -> Array:
    """Each observation's own term of ln L, before its weight."""
    family, theta, x = family.sized(sample.sizes), theta[..., None], sample.x
    below, above = sample.window
    if sample.upper is None:
        logs = family.log_density(x, theta)
    else:
        exact = x == sample.upper
        low = np.where(exact, -np.inf, np.maximum(x, below))
        high = np.where(exact, np.inf, np.minimum(sample.upper, above))
        logs = log_probability(family, low, high, theta)
        if some(exact):
            logs = np.where(exact, family.log_density(np.where(exact, x, x[exact][0]), theta), logs)
    if sample.below is None and sample.above is None:
        return logs
    return logs - log_probability(family, below, above, theta)


def _ends(family: Univariate, low: Array, high: Array) -> tuple[Array, Array, Mask, Mask]:
    """The ends of (low, high], and whether each cuts the support at all."""
    if family.discrete:
        low, high = np.floor(low), np.floor(high)
    has_low = low >= 0 if family.discrete else low > family.support.lower
    return low, high, has_low, high < family.ceiling


def terms_of(family: Univariate, sample: Values) -> list[Term]:
    """The sample's terms, the exact ones first."""
    if not isinstance(sample, Sample) or sample.is_plain:
        return [Term(Kind.EXACT, sample)]
    x, upper = sample.x, sample.x if sample.upper is None else sample.upper
    below, above = sample.window
    counted = np.ones_like(x, dtype=bool) if sample.weights is None else sample.weights > 0
    exact = x == upper
    terms = [_gather(Kind.EXACT, sample, counted & exact, x)]
    if sample.upper is not None:
        ends = np.maximum(x, below), np.minimum(upper, above)
        terms += _ranges(family, sample, counted & ~exact, *ends)
    if sample.below is not None or sample.above is not None:
        ends = np.broadcast_to(below, x.shape), np.broadcast_to(above, x.shape)
        terms += [t and replace(t, is_window=True) for t in _ranges(family, sample, counted, *ends)]
    return [term for term in terms if term]


def _ranges(
    family: Univariate, sample: Sample, chosen: Mask, low: Array, high: Array
) -> list[Term | None]:
    low, high, has_low, has_high = _ends(family.sized(sample.sizes), low, high)
    has_low, has_high = chosen & has_low, chosen & has_high
    return [
        _gather(Kind.ABOVE, sample, has_low & ~has_high, low),
        _gather(Kind.AT_MOST, sample, has_high & ~has_low, high),
        _gather(Kind.BETWEEN, sample, has_low & has_high, low, high),
    ]


def _gather(
    kind: Kind, sample: Sample, chosen: Mask, x: Array, upper: Array | None = None
) -> Term | None:
    """The chosen observations, in as few columns as a rectangular batch allows."""
    if not some(chosen):
        return None
    columns, weights = [x, upper, sample.sizes], sample.weights
    if len(chosen) == 1:
        *columns, weights = (c if c is None else c[chosen][None] for c in (*columns, weights))
    else:
        weights = chosen * (1.0 if weights is None else weights)
        # Padding repeats one of the sample's own values or, if it has none, another sample's.
        has_any = chosen.any(axis=1)
        donor = np.where(has_any, np.arange(len(chosen)), has_any.argmax())
        first = donor, chosen.argmax(axis=1)[donor]
        columns = [c if c is None else np.where(chosen, c, c[first][:, None]) for c in columns]
    assert columns[0] is not None
    if kind is not Kind.EXACT and all(c is None or (c == c[:, :1]).all() for c in columns):
        weights = Values(columns[0], weights).n[:, None]
        columns = [c if c is None else c[:, :1] for c in columns]
    low, upper, sizes = columns
    assert low is not None
    return Term(kind, Values(low, weights, sizes), upper)
