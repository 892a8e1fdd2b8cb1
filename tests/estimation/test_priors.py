"""The MAP under priors that are not conjugate, against a grid over SciPy's densities."""

import numpy as np
import pytest
from scipy import stats

from service.estimation.fit import Fit, Options
from service.estimation.sample import Sample
from service.families.family import Belief, Model
from service.families.registry import FAMILIES

MARKS = np.array([62.0, 71, 58, 79, 66, 74, 69, 61])


def mode_of(name, sample, **priors):
    models = {key: Model(FAMILIES[kind], np.array(theta)) for key, (kind, theta) in priors.items()}
    return Fit(FAMILIES[name], sample, Options(Belief(models))).map


@pytest.mark.parametrize(
    ("prior", "reference"),
    [
        (("normal", [60.0, 25]), stats.norm(60, 5)),
        # In conflict there is a mode by the data and one by the prior, and either may be higher.
        (("student-t", [0.0, 1, 3]), stats.t(3)),
        (("student-t", [0.0, 1, 30]), stats.t(30)),
        (("laplace", [65.0, 0.5]), stats.laplace(65, 0.5)),
        (("uniform", [40.0, 60]), stats.uniform(40, 20)),
        (("pareto", [3.0, 80]), stats.pareto(3, scale=80)),
    ],
)
def test_the_global_mode_of_a_normal_mean(prior, reference):
    means = np.linspace(-10, 90, 100_001)
    variances = MARKS.var() + (MARKS.mean() - means) ** 2
    best = np.argmax(reference.logpdf(means) - len(MARKS) / 2 * np.log(variances))
    theta, _ = mode_of("normal", Sample(MARKS[None]), mean=prior)
    assert theta[0, 0] == pytest.approx(means[best], abs=1e-3)
    assert theta[1, 0] == pytest.approx(variances[best], rel=1e-3)


def test_a_prior_gives_a_mode_where_the_likelihood_has_none():
    survivors = Sample(np.array([[10.0, 30]]), upper=np.full((1, 2), np.inf))
    theta, _ = mode_of("exponential", survivors, rate=("gamma", [3.0, 60]))
    assert theta[0, 0] == pytest.approx((3 - 1) / (60 + 40))


def test_a_prior_follows_the_data_to_a_large_offset():
    offset = 2.0**40
    near, far = (
        mode_of("logistic", Sample(MARKS[None] + shift), location=("normal", [60 + shift, 4])).theta
        for shift in (0, offset)
    )
    assert far[:, 0] - [offset, 0] == pytest.approx(near[:, 0], rel=1e-5)


def test_an_unbounded_posterior_has_no_mode():
    estimate = mode_of("uniform", Sample(np.array([[3.0]])), upper=("normal", [30.0, 9]))
    assert not estimate.found[0]
