"""The numerical Cramér–Rao bound and first-order bias against their closed forms."""

import math

import pytest
from scipy.special import ndtri, polygamma

from tests.simulating import model, row_of, study

N = 50


def mle_row(truth, parameter, **fields):
    return row_of(study(model=truth, sample_sizes=[N], replications=2, **fields), parameter)


def gamma_shape_bound(shape):
    return shape / (shape * polygamma(1, shape) - 1)


@pytest.mark.parametrize(
    ("truth", "parameter", "fields", "bound"),
    [
        (model("normal", mean=1e9, variance=4), "variance", {}, 32),
        (model("normal", mean=0, variance=4), "quantile[0.99]", {"quantiles": [0.99]},
         4 * (1 + ndtri(0.99) ** 2 / 2)),
        (model("weibull", shape=2, scale=1e-80), "shape", {}, 24 / math.pi**2),
        (model("weibull", shape=1e4, scale=3), "shape", {}, 6e8 / math.pi**2),
        (model("weibull", shape=2, scale=3), "scale", {"fixed": {"shape": 2}}, 9 / 4),
        (model("gamma", shape=0.2, rate=5), "shape", {}, gamma_shape_bound(0.2)),
        (model("gamma", shape=1e5, rate=5), "shape", {}, gamma_shape_bound(1e5)),
        (model("exponential", rate=2), "rate", {"censor_at": 0.1}, 4 / -math.expm1(-0.2)),
        (model("laplace", location=3, scale=2), "location", {}, 4),
        (model("laplace", location=3, scale=2), "scale", {}, 4),
        (model("logistic", location=3, scale=2), "location", {}, 12),
        (model("student-t", location=0, scale=2, df=1), "location", {}, 8),
        (model("generalized-pareto", scale=2, shape=0.5), "shape", {}, 1.5**2),
        (model("generalized-pareto", scale=2, shape=-0.2), "shape", {}, 0.8**2),
        (model("bernoulli", p=1e-20), "p", {}, 1e-20),
        (model("poisson", rate=1e6), "rate", {}, 1e6),
        (model("geometric", p=0.2), "p", {"censor_at": 3.5}, 0.04 * 0.8 / (1 - 0.8**4)),
        (model("categorical", p={"a": 0.2, "b": 0.8}), "p[a]", {}, 0.16),
        (model("multivariate-normal", mean=[0, 0], covariance=[[2, 1], [1, 3]]),
         "covariance[0][1]", {}, 7),
    ],
)  # fmt: skip
def test_the_bound(truth, parameter, fields, bound):
    found = mle_row(truth, parameter, **fields)["cramer_rao_bound"]
    assert found == pytest.approx(bound / N, rel=2e-5, abs=0)


@pytest.mark.parametrize(
    ("truth", "parameter"),
    [
        (model("uniform", lower=0, upper=1), "upper"),
        (model("generalized-pareto", scale=2, shape=-0.6), "shape"),
        (model("gamma", shape=0.005, rate=1), "shape"),
        (model("beta", alpha=2, beta=0.1), "beta"),
        (model("bernoulli", p=0), "p"),
        (model("categorical", p={"a": 0, "b": 1}), "p[a]"),
    ],
)
def test_there_is_no_bound_for_a_model_that_is_irregular_or_beyond_floating_point(truth, parameter):
    assert mle_row(truth, parameter)["cramer_rao_bound"] is None


@pytest.mark.parametrize(
    ("truth", "parameter", "bias"),
    [
        (model("weibull", shape=2, scale=100), "shape", 2 * 1.3795),
        (model("logistic", location=5, scale=2), "location", 0),
        # E[sd] = sd (1 − 3/(4n)) to first order.
        (model("normal", mean=70, variance=144), "quantile[0.9]", -0.75 * 12 * ndtri(0.9)),
    ],
)
def test_the_first_order_bias(truth, parameter, bias):
    row = mle_row(truth, parameter, quantiles=[0.9])
    assert row["theoretical_bias"] == pytest.approx(bias / N, rel=1e-3, abs=0)
    assert row["theoretical_bias_method"] == "first_order"
