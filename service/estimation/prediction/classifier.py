"""Bayes' rule over classes whose features are independent, given the class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv

from service.estimation.prediction.points import Points
from service.families.family import Family
from service.numerics.arrays import Array, Mask, Theta

# The share of a class's own points that do not fit it.
ATYPICAL_LEVEL = 0.001


class Feature(NamedTuple):
    points: Points
    models: Sequence[tuple[Family, Theta]]  # one for each class


class Verdicts(NamedTuple):
    probabilities: Array  # (classes, points); NaN for a point that no class can produce
    classes: Array  # the most probable one, or −1 for such a point
    atypical: Mask


def classify(priors: Array, features: Sequence[Feature], count: int) -> Verdicts:
    """P(class | point) ∝ prior × Π density, in logs."""
    logs = np.empty((len(priors), count))
    for index, row in enumerate(logs):
        row[:] = np.log(priors[index])
        for points, models in features:
            row += points.log_density(*models[index])
    possible = logs > -np.inf
    best = logs.max(axis=0)
    logs -= best
    # The first class whose log is now 0. An argmax along so short an axis is many times slower.
    countdown = np.arange(len(priors), 0, -1, dtype=np.int16)[:, None]
    from_last = ((logs == 0) * countdown).max(axis=0)
    classes = np.where(from_last, len(priors) - from_last, -1)
    probabilities = np.exp(logs, out=logs)
    probabilities /= probabilities.sum(axis=0)
    return Verdicts(probabilities, classes, _atypical(features, classes, possible))


def _atypical(features: Sequence[Feature], classes: Array, possible: Mask) -> Mask:
    """Most points fit their most probable class, and only the others are tried against the rest."""
    atypical = np.ones(len(classes), dtype=bool)
    for try_others in (False, True):
        for index, candidates in enumerate(possible):
            chosen = np.flatnonzero(atypical & candidates & ((classes == index) != try_others))
            if len(chosen):
                atypical[chosen] = _rejected(features, index, chosen)
    return atypical


def _rejected(features: Sequence[Feature], index: int, chosen: Array) -> Mask:
    """Fisher's method: over m independent tail probabilities, −Σ ln p is Gamma(m)."""
    surprise, counted = np.zeros(len(chosen)), np.zeros(len(chosen), dtype=np.intp)
    for points, models in features:
        tails = points.tail_probability(*models[index], chosen)
        if tails is not None:
            surprise -= np.fmin(np.log(tails), 0)
            counted += ~np.isnan(tails)
    limits = np.append(np.inf, gammainccinv(np.arange(1, len(features) + 1), ATYPICAL_LEVEL))
    return surprise > limits[counted]
