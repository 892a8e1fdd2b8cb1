"""Closed-form posteriors and modes of the continuous families, against sums over a fine grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import CubicSpline

from service.families.family import Belief, Model
from service.families.registry import FAMILIES
from service.families.values import Values
from tests.families.references import Case

pytestmark = pytest.mark.usefixtures("quiet")

X = np.array([2.3, 2.9, 3.4, 4.1, 5.8, 2.7, 3.6, 7.1, 4.4, 3.0, 2.5, 5.2])


def prior(name, *theta):
    return Model(FAMILIES[name], np.array(theta, dtype=float))


REFERENCE = prior("gamma", 0, 0)
CONJUGATE = [
    ("normal", {}, {"variance": REFERENCE}),
    ("normal", {}, {}),
    ("normal", {}, {"variance": prior("inverse-gamma", 3, 8)}),
    ("normal", {"mean": 3}, {"variance": prior("inverse-gamma", 3, 8)}),
    ("normal", {"variance": 2}, {"mean": prior("normal", 1, 0.5)}),
    ("normal", {"variance": 2}, {}),
    ("lognormal", {}, {"log_variance": REFERENCE}),
    ("lognormal", {"log_variance": 0.2}, {"log_mean": prior("normal", 1, 0.1)}),
    ("exponential", {}, {"rate": REFERENCE}),
    ("exponential", {}, {"rate": prior("exponential", 20)}),
    ("gamma", {"shape": 4}, {"rate": prior("gamma", 3, 5)}),
    ("inverse-gamma", {"shape": 4}, {"scale": prior("gamma", 3, 0.5)}),
    ("pareto", {"scale": 2}, {"shape": prior("gamma", 3, 5)}),
]


@pytest.mark.parametrize(("name", "fixed", "priors"), CONJUGATE)
def test_posterior_agrees_with_a_grid(name, fixed, priors):
    family = FAMILIES[name].holding({key: np.array(float(value)) for key, value in fixed.items()})
    values, belief = Values(X[None]), Belief(priors)
    mle = family.estimate(values)[:, 0]
    axes = [
        centre * np.exp(np.sinh(np.linspace(-2.3, 2.7, 401)))
        if parameter.domain.lower == 0
        else centre + 0.1 * np.sinh(np.linspace(-6, 6, 401))
        for centre, parameter in zip(mle, family.parameters, strict=True)
    ]
    axes = [a if row in family.free_rows else mle[[row]] for row, a in enumerate(axes)]
    grid = np.array(np.meshgrid(*axes, indexing="ij"))

    def log_posterior(theta):
        total = Case(family, theta[..., None]).scipy_log_density(X).sum(axis=-1)
        for key, model in priors.items():
            value = theta[family.rows[key].start]
            total += -np.log(value) if model is REFERENCE else Case(*model).scipy().logpdf(value)
        return total

    heights, steps = log_posterior(grid), np.arange(401)
    mass = np.exp(heights - heights.max())
    for row in family.free_rows:
        mass *= CubicSpline(steps, grid[row], axis=row)(steps, 1)
    mass /= mass.sum()

    posterior = family.posterior(values, belief, 0.9)
    assert posterior.proper.all()
    for row in family.free_rows:
        marginal = np.moveaxis(mass, row, 0).reshape(401, -1).sum(axis=1)
        assert_allclose(posterior.means[row], marginal @ axes[row], rtol=1e-5)
        below = np.interp(
            posterior.intervals[row, :, 0], axes[row], marginal.cumsum() - marginal / 2
        )
        assert_allclose(below, [0.05, 0.95], atol=1e-3)
    mode = family.posterior_mode(values, belief)
    assert log_posterior(mode) >= heights.max() - 1e-12


def test_a_single_value_leaves_the_normal_posterior_improper():
    belief = Belief({"variance": REFERENCE})
    assert not FAMILIES["normal"].posterior(Values(X[None, :1]), belief, 0.9).proper.any()


def test_other_priors_are_left_to_the_general_machinery():
    normal, values = FAMILIES["normal"], Values(X[None])
    for priors in ({"variance": prior("gamma", 2, 1)}, {"mean": prior("normal", 0, 1)}):
        assert normal.posterior(values, Belief(priors), 0.9) is None
        assert normal.posterior_mode(values, Belief(priors)) is None


def test_normal_quantile_intervals_of_a_huge_sample():
    n, p = 400_000, np.array([0.001, 0.99])
    values = Values(np.array([[-1.0, 1.0]]), np.full((1, 2), n / 2))
    found = FAMILIES["normal"].exact_quantile_intervals(values, np.array([[0], [1.0]]), 0.95, p)
    pivot = stats.nct(n - 1, stats.norm.ppf(p)[:, None] * np.sqrt(n)).ppf([0.025, 0.975])
    assert_allclose(found[..., 0], pivot / np.sqrt(n - 1), rtol=2e-8)
