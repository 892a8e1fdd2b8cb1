"""Logarithms that keep their digits where the plain formula cancels."""

import math

import numpy as np

from service.numerics.arrays import Array

LOG_2 = math.log(2)
LOG_2PI = math.log(2 * math.pi)


def log_ratio(x: Array, reference: Array | float) -> Array:
    """ln(x / reference) to full relative precision, however close or far apart the two are."""
    difference = x - reference
    size = np.abs(difference)
    size /= np.minimum(x, reference)
    return np.copysign(np.log1p(size), difference)


def log_complement(log_p: Array) -> Array:
    """ln(1 − p) from ln p, as −ln(1 + odds), which cancels at neither end."""
    return -np.log1p(1 / np.expm1(0 - log_p))  # not −log_p, which would make 1 / −0 of p = 1


def log_failure(log_hazard: Array) -> Array:
    """ln(1 − exp(−H)) from ln H, also where H underflows."""
    return np.where(log_hazard < -40, log_hazard, log_complement(-np.exp(log_hazard)))
