"""Intervals for the entries of a covariance matrix.

Each function takes sums of products of shape (batch, d, d) with their degrees of freedom, of shape
(batch,), and returns the lower and the upper ends, of shape (2, batch, d, d).
"""

import numpy as np
from scipy.special import chdtr, chdtrc, chdtri, fdtri, ndtr, stdtr, stdtrit

from service.families.common.covariances import outer, standardise
from service.families.univariate import tails
from service.numerics.arrays import Array, Mask, by_distinct
from service.numerics.inversion import smallest_float

# The trapezoid rule over normal scores, which converges geometrically for a smooth integrand.
_SCORES = np.linspace(-7.5, 7.5, 101)
_WEIGHTS = np.exp(-0.5 * _SCORES**2) / np.exp(-0.5 * _SCORES**2).sum()
# With more pairs of columns than this, quantiles are interpolated between as many correlations.
_MOST_SOLVED = 250


def confidence_intervals(products: Array, freedom: Array, confidence: float) -> Array:
    """χ² intervals for variances, and modified large-sample intervals for covariances.

    In units of the sds a covariance is a − b, the variances (1 ± r)/2 of two uncorrelated sums. Its
    lower end is a − b − √(G²a² + H²b² + C ab). G and H make it exact at a correlation of ±1, and C
    makes it exclude 0 just when the exact test of no correlation does.
    """
    sd, r = standardise(products / freedom[:, None, None])
    factors = (freedom / by_distinct(chdtri, freedom, tails(confidence)))[..., None, None]
    g, h = 1 - factors[0], factors[1] - 1
    f = by_distinct(lambda m, p: fdtri(m, m, p), freedom - 1, (1 + confidence) / 2)[:, None, None]
    cross = ((f - 1) ** 2 - (g * f) ** 2 - h * h) / f

    def reach(r: Array) -> Array:
        a, b = (1 + r) / 2, (1 - r) / 2
        return np.sqrt(np.maximum((g * a) ** 2 + (h * b) ** 2 + cross * a * b, 0))

    ends = np.array([r - reach(r), r + reach(-r)])
    return np.where(np.eye(r.shape[-1], dtype=bool), factors, ends) * outer(sd)


def credible_intervals(products: Array, freedom: Array, confidence: float) -> Array:
    """The marginals of the inverse Wishart in which a variance is its product over χ²(freedom)."""
    sd, r = standardise(products)
    rows, columns = np.triu_indices(r.shape[-1], 1)
    pairs, tail = np.clip(r[:, rows, columns].T, -1, 1), (1 - confidence) / 2
    # The upper end at r mirrors the lower end at −r.
    lower, mirrored = _lower_ends(np.array([pairs, -pairs]), freedom, tail)
    ends = np.empty((2, *r.shape))
    ends[:] = 1 / by_distinct(chdtri, freedom, tails(confidence))[..., None, None]
    ends[..., rows, columns] = ends[..., columns, rows] = np.array([lower.T, -mirrored.T])
    return ends * outer(sd)


def _lower_ends(r: Array, freedom: Array, tail: float) -> Array:
    if r.shape[1] <= _MOST_SOLVED:
        return _quantile(r, freedom, tail)
    # The quantile bends most near ±1, where these nodes crowd.
    nodes = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 2 * _MOST_SOLVED))
    solved = _quantile(nodes[:, None], freedom, tail)
    return np.stack([np.interp(r[..., i], nodes, ends) for i, ends in enumerate(solved.T)], axis=-1)


def _quantile(r: Array, freedom: Array, probability: float) -> Array:
    """Of (r + s T) / Z, for independent Z ~ χ²(f) and T ~ t(f + 1), and s² = (1 − r²)/(f + 1).

    That is a covariance written as a regression slope times a variance.
    """
    levels = ndtr(_SCORES)
    z, t = chdtri(freedom[:, None], levels), stdtrit(freedom[:, None] + 1, levels)
    r, f = np.broadcast_arrays(r, freedom)
    s = np.sqrt((1 - r * r) / (f + 1))
    z, t = (np.broadcast_to(nodes, (*r.shape, len(levels))) for nodes in (z, t))

    def over_z(q: Array, r: Array, s: Array, f: Array, z: Array) -> Array:
        return stdtr(f + 1, (q * z - r) / s)

    def over_t(q: Array, r: Array, s: Array, f: Array, t: Array) -> Array:
        bound = np.maximum((r + s * t) / q, 0)
        return np.where(q > 0, chdtrc(f, bound), chdtr(f, bound))

    def reached(q: Array) -> Mask:
        # Averaging over whichever varies less keeps the integrand smooth.
        z_varies_less = np.abs(q) * np.sqrt(2 * f) <= s
        cdf = np.empty(r.shape)
        for part, conditional, nodes in ((z_varies_less, over_z, z), (~z_varies_less, over_t, t)):
            columns = [column[part][:, None] for column in (q, r, s, f)] + [nodes[part]]
            cdf[part] = conditional(*columns) @ _WEIGHTS
        return cdf >= probability

    return smallest_float(reached, r.shape, -np.inf, np.inf)
