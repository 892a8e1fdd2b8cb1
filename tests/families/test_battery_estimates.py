"""The estimators of every registered one-dimensional family, and the shortcuts behind them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

from service.estimation import bias
from service.estimation.fit import Fit, Options
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.estimation.search.mle import general_mle
from service.families.family import Method
from service.families.values import Values
from tests.families.references import NAMES, cases_of

PROBABILITIES = np.array([0.1, 0.5, 0.9])

pytestmark = pytest.mark.usefixtures("quiet")


def variants(name):
    """The family's first model, with nothing fixed and with each scalar parameter fixed."""
    case = cases_of(name)[0]
    yield case
    for parameter in case.family.parameters:
        if len(case.family.parameters) > 1 and not parameter.shape:
            yield case.holding(parameter.name)


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


ALL = [case for name in NAMES for case in variants(name)]
FREE = [case for case in ALL if not case.family.fixed]
CONTINUOUS = [case for case in FREE if not case.family.discrete]
SMOOTH = [case for case in ALL if not any(p.rough for p in case.family.parameters)]


def fitted(case, x, weights=None):
    fit = Fit(case.family, Sample(x, weights), Options(probabilities=PROBABILITIES))
    assert_array_equal(fit.mle.status, Status.FOUND)
    return fit


def answers(fit):
    return fit.mle.theta, fit.unbiased.theta, fit.standard_errors, *fit.intervals[:2]


def assert_same_answers(found, expected):
    for one, other, tolerance in zip(found, expected, (1e-6, 1e-5, 1e-4, 1e-3, 1e-3), strict=True):
        assert_allclose(one, other, rtol=tolerance, atol=tolerance / 100)


def shortcut(case, name, *more):
    """What one of the family's own formulas gives at the MLE, or None."""
    family, values = case.family, Values(case.draw(2, 30))
    if family.fixed and not family.solves_fixed:
        return None
    return getattr(family, name)(values, case.theta[:, None].repeat(2, axis=1), *more)


def having(name, *more, among=ALL):
    with np.errstate(all="ignore"):
        return [case for case in among if shortcut(case, name, *more) is not None]


@each(ALL)
def test_a_general_optimiser_finds_nothing_better(case):
    family, x, rows = case.family, case.draw(1, 120), list(case.family.free_rows)
    fit = fitted(case, x)
    best = fit.mle.theta[:, 0]
    assert_allclose(fit.log_likelihood(fit.mle.theta), case.scipy_log_density(x, best).sum())

    def loss(moving):
        theta = case.theta[:, None].copy()
        theta[rows, 0] = moving
        theta = family.normalised(theta)
        if not family.in_range(theta).all() or family.conflict(theta[:, 0]):
            return np.inf
        return -family.log_density(x[0], theta).sum()

    for start in (case.theta, best):
        found = minimize(loss, start[rows], method="Nelder-Mead", options={"fatol": 1e-10})
        assert found.fun >= loss(best[rows]) - 1e-8


@each(FREE)
def test_batch_equals_single(case):
    x = case.draw(3, 80)
    singles = zip(*(answers(fitted(case, row[None])) for row in x), strict=True)
    expected = [np.concatenate(parts, axis=-1) for parts in singles]
    assert_same_answers(answers(fitted(case, np.asfortranarray(x))), expected)


@each(ALL)
def test_weights_equal_repetition(case):
    x = case.draw(1, 60)
    counts = np.random.default_rng(1).integers(1, 4, x.shape)
    weighted = fitted(case, x, counts.astype(float))
    assert_same_answers(answers(weighted), answers(fitted(case, x.repeat(counts[0], axis=1))))


