"""The Anderson–Darling test, calibrated by refitting samples simulated from the fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from service.estimation.checks import monte_carlo, rounding
from service.estimation.checks.records import Records, unit_rows
from service.estimation.checks.replica import Replica
from service.estimation.checks.table import FEWEST_TABLED, Table
from service.estimation.checks.window import Window
from service.estimation.fit import Fit
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.estimation.search import mle
from service.families.family import Family
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta, quietly
from service.numerics.incomplete import log_lower_gamma

# A larger sample is counted in cells, or else thinned, and sooner if its refits are costly.
_MOST_ROWS, _MOST_WORK = 2000, 400_000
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
def of_numbers(family: Univariate, records: Records, theta: Theta, seed: int) -> Verdict | None:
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


@quietly
def of_rows(family: Family, sample: Values, seed: int) -> Verdict | None:
    """Tests multivariate normal rows by their squared Mahalanobis distances, which are about χ²."""
    random, (_, count, dimension) = np.random.default_rng(seed), sample.x.shape
    weights = np.ones(count) if sample.weights is None else sample.weights[0]
    rows = sample.x[:, unit_rows(weights, _MOST_ROWS, random)]
    n, theta = rows.shape[1], Fit(family, Values(rows)).mle.theta[:, 0]
    if n <= dimension + 1 or np.isnan(theta).any():
        return None

    def of_distances(x: Array) -> Array:
        fitted = Fit(family, Values(x)).mle.theta
        found = ~np.isnan(fitted[0])
        fitted = np.where(found, fitted, theta[:, None])[..., None]
        peak = family.log_density(np.moveaxis(fitted[:dimension], 0, -1), fitted)
        halves = np.maximum(peak - family.log_density(x, fitted), 0)
        return np.where(found, _of_points(log_lower_gamma(dimension / 2, halves)), np.nan)

    observed = float(of_distances(rows)[0])
    result = monte_carlo.significance(
        observed, lambda count: of_distances(family.draw(random, theta, (count, n))), rows.size
    )
    return result and Verdict(observed, *result, n, grouped=False)


def _design(family: Univariate, records: Records, random: np.random.Generator) -> Table | Replica:
    """The observations as they are tested, with a way to simulate their like."""
    is_rounded = not family.discrete and rounding.ties_matter(records)
    if is_rounded:
        records = rounding.evenly_rounded(records, random)
    is_large = records.n > (FEWEST_TABLED if family.discrete else _MOST_ROWS)
    needs_cells = is_large or is_rounded or not records.exact.any()
    if needs_cells and (table := Table.of(family, records)):
        return table
    if is_rounded:
        half = records.exact * rounding.resolution(records) / 2
        cells = replace(records, low=records.low - half, high=records.high + half)
        records = Records.of(family, cells.sample)
    affordable = int(_MOST_WORK / monte_carlo.effort(family, records.sample))
    units = records.units(min(_MOST_ROWS, affordable), random)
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
    result = np.full(theta.shape[1], np.nan)
    if not found.any():
        return result
    if not found.all():
        samples, theta = samples.take(np.flatnonzero(found)), theta[:, found]
    family, theta, window = family.sized(samples.sizes), theta[..., None], Window(*samples.window)
    if samples.upper is None and not family.discrete:
        logs, inset = window.log_cdf(family, samples.x, theta), 0.5 / samples.x.shape[1]
        # A value on an end of the range, given or estimated, would have u = 0 or 1.
        if any(family.row_parameters[row].is_endpoint for row in family.free_rows):
            logs = np.clip(logs, np.log(inset), np.log1p(-inset))
        logs[samples.x <= np.maximum(window.below, family.support.lower)] = np.log(inset)
        logs[samples.x >= window.above] = np.log1p(-inset)
        result[found] = _of_points(logs)
        return result
    upper = samples.x if samples.upper is None else samples.upper
    ends = samples.x - (family.discrete & (samples.x == upper)), upper
    low, high = (np.exp(window.log_cdf(family, end, theta)) for end in ends)
    weights = np.ones_like(low) if samples.weights is None else samples.weights
    result[found] = _of_ranges(low, np.maximum(high, low), weights)
    return result


def _of_points(log_cdf: Array) -> Array:
    n, logs = log_cdf.shape[1], np.sort(np.clip(log_cdf, -700, -1e-300), axis=1)
    odd = np.arange(1, 2 * n, 2) / n
    return np.asarray(-n - logs @ odd - np.log(-np.expm1(logs)) @ (2 - odd))


def _of_ranges(low: Array, high: Array, weights: Array) -> Array:
    size, batch, broken = len(_KNOTS), len(low), np.isnan(high).any(axis=1)
    first, last = (np.clip(np.searchsorted(_KNOTS, end), 1, size - 1) for end in (low, high))
    offsets = size * np.arange(batch)[:, None]

    def binned(bins: Array, amounts: Array) -> Array:
        totals = np.bincount((bins + offsets).ravel(), amounts.ravel(), batch * size)
        return totals.reshape(batch, size)

    # Bin j ends at knot j. A range is a part of its first bin, whole bins, and a part of its last.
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
