"""The Anderson–Darling test, calibrated by refitting samples simulated from the fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from service.estimation import mle, monte_carlo, rounding
from service.estimation.fit import Fit
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Status
from service.estimation.records import Records
from service.estimation.replica import Replica
from service.estimation.sample import Sample
from service.estimation.table import Table
from service.estimation.window import Window
from service.families.arrays import Array, Theta, quietly
from service.families.univariate import Univariate

MOST_ROWS = 2000
MOST_COUNT_ROWS = 60
# Where the statistic's integrand is taken, on the logit scale of the fitted CDF.
_LOGITS = np.sinh(np.linspace(-4.2, 4.2, 129))
_KNOTS = np.concatenate([[0], expit(_LOGITS), [1]])


class Verdict(NamedTuple):
    statistic: float
    p_value: float
    refits: int
    n: float
    grouped: bool


@quietly
def anderson_darling(
    family: Univariate, records: Records, theta: Theta, seed: int
) -> Verdict | None:
    """Tests the family, whose MLE is theta. None if the data are too few or too coarse to tell."""
    random = np.random.default_rng(seed)
    design = _design(family, records, random)
    sample, tested = design.sample, design.records
    outcomes = len(tested.low) if isinstance(design, Table) else np.inf
    if family.discrete:
        outcomes = min(outcomes, np.max(family.sized(tested.sizes).ceiling) + 1)
    if min(outcomes - 1, round(tested.n)) <= family.parameter_count:
        return None
    fitted = _refit(family, sample, theta)
    if np.isnan(fitted).any():
        return None
    observed = float(statistic(family, sample, fitted)[0])

    def simulate(count: int) -> Array:
        simulated = design.simulate(random, fitted[:, 0], count)
        return statistic(family, simulated, _refit(family, simulated, fitted[:, 0]))

    result = monte_carlo.significance(
        observed, simulate, len(tested.low), monte_carlo.effort(family, sample)
    )
    grouped = isinstance(design, Table) or tested.exact.any() < records.exact.any()
    return result and Verdict(observed, *result, tested.n, bool(grouped))


def _design(family: Univariate, records: Records, random: np.random.Generator) -> Table | Replica:
    """The observations as they are tested, with a way to simulate their like."""
    is_rounded = not family.discrete and rounding.ties_matter(records)
    if is_rounded:
        records = rounding.evenly_rounded(records, random)
    is_large = records.n > (MOST_COUNT_ROWS if family.discrete else MOST_ROWS)
    if is_large or is_rounded or not records.exact.any():
        if table := Table.of(family, records):
            return table
    if is_rounded:
        half = records.exact * rounding.resolution(records) / 2
        cells = replace(records, low=records.low - half, high=records.high + half)
        records = Records.of(family, cells.sample)
    units = records.units(MOST_ROWS, random)
    return Replica(family, units, units)


def _refit(family: Univariate, samples: Sample, parent: Theta) -> Theta:
    """The MLE of each sample, or NaN. A search starts from the theta that the samples stem from."""
    if monte_carlo.has_shortcut(family, samples):
        return Fit(family, samples).mle.theta
    likelihood = Likelihood.of(family, samples)
    peak = mle.polished(likelihood, np.repeat(parent[:, None], likelihood.batch, axis=1))
    exists = mle.existence(likelihood) == Status.FOUND
    theta = np.where(exists & (peak.status == Status.FOUND), peak.theta, np.nan)
    # Where the likelihood is unbounded, many samples have no maximum, and a search is costly.
    failed = np.flatnonzero(exists & (peak.status != Status.FOUND))
    if failed.size and (likelihood.batch == 1 or not family.unbounded):
        theta[:, failed] = Fit(family, samples.take(failed)).mle.theta
    return theta


def statistic(family: Univariate, samples: Sample, theta: Theta) -> Array:
    """n ∫ (G(u) − u)² / (u (1 − u)) du, where G is the CDF of the observations' fitted CDF values.

    A count or a censored value is spread evenly over the values of u that it spans. Under the
    right model G(u) then has the mean u, whatever the sizes, censoring and truncation.
    """
    found = ~np.isnan(theta).any(axis=0)
    result = np.full(len(found), np.nan)
    if not found.any():
        return result
    if not found.all():
        samples, theta = samples.take(np.flatnonzero(found)), theta[:, found]
    family, theta, window = family.sized(samples.sizes), theta[..., None], Window(*samples.window)
    if samples.upper is None and not family.discrete:
        result[found] = _of_points(family, window.log_cdf(family, samples.x, theta))
        return result
    upper = samples.x if samples.upper is None else samples.upper
    ends = samples.x - (family.discrete & (samples.x == upper)), upper
    low, high = (np.exp(window.log_cdf(family, end, theta)) for end in ends)
    weights = np.ones_like(low) if samples.weights is None else samples.weights
    result[found] = _of_ranges(low, np.maximum(high, low), weights)
    return result


def _of_points(family: Univariate, log_cdf: Array) -> Array:
    n = log_cdf.shape[1]
    # An estimated end of the support is an observation, whose u would be 0 or 1.
    has_end = any(family.row_parameters[row].is_endpoint for row in family.free_rows)
    least = 0.5 / n if has_end else 1e-300
    logs = np.sort(np.clip(log_cdf, np.log(least), np.log1p(-least)), axis=1)
    odd = np.arange(1, 2 * n, 2) / n
    return np.asarray(-n - logs @ odd - np.log(-np.expm1(logs)) @ (2 - odd))


def _of_ranges(low: Array, high: Array, weights: Array) -> Array:
    size, batch, broken = len(_KNOTS), len(low), np.isnan(high).any(axis=1)
    first, last = (np.clip(np.searchsorted(_KNOTS, end), 1, size - 1) for end in (low, high))
    offsets = size * np.arange(batch)[:, None]

    def binned(bins: Array, amounts: Array) -> Array:
        totals = np.bincount((bins + offsets).ravel(), amounts.ravel(), batch * size)
        return totals.reshape(batch, size)

    # Bin j ends at knot j. A range has a part in its first bin, whole bins, and the rest in its last.
    density = np.where(last > first, weights / (high - low), 0)
    opening = density * (_KNOTS[first] - low)
    rest = weights - density * (_KNOTS[last - 1] - low)
    density *= last > first + 1
    through = np.cumsum(binned(first, density) - binned(last - 1, density), axis=1)
    masses = binned(first, opening) + binned(last, rest)
    masses[:, 1:] += through[:, :-1] * np.diff(_KNOTS)
    n = weights.sum(axis=1)
    gaps = np.cumsum(masses, axis=1)[:, 1:-1] / n[:, None] - _KNOTS[1:-1]
    return np.where(broken, np.nan, n * np.trapezoid(gaps * gaps, _LOGITS))