def assert_moves_with_the_data(case, unit, offset):
    x = (case.draw(1, 80) + offset) - offset
    plain, moved = fitted(case, x), fitted(case, x * unit + offset)
    spread = x.std()
    for found, expected, tolerance in (
        (moved.quantiles(moved.mle.theta), plain.quantiles(plain.mle.theta), 1e-6),
        (moved.intervals.quantiles, plain.intervals.quantiles, 1e-3),
    ):
        assert_allclose((found - offset) / unit, expected, rtol=0, atol=tolerance * spread)
    heights = [fit.log_likelihood(fit.mle.theta) for fit in (plain, moved)]
    assert_allclose(heights[1] + x.size * np.log(unit), heights[0], rtol=1e-10)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@each([case for case in CONTINUOUS if case.family.support.upper == np.inf])
def test_rescaling_the_data_rescales_the_answer(case, unit):
    assert_moves_with_the_data(case, unit, 0)


@each([case for case in CONTINUOUS if any(p.shifts for p in case.family.parameters)])
def test_an_offset_moves_the_answer(case):
    assert_moves_with_the_data(case, 1, 1.7e9)


def assert_averages(draws, expected):
    error = draws.std(axis=-1) / np.sqrt(draws.shape[-1])
    assert (np.abs(draws.mean(axis=-1) - expected) <= 4 * error).all()


def claiming(method, among):
    return [
        case
        for case in having("unbiased", among=among)
        if (shortcut(case, "unbiased").methods[list(case.family.free_rows)] == method).any()
    ]


with np.errstate(all="ignore"):
    EXACT, CORRECTED = claiming(Method.EXACT, ALL), claiming(Method.CORRECTED, SMOOTH)


@each(EXACT)
def test_exact_estimators_are_unbiased(case):
    fit = Fit(case.family, Sample(case.draw(100_000, 9)))
    for row in case.family.free_rows:
        if (fit.unbiased.methods[row] == Method.EXACT).any():
            assert_averages(fit.unbiased.theta[row], case.theta[row])


@each(ALL)
def test_a_stated_bias_is_that_of_the_mle(case):
    family = case.family
    known = None if family.fixed and not family.solves_fixed else family.exact_bias(case.theta, 9)
    for row in () if known is None else family.free_rows:
        if not np.isnan(known[row]):
            estimates = Fit(family, Sample(case.draw(100_000, 9))).mle.theta
            assert_averages(estimates[row], case.theta[row] + known[row])


@each(having("exact_intervals", 0.9))
def test_exact_intervals_cover(case):
    options = Options(confidence=0.9, probabilities=PROBABILITIES)
    family, x = case.family, case.draw(4000, 9)
    fit = Fit(family, Sample(x))
    ends = family.exact_intervals(Values(x), fit.mle.theta, options.confidence)
    checked = [(ends[row], case.theta[row]) for row in family.free_rows]
    ends = family.exact_quantile_intervals(Values(x), fit.mle.theta, 0.9, PROBABILITIES)
    if ends is not None:
        checked += zip(ends, family.quantile(PROBABILITIES, case.theta[:, None]), strict=True)
    for (lower, upper), truth in checked:
        coverage = np.mean((lower <= truth) & (truth <= upper))
        assert 0.883 < coverage < (np.inf if family.discrete else 0.917)


@each(having("error_axes", among=SMOOTH))
def test_closed_forms_agree_with_the_general_solver(case):
    x = case.draw(3, 80)
    fit, peak = fitted(case, x), general_mle(Likelihood.of(case.family, Sample(x)))
    assert_allclose(fit.mle.theta, peak.theta, rtol=1e-6)
    found, expected = (np.einsum("iab,jab->ijb", a, a) for a in (fit.peak.axes, peak.axes))
    errors = fit.standard_errors
    assert (np.abs(found - expected) <= 1e-3 * errors * errors[:, None]).all()


@each(CORRECTED)
def test_closed_form_corrections_agree_with_the_general_one(case):
    sample = Sample(case.draw(2, 2000))
    fit = fitted(case, sample.x)
    general = bias.corrected(fit.likelihood, sample, fit.peak)
    change = np.abs(fit.unbiased.theta - general) * (fit.unbiased.methods != Method.EXACT)
    assert (change <= 0.01 * np.abs(fit.mle.theta - general) + 1e-5 * fit.standard_errors).all()
