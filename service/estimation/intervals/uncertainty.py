"""Standard errors and intervals of the MLE, by the best method that each sample allows."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from service.estimation.intervals import profile
from service.estimation.maximum import Maximum
from service.estimation.options import Options
from service.estimation.search.chart import Chart, stencil
from service.families.univariate import Univariate, tails
from service.numerics.arrays import Array, Theta, some


class IntervalMethod(IntEnum):
    EXACT = 0
    PROFILE = 1
    WALD = 2
    APPROXIMATE = 3


class Intervals(NamedTuple):
    parameters: Array  # (k, 2, batch); an unbounded end is infinite
    quantiles: Array  # (probabilities, 2, batch)
    method: Array  # an IntervalMethod for each sample


def standard_errors(maximum: Maximum) -> Theta:
    """From the observed information; NaN on an edge, where that says nothing; 0 if fixed."""
    family, (theta, status), rows = maximum.family, maximum.centred_mle, maximum.solved
    errors = family.standard_errors(maximum.complete, theta) if maximum.complete else None
    if errors is None and maximum.shortcut_axes is not None:
        errors = _lengths(maximum.shortcut_axes)
    if errors is None:
        errors, rows = theta * np.nan, np.arange(maximum.batch)
    if rows is not None and isinstance(family, Univariate):
        rows = rows[status[rows] == 0]
        peak = maximum.peak_of(rows)
        errors[:, rows] = _lengths(peak.axes)
        if family.is_rough and rows.size:
            # Without a curvature: half the width at which ln L has dropped by ½, as for a parabola.
            drops = np.full((len(family.free_rows), len(rows)), 0.5)
            ends = profile.parameters(maximum.likelihood_of(rows), peak, drops)
            errors[:, rows] = (ends[:, 1] - ends[:, 0]) / 2
    for name in family.fixed:
        errors[family.rows[name]] = 0
    if some(status) or some(maximum.on_edge):
        return np.where(maximum.on_edge | (status != 0), np.nan, errors)
    return errors


def quantile_errors(maximum: Maximum, probabilities: Array) -> Array:
    """Standard errors by the delta method: (probabilities, batch). NaN for counts."""
    family, peak = maximum.likelihood.family, maximum.peak
    d = len(family.moving_rows)
    if family.discrete or not d:
        return np.full((len(probabilities), maximum.batch), np.nan if d else 0)
    chart = Chart.around(family, peak.theta, family.moving_rows)
    basis = chart.basis_of(peak.axes)
    spacing = 1e-4 / np.maximum(np.abs(basis).max(axis=(1, 2)), 1e-3)
    offsets = stencil(d, 1).offsets[:, 1 : 1 + 2 * d]
    theta = chart.near(np.zeros((maximum.batch, d)), basis * spacing[:, None, None], offsets)
    values = family.quantile(probabilities[:, None, None], theta)
    return _lengths(values[:, :d] - values[:, d:]) / (2 * spacing)


def intervals(maximum: Maximum, options: Options) -> Intervals:
    """Wald's if asked for and defined, else exact where there is a pivot, else by profile."""
    family, theta, complete = maximum.family, maximum.centred_mle.theta, maximum.complete
    ends = np.full((len(theta), 2, maximum.batch), np.nan)
    methods = np.full(maximum.batch, IntervalMethod.PROFILE.value, dtype=np.int8)
    unsettled = maximum.centred_mle.found

    def settle(offered: Array | None, method: IntervalMethod) -> None:
        if offered is not None:
            for name in family.fixed:
                offered[family.rows[name]] = theta[family.rows[name], None]
            usable = unsettled & ~np.isnan(offered).any(axis=(0, 1))
            usable = maximum.among_complete(usable) if method is IntervalMethod.EXACT else usable
            np.copyto(ends, offered, where=usable)
            methods[usable], unsettled[usable] = method.value, False

    if options.interval_method == "wald":
        offered = _wald(theta, standard_errors(maximum), options.confidence)
        settle(family.clipped(offered), IntervalMethod.WALD)
    can_profile = isinstance(family, Univariate)
    if complete and some(unsettled) and not (can_profile and options.interval_method == "profile"):
        method = (
            IntervalMethod.APPROXIMATE if family.has_approximate_pivot else IntervalMethod.EXACT
        )
        settle(family.exact_intervals(complete, theta, options.confidence), method)
    if not family.free_rows:
        settle(np.zeros_like(ends), IntervalMethod.PROFILE)
    if can_profile and some(unsettled):
        samples = np.flatnonzero(unsettled)
        likelihood, peak = maximum.likelihood_of(samples), maximum.peak_of(samples)
        ends[..., samples] = profile.parameters(
            likelihood, peak, profile.cutoffs(likelihood, options)
        )
    result = Intervals(
        ends, np.full((len(options.probabilities), 2, maximum.batch), np.nan), methods
    )
    if options.probabilities.size:
        _add_quantiles(maximum, options, result)
    return result._replace(parameters=maximum.restored(ends))


def _add_quantiles(maximum: Maximum, options: Options, result: Intervals) -> None:
    family, theta = maximum.likelihood.family, maximum.centred_mle.theta
    probabilities, confidence, ends = options.probabilities, options.confidence, result.quantiles
    if some(is_wald := result.method == IntervalMethod.WALD.value):
        values = family.quantile(probabilities[:, None], theta)
        wald = _wald(values, quantile_errors(maximum, probabilities), confidence)
        np.copyto(ends, np.clip(wald, family.support.lower, family.support.upper), where=is_wald)
    if some(is_exact := result.method == IntervalMethod.EXACT.value) and maximum.complete:
        exact = family.exact_quantile_intervals(maximum.complete, theta, confidence, probabilities)
        if exact is not None:
            np.copyto(ends, exact, where=is_exact)
    rows = np.flatnonzero(maximum.centred_mle.found & np.isnan(ends).any(axis=(0, 1)))
    if rows.size and len(family.free_rows) <= 1:
        ends[..., rows] = _range_of_quantiles(family, result.parameters[..., rows], probabilities)
    elif rows.size:
        likelihood, peak = maximum.likelihood_of(rows), maximum.peak_of(rows)
        ends[..., rows] = profile.quantiles(likelihood, peak, options)
    if maximum.offset is not None:
        ends += maximum.offset


def _range_of_quantiles(family: Univariate, ends: Array, probabilities: Array) -> Array:
    """With one free parameter, a quantile's interval is its range over that parameter's."""
    inner = ends[:, :1] + np.linspace(0, 1, 33)[1:-1, None] * (ends[:, 1:] - ends[:, :1])
    values = family.quantile(probabilities[:, None, None], np.hstack([ends, inner]))
    if some(lost := np.isnan(values[:, :2]) & np.isinf(ends).any(axis=0)):  # as in ∞ − ∞
        far = family.quantile(probabilities[:, None, None], np.clip(ends, -1e300, 1e300))
        np.copyto(values[:, :2], np.where(np.abs(far) > 1e250, far * np.inf, far), where=lost)
    return np.stack([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)], axis=1)


def _wald(estimates: Array, errors: Array, confidence: float) -> Array:
    return estimates[:, None] + ndtri(tails(confidence)) * errors[:, None]


def _lengths(axes: Array) -> Theta:
    lengths: Theta = np.hypot.reduce(axes, axis=1, initial=0)
    return lengths
