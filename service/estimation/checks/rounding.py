"""What the ties among continuous values say about how they were rounded."""

from dataclasses import replace

import numpy as np

from service.estimation.checks.records import Records
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta

# Ties that add less than this to the Anderson–Darling statistic are left as they are.
_HARMLESS = 0.015
_FEWEST_TIED = 5
_FEWEST_HEAPS = 4
_LEAST_HEAPED = 0.2


def ties_matter(records: Records) -> bool:
    """m equal values at the share u add about (m³ − m) / (12 n² u (1 − u)) to the statistic."""
    counts = records.tally[1]
    if len(counts) < 2 or counts.max() <= 1:
        return False
    shares = counts / records.n
    u = np.clip(np.cumsum(shares) - shares / 2, 1e-15, 1 - 1e-15)
    excess = shares * np.maximum(counts * counts - 1, 0) / (12 * records.n * u * (1 - u))
    return bool(excess.sum() > _HARMLESS)


def resolution(records: Records) -> float:
    """The usual distance from an exact value to the nearest other one."""
    x, counts = records.tally
    distances = nearest_gaps(x)
    order = np.argsort(distances)
    cumulative = np.cumsum(counts[order])
    return float(distances[order[np.searchsorted(cumulative, cumulative[-1] / 2)]])


def nearest_gaps(x: Array) -> Array:
    gaps = np.diff(x, prepend=-np.inf, append=np.inf)
    return np.asarray(np.minimum(gaps[:-1], gaps[1:]))


def evenly_rounded(records: Records, random: np.random.Generator) -> Records:
    """Where only some values were rounded coarsely, as heights are to inches, all of them so."""
    while (heaps := heaps_among(*records.tally)).size:
        # A heap that went unnoticed leaves a double gap, so take the lower median.
        step = np.quantile(np.diff(heaps), 0.5, method="lower")
        x, counts = records.tally
        origin = heaps[counts[np.searchsorted(x, heaps)].argmax()]
        # A value halfway between two heaps is as likely to belong to either.
        position = (records.low - origin) / step
        down, up = (origin + step * np.floor(position + 0.5 + nudge) for nudge in (-1e-6, 1e-6))
        halfway = np.flatnonzero(records.exact & (down != up))
        moved = random.binomial(records.weights[halfway].astype(np.int64), 0.5)
        weights = np.append(records.weights, moved)
        weights[halfway] -= moved
        split = records.part(np.append(np.arange(len(down)), halfway))
        x = np.append(down, up[halfway])
        low, high = (np.where(split.exact, x, end) for end in (split.low, split.high))
        coarser = replace(split, low=low, high=high, weights=weights).part(weights > 0)
        if len(coarser.tally[0]) >= len(counts):
            break
        records = coarser
    return records


def heaps_among(x: Array, counts: Array) -> Array:
    """The values that are far commoner than both neighbours, if that is a pattern."""
    padded = np.pad(counts, 1)
    beside = np.maximum(padded[:-2], padded[2:])
    is_heap = (counts >= 2 * beside) & (counts - beside > 1.5 * np.sqrt(counts + beside))
    is_pattern = is_heap.sum() >= _FEWEST_HEAPS
    return x[is_heap & is_pattern & (counts[is_heap].sum() >= _LEAST_HEAPED * counts.sum())]


def claims_too_much(family: Univariate, theta: Theta, records: Records) -> bool:
    """Whether the density gives some tied value's rounding cell a probability above 1.

    Such a fit owes its likelihood to the rounding, by putting a spike on a heap of equal values.
    """
    if records.tally[1].max(initial=0) < _FEWEST_TIED:
        return False
    records = evenly_rounded(records, np.random.default_rng(0))
    x, counts = records.tally
    gaps = np.diff(x, prepend=x[0], append=x[-1])
    widths = np.minimum(np.maximum(gaps[:-1], gaps[1:]), resolution(records))
    tied = (counts >= _FEWEST_TIED) & family.support.contains(x)
    return bool((family.log_density(x[tied], theta) + np.log(widths[tied]) > 0).any())
