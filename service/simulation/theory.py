"""What theory expects of a study: the Cramér–Rao bound and the MLE's bias."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from service.estimation.bias import first_order_bias
from service.estimation.design import Design, expected_sample
from service.estimation.sample import Sample
from service.estimation.search.chart import Chart
from service.estimation.terms import contributions, log_probability
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta, quietly
from service.simulation.study import Span, Study

# Expectations are sums over these normal scores of the observations.
_SCORES = np.linspace(-8, 8, 2000)
# Each round of differences whitens the information. The last must find it white already.
_SPACINGS = (1e-6, 1e-4, 1e-5)
_WHITENESS = 1e-3
_CENTREDNESS = 2e-5
_LONGEST_STEP = 1e-3
_QUANTILE_STEP = 1e-3
_NOISE = 1e-4  # of the differences behind a bias, in standard errors


class Asymptotics(NamedTuple):
    """For each quantity, NaN where the theory does not apply."""

    error: Array  # the root of n × the Cramér–Rao bound
    bias: Array  # n × the MLE's bias, to first order


@quietly
def exact_bias(study: Study, n: int) -> Array:
    """The MLE's, for each quantity; NaN where no formula is known, and ∞ where it has no mean."""
    family, theta = study.family, study.theta[:, None]
    bias = np.full(len(study.truth), np.nan)
    has_shortcuts = study.censor_at is None and (family.solves_fixed or not family.fixed)
    if study.holds_truth and has_shortcuts and (known := family.exact_bias(theta, n)) is not None:
        bias[: len(theta)] = known[:, 0]
    return bias


@quietly
def asymptotics(study: Study) -> Asymptotics:
    family, theta = study.family, study.theta[:, None]
    error, bias = np.full((2, len(study.truth)), np.nan)
    if not (study.holds_truth and family.free_rows):
        return Asymptotics(error, bias)
    if not isinstance(family, Univariate):
        # In these exponential families the observed information is the expected one.
        errors = family.standard_errors(study.sample(Span(1, 0, 1)), theta)
        if errors is not None:
            error = np.where(errors[:, 0] > 0, errors[:, 0], np.nan)
        return Asymptotics(error, bias)
    on_edge = any((theta[rows] == edge).any() for rows, edge in family.free_edges)
    if on_edge or not np.all(family.regular(theta)):
        return Asymptotics(error, bias)

    shifting = [row for row, parameter in enumerate(family.row_parameters) if parameter.shifts]
    offset = theta[shifting[0], 0] if shifting else 0
    theta = family.shifted(theta, -offset)
    limit = np.inf if study.censor_at is None else study.censor_at - offset
    chart = Chart.around(family, theta, family.moving_rows)
    basis = _whitening(chart, _nodes(family, theta, limit))
    if basis is None:
        return Asymptotics(error, bias)
    points, steps = _either_side(chart, basis, _SPACINGS[-1])
    above, below = np.split(study.quantities(points), 2, axis=1)
    axes = (above - below) / (2 * steps)
    error = np.hypot.reduce(axes, axis=1, initial=0)
    if np.all(family.correctable(theta, np.array([np.inf]))):
        sample = expected_sample(family, theta, np.ones(1), Design(right=limit))
        drift = first_order_bias(family, sample, theta, axes[: len(theta), :, None])
        bias = _carried(study, theta, drift, axes[: len(theta)])
        bias[np.abs(bias) < _NOISE * error] = 0
    if family.discrete:  # a count's quantile moves by jumps
        error[len(theta) :] = bias[len(theta) :] = np.nan
    return Asymptotics(error, bias)


def _nodes(family: Univariate, theta: Theta, limit: float) -> Sample:
    """Observations weighted by their probability, so that their total is an expectation."""
    theta = theta[..., None]
    is_censored = limit < np.inf
    seen = np.exp(family.log_cdf(np.array([[limit]]), theta)) if is_censored else np.ones((1, 1))
    x = family.quantile(seen * ndtr(_SCORES), theta)[0]
    if family.discrete:
        cuts = np.unique(np.append(x, [-np.inf, limit, np.inf]))
        cuts = np.append(cuts[cuts < family.ceiling], np.inf)
        lower, upper = cuts[None, :-1], cuts[None, 1:]
        return Sample(lower, np.exp(log_probability(family, lower, upper, theta)), upper=upper)
    density = np.exp(-(_SCORES**2) / 2)
    weights, upper = seen[0] * density / density.sum(), x
    if is_censored:
        x, upper = np.append(x, limit), np.append(x, np.inf)
        weights = np.append(weights, 1 - seen)
    return Sample(x[None], weights[None], upper=upper[None])


def _whitening(chart: Chart, nodes: Sample) -> Array | None:
    """Steps in the chart, as columns, in which the information E[score scoreᵀ] is the identity."""
    basis, roots = np.eye(len(chart.rows)), np.sqrt(np.asarray(nodes.weights)[0])
    for spacing in _SPACINGS:
        points, steps = _either_side(chart, basis, spacing)
        above, below = np.split(contributions(chart.family, nodes, points[..., None])[:, 0], 2)
        scores = (above - below) / (2 * steps[:, None]) * roots
        scores[:, ~np.isfinite(scores).all(axis=0)] = 0
        directions, strengths, _ = np.linalg.svd(scores, full_matrices=False)
        if len(strengths) < len(basis) or not strengths.all():
            return None
        basis = basis @ directions / strengths
    # A score's mean is 0, unless floating point has lost part of the distribution.
    is_centred = np.abs(scores @ roots).max() < _CENTREDNESS
    return basis if is_centred and np.abs(strengths - 1).max() < _WHITENESS else None


def _either_side(chart: Chart, basis: Array, spacing: float) -> tuple[Theta, Array]:
    """Theta a short way up each column of the basis, then down each; and how far that is."""
    steps = np.minimum(spacing, _LONGEST_STEP / np.abs(basis).max(axis=0))
    return chart.at(np.hstack([basis * steps, -basis * steps])[..., None])[..., 0], steps


def _carried(study: Study, theta: Theta, drift: Theta, axes: Array) -> Array:
    """The bias of each quantity q from that of theta: ∇q · drift + ½ Σ axisᵀ ∇²q axis."""
    h = _QUANTILE_STEP
    moved = theta + h * h * drift / axes.shape[1] + h * np.hstack([axes, -axes])
    changes = study.quantities(moved) - study.quantities(theta)
    return np.append(drift, changes[len(theta) :].sum(axis=1) / (2 * h * h))
