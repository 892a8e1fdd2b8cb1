"""A study: the truth, the samples that are drawn from it, and the quantities that are estimated."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from service.estimation.fit import Options
from service.estimation.sample import Sample
from service.families.family import Family
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta, quietly
from service.numerics.lazy import lazy
from service.simulation import lcg

ESTIMATORS = ("mle", "map", "unbiased")
# Enough to pay for the Python around NumPy, and few enough to stay in the processor's cache.
_BLOCK_VALUES = 2**18


class Span(NamedTuple):
    """The replications from `start` to just before `stop`, at sample size `n`."""

    n: int
    start: int
    stop: int

    @property
    def replications(self) -> int:
        return self.stop - self.start

    def cut(self, size: int) -> list["Span"]:
        """At each multiple of `size`."""
        starts = range(self.start - self.start % size, self.stop, size)
        return [Span(self.n, max(at, self.start), min(at + size, self.stop)) for at in starts]


@dataclass(frozen=True, eq=False)
class Study:
    family: Family  # holding the `fixed` parameters, which may differ from the truth
    theta: Theta  # the truth, of shape (k,)
    options: Options
    sample_sizes: tuple[int, ...]
    replications: int
    seed: int
    censor_at: float | None
    wants_coverage: bool
    wants_histograms: bool
    uses_lcg: bool

    @lazy
    def names(self) -> list[str]:
        """The quantities: each entry of each parameter, then the quantiles."""
        names = []
        for parameter in self.family.parameters:
            labels = parameter.labels
            for path in np.ndindex(parameter.shape) if labels is None else zip(labels):
                names.append(parameter.name + "".join(f"[{step}]" for step in path))
        return names + [f"quantile[{p}]" for p in self.options.probabilities.tolist()]

    @lazy
    def truth(self) -> Array:
        return self.quantities(self.theta[:, None])[:, 0]

    @quietly
    def quantities(self, theta: Theta) -> Array:
        """For theta of shape (k, batch), an array of shape (quantities, batch)."""
        if not (isinstance(self.family, Univariate) and self.options.probabilities.size):
            return theta
        return np.vstack([theta, self.family.quantile(self.options.probabilities[:, None], theta)])

    @lazy
    def is_held(self) -> Array:
        """For each quantity, whether it is a fixed parameter."""
        held = [parameter.name in self.family.fixed for parameter in self.family.row_parameters]
        return np.array(held + [False] * len(self.options.probabilities))

    @lazy
    def holds_truth(self) -> bool:
        """Whether the fixed values are the true ones."""
        return bool((self.family.with_fixed(self.theta[:, None])[:, 0] == self.theta).all())

    @lazy
    def width(self) -> int:
        """The numbers in one observation."""
        return 1 if isinstance(self.family, Univariate) else self._draw(1, 0, (1, 1)).size

    def block_size(self, n: int) -> int:
        return max(1, _BLOCK_VALUES // max(n * self.width, len(self.theta)))

    def sample(self, span: Span) -> Sample:
        """The samples of a span that lies in one block.

        They do not depend on the estimators' options, so two choices of those meet the same data.
        """
        n, size = span.n, self.block_size(span.n)
        block, first = divmod(span.start, size)
        size = min(size, self.replications - block * size)
        if self.uses_lcg:
            mean, variance = self.theta
            normals = lcg.standard_normals(self.seed, span.start * n, span.replications * n)
            x = mean + np.sqrt(variance) * normals.reshape(-1, n)
        elif size > n and self.width == 1:
            x = self._draw(n, block, (n, size)).swapaxes(0, 1)[first : first + span.replications]
        else:
            x = self._draw(n, block, (size, n))[first : first + span.replications]
        return Sample(x) if self.censor_at is None else Sample(x).censored_at(self.censor_at)

    @quietly
    def _draw(self, n: int, block: int, shape: tuple[int, int]) -> Array:
        stream = np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=(n, block)))
        return self.family.draw(np.random.Generator(stream), self.theta, shape)
