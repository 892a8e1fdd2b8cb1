"""Inference about a rate whose likelihood is rate^events × exp(−rate × total).

That is the exponential's rate, the gamma's at a known shape, the Pareto's shape, and the
reciprocal of a normal variance.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from service.families.family import Belief
from service.families.univariate import tails
from service.numerics.arrays import Array, Mask, Theta, by_distinct

_FLAT = np.array([1.0, 0.0])


class GammaKernel(ABC):
    """A family whose densities are gamma densities, and hence conjugate priors of a rate."""

    @abstractmethod
    def as_gamma(self, theta: Theta) -> Theta: ...


def gamma_prior(belief: Belief, name: str) -> Theta | None:
    """The shape and rate of a parameter's prior, if that is a gamma, an exponential or flat."""
    if name not in belief.priors:
        return _FLAT
    family, theta = belief.priors[name]
    return family.as_gamma(theta) if isinstance(family, GammaKernel) else None


class RateEvidence(NamedTuple):
    """Gamma(events, total), which is both the exact pivot and the posterior under 1/rate."""

    events: Array
    total: Array

    def under(self, prior: Theta) -> "RateEvidence":
        return RateEvidence(self.events + prior[0], self.total + prior[1])

    @property
    def proper(self) -> Mask:
        return (self.events > 0) & (self.total > 0)

    @property
    def mean(self) -> Array:
        """Without a prior, the MLE."""
        return self.events / self.total

    @property
    def mode(self) -> Array:
        """Without a prior, the unbiased estimate."""
        return (self.events - 1) / self.total

    def interval(self, confidence: float) -> Array:
        return by_distinct(gammaincinv, self.events, tails(confidence)) / self.total

    @staticmethod
    def bias(rate: Array, events: Array | float) -> Array:
        """Of the MLE, whose mean is infinite with one event or less."""
        return rate / np.maximum(events - 1, 0)
