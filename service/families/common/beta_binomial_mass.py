"""Probabilities of the beta-binomial, for any number of trials and a finite concentration.

Tails are summed where trials are few or many counts share one distribution. Otherwise they come
from an integral whose cost does not depend on the trials.
"""

import numpy as np
from scipy.special import betainc

from service.families.common.count import log_binomial
from service.families.common.overdispersion import imagined_deviance, log_rising_rest
from service.numerics.arrays import Array, stack
from service.numerics.incomplete import log_incomplete_beta
from service.numerics.logs import log_complement
from service.numerics.stirling import log_peak

_BLOCK = 2**16  # terms held at once
_TERMS_PER_INTEGRAL = 300  # of equal cost
# A trapezoid rule in standard deviations, whose steps widen for exponential tails.
_GRID = np.linspace(-3.25, 3.25, 105)
_NODES, _LOG_WEIGHTS = 4 * np.sinh(_GRID), np.log(4 * np.cosh(_GRID) * (_GRID[1] - _GRID[0]))


def log_mass(x: Array, trials: Array | float, p: Array, concentration: Array) -> Array:
    """Loader's form: real and imagined outcomes, each against the share that both have together."""
    alpha, beta, failures = p * concentration, (1 - p) * concentration, trials - x
    total = concentration + trials
    won, lost = (alpha + x) / total, (beta + failures) / total
    excess = (x * (1 - p) - failures * p) * (concentration / total)
    imagined = imagined_deviance(alpha, concentration * won, excess)
    imagined = imagined + imagined_deviance(beta, concentration * lost, -excess)
    rest = log_rising_rest(alpha, x) + log_rising_rest(beta, failures)
    rest -= log_rising_rest(concentration, trials)
    return log_binomial(x, failures, won, lost) - imagined + rest


def log_tails(
    x: Array, trials: Array | float, p: Array, concentration: Array
) -> tuple[Array, Array]:
    """ln P(X ≤ x) and ln P(X > x)."""
    models = stack(trials, p, concentration)
    owners, counts = np.broadcast_arrays(np.arange(models[0].size).reshape(models.shape[1:]), x)
    shape, owners, counts = owners.shape, owners.ravel(), counts.ravel()
    models = models.reshape(3, -1)
    trials, p, concentration = models[:, owners]

    surely_below, surely_above = (counts >= trials) | (p == 0), p == 1
    tails = np.full((2, len(counts)), np.nan)
    tails[:, surely_above] = [[-np.inf], [0]]
    tails[:, surely_below & ~np.isnan(p)] = [[0], [-np.inf]]
    uncertain = ~(surely_below | surely_above | np.isnan(p + concentration))

    sharing = len(counts) / max(models.shape[1], 1)
    by_sum = trials < min(_TERMS_PER_INTEGRAL * sharing, 16 * _BLOCK)
    summed = np.flatnonzero(uncertain & by_sum)
    if len(summed):
        tails[:, summed] = _summed(counts[summed].astype(np.intp), owners[summed], models)
    integrated, step = np.flatnonzero(uncertain & ~by_sum), _BLOCK // len(_NODES)
    for start in range(0, len(integrated), step):
        part = integrated[start : start + step]
        tails[:, part] = _integrated(counts[part], *models[:, owners[part]])

    # The smaller tail has the digits of both.
    lower, upper = np.where(tails <= tails[::-1], tails, log_complement(tails[::-1]))
    return lower.reshape(shape), upper.reshape(shape)


def _summed(counts: Array, owners: Array, models: Array) -> Array:
    """Both tails from one table for each model, in blocks of models with like trials."""
    used, rows = np.unique(owners, return_inverse=True)
    order = np.argsort(-models[0, used])
    models, rows = models[:, used[order], None], np.argsort(order)[rows]
    by_row = np.argsort(rows)
    firsts = np.searchsorted(rows[by_row], np.arange(len(used) + 1))
    tails, start = np.empty((2, len(counts))), 0
    while start < len(used):
        outcomes = np.arange(models[0, start, 0] + 1)
        stop = min(start + 1 + _BLOCK // len(outcomes), len(used))
        trials, p, concentration = models[:, start:stop]
        masses = log_mass(np.minimum(outcomes, trials), trials, p, concentration)
        masses[outcomes > trials] = -np.inf
        part = by_row[firsts[start] : firsts[stop]]
        row, count = rows[part] - start, counts[part]
        tails[0, part] = np.logaddexp.accumulate(masses, axis=1)[row, count]
        tails[1, part] = np.logaddexp.accumulate(masses[:, ::-1], axis=1)[row, -count - 2]
        start = stop
    return tails


def _integrated(x: Array, trials: Array, p: Array, concentration: Array) -> Array:
    """X ≤ x when the chance is below the (x + 1)th smallest of `trials` uniform variables.

    Both are beta variables. The integral runs over the narrower one, for the smaller tail.
    """
    chance, ranked = stack(p, 1 - p) * concentration, stack(x + 1, trials - x)
    swapped = concentration > trials + 1
    narrow, wide = np.where(swapped, chance, ranked), np.where(swapped, ranked, chance)
    mirrored = betainc(wide[0], wide[1], narrow[0] / narrow.sum(axis=0)) > 0.5
    smaller = _log_exceeds(*(np.where(mirrored, shapes[::-1], shapes) for shapes in (narrow, wide)))
    tails = stack(smaller, log_complement(smaller))
    return np.where(swapped == mirrored, tails, tails[::-1])


def _log_exceeds(narrow: Array, wide: Array) -> Array:
    """ln P(U > V) for betas of these shapes, over the distance of logit U from its mode."""
    (a, b), (c, d) = narrow[..., None], wide[..., None]
    # The integrand is log-concave and peaks near the mode of the product of both densities.
    shift = np.log1p(c / a) - np.log1p(d / b) + np.sqrt(1 / (a + c) + 1 / (b + d)) * _NODES
    total, raised = a + b, a * np.exp(shift)
    u, rest = raised / (raised + b), b / (raised + b)
    excess = a * rest * np.expm1(shift)
    terms = log_incomplete_beta(c, d, u, rest) + _LOG_WEIGHTS
    terms -= imagined_deviance(a, total * u, excess) + imagined_deviance(b, total * rest, -excess)
    top = terms.max(axis=-1, keepdims=True)
    integral = top + np.log(np.exp(terms - top).sum(axis=-1, keepdims=True))
    scale = log_peak(a) + log_peak(b) - log_peak(total) + 0.5 * np.log(1 / (a + c) + 1 / (b + d))
    return np.asarray(integral + scale)[:, 0]
