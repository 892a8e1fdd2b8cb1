"""The log-logistic distribution: ln X is logistic, with location ln scale and scale 1 / shape."""

import math

import numpy as np
from scipy.special import log_expit, logit

from service.families import logistic
from service.families.common.extreme_value import log_moment_ratio
from service.families.domains import POSITIVE
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta
from service.numerics.logs import log_ratio

_OF_LOGS = logistic.Logistic()


class LogLogistic(Univariate):
    name = "log-logistic"
    about = About(
        suits="Positive data with a heavy tail, or a failure rate that rises and then falls: "
        "survival times, incomes, toxic doses.",
        density="(shape / x) u / (1 + u)², u = (x / scale)^shape",
        estimators="The logistic fit of ln x. Cox–Snell correction in closed form. "
        "Profile intervals.",
        scipy="fisk(c=shape, scale=scale)",
        r="actuar::dllogis(x, shape, scale = scale)",
    )
    parameters = (Parameter("shape", POSITIVE), Parameter("scale", POSITIVE, shifts_logs=True))
    support = POSITIVE

    def log_density(self, x: Array, theta: Theta) -> Array:
        return logistic.standard_log_density(_log_odds(x, theta)) + np.log(theta[0]) - np.log(x)

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_expit(_log_odds(x, theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return log_expit(-_log_odds(x, theta))

    def quantile(self, probability: Array, theta: Theta) -> Array:
        shape, scale = theta
        return scale * np.exp(logit(probability) / shape)

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        # E (X / scale)ʳ = Γ(1 + r / shape) Γ(1 − r / shape) for r < shape.
        shape, scale = theta
        angle = math.pi / shape
        mean = scale * angle / np.sin(angle)
        sd = mean * np.sqrt(np.expm1(log_moment_ratio(1 / shape) + log_moment_ratio(-1 / shape)))
        return np.where(shape <= 1, np.inf, mean), np.where(shape <= 2, np.inf, sd)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        of_logs = _OF_LOGS.log_likelihood(values.logs, _theta_of_logs(values, theta))
        return of_logs - values.n * (values.logs.mean + np.log(values.largest))

    def estimate(self, values: Values) -> Theta:
        location, spread = _OF_LOGS.estimate(values.logs)
        return np.array([1 / spread, values.largest * np.exp(location)])

    def error_axes(self, values: Values, theta: Theta) -> Array:
        shape, scale = theta
        location, spread = _OF_LOGS.error_axes(values.logs, _theta_of_logs(values, theta))
        return np.array([-shape * shape * spread, scale * location])

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        # A reciprocal's relative bias gains the variance, and an exponential's half of it.
        shape, scale = theta
        shape = shape * (1 - (logistic.SCALE_VARIANCE - logistic.SCALE_BIAS) / values.n)
        scale = scale * np.exp(-logistic.LOCATION_VARIANCE / (2 * values.n * theta[0] ** 2))
        return labelled(np.array([shape, scale]), Method.CORRECTED)


def _log_odds(x: Array, theta: Theta) -> Array:
    shape, scale = theta
    return shape * log_ratio(x, scale)


def _theta_of_logs(values: Values, theta: Theta) -> Theta:
    """The logistic's parameters for `values.logs`."""
    shape, scale = theta
    return np.array([log_ratio(scale, values.largest), 1 / shape])
