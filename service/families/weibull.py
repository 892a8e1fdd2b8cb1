"""The Weibull distribution."""

import numpy as np
from scipy.special import gammaln

from service.families.common import extreme_value
from service.families.domains import POSITIVE
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta
from service.numerics.logs import log_failure, log_ratio


class Weibull(Univariate):
    name = "weibull"
    about = About(
        suits="Lifetimes and strengths, with a failure rate that rises (shape > 1) or falls.",
        density="(shape / scale) (x / scale)^(shape − 1) exp(−(x / scale)^shape)",
        estimators="Halley's method on the shape's profile, which has one maximum. "
        "Cox–Snell correction in closed form. Profile intervals.",
        scipy="weibull_min(c=shape, scale=scale)",
        r="dweibull(x, shape, scale)",
    )
    parameters = (Parameter("shape", POSITIVE), Parameter("scale", POSITIVE, shifts_logs=True))
    support = POSITIVE

    def log_density(self, x: Array, theta: Theta) -> Array:
        log_hazard = _log_hazard(x, theta)
        return np.log(theta[0]) - np.log(x) + log_hazard - np.exp(log_hazard)

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_failure(_log_hazard(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return -np.exp(_log_hazard(x, theta))

    def quantile(self, probability: Array, theta: Theta) -> Array:
        shape, scale = theta
        return scale * np.exp(np.log(-np.log1p(-probability)) / shape)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        shape, scale = theta
        mean = scale * np.exp(gammaln(1 + 1 / shape))
        return mean, mean * np.sqrt(np.expm1(extreme_value.log_moment_ratio(1 / shape)))

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return theta[1] * np.exp(np.log(random.standard_exponential(shape)) / theta[0])

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        shape, scale = theta
        logs, location = values.logs, log_ratio(scale, values.largest)
        hazards = logs.x - location[..., None]
        hazards *= shape[..., None]
        np.exp(hazards, out=hazards)
        each = np.log(shape) - np.log(scale) + (shape - 1) * (logs.mean - location)
        return values.n * each - values.total_of_logs(hazards)

    def estimate(self, values: Values) -> Theta:
        shape, location = extreme_value.fit(values.logs)
        return np.array([shape, values.largest * np.exp(location)])

    def right_censored_estimate(self, failures: Values, everyone: Values) -> Theta:
        logs = failures.like(log_ratio(failures.x, everyone.largest[:, None]))
        shape, location = extreme_value.fit(everyone.logs, logs)
        return np.array([shape, everyone.largest * np.exp(location)])

    def error_axes(self, values: Values, theta: Theta) -> Array:
        shape, scale = theta
        relative, drag, own = extreme_value.error_axes(values.logs, shape)
        return np.array([[shape * relative, 0 * shape], [scale * drag, scale * own]])

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        shape, scale = theta
        shape = shape * (1 - extreme_value.SHAPE_BIAS / values.n)
        # The scale is exp(location), so its relative bias gains half the location's variance.
        bias = extreme_value.LOCATION_BIAS + extreme_value.LOCATION_VARIANCE / (2 * theta[0])
        scale = scale * np.exp(-bias / (values.n * theta[0]))
        return labelled(np.array([shape, scale]), Method.CORRECTED)


def _log_hazard(x: Array, theta: Theta) -> Array:
    """ln of the cumulative hazard (x / scale)^shape."""
    shape, scale = theta
    return shape * log_ratio(x, scale)
