"""The models that the common battery tests, and their counterparts in scipy.stats.

A family's reference is the SciPy call that it documents in `about.scipy`, so that is tested too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats

from service.families.registry import FAMILIES
from service.families.univariate import Univariate

# The first model of each family is the one that is fitted. The others reach further.
PARAMETERS = {
    "bernoulli": [{"p": 0.3}, {"p": 0.999}],
    "binomial": [{"p": 0.3, "trials": 12}, {"p": 0.002, "trials": 5000}],
    "beta-binomial": [
        {"p": 0.35, "concentration": 4, "trials": 20},
        {"p": 0.9, "concentration": 0.5, "trials": 7},
    ],
    "poisson": [{"rate": 3.5}, {"rate": 0.02}, {"rate": 4000}],
    "zero-inflated-poisson": [{"rate": 4, "inflation": 0.3}, {"rate": 0.3, "inflation": 0.9}],
    "geometric": [{"p": 0.22}, {"p": 0.001}],
    "negative-binomial": [{"mean": 6, "size": 1.5}, {"mean": 300, "size": 80}],
    "normal": [{"mean": 70, "variance": 144}, {"mean": -0.002, "variance": 1e-8}],
    "lognormal": [{"log_mean": 1, "log_variance": 0.5}, {"log_mean": -8, "log_variance": 9}],
    "exponential": [{"rate": 0.25}, {"rate": 3e6}],
    "gamma": [{"shape": 2.5, "rate": 0.4}, {"shape": 0.1, "rate": 50}, {"shape": 900, "rate": 2}],
    "inverse-gamma": [{"shape": 4.5, "scale": 7}, {"shape": 0.6, "scale": 0.01}],
    "weibull": [{"shape": 2.2, "scale": 80}, {"shape": 0.3, "scale": 0.01}],
    "log-logistic": [{"shape": 4.5, "scale": 12}, {"shape": 0.8, "scale": 0.01}],
    "pareto": [{"shape": 4.5, "scale": 2}, {"shape": 0.7, "scale": 1e4}],
    "beta": [{"alpha": 2, "beta": 5}, {"alpha": 0.2, "beta": 0.9}, {"alpha": 700, "beta": 30}],
    "uniform": [{"lower": -2, "upper": 5}],
    "laplace": [{"location": 3, "scale": 2}],
    "logistic": [{"location": -4, "scale": 1.5}],
    "gumbel": [{"location": 30, "scale": 6}],
    "student-t": [{"location": 2, "scale": 3, "df": 3}, {"location": 0, "scale": 0.1, "df": 0.8}],
    "gev": [
        {"location": 30, "scale": 6, "shape": 0.15},
        {"location": -1, "scale": 0.5, "shape": -0.4},
        {"location": 0, "scale": 1, "shape": 0},
        {"location": 5, "scale": 2, "shape": 1.2},
    ],
    "generalized-pareto": [
        {"scale": 3, "shape": 0.2, "threshold": 0},
        {"scale": 0.5, "shape": -0.4, "threshold": -1},
        {"scale": 2, "shape": 0, "threshold": 10},
    ],
    "inverse-gaussian": [{"mean": 3, "shape": 8}, {"mean": 50, "shape": 2}],
    "normal-mixture": [{"weights": [0.4, 0.6], "means": [-3, 5], "variances": [1, 2.5]}],
    "lognormal-mixture": [
        {"weights": [0.6, 0.4], "log_means": [1, 4], "log_variances": [0.1, 0.3]}
    ],
}

NAMES = [name for name, family in FAMILIES.items() if isinstance(family, Univariate)]


class Mixture:
    """The part of a frozen SciPy distribution that the battery uses, for a weighted sum of them."""

    def __init__(self, weights, parts):
        self.weights, self.parts = np.divide(weights, np.sum(weights)), parts

    def _sum(self, function):
        return sum(w * function(part) for w, part in zip(self.weights, self.parts, strict=True))

    def logpdf(self, x):
        return np.log(self._sum(lambda part: part.pdf(x)))

    def logpmf(self, x):
        return np.log(self._sum(lambda part: part.pmf(x)))

    def cdf(self, x):
        return self._sum(lambda part: part.cdf(x))

    def sf(self, x):
        return self._sum(lambda part: part.sf(x))

    def mean(self):
        return self._sum(lambda part: part.mean())

    def var(self):
        return self._sum(lambda part: part.var() + (part.mean() - self.mean()) ** 2)

    def ppf(self, probabilities):
        return np.array([self._quantile(p) for p in probabilities])

    def _quantile(self, p):
        ends = [part.ppf(p) for part in self.parts]
        if isinstance(self.parts[0].dist, stats.rv_discrete):
            return np.argmax(self.cdf(np.arange(max(ends) + 1)) >= p)
        return optimize.brentq(lambda x: self.cdf(x) - p, min(ends) - 1, max(ends) + 1, xtol=1e-14)


def _zero_inflated_poisson(rate, inflation):
    return Mixture([inflation, 1 - inflation], [stats.poisson(0), stats.poisson(rate)])


def _normal_mixture(weights, means, variances):
    return Mixture(weights, list(map(stats.norm, means, np.sqrt(variances))))


def _lognormal_mixture(weights, log_means, log_variances):
    pairs = zip(np.sqrt(log_variances), np.exp(log_means), strict=True)
    return Mixture(weights, [stats.lognorm(s, scale=scale) for s, scale in pairs])


_COMPOSED = {
    "zero-inflated-poisson": _zero_inflated_poisson,
    "normal-mixture": _normal_mixture,
    "lognormal-mixture": _lognormal_mixture,
}


@dataclass
class Case:
    family: Univariate
    theta: np.ndarray

    def __str__(self):
        return "-".join([self.family.name, *(f"fixed-{name}" for name in self.family.fixed)])

    def holding(self, name):
        value = self.theta[self.family.rows[name]].reshape(())
        return Case(self.family.holding({name: value}), self.theta)

    def scipy(self, theta=None):
        parameters = self.family.nest(self.theta if theta is None else theta)
        if self.family.name in _COMPOSED:
            return _COMPOSED[self.family.name](**parameters)
        names = {"sqrt": np.sqrt, "exp": np.exp, "exposure": 1} | self.family.constants
        return eval(f"stats.{self.family.about.scipy}", {"stats": stats}, names | parameters)

    def scipy_log_density(self, x, theta=None):
        distribution = self.scipy(theta)
        return distribution.logpmf(x) if self.family.discrete else distribution.logpdf(x)

    def draw(self, batch, n, seed=0):
        return self.family.draw(np.random.default_rng(seed), self.theta[:, None, None], (batch, n))


def cases_of(name):
    assert name in PARAMETERS, f"add models of {name} to PARAMETERS in {__file__}"
    cases = []
    for parameters in PARAMETERS[name]:
        family = FAMILIES[name].shaped_like(parameters)
        theta = np.hstack([parameters[p.name] for p in family.parameters]).astype(float)
        cases.append(Case(family, theta))
    return cases
