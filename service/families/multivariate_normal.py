"""The multivariate normal distribution. Theta is the mean, then the covariance row by row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from service.families.common import wishart
from service.families.common.covariances import (
    LARGEST_CONDITION,
    Factors,
    has_full_rank,
    outer,
    scatter_of,
    standardise,
    transform,
    variances,
)
from service.families.domains import REAL
from service.families.family import Belief, Family, Method, Posterior, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.univariate import tails
from service.families.values import Values
from service.numerics.arrays import Array, Theta, by_distinct
from service.numerics.lazy import lazy

# Below this a float has lost digits.
_SMALLEST_VARIANCE = np.finfo(float).smallest_normal


@dataclass(frozen=True, eq=False)
class MultivariateNormal(Family):
    name = "multivariate-normal"
    about = About(
        suits="Rows of measurements that vary together: body sizes, returns, sensor channels.",
        density="exp(−(x − mean)ᵀ covariance⁻¹ (x − mean) / 2) / √det(2π covariance)",
        estimators="Closed form. Bessel's n − 1 makes the covariance unbiased. Intervals are exact "
        "for means (t) and variances (χ²). A covariance has a modified large-sample interval, "
        "which is exact at a correlation of 0 or ±1.",
        scipy="multivariate_normal(mean, covariance)",
        r="mvtnorm::dmvnorm(x, mean, sigma = covariance)",
    )
    observation = "row"
    solves_fixed = True
    smooths = True

    dimension: int = 2

    @lazy
    def parameters(self) -> tuple[Parameter, Parameter]:
        d = self.dimension
        return Parameter("mean", REAL, (d,)), Parameter("covariance", REAL, (d, d))

    def split(self, theta: Theta) -> tuple[Array, Array]:
        """The mean (..., d) and the covariance (..., d, d), with the batch axes first."""
        d, entries = self.dimension, theta.transpose(*range(1, theta.ndim), 0)
        return entries[..., :d], entries[..., d:].reshape(*theta.shape[1:], d, d)

    def log_density(self, x: Array, theta: Theta) -> Array:
        mean, covariance = self.split(theta)
        factors = Factors.of(covariance)
        return factors.log_density(factors.squared_distance(x - mean))

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        mean, covariance = self.split(theta)
        z = random.standard_normal((*shape, self.dimension))
        return mean + transform(Factors.of(covariance).root, z)

    def moments(self, theta: Theta) -> dict[str, Any]:
        d = self.dimension
        variance = theta[d :: d + 1]
        return {"mean": theta[:d], "variance": variance, "sd": np.sqrt(variance)}

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        mean, covariance = self.split(theta)
        factors = Factors.of(covariance)
        whitening = factors.whitening
        trace = ((whitening @ scatter_of(values).about(mean)) * whitening).sum(axis=(-2, -1))
        return values.n * factors.log_density(trace)

    def estimate(self, values: Values) -> Theta:
        return self._mode(values, 0)

    def standard_errors(self, values: Values, theta: Theta) -> Theta:
        sd, r = standardise(self.split(theta)[1])
        errors = _join(sd, outer(sd) * np.sqrt(1 + r * r)) / np.sqrt(values.n)
        for name in self.fixed:
            errors[self.rows[name]] = 0
        return errors

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        corrected = theta.copy()
        corrected[self.dimension :] *= values.n / self._freedom(values.n)
        return labelled(self.with_fixed(corrected), Method.EXACT)

    def exact_bias(self, truth: Theta, n: float) -> Theta:
        bias = truth * (0 if self.fixed else -1 / n)
        bias[: self.dimension] = 0
        return bias

    def exact_intervals(self, values: Values, theta: Theta, confidence: float) -> Array:
        mean, covariance = self.split(theta)
        freedom, products = self._freedom(values.n), covariance * values.n[:, None, None]
        means = self._mean_intervals(mean, products, values.n, freedom, confidence)
        return self._intervals(means, wishart.confidence_intervals(products, freedom, confidence))

    @property
    def has_approximate_pivot(self) -> bool:
        return self.dimension > 1 and "covariance" not in self.fixed

    def posterior_mode(self, values: Values, belief: Belief) -> Theta:
        return self._mode(values, belief.smoothing or 0)

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior:
        n, k = values.n, belief.smoothing or 0
        mode = self._mode(values, k)
        mean, covariance = self.split(mode)
        products = covariance * (n + k)[:, None, None]
        # The covariance is inverse Wishart, and a variance is its product over χ²(freedom).
        freedom = _positive(n + k - 2 * self.dimension - ("mean" not in self.fixed))
        proper = ~np.isnan(mode[0]) & ((freedom > 0) | ("covariance" in self.fixed))
        has_mean = (freedom > 1) | ("covariance" in self.fixed)
        means = _join(
            np.where(has_mean[:, None], mean, np.nan),
            products / _positive(freedom - 2)[:, None, None],
        )
        intervals = self._intervals(
            self._mean_intervals(mean, products, n, freedom, confidence),
            wishart.credible_intervals(products, freedom, confidence),
        )
        return Posterior(self.with_fixed(means), intervals, proper)

    def describe_belief(self, values: Values, belief: Belief) -> dict[str, Any]:
        k = belief.smoothing
        if not k or "covariance" in self.fixed:
            return {}
        scale = k * np.diag(variances(self._sample_moments(values)[1][0]))
        kernel = {"df": k - self.dimension - 1, "scale": scale}
        return {"covariance": {"family": "inverse-wishart", "parameters": kernel}}

    def why_no_maximum(self, values: Values) -> str | None:
        mean, covariance = (moment[0] for moment in self._sample_moments(values))
        rows, spread = values.x[0], variances(covariance)
        constant = np.flatnonzero((rows == self.fixed.get("mean", rows[0])).all(axis=0))
        if len(rows) > 1 and len(constant):
            return (
                f"Column {constant[0]} (counting from 0) does not vary, so its variance has no "
                "estimate. Leave that column out."
            )
        if len(rows) > 1 and not (np.isfinite(spread) & (spread >= _SMALLEST_VARIANCE)).all():
            return "A variance is beyond the range of floating point. Change that column's unit."
        needed = self.dimension + ("mean" not in self.fixed)
        if len(rows) < needed:
            return (
                f"The covariance of {self.dimension} columns is singular with fewer than {needed} "
                "rows, so the likelihood has no maximum. Add rows, or leave out columns."
            )
        if has_full_rank(covariance, _rounding(mean)):
            return None
        return (
            "A column is a linear function of the others, up to rounding, so the covariance is "
            "singular and the likelihood has no maximum. Leave out the redundant column."
        )

    def shaped_like(self, parameters: Mapping[str, Any]) -> Self:
        mean = parameters.get("mean")
        given = isinstance(mean, list | np.ndarray) and len(mean)
        return replace(self, dimension=given) if given else self

    def clipped(self, rows: Array) -> Array:
        variances = slice(self.dimension, None, self.dimension + 1)
        rows[variances] = np.maximum(rows[variances], 0)
        return rows

    def conflict(self, theta: Theta) -> str | None:
        covariance = self.split(theta.ravel())[1]
        if np.isnan(covariance).any():
            return None
        if (variances(covariance) <= 0).any():
            return "The variances on the diagonal of the covariance must be positive."
        correlation = standardise(covariance)[1]
        if np.abs(correlation - correlation.T).max() > 1e-9:
            return "The covariance must be symmetric."
        # The margin admits every estimate that only just passed as one.
        if not has_full_rank(covariance, condition=10 * LARGEST_CONDITION):
            return "The covariance must be positive definite, and this one is not."
        return None

    @property
    def parameter_count(self) -> int:
        d = self.dimension
        counts = {"mean": d, "covariance": d * (d + 1) // 2}
        return sum(count for name, count in counts.items() if name not in self.fixed)

    def _sample_moments(self, values: Values) -> tuple[Array, Array]:
        scatter = scatter_of(values)
        if "mean" not in self.fixed:
            return scatter
        mean = np.broadcast_to(self.fixed["mean"], scatter.mean.shape)
        return mean, scatter.about(mean)

    def _mode(self, values: Values, k: float) -> Theta:
        """With k imagined rows that have the sample's variances and no correlation."""
        mean, covariance = self._sample_moments(values)
        if "covariance" in self.fixed:
            return self.with_fixed(_join(mean, covariance))
        if k:
            kept = (values.n / (values.n + k))[:, None, None]
            covariance = covariance * np.where(np.eye(self.dimension, dtype=bool), 1, kept)
        exists = has_full_rank(covariance, _rounding(mean))
        exists &= (variances(covariance) >= _SMALLEST_VARIANCE).all(axis=-1)
        return np.where(exists, _join(mean, covariance), np.nan)

    def _freedom(self, n: Array) -> Array:
        return n if "mean" in self.fixed else _positive(n - 1)

    def _mean_intervals(
        self, mean: Array, products: Array, n: Array, freedom: Array, confidence: float
    ) -> Array:
        if "covariance" in self.fixed:
            pivot, spread = ndtri(tails(confidence)), variances(self.fixed["covariance"])
        else:
            pivot = by_distinct(stdtrit, freedom, tails(confidence))
            spread = variances(products) / freedom[:, None]
        return mean + pivot[..., None] * np.sqrt(spread / n[:, None])

    def _intervals(self, means: Array, covariances: Array) -> Array:
        ends = zip(means, covariances, strict=True)
        return np.stack([self.with_fixed(_join(*end)) for end in ends], axis=1)


def _join(mean: Array, covariance: Array) -> Theta:
    return np.concatenate([mean.T, covariance.reshape(len(covariance), -1).T])


def _positive(x: Array) -> Array:
    return np.where(x > 0, x, np.nan)


def _rounding(mean: Array) -> Array:
    """How far storing a value near the mean as a float can have moved it."""
    return np.spacing(np.abs(mean)) / 2
