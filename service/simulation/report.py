"""A study's rows and warnings, from the summaries of its parts."""

import math
import sys
from itertools import product
from typing import Any

import numpy as np

from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta, quietly
from service.simulation import theory
from service.simulation.replication import COVERED, EXACT, HISTOGRAM, INTERVALS, histogram_edges
from service.simulation.study import ESTIMATORS, Study
from service.simulation.summary import Summary

# With more failures the rows describe the replications that succeeded, which theory does not.
_TOLERATED_FAILURES = 0.01
_DOMINANT_SHARE = 0.25  # of the sum of squares, from one replication
_FEWEST_TO_JUDGE_TAILS = 200
_COARSEST_ROUNDING = 0.01  # of the interquartile range
_NOTABLE_SHARE = 1e-4
_ROWS_NAMED = 3

_WARNINGS = {
    "failures": "Some replications had no finite estimate. The figures describe only the others, "
    "which are not a fair sample of all",
    "heavy_tail": "One replication makes up over a quarter of the variance. The estimator may have "
    "no finite variance or mean, so the figures and their standard error can be far off",
    "infinite_bias": "In theory the estimator has no mean at this sample size, so its bias and "
    "variance would grow without end with more replications",
    "missing_intervals": "Some estimates had no interval, and `coverage` leaves them out",
    "limit_reached": "The truth is infinite, so nothing can be measured from it",
    "out_of_range": "A figure is null because it is too large or too small for a floating-point "
    "number. Use `rmse`, or another unit",
}


def report(study: Study, summaries: list[Summary]) -> dict[str, Any]:
    """Plain JSON, from one summary for each sample size."""
    rows, asymptotics = [], theory.asymptotics(study)
    affected: dict[str, list[str]] = {code: [] for code in _WARNINGS}
    for n, summary in zip(study.sample_sizes, summaries, strict=True):
        columns, flags = _columns(study, n, summary, asymptotics)
        for index, (estimator, name) in enumerate(product(ESTIMATORS, study.names)):
            row = {"sample_size": n, "estimator": estimator, "parameter": name}
            rows.append(row | {field: _plain(column[index]) for field, column in columns.items()})
            for code in (code for code, flagged in flags.items() if flagged[index]):
                affected[code].append(f"{estimator} of {name} at n = {n}")
    warnings = [
        {"code": code, "detail": f"{_WARNINGS[code]}. This concerns {_listed(names)}."}
        for code, names in affected.items()
        if names
    ]
    return {"rows": rows, "warnings": _design_warnings(study) + warnings}


