"""The MLE's bias to first order (Cox and Snell, 1968), for any family and way of recording."""

from functools import cache
from itertools import combinations_with_replacement, product

import numpy as np

from service.estimation.design import Design, expected_sample
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Peak
from service.estimation.sample import Sample
from service.estimation.search.chart import Chart
from service.estimation.terms import contributions
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta, every

_SPACING = 2e-3
_BLOCK, _SAMPLES_AT_ONCE = 2**16, 256
_MOST_PARAMETERS = 3


def corrected(likelihood: Likelihood, sample: Sample, peak: Peak) -> Theta:
    """The MLE less its bias; NaN where there is no sound correction."""
    family, theta = likelihood.family, peak.theta
    result = theta * np.nan
    if not 0 < len(family.moving_rows) <= _MOST_PARAMETERS:
        return result
    sound = family.correctable(theta, likelihood.n) & np.isfinite(peak.axes).all(axis=(0, 1))
    for row in family.free_rows:
        # Near its limit an estimate is often infinite, and so is its bias.
        if family.row_parameters[row].limit:
            sound &= np.hypot.reduce(peak.axes[row], initial=0) < theta[row] / 2
    if theta.shape[1] <= _SAMPLES_AT_ONCE and every(sound):
        return _less_bias(likelihood, sample, peak)
    chosen = np.flatnonzero(sound)
    for start in range(0, len(chosen), _SAMPLES_AT_ONCE):
        rows = chosen[start : start + _SAMPLES_AT_ONCE]
        result[:, rows] = _less_bias(likelihood.take(rows), sample.take(rows), peak.take(rows))
    return result


def _less_bias(likelihood: Likelihood, sample: Sample, peak: Peak) -> Theta:
    family, theta = likelihood.family, peak.theta
    # Expectations under the fitted model are far steadier than averages over a small sample.
    if design := Design.behind(likelihood):
        sample = expected_sample(family, theta, likelihood.n, design)
    bias = first_order_bias(family, sample, theta, peak.axes)
    result = theta - bias
    for row, parameter in enumerate(family.row_parameters):
        if parameter.shifts_logs:  # equal to first order, but tames the estimate's long right tail
            result[row] = theta[row] / (1 + bias[row] / theta[row])
    if family.unbounded:  # the support moves with the parameters, and must still hold the data
        return np.where(likelihood(result) > -np.inf, result, np.nan)
    return result


def first_order_bias(family: Univariate, sample: Sample, theta: Theta, axes: Array) -> Theta:
    """The bias K⁻¹ (Σ ℓᵣₛ ℓₜ + ½ Σ ℓᵣₛₜ) K⁻¹ₛₜ, with K = −Σ ℓᵣₛ.

    `axes` only sets the scale of the differences.
    """
    chart = Chart.around(family, theta, family.moving_rows)
    d, batch = len(chart.rows), theta.shape[1]
    offsets, first, second, third = _taylor_stencil(d)
    basis = np.nan_to_num(chart.basis_of(axes)) * np.sqrt(sample.n)[:, None, None]
    basis /= np.maximum(np.abs(basis).max(axis=1, keepdims=True) / 5, 1)
    points = chart.near(np.zeros((batch, d)), basis, offsets)

    totals, products = np.zeros((len(offsets.T), batch)), np.zeros((d * d, d, batch))
    width = max(_BLOCK // (len(offsets.T) * batch), 64)
    for start in range(0, sample.x.shape[1], width):
        part = sample.part(slice(start, start + width))
        logs = contributions(family, part, points)
        logs = logs - logs[0]
        if part.weights is not None:
            logs = np.where(part.weights > 0, logs, 0)
        totals += part.total(logs)
        scores, curvatures = (_along(weights, logs) for weights in (first, second))
        products += part.total(curvatures[:, None] * scores)

    information = -_along(second, totals).T.reshape(batch, d, d)
    usable = np.isfinite(information).all(axis=(1, 2), keepdims=True)
    strengths, directions = np.linalg.eigh(np.where(usable, information, 0))
    strengths = np.where(strengths > 0, strengths, np.nan)
    inverse = (directions / strengths[:, None]) @ directions.transpose(0, 2, 1)
    skew = products.reshape(d, d * d, batch) + _along(third, totals).reshape(d, d * d, batch) / 2
    inverse = inverse.reshape(batch, d * d).T
    pull = (skew * inverse).sum(axis=1)
    in_steps = (inverse.reshape(d, d, batch) * pull).sum(axis=1)

    # A parameter is a curved function of the steps, which adds half its curvature times K⁻¹.
    changes = (points - points[:, :1]).transpose(1, 0, 2)
    slopes, bends = _along(first, changes), _along(second, changes)
    return (slopes * in_steps[:, None]).sum(axis=0) + (bends * inverse[:, None]).sum(axis=0) / 2


def _along(weights: Array, values: Array) -> Array:
    """Weighted sums over the first axis of `values`."""
    return (weights @ values.reshape(len(values), -1)).reshape(len(weights), *values.shape[1:])


@cache
def _taylor_stencil(d: int) -> tuple[Array, Array, Array, Array]:
    """Offsets, and the weights that give all first, second and third derivatives from them."""
    axes = np.eye(d)
    offsets = np.vstack([list(product((0, 1, -1), repeat=d)), 2 * axes, -2 * axes])
    terms = [t for order in range(4) for t in combinations_with_replacement(range(d), order)]
    # In a Taylor series each derivative multiplies all the orderings of its indices, over order!.
    indices = [list(product(range(d), repeat=order)) for order in range(4)]
    series = np.zeros((len(offsets), len(terms)))
    for order, factorial in enumerate((1, 1, 2, 6)):
        for index in indices[order]:
            series[:, terms.index(tuple(sorted(index)))] += offsets[:, index].prod(1) / factorial
    solution = np.linalg.pinv(series)
    first, second, third = (
        solution[[terms.index(tuple(sorted(i))) for i in indices[order]]] / _SPACING**order
        for order in (1, 2, 3)
    )
    return _SPACING * offsets.T, first, second, third
