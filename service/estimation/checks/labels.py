"""Likelihood-ratio tests on the counts of labels."""

import numpy as np
from scipy.special import chdtrc

from service.estimation.checks.monte_carlo import Significance, significance
from service.numerics.arrays import Array, quietly
from service.numerics.stirling import deviance

# With this many expected in every cell, the statistic is χ².
_PLENTY = 200
_MOST_SHUFFLED = 10**9  # NumPy's limit


def _ratio(counts: Array, expected: Array) -> Array:
    """Twice the log-likelihood ratio of the observed to the expected shares, labels last."""
    return np.asarray(2 * deviance(*np.broadcast_arrays(counts, expected)).sum(axis=-1))


@quietly
def against_shares(counts: Array, shares: Array, seed: int) -> tuple[float, Significance | None]:
    """Whether counts stem from given probabilities."""
    random, n, shares = np.random.default_rng(seed), counts.sum(), shares / shares.sum()
    observed, whole = float(_ratio(counts, n * shares)), max(round(n), 1)

    def simulate(count: int) -> Array:
        return _ratio(random.multinomial(whole, shares, count).astype(float), whole * shares)

    return observed, significance(observed, simulate, len(counts))


@quietly
def between_samples(first: Array, second: Array, seed: int) -> tuple[float, Significance | None]:
    """Whether two samples share their probabilities, by dealing out their observations anew."""
    random, seen = np.random.default_rng(seed), first + second > 0
    first, totals = first[seen], (first + second)[seen]

    def ratio(part: Array, totals: Array) -> Array:
        share = part.sum(axis=-1, keepdims=True) / totals.sum()
        return _ratio(part, totals * share) + _ratio(totals - part, totals * (1 - share))

    observed, share = float(ratio(first, totals)), first.sum() / totals.sum()
    if len(totals) > 1 and totals.min() * min(share, 1 - share) >= _PLENTY:
        return observed, Significance(float(chdtrc(len(totals) - 1, observed)), 0)
    whole = np.ceil(totals).astype(np.int64)

    def simulate(count: int) -> Array:
        if whole.sum() >= _MOST_SHUFFLED:
            dealt = random.binomial(whole, share, (count, len(whole)))
        else:
            dealt = random.multivariate_hypergeometric(whole, round(share * whole.sum()), count)
        return ratio(dealt.astype(float), whole.astype(float))

    return observed, significance(observed, simulate, len(totals))
