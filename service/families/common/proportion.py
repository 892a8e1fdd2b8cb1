"""Families whose likelihood is p^successes (1 − p)^failures, to which the beta is conjugate."""

from abc import abstractmethod

import numpy as np
from scipy.special import xlog1py, xlogy

from service.families.beta import Beta
from service.families.common.count import Count
from service.families.family import Belief, Model, Posterior
from service.families.univariate import posterior_of, tails
from service.families.values import Values
from service.numerics.arrays import Array, Theta


class Proportion(Count):
    smooths = True

    @abstractmethod
    def outcomes(self, values: Values) -> tuple[Array, Array]:
        """The successes and the failures in each sample."""

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        successes, failures = self.outcomes(values)
        return np.asarray(xlogy(successes, theta[0]) + xlog1py(failures, -theta[0]))

    def estimate(self, values: Values) -> Theta:
        successes, failures = self.outcomes(values)
        return (successes / (successes + failures))[None]

    def error_axes(self, values: Values, theta: Theta) -> Array:
        successes, failures = self.outcomes(values)
        return (np.sqrt(theta * failures) / (successes + failures))[None]

    def smoothing_priors(self, k: float) -> dict[str, Model]:
        return {"p": Model(Beta(), np.array([k + 1.0, k + 1.0]))}

    def posterior_mode(self, values: Values, belief: Belief) -> Theta | None:
        prior = _beta_prior(belief)
        if prior is None:
            return None
        # A negative power makes the density infinite at that end. Two of them leave no one mode.
        successes, failures = np.maximum(self._updated(values, prior - 1), 0)
        return np.asarray(successes / (successes + failures))[None]

    def posterior(self, values: Values, belief: Belief, confidence: float) -> Posterior | None:
        prior = _beta_prior(belief)
        if prior is None:
            return None
        updated = self._updated(values, prior)
        return posterior_of([Model(Beta(), updated)], (updated > 0).all(axis=0), confidence)

    def _updated(self, values: Values, prior: Theta) -> Theta:
        return np.array(self.outcomes(values)) + prior.reshape(2, -1)


def _beta_prior(belief: Belief) -> Theta | None:
    prior = belief.priors.get("p")
    return prior.theta if prior and isinstance(prior.family, Beta) else None


def exact_interval(lower: Theta, upper: Theta, confidence: float) -> Array:
    """The interval whose ends are quantiles of two betas, or the edge where a shape is 0."""
    below, above = tails(confidence)
    start = np.where(lower[0] == 0, 0, Beta().quantile(below, lower))
    end = np.where(upper[1] == 0, 1, Beta().quantile(above, upper))
    return np.array([[start, end]])