@quietly
def _columns(
    study: Study, n: int, summary: Summary, asymptotics: theory.Asymptotics
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The fields of the rows for one sample size, and the rows that each warning concerns."""
    finite, origin, offset, sd, farthest, tallies = summary
    probabilities = np.append(np.full(len(study.theta), np.nan), study.options.probabilities)
    truth, is_held, least_error, probabilities = (
        np.tile(values, len(ESTIMATORS))
        for values in (study.truth, study.is_held, asymptotics.error, probabilities)
    )
    offset, sd = np.where(finite > 0, offset, np.nan), np.where(finite > 1, sd, np.nan)
    bias = np.where(np.isfinite(truth), (origin - truth) + offset, np.nan)
    rmse = np.hypot(bias, summary.sd)
    expected, methods = _theoretical_bias(study, n, summary, asymptotics)
    roots = np.array([sd, rmse, np.where(is_held, np.nan, least_error / math.sqrt(n))])
    squares = roots * roots
    lost = (roots > 0) & ((squares < sys.float_info.min) | np.isinf(squares))
    variance, mse, bound = np.where(lost, np.nan, squares)
    columns = {
        "probability": probabilities,
        "truth": truth,
        "mean": origin + offset,
        "bias": bias,
        "relative_bias": bias / truth,
        "bias_standard_error": sd / np.sqrt(finite - 1),
        "theoretical_bias": expected,
        "theoretical_bias_method": methods,
        "variance": variance,
        "mse": mse,
        "rmse": rmse,
        "cramer_rao_bound": bound,
        "coverage": tallies[:, COVERED] / tallies[:, INTERVALS],
        "failures": (study.replications - finite).astype(int),
        "histogram": _histograms(study, n, tallies),
    }
    is_mle = np.arange(len(truth)) < len(study.truth)
    has_outlier = farthest > sd * np.sqrt(_DOMINANT_SHARE * finite)
    lacks_intervals = is_mle & ~is_held & (tallies[:, INTERVALS] < finite)
    return columns, {
        "failures": finite < study.replications,
        "heavy_tail": has_outlier & (finite >= _FEWEST_TO_JUDGE_TAILS),
        "infinite_bias": np.isinf(expected) & np.isfinite(truth),
        "missing_intervals": lacks_intervals & study.wants_coverage,
        "limit_reached": np.isinf(truth),
        "out_of_range": lost.any(axis=0),
    }


def _theoretical_bias(
    study: Study, n: int, summary: Summary, asymptotics: theory.Asymptotics
) -> tuple[Array, list[str | None]]:
    exact = theory.exact_bias(study, n)
    is_exact = np.tile(~np.isnan(exact), (len(ESTIMATORS), 1))
    bias = np.full(is_exact.shape, np.nan)
    bias[0] = np.where(is_exact[0], exact, asymptotics.bias / n)
    if not (study.options.belief.priors or study.options.belief.smoothing):
        bias[1] = bias[0]
    if study.holds_truth and study.censor_at is None:
        is_exact[2] = np.split(summary.tallies[:, EXACT] >= summary.finite, len(ESTIMATORS))[2]
        bias[2, is_exact[2]] = 0
    bias[:, study.is_held] = np.nan
    is_fair = summary.finite >= (1 - _TOLERATED_FAILURES) * study.replications
    bias = np.where(is_fair, bias.ravel(), np.nan)
    methods = np.where(is_exact.ravel(), "exact", "first_order")
    return bias, [str(m) if np.isfinite(b) else None for m, b in zip(methods, bias, strict=True)]


def _histograms(study: Study, n: int, tallies: Array) -> list[dict[str, Any] | None]:
    if not study.wants_histograms:
        return [None] * len(tallies)
    edges = histogram_edges(study, n).tolist() * len(ESTIMATORS)
    return [
        {"edges": own, "counts": counts, "below": below, "above": above}
        for own, (below, *counts, above) in zip(edges, tallies[:, HISTOGRAM].tolist(), strict=True)
    ]


@quietly
def _design_warnings(study: Study) -> list[dict[str, str]]:
    warnings = {}
    if not study.holds_truth:
        warnings["fixed_differs"] = (
            "A `fixed` value is not the true one, so the rows show what that mistake costs. "
            "Theory assumes a correct model, and its figures are null."
        )
    family = study.family
    if isinstance(family, Univariate) and "trials" in set(family.known) - set(family.constants):
        warnings["one_trial"] = (
            "The Model has no `trials`, as when they vary between observations, so each simulated "
            "observation is a single trial. Add a typical `trials` to its parameters."
        )
    if isinstance(family, Univariate) and _is_rounded(family, study.theta):
        warnings["rounded_draws"] = (
            "Floating point cannot tell some of this truth's values apart, and the rows include "
            "the effect. Its spread is too small beside its location, or its shape too extreme."
        )
    return [{"code": code, "detail": detail} for code, detail in warnings.items()]


def _is_rounded(family: Univariate, theta: Theta) -> bool:
    """Whether one float stands for a notable share of the draws: in the middle, or at an end."""
    if family.discrete:
        return bool(family.quantile(np.array([1 - _NOTABLE_SHARE]), theta) > 2**53)
    low, high = family.quantile(np.array([0.25, 0.75]), theta)
    lower, upper = family.support.lower, family.support.upper
    first, last = np.nextafter([[lower], [upper]], [[upper], [lower]])
    beyond = np.append(family.log_cdf(first, theta), family.log_survival(last, theta))
    is_coarse = np.spacing(abs(high)) > _COARSEST_ROUNDING * (high - low)
    return bool(is_coarse or (np.exp(beyond) > _NOTABLE_SHARE).any())


def _listed(names: list[str]) -> str:
    rest = len(names) - _ROWS_NAMED
    return ", ".join(names[:_ROWS_NAMED]) + (f" and {rest} more rows" if rest > 0 else "")


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
