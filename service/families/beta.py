"""The beta distribution."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, xlog1py, xlogy

from service.families.common.summaries import log_gap, mean_log, remembered
from service.families.domains import POSITIVE, Fraction
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta, some
from service.numerics.incomplete import HUGE_BETA, log_incomplete_beta
from service.numerics.polygamma import digamma_gap, tetragamma_gap, trigamma_gap
from service.numerics.stirling import beta_deviance, deviance, log_beta_kernel

_INSIDE = np.nextafter(0, 1), np.nextafter(1, 0)
# Beyond this sum SciPy's inverse can be far off, as at (1000, 1e9), so its answer is checked.
_INVERSE_TRUSTED = 1e4
_ITERATIONS = 60
# Newton's method doubles the digits, so the step after this one would be near rounding.
_LAST_STEP = 1e-6


class Beta(Univariate):
    name = "beta"
    about = About(
        suits="Proportions strictly between 0 and 1; the usual prior for a probability.",
        density="x^(alpha − 1) (1 − x)^(beta − 1) / B(alpha, beta)",
        estimators="Newton's method on the log-likelihood, which is concave. "
        "Cox–Snell correction in closed form. Profile intervals.",
        scipy="beta(a=alpha, b=beta)",
        r="dbeta(x, shape1 = alpha, shape2 = beta)",
    )
    parameters = (Parameter("alpha", POSITIVE), Parameter("beta", POSITIVE))
    support = Fraction(0, 1)
    improper_at_zero = ("alpha", "beta")

    def log_density(self, x: Array, theta: Theta) -> Array:
        y = 1 - x
        return log_beta_kernel(theta[0], theta[1], x, y) - np.log(x * y)

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_incomplete_beta(theta[0], theta[1], x, 1 - x)

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return log_incomplete_beta(theta[1], theta[0], 1 - x, x)

    def quantile(self, probability: Array, theta: Theta) -> Array:
        alpha, beta = theta
        if not some(alpha + beta > _INVERSE_TRUSTED):
            x: Array = betaincinv(alpha, beta, probability)
            return x
        huge = np.minimum(alpha, beta) > HUGE_BETA
        x = np.asarray(betaincinv(np.where(huge, np.nan, alpha), beta, probability))
        miss = np.abs(np.exp(self.log_cdf(x, theta)) - probability)
        wrong = ~(miss <= 1e-7 * np.minimum(probability, 1 - probability) + 1e-15)
        if some(wrong):
            p, *rows = (np.broadcast_to(a, x.shape)[wrong] for a in (probability, alpha, beta))
            x[wrong] = super().quantile(p, np.array(rows))
        return x

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        alpha, beta = theta
        total = alpha + beta
        return alpha / total, np.sqrt(alpha * (beta / (total + 1))) / total

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        # Small parameters give values that round to 0 or 1, which take the nearest float inside.
        return np.clip(random.beta(theta[0], theta[1], shape), *_INSIDE)

    def log_prior(self, x: Array, theta: Theta) -> Array:
        a, b = theta - 1
        if a > 0 and b > 0:
            return -beta_deviance(a, b, x, 1 - x)
        return xlogy(a, x) + xlog1py(b, -x)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        alpha, beta = theta
        means, gaps, log_product = _statistics(values)
        kernel = log_beta_kernel(alpha, beta, means[0], means[1])
        return values.n * (kernel - alpha * gaps[0] - beta * gaps[1] - log_product)

    def starts(self, values: Values) -> list[Theta]:
        """The MLE's limit for large parameters."""
        means, gaps, _ = _statistics(values)
        return [means / (2 * (means[0] * gaps[0] + means[1] * gaps[1]))]

    def estimate(self, values: Values) -> Theta:
        means, gaps, _ = _statistics(values)
        theta, left = self.starts(values)[0], np.arange(len(values.x))
        for _ in range(_ITERATIONS):
            current = theta[:, left]
            step = _newton_step(current, means[:, left], gaps[:, left])
            # Taken in 1/theta, in which the score of a small parameter is linear.
            theta[:, left] = current / (1 - step / np.maximum(step.max(axis=0) / 0.9, 1))
            left = left[np.abs(step).max(axis=0) > _LAST_STEP]
            if not len(left):
                break
        theta[:, left] = np.nan
        return theta

    def error_axes(self, values: Values, theta: Theta) -> Array:
        return theta[:, None] * _relative_axes(theta) / np.sqrt(values.n)

    def unbiased(self, values: Values, theta: Theta) -> Unbiased:
        # In an exponential family, Cox–Snell needs only the third derivatives of ln B. They are
        # taken along the axes, with the leading terms of the three ln Γ combined beforehand.
        axes, total = _relative_axes(theta), theta[0] + theta[1]
        p, q = theta / total
        third = tetragamma_gap(np.array([*theta, total]))
        shifts = np.array([*axes, p * axes[0] + q * axes[1]])  # of alpha, beta and their sum
        common, apart = shifts[2], axes[0] - axes[1]
        terms = third[:, None] * shifts * (shifts * shifts).sum(axis=1, keepdims=True)
        leading = (common + (q - p) * apart) * apart[1] ** 2 + 2 * apart * common[1] * apart[1]
        pull = terms[0] + terms[1] - terms[2] + theta[0] * q * leading
        return labelled(theta * (1 - (axes * pull).sum(axis=1) / (2 * values.n)), Method.CORRECTED)


class _Statistics(NamedTuple):
    means: Array  # of x and of 1 − x
    gaps: Array  # likewise; see `log_gap`
    log_product: Array  # the mean of ln x(1 − x)


@remembered
def _statistics(values: Values) -> _Statistics:
    rest = values.like(1 - values.x)
    gaps = np.array([log_gap(values), log_gap(rest, unrounded=values.like(-values.x))])
    return _Statistics(np.array([values.mean, rest.mean]), gaps, mean_log(values) + mean_log(rest))


def _relative_axes(theta: Theta) -> Array:
    """`error_axes` of ln theta for one observation. The first scales alpha and beta together."""
    alpha, beta = theta
    total = alpha + beta
    of_alpha, of_beta, of_total = trigamma_gap(np.array([alpha, beta, total]))
    p = alpha / total
    together = of_alpha + (of_beta - of_total)
    drag = (of_alpha - p * of_total) / together
    apart = p * beta + of_alpha - p * p * of_total - drag * drag * together
    first, second = 1 / np.sqrt(together), 1 / np.sqrt(apart)
    return np.array([[first, (1 - drag) * second], [first, -drag * second]])


def _newton_step(theta: Theta, means: Array, gaps: Array) -> Array:
    """The relative change of theta, from scores that are written so that nothing cancels."""
    alpha, beta = theta
    total, excess = alpha + beta, beta * means[0] - alpha * means[1]
    all_three = np.array([alpha, beta, total])
    digammas = all_three * digamma_gap(all_three)
    own = digammas[:2] - theta * gaps - deviance(theta, total * means, np.array([excess, -excess]))
    of_both = own[0] + own[1] - digammas[2]
    of_alpha = own[0] + excess - alpha / total * digammas[2]
    axes = _relative_axes(theta)
    along = axes[1] * of_both + (axes[0] - axes[1]) * of_alpha
    return axes[:, 0] * along[0] + axes[:, 1] * along[1]
