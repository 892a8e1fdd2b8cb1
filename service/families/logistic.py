"""The logistic distribution."""

import math

import numpy as np
from scipy.special import log_expit, logit

from service.families.common.location_scale import LocationScale, mean_distance, standardised
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About
from service.families.values import Values
from service.numerics.arrays import Array, Theta
from service.numerics.logs import LOG_2

_ITERATIONS = 60
# Newton's method doubles the digits, so the step after this one would be below rounding.
_LAST_STEP = 1e-7

# n × the variances of the MLE and n × the Cox–Snell bias of its scale, for a scale of 1.
LOCATION_VARIANCE = 3.0
SCALE_VARIANCE = 9 / (3 + math.pi**2)
SCALE_BIAS = SCALE_VARIANCE * (SCALE_VARIANCE / 4 - 1)


class Logistic(LocationScale):
    name = "logistic"
    about = About(
        suits="Symmetric data with somewhat heavier tails than the normal: growth, tolerances.",
        density="exp(−z) / (scale (1 + exp(−z))²), z = (x − location) / scale",
        estimators="Newton's method in 1 / scale and location / scale, where the log-likelihood "
        "is concave. The location is unbiased by symmetry; Cox–Snell correction of the scale in "
        "closed form. Profile intervals.",
        scipy="logistic(loc=location, scale=scale)",
        r="dlogis(x, location, scale)",
    )

    def log_density(self, x: Array, theta: Theta) -> Array:
        return standard_log_density(standardised(x, theta)) - np.log(theta[1])

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_expit(standardised(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return log_expit(-standardised(x, theta))

    def standard_quantile(self, probability: Array, theta: Theta) -> Array:
        return logit(probability)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        return theta[0], theta[1] * (math.pi / math.sqrt(3))

    def estimate(self, values: Values) -> Theta:
        unit = mean_distance(values, values.mean) / (2 * LOG_2)  # E|Z| = 2 ln 2
        theta = np.array([values.mean, unit])
        y = values.like(standardised(values.x, theta[..., None]))
        # Each step is taken in the coordinates z → (1 + stretch) z − shift of the last one.
        for _ in range(_ITERATIONS):
            pull, leverage, weight, centre, spread = _derivatives(y)
            stretch = np.maximum((y.n - leverage + centre * pull) / spread, -0.5)
            shift = pull / weight + centre * stretch
            theta[1] /= 1 + stretch
            theta[0] += theta[1] * shift
            moving = np.abs(shift) + np.abs(stretch) > _LAST_STEP
            if not moving.any():
                return theta
            y.x *= (1 + stretch)[:, None]
            y.x -= shift[:, None]
        return np.where(moving, np.nan, theta)

    def error_axes(self, values: Values, theta: Theta) -> Array:
        z = values.like(standardised(values.x, theta[..., None]))
        _, _, weight, centre, spread = _derivatives(z)
        scale_error, own = theta[1] / np.sqrt(spread), theta[1] / np.sqrt(weight)
        return np.array([[-centre * scale_error, own], [scale_error, 0 * own]])

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        corrected = np.array([theta[0], theta[1] / (1 + SCALE_BIAS / values.n)])
        return labelled(corrected, Method.EXACT, Method.CORRECTED)


def standard_log_density(z: Array) -> Array:
    inward = -np.abs(z)
    return inward - 2 * np.log1p(np.exp(inward))


def _derivatives(z: Values) -> tuple[Array, ...]:
    """With g = −ln f: Σ g′, Σ z g′, Σ g″, the mean c of z under g″, and n + Σ (z − c)² g″."""
    slopes = np.tanh(0.5 * z.x)
    pull, leverage = z.total(slopes), z.total(slopes * z.x)
    bends = 1 - slopes * slopes  # 2 g″
    weight = z.total(bends) / 2
    bends *= z.x
    centre = z.total(bends) / (2 * weight)
    bends *= z.x
    return pull, leverage, weight, centre, z.n + z.total(bends) / 2 - weight * centre * centre
