"""The contract that every family meets. `univariate.py` extends it for one-dimensional ones."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta
from service.numerics.lazy import lazy

if TYPE_CHECKING:
    from service.families.univariate import Univariate


class Model(NamedTuple):
    """A one-dimensional family at given parameters."""

    family: "Univariate"
    theta: Theta


class Belief(NamedTuple):
    """What is assumed before the data: priors by parameter, and the k that they stem from."""

    priors: Mapping[str, Model]
    smoothing: float | None = None


class Method(IntEnum):
    """How a parameter's estimate was freed of bias."""

    NONE = 0
    CORRECTED = 1
    EXACT = 2


class Unbiased(NamedTuple):
    theta: Theta
    methods: Array  # a Method for each entry of theta


class Posterior(NamedTuple):
    means: Theta  # ∞ or NaN where the posterior has no mean
    intervals: Array  # (k, 2, batch), equal-tailed
    proper: Mask


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """A family of distributions, with its known constants and fixed parameters.

    Only the abstract members are required. The estimators below them are shortcuts for complete
    samples; where one returns None, the general machinery finds the answer from the density.
    """

    name: ClassVar[str]
    about: ClassVar[About]
    observation: ClassVar[Literal["number", "row", "label", "tokens"]] = "number"
    discrete: ClassVar[bool] = False
    # Whether the shortcuts honour `fixed`. If not, they are used only when nothing is fixed.
    solves_fixed: ClassVar[bool] = False
    # Whether `smoothing` applies, with k = 1 by default.
    smooths: ClassVar[bool] = False

    fixed: Mapping[str, Array] = field(default_factory=dict)  # each in its parameter's shape

    @property
    @abstractmethod
    def parameters(self) -> Sequence[Parameter]: ...

    @abstractmethod
    def log_density(self, x: Array, theta: Theta) -> Array:
        """ln f(x), or ln P(x) for counts. Each row of theta broadcasts against x."""

    @abstractmethod
    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        """Random observations. Each row of theta broadcasts to `shape`."""

    @abstractmethod
    def moments(self, theta: Theta) -> dict[str, Any]:
        """The distribution's mean, variance and sd, batch last; ∞ or NaN where there is none."""

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        """Σ weight × ln f(x) for theta of shape (k, ..., batch). Sufficient statistics go here."""
        return values.total_of_logs(self.log_density(values.x, theta[..., None]))

    # Shortcuts for complete samples. Their theta is the MLE, of shape (k, batch).

    def estimate(self, values: Values) -> Theta | None:
        """The MLE. NaN, or a value out of range, for a sample whose maximum is not verified."""
        return None

    def error_axes(self, values: Values, theta: Theta) -> Array | None:
        """A of shape (k, free parameters, batch), where A Aᵀ is the inverse observed information.

        Unlike a covariance, this neither overflows at 1e100 nor loses a near-perfect correlation.
        """
        return None

    def standard_errors(self, values: Values, theta: Theta) -> Theta | None:
        """For families whose `error_axes` would be too large or do not exist."""
        return None

    def unbiased(self, values: Values, theta: Theta) -> Unbiased | None:
        """See `labelled`. NaN with CORRECTED asks for the general correction; any other entry that
        is NaN or out of range falls back to the MLE.
        """
        return None

    def exact_bias(self, truth: Theta, n: float) -> Theta | None:
        """E[MLE] − truth for samples of size n; NaN for a parameter with no known formula."""
        return None

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array | None:
        """Intervals from a pivot, of shape (k, 2, batch)."""
        return None

    @property
    def has_approximate_pivot(self) -> bool:
        """Whether some of the `exact_intervals` hold their level only nearly."""
        return False

    def posterior_mode(self, values: Values, belief: Belief) -> Theta | None:
        """The MAP, where the belief is conjugate."""
        return None

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior | None:
        """The posterior, where the belief is conjugate."""
        return None

    def smoothing_priors(self, k: float) -> Mapping[str, Model]:
        """The priors whose mode adds k imagined observations."""
        return {}

    def describe_belief(self, values: Values, belief: Belief) -> dict[str, Any]:
        """The `prior` of a response. Families whose prior is not a Model spell it out here."""
        return {name: family.describe(theta) for name, (family, theta) in belief.priors.items()}

    def why_no_maximum(self, values: Values) -> str | None:
        """Why `estimate` failed for this single sample, where the general reasons do not say it."""
        return None

    # Constants, and the layout of theta.

    @property
    def constants(self) -> dict[str, float]:
        """The known constants that a Model repeats among its parameters to stand alone."""
        return {}

    def shaped_like(self, parameters: Mapping[str, Any]) -> Self:
        """This family with the constants, labels or dimension of a Model's parameters."""
        return self

    def conflict(self, theta: Theta) -> str | None:
        """What is wrong with one theta whose entries are each in range; NaN is "not given"."""
        return None

    def holding(self, fixed: Mapping[str, Array]) -> Self:
        return replace(self, fixed=fixed)

    @lazy
    def row_parameters(self) -> tuple[Parameter, ...]:
        """The parameter that each row of theta belongs to."""
        return tuple(parameter for parameter in self.parameters for _ in range(parameter.size))

    @lazy
    def rows(self) -> dict[str, slice]:
        """The rows of theta that each parameter takes."""
        rows, start = {}, 0
        for parameter in self.parameters:
            rows[parameter.name] = slice(start, start := start + parameter.size)
        return rows

    @lazy
    def free_rows(self) -> tuple[int, ...]:
        """The rows of theta that are estimated."""
        return tuple(row for row, p in enumerate(self.row_parameters) if p.name not in self.fixed)

    @property
    def parameter_count(self) -> int:
        """The degrees of freedom of a fit."""
        return len(self.free_rows)

    def with_fixed(self, theta: Theta) -> Theta:
        """Theta of shape (k, batch) with the fixed values in their rows."""
        if self.fixed:
            theta = theta.copy()
            for name, value in self.fixed.items():
                theta[self.rows[name]] = value.reshape(-1, 1)
        return theta

    def in_range(self, theta: Theta) -> Mask:
        """For each entry of theta, whether it lies in its parameter's domain."""
        least, most = self._extremes
        return ((least <= theta.T) & (most >= theta.T)).T

    def clipped(self, rows: Array) -> Array:
        """Rows like those of theta, each brought into its range or onto an end of it."""
        domains = [parameter.domain for parameter in self.row_parameters]
        return np.clip(rows.T, [d.lower for d in domains], [d.upper for d in domains]).T

    @lazy
    def _extremes(self) -> Array:
        extremes = [parameter.domain.extremes for parameter in self.parameters]
        return np.repeat(extremes, [parameter.size for parameter in self.parameters], axis=0).T

    @lazy
    def free_edges(self) -> list[tuple[slice, float]]:
        """The included ends of the free parameters' domains, each with that parameter's rows."""
        free = [parameter for parameter in self.parameters if parameter.name not in self.fixed]
        return [(self.rows[p.name], edge) for p in free for edge in p.domain.edges]

    def nest(self, rows: Array) -> dict[str, Any]:
        """Rows like those of theta by parameter name, each in its own shape; later axes stay."""
        nested: dict[str, Any] = {}
        for parameter, own in zip(self.parameters, self.rows.values(), strict=True):
            if parameter.labels is not None:
                nested[parameter.name] = dict(zip(parameter.labels, rows[own], strict=True))
            elif parameter.shape:
                nested[parameter.name] = rows[own].reshape(parameter.shape + rows.shape[1:])
            else:
                nested[parameter.name] = rows[own.start]
        return nested

    def describe(self, theta: Theta) -> dict[str, Any]:
        """The Model of the API."""
        return {"family": self.name, "parameters": self.nest(theta) | self.constants}


def labelled(theta: Theta, *methods: Method) -> Unbiased:
    """An unbiased estimate with one method for each row, or the same one for all."""
    labels = np.empty(theta.shape, dtype=np.int8)
    labels.T[:] = [method.value for method in methods]
    return Unbiased(theta, labels)
