"""The generalized Pareto distribution of values above a known threshold."""

import math
from dataclasses import dataclass

import numpy as np

from service.families.common.location_scale import SCALE
from service.families.common.tail_shape import (
    ESTIMATORS,
    REGULAR_ABOVE,
    SHAPE,
    SPARE_SHAPES,
    bent,
    is_correctable,
    profile_starts,
    straightened,
)
from service.families.domains import Domain
from service.families.parameter import About
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, stack
from service.numerics.logs import log_complement


@dataclass(frozen=True, eq=False)
class GeneralizedPareto(Univariate):
    name = "generalized-pareto"
    about = About(
        suits="Peaks over a threshold: large claims, floods, tail latency. A positive shape is a "
        "heavy tail, and a negative one an upper end.",
        density="(1 + shape (x − threshold) / scale)^(−1 / shape − 1) / scale",
        estimators=ESTIMATORS,
        scipy="genpareto(c=shape, loc=threshold, scale=scale)",
        r="evd::dgpd(x, loc = threshold, scale, shape)",
    )
    parameters = (SCALE, SHAPE)
    known = ("threshold",)
    concentrates = False
    unbounded = True

    threshold: float = 0.0

    @property
    def support(self) -> Domain:
        return Domain(self.threshold, includes_lower=True)

    @property
    def constants(self) -> dict[str, float]:
        return {"threshold": self.threshold}

    def log_density(self, x: Array, theta: Theta) -> Array:
        scale, shape = theta
        hazard = self._hazard(x, theta)
        return np.where(np.isinf(hazard), -np.inf, (-1 - shape) * hazard - np.log(scale))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_complement(-self._hazard(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return -self._hazard(x, theta)

    def quantile(self, probability: Array, theta: Theta) -> Array:
        scale, shape = theta
        return self.threshold + scale * bent(-np.log1p(-probability), shape)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        scale, shape = theta
        excess = scale / np.maximum(1 - shape, 0)
        return self.threshold + excess, excess / np.sqrt(np.maximum(1 - 2 * shape, 0))

    def starts(self, values: Values) -> list[Theta]:
        excess = values.like(values.x - self.threshold)
        if "shape" in self.fixed:
            return [_start(excess, self.fixed["shape"])]
        starts = profile_starts(excess, np.zeros(len(excess.x)), lambda y: (0 * y.mean, y.mean))
        return [start[1:] for start in starts]

    def spare_starts(self, values: Values) -> list[Theta]:
        excess = values.like(values.x - self.threshold)
        return [] if "shape" in self.fixed else [_start(excess, shape) for shape in SPARE_SHAPES]

    def regular(self, theta: Theta) -> Mask:
        return theta[1] > REGULAR_ABOVE

    def correctable(self, theta: Theta, n: Array) -> Mask:
        return is_correctable(theta[1], n)

    def corners(self, theta: Theta) -> tuple[float, ...]:
        scale, shape = theta.ravel()
        return (self.threshold - scale / shape,) if shape < 0 else ()

    def _hazard(self, x: Array, theta: Theta) -> Array:
        """The cumulative hazard."""
        scale, shape = theta
        return straightened((x - self.threshold) / scale, shape)


def _start(excess: Values, shape: Array) -> Theta:
    """The fit of the median, widened until the largest value is plausible."""
    median = excess.quantile(0.5)
    scale = np.where(median > 0, median, excess.mean) / bent(math.log(2), shape)
    needed = excess.largest / bent(np.log(2 * np.clip(excess.n, 2, 1e6)), shape)
    return stack(np.where(shape > 0, scale, np.maximum(scale, needed)), shape)
