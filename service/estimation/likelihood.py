"""The log-likelihood of a batch of samples, whatever way they were recorded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from service.estimation import condense
from service.estimation.terms import Kind, Term, terms_of
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Rows, Theta, every, some
from service.numerics.lazy import lazy

# Elements evaluated at once, so that the temporaries stay in the L2 cache.
_BLOCK = 2**14
_WORTH_MERGING, _WORTH_MERGING_SHARE = 300, 0.8
_WORTH_SUMMARISING = 3000
_FINE_ROUNDING = 0.1  # of a standard deviation


@dataclass(eq=False)
class Likelihood:
    """Maps theta of shape (k, ..., batch) to ln L. A batch of one sample serves any number."""

    family: Univariate
    terms: list[Term]
    batch: int

    @classmethod
    def of(cls, family: Univariate, sample: Values) -> "Likelihood":
        terms = terms_of(family, sample)
        if len(sample.x) == 1 and sample.x.shape[1] > _WORTH_MERGING:
            terms = [
                term
                if term.kind is Kind.EXACT and not family.discrete
                else condense.without_ties(term)
                for term in terms
            ]
        return cls(family, terms, len(sample.x))

    def __call__(self, theta: Theta) -> Array:
        count = theta[0].size
        splits = theta.ndim > 2 or self.batch == 1
        if count * self.width > _BLOCK and count > 1 and splits:
            step = _BLOCK * theta.shape[1] // (count * self.width)
            if step == 0 and theta.ndim > 2:
                return np.array([self(theta[:, index]) for index in range(theta.shape[1])])
            step = max(step, 1)
            starts = range(0, theta.shape[1], step)
            return np.concatenate([self._sum(theta[:, start : start + step]) for start in starts])
        return self._sum(theta)

    def _sum(self, theta: Theta) -> Array:
        totals = [term.total(self.family, theta) for term in self.terms]
        return reduce(np.add, totals) if totals else 0 * theta[0]

    def take(self, rows: Rows) -> "Likelihood":
        if self.batch == 1:
            return self
        batch = len(range(self.batch)[rows] if isinstance(rows, slice) else rows)
        return Likelihood(self.family, [term.take(rows) for term in self.terms], batch)

    @lazy
    def width(self) -> int:
        return sum(term.values.x.shape[1] for term in self.terms)

    @lazy
    def observed(self) -> list[Term]:
        return [term for term in self.terms if not term.is_window]

    @property
    def is_truncated(self) -> bool:
        return any(term.is_window for term in self.terms)

    @lazy
    def exact(self) -> Values | None:
        return self.terms[0].values if self.terms and self.terms[0].kind is Kind.EXACT else None

    @lazy
    def complete(self) -> Mask:
        """The samples with neither censoring nor truncation."""
        complete = np.ones(self.batch, dtype=bool)
        for term in self.terms:
            if term.kind is not Kind.EXACT:
                complete &= term.values.n == 0
        return complete

    @property
    def nearly_complete(self) -> Mask:
        """The samples that are complete but for fine rounding, so that midpoints do not mislead."""
        nearly = np.ones(self.batch, dtype=bool)
        for term in self.terms:
            if term.upper is not None and not term.is_window:
                widest = (term.upper - term.values.x).max(axis=1)
                sd = np.sqrt(self.summary._stand_ins.variance)
                nearly &= (term.values.n == 0) | (widest < _FINE_ROUNDING * sd)
            elif term.kind is not Kind.EXACT:
                nearly &= term.values.n == 0
        return nearly

    @lazy
    def n(self) -> Array:
        return self.weight(*Kind)

    def weight(self, *kinds: Kind) -> Array:
        """The weight of the observations of these kinds."""
        weights = [term.values.n for term in self.observed if term.kind in kinds]
        return reduce(np.add, weights) if weights else np.zeros(self.batch)

    @lazy
    def lowest(self) -> Array:
        """The smallest value that some observation is known not to exceed."""
        return self._extreme(np.minimum, np.inf, Kind.ABOVE, _lowest_upper_end)

    @lazy
    def highest(self) -> Array:
        """The largest value that some observation is known to reach."""
        return self._extreme(np.maximum, -np.inf, Kind.AT_MOST, lambda term: term.values.largest)

    def _extreme(
        self, pick: np.ufunc, default: float, skipped: Kind, end: Callable[[Term], Array]
    ) -> Array:
        ends = [
            end(term)
            if term.values.weights is None
            else np.where(term.values.n > 0, end(term), default)
            for term in self.observed
            if term.kind is not skipped
        ]
        return reduce(pick, ends) if ends else np.full(self.batch, default)

    @lazy
    def informative(self) -> Array:
        """The weight that is not censored on the commoner side: about ln L's order of magnitude."""
        one_sided = np.maximum(self.weight(Kind.ABOVE), self.weight(Kind.AT_MOST))
        total = self.n
        return np.where(total > one_sided, total - one_sided, np.minimum(total, 1))

    @lazy
    def merged(self) -> "Likelihood":
        """The same function, with the ties among one large sample's exact values as weights."""
        if self.batch > 1 or self.exact is None or not self._is_long(self.terms[0]):
            return self
        if (
            np.count_nonzero(np.diff(self.exact.ordered.x))
            > _WORTH_MERGING_SHARE * self.exact.x.size
        ):
            return self
        return Likelihood(self.family, [condense.without_ties(self.terms[0]), *self.terms[1:]], 1)

    @lazy
    def summary(self) -> "Likelihood":
        """A quick approximation for one large sample, and otherwise this likelihood itself."""
        if self.batch > 1 or not any(map(self._is_long, self.terms)):
            return self
        terms = [condense.summarised(t) if self._is_long(t) else t for t in self.merged.terms]
        return Likelihood(self.family, terms, 1)

    @property
    def is_summarised_closely(self) -> bool:
        return all(map(condense.is_summarised_closely, filter(self._is_long, self.terms)))

    def _is_long(self, term: Term) -> bool:
        return term.values.x.shape[1] > _WORTH_SUMMARISING and not self.family.discrete

    @lazy
    def starts(self) -> Array:
        """The family's starting points, of shape (k, starts, batch)."""
        family, summary = self.family, self.summary
        if [term.kind for term in self.observed] == [Kind.EXACT, Kind.ABOVE] and len(
            self.terms
        ) == 2:
            theta = family.right_censored_estimate(summary.terms[0].values, summary._stand_ins)
            if theta is not None and not family.fixed and every(family.in_range(theta)):
                return theta[:, None]
        return self._stacked(family.starts(summary._stand_ins))

    @lazy
    def spare_starts(self) -> Array:
        return self._stacked(self.family.spare_starts(self.summary._stand_ins))

    def _stacked(self, starts: list[Theta]) -> Array:
        stacked = np.empty((len(self.family.row_parameters), len(starts), self.batch))
        for index, start in enumerate(starts):
            stacked[:, index] = self.family.with_fixed(start)
        return stacked

    def off_edges(self, theta: Theta, samples: Array, rows: Sequence[int]) -> Theta:
        """Theta with a starting value in place of each entry too close to an edge to climb from."""
        theta = theta.copy()
        for row in rows:
            domain = self.family.row_parameters[row].domain
            if domain.edges:
                inside = self.starts[row, 0, samples if self.batch > 1 else 0]
                beyond = domain.link(theta[row]) - domain.link(inside)
                close = (domain.includes_lower & (beyond < -7)) | (
                    domain.includes_upper & (beyond > 7)
                )
                theta[row] = np.where(close, inside, theta[row])
        return theta

    @lazy
    def _stand_ins(self) -> Values:
        """One plausible exact value for each observation."""
        parts = [term.values.like(self._plausible(term)) for term in self.observed]
        values = parts[0] if len(parts) == 1 else _joined(parts)
        equal = (values.smallest == values.largest)[:, None]
        if self.family.discrete or not some(equal):
            return values
        x, support = values.x, self.family.support
        room = np.minimum(np.minimum(x - support.lower, support.upper - x), np.abs(x))
        nudge = np.where(equal, np.where(room > 0, room, 1) / 4, 0)
        lower = np.where(support.contains(x - nudge), x - nudge, x + nudge / 2)
        return _joined([values.like(lower), values.like(x + nudge)])

    def _plausible(self, term: Term) -> Array:
        x = term.values.x if term.upper is None else term.values.x / 2 + term.upper / 2
        return np.ceil(x) + (term.kind is Kind.ABOVE) if self.family.discrete else x


def _lowest_upper_end(term: Term) -> Array:
    return term.values.smallest if term.upper is None else np.asarray(term.upper.min(axis=1))


def _joined(parts: list[Values]) -> Values:
    x = np.hstack([part.x for part in parts])
    weights = np.hstack([np.ones_like(p.x) if p.weights is None else p.weights for p in parts])
    sizes = [part.sizes for part in parts if part.sizes is not None]
    columns = [x, np.hstack(sizes)] if sizes else [x]
    if len(x) > 1:  # a part's padding may stem from another sample
        heaviest = np.arange(len(x)), weights.argmax(axis=1)
        columns = [np.where(weights > 0, column, column[heaviest][:, None]) for column in columns]
    return Values(columns[0], weights, *columns[1:])
