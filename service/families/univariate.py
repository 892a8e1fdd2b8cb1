"""The contract of one-dimensional families.

Censoring, truncation, priors, profile intervals and bias correction are written once, over the
density, the CDF and the survival function that a family gives here.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from service.families.domains import Domain
from service.families.family import Family, Model, Posterior
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, stack
from service.numerics.inversion import smallest_float, smallest_whole
from service.numerics.lazy import lazy


@dataclass(frozen=True, eq=False)
class Univariate(Family):
    """The three functions of x are called only inside `support`, and must keep their relative
    precision in both tails and accept a parameter on an included edge of its domain (0, 1, ∞).
    """

    # The request fields that set a known constant, such as "threshold".
    known: ClassVar[tuple[str, ...]] = ()
    # The request field that sets `size`: "trials" or "exposure".
    size_field: ClassVar[str | None] = None
    # With two free parameters it can pile all its mass on any one point.
    concentrates: ClassVar[bool] = True
    # The likelihood is unbounded somewhere, so the MLE is the best local maximum.
    unbounded: ClassVar[bool] = False
    # Where it has `exact_intervals`, one parameter is free and each quantile moves one way with it.
    has_monotone_quantiles: ClassVar[bool] = False

    size: Array | float = 1.0  # broadcasts against x

    @property
    @abstractmethod
    def support(self) -> Domain:
        """Where observations can lie under some parameters. `size` may cap it: see `ceiling`."""

    @abstractmethod
    def log_cdf(self, x: Array, theta: Theta) -> Array:
        """ln P(X ≤ x)."""

    @abstractmethod
    def log_survival(self, x: Array, theta: Theta) -> Array:
        """ln P(X > x)."""

    @abstractmethod
    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]: ...

    def quantile(self, probability: Array, theta: Theta) -> Array:
        """The smallest x with P(X ≤ x) ≥ probability, by bisection where there is no formula."""
        # The slack lets a probability that a count's CDF meets exactly survive rounding.
        level = np.log(probability) * (1 + 1e-13 * self.discrete)

        def reached(x: Array) -> Mask:
            return self.log_cdf(x, theta) >= level

        shape = np.broadcast(probability, theta[0], self.size).shape
        if self.discrete:
            found = smallest_whole(reached, shape, self.ceiling)
        else:
            found = smallest_float(reached, shape, self.support.lower, self.support.upper)
        return np.where(np.isnan(theta).any(axis=0), np.nan, found)

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return self.quantile(random.random(shape), theta)

    def moments(self, theta: Theta) -> dict[str, Any]:
        mean, sd = self.mean_and_sd(theta)
        return {"mean": mean, "variance": sd * sd, "sd": sd}

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        return Family.log_likelihood(self.sized(values.sizes), values, theta)

    def mixed_from(self, theta: Theta) -> Sequence[tuple[Array, Model]]:
        """A mixture's parts with their log-weights, less any atom at the support's lower end.

        Between two parts the CDF is level, and only they keep the digits of a range's probability.
        """
        return ()

    def exact_quantile_intervals(
        self, values: Values, theta: Theta, confidence: float, probabilities: Array
    ) -> Array | None:
        """Intervals from a pivot for complete samples, of shape (quantiles, 2, batch)."""
        if not self.has_monotone_quantiles:
            return None
        if (ends := self.exact_intervals(values, theta, confidence)) is None:
            return None
        return np.sort(self.quantile(probabilities[:, None, None], ends), axis=1)

    # What the general solver needs to know.

    def starts(self, values: Values) -> list[Theta]:
        """Where to climb from, strictly inside the domains; by default from `estimate`.

        The values stand in for censored ones too. A continuous family may rely on their not being
        all equal. At least one start must give them all a density, once `fixed` is put in.
        """
        estimate = self.holding({}).estimate(values)
        assert estimate is not None, "a family needs `estimate` or `starts`"
        return [estimate]

    def right_censored_estimate(self, failures: Values, everyone: Values) -> Theta | None:
        """The MLE, which the solver verifies; `everyone` includes the right-censored values."""
        return None

    def spare_starts(self, values: Values) -> list[Theta]:
        """A wider search, for when `starts` fail, or censoring or a prior may mislead them."""
        return []

    def step_units(self, theta: Theta) -> Sequence[Array | float]:
        """For each REAL row, a change that matters, as the scale is for a location."""
        return (1.0,) * len(theta)

    def bracket(self, row: int, lowest: Array, highest: Array) -> tuple[Array, Array]:
        """Where a rough parameter can lie, given that some observation is at most `lowest` and
        another at least `highest`. Either end may be infinite.
        """
        raise NotImplementedError

    @property
    def moving_rows(self) -> tuple[int, ...]:
        """The free rows, less those that `normalised` determines from the others."""
        return self.free_rows

    @property
    def parameter_count(self) -> int:
        return len(self.moving_rows)

    def normalised(self, theta: Theta) -> Theta:
        """Theta with its joint constraints restored after a move. It may be changed in place."""
        return theta

    def canonical(self, theta: Theta) -> Theta:
        """The one that is reported among thetas of the same distribution."""
        return theta

    def undetermined(self, values: Values) -> Mask | bool:
        """The complete samples whose likelihood is level in some free parameter."""
        return False

    def admissible(self, theta: Theta, n: Array) -> Mask | bool:
        """Whether a local maximum counts as an estimate."""
        return True

    def regular(self, theta: Theta) -> Mask | bool:
        """Whether the MLE is asymptotically normal here, so that the Cramér–Rao bound applies."""
        return not any(self.row_parameters[row].is_endpoint for row in self.free_rows)

    def correctable(self, theta: Theta, n: Array) -> Mask | bool:
        """Whether the Cox–Snell correction is sound here."""
        return not self.is_rough

    @lazy
    def is_rough(self) -> bool:
        return any(self.row_parameters[row].rough for row in self.free_rows)

    @lazy
    def follows_offset(self) -> bool:
        """Whether an offset in the data only moves the estimate."""
        shifting = [parameter.name for parameter in self.parameters if parameter.shifts]
        return bool(shifting) and self.fixed.keys().isdisjoint(shifting)

    # As a prior.

    # Parameters that a prior may set to 0, which makes it improper.
    improper_at_zero: ClassVar[tuple[str, ...]] = ()

    def reference_priors(self) -> Mapping[str, Model]:
        """The posterior's default priors, where the rule by a parameter's domain does not suit."""
        return {}

    def log_prior(self, x: Array, theta: Theta) -> Array:
        """The log-density up to a constant, for one theta, on `support` and its finite ends."""
        return self.log_density(x, theta)

    def corners(self, theta: Theta) -> Sequence[float]:
        """Where the density of one theta ends or has a kink, besides the ends of `support`."""
        return ()

    # Constants.

    def knowing(self, **constants: Any) -> Self:
        """This family with the constants that `known` names."""
        return replace(self, **constants)

    def shaped_like(self, parameters: Mapping[str, Any]) -> Self:
        given = {name: parameters[name] for name in self.known if name in parameters}
        return self.knowing(**given) if given else self

    def sized(self, sizes: Array | float | None) -> Self:
        return self if sizes is None else replace(self, size=sizes)

    def sizes_of(self, values: Values) -> Array:
        """The trials or exposure of each observation."""
        return np.broadcast_to(self.size, values.x.shape) if values.sizes is None else values.sizes

    @property
    def ceiling(self) -> Array | float:
        """The upper end of the support, for each observation."""
        return self.size if self.size_field == "trials" else self.support.upper

    def shifted(self, theta: Theta, offset: Array | float) -> Theta:
        """Theta, or anything with the same rows, for X + offset."""
        rows = zip(theta, self.row_parameters, strict=True)
        return stack(*(row + offset if parameter.shifts else row for row, parameter in rows))


def tails(confidence: float) -> Array:
    """The probabilities at the ends of an equal-tailed interval, as a column."""
    return np.array([[(1 - confidence) / 2], [(1 + confidence) / 2]])


def posterior_of(marginals: Sequence[Model], proper: Mask, confidence: float) -> Posterior:
    """A posterior from the distribution of each parameter."""
    means = stack(*(family.mean_and_sd(theta)[0] for family, theta in marginals))
    ends = stack(*(family.quantile(tails(confidence), theta) for family, theta in marginals))
    return Posterior(means, ends, proper)
