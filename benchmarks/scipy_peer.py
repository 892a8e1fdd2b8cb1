"""What a user would write instead of `/fit`: a `def` route around SciPy's fitting."""

from typing import Any, NamedTuple

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel
from scipy import stats


class Peer(NamedTuple):
    truth: Any  # a frozen distribution, to draw data from
    held: dict[str, float] = {}  # noqa: RUF012  arguments of `fit`; ours have no hidden shift
    bounds: Any = None  # a discrete family is fitted by `stats.fit`, which needs them
    constants: dict[str, int] = {}  # noqa: RUF012


NO_SHIFT = {"floc": 0}
UNIT = (0, 1)
PEERS = {
    "normal": Peer(stats.norm(70, 12)),
    "lognormal": Peer(stats.lognorm(0.6, scale=20), NO_SHIFT),
    "exponential": Peer(stats.expon(scale=40), NO_SHIFT),
    "gamma": Peer(stats.gamma(3, scale=8), NO_SHIFT),
    "inverse-gamma": Peer(stats.invgamma(4, scale=30), NO_SHIFT),
    "weibull": Peer(stats.weibull_min(1.8, scale=80), NO_SHIFT),
    "log-logistic": Peer(stats.fisk(3, scale=15), NO_SHIFT),
    "pareto": Peer(stats.pareto(2.5, scale=10), NO_SHIFT),
    "beta": Peer(stats.beta(2, 5), {"floc": 0, "fscale": 1}),
    "uniform": Peer(stats.uniform(3, 9)),
    "laplace": Peer(stats.laplace(5, 2)),
    "logistic": Peer(stats.logistic(5, 2)),
    "gumbel": Peer(stats.gumbel_r(5, 2)),
    "student-t": Peer(stats.t(4, 5, 2)),
    "gev": Peer(stats.genextreme(-0.15, 5, 2)),
    "generalized-pareto": Peer(stats.genpareto(0.2, scale=3), NO_SHIFT),
    "inverse-gaussian": Peer(stats.invgauss(0.5, scale=8), NO_SHIFT),
    "bernoulli": Peer(stats.bernoulli(0.3), bounds=[UNIT]),
    "binomial": Peer(stats.binom(12, 0.3), bounds=[(12, 12), UNIT], constants={"trials": 12}),
    "beta-binomial": Peer(
        stats.betabinom(12, 2, 5), bounds=[(12, 12), (0, 50), (0, 50)], constants={"trials": 12}
    ),
    "poisson": Peer(stats.poisson(4), bounds=[(0, 100)]),
    "geometric": Peer(stats.geom(0.3, loc=-1), bounds=[UNIT, (-1, -1)]),
    "negative-binomial": Peer(stats.nbinom(3, 0.4), bounds=[(1, 50), UNIT]),
    "multivariate-normal": Peer(stats.multivariate_normal([1, 2, 3], np.eye(3) + 0.5)),
}

baseline = APIRouter()


class Values(BaseModel):
    data: list[float]
    right_censored: list[bool] | None = None


class Rows(BaseModel):
    data: list[list[float]]


@baseline.post("/scipy/multivariate-normal")
def fit_rows(body: Rows):
    data = np.array(body.data)
    mean, covariance = stats.multivariate_normal.fit(data)
    log_likelihood = stats.multivariate_normal.logpdf(data, mean, covariance).sum()
    return {"parameters": [mean.tolist(), covariance.tolist()], "log_likelihood": log_likelihood}


@baseline.post("/scipy/{family}")
def fit_values(family: str, body: Values):
    peer = PEERS[family]
    distribution = peer.truth.dist
    data = np.array(body.data)
    if peer.bounds:
        found = stats.fit(distribution, data, peer.bounds)
        parameters, log_likelihood = found.params, -found.nllf()
    elif body.right_censored:
        above = np.array(body.right_censored)
        parameters = distribution.fit(stats.CensoredData.right_censored(data, above), **peer.held)
        log_likelihood = distribution.logpdf(data[~above], *parameters).sum()
        log_likelihood += distribution.logsf(data[above], *parameters).sum()
    else:
        parameters = distribution.fit(data, **peer.held)
        log_likelihood = distribution.logpdf(data, *parameters).sum()
    return {"parameters": list(map(float, parameters)), "log_likelihood": float(log_likelihood)}
