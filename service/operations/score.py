"""`POST /score`."""

from typing import Any

import numpy as np
from scipy.special import xlog1py, xlogy

from service.estimation.prediction.scoring import Scores, score_sample
from service.estimation.sample import Sample
from service.families.bernoulli import Bernoulli
from service.families.binomial import Binomial
from service.families.family import Family
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Theta, quietly
from service.operations.models import read_model
from service.operations.observations import check_fields, read_columns
from service.operations.structured import read_points
from service.schemas.observations import Observations
from service.schemas.score import ScoreRequest


@quietly
def score(request: ScoreRequest) -> dict[str, Any]:
    family, theta = read_model(request.model, "/model")
    check_fields(family, request)
    if isinstance(family, Univariate):
        scores = _score_numbers(family, theta, request)
    else:
        points = read_points(family, request.data)
        tails = points.tail_probability(family, theta, slice(None))
        scores = Scores(points.log_density(family, theta), tail_probability=tails)
    logs = scores.log_density
    total = Values(logs[None], None if request.weights is None else request.weights[None])
    return scores._asdict() | {
        "log_likelihood": total.total_of_logs(total.x)[0],
        "warnings": _warnings(family, scores),
    }


def read_new_numbers(family: Univariate, observations: Observations) -> tuple[Univariate, Sample]:
    """Not checked against the support. A Model's own `trials` serve where the request has none."""
    if observations.trials is None and "trials" in family.constants:
        observations = observations.model_copy(update={"trials": family.constants["trials"]})
    return read_columns(family, observations)


def _score_numbers(family: Univariate, theta: Theta, request: Observations) -> Scores:
    if isinstance(family, Bernoulli) and request.successes is not None:
        # The count has the binomial's tails, and the likelihood of its flips has no coefficient.
        successes = np.atleast_1d(request.successes)
        logs = xlogy(successes, theta[0]) + xlog1py(request.trials - successes, -theta[0])
        return _score_numbers(Binomial(), theta, request)._replace(log_density=logs)
    family, sample = read_new_numbers(family, request)
    recorded = request.data if request.successes is None else request.successes
    return score_sample(family, theta, sample, np.atleast_1d(np.asarray(recorded, dtype=float)))


def _warnings(family: Family, scores: Scores) -> list[dict[str, str]]:
    warnings = []
    if (impossible := np.flatnonzero(scores.log_density == -np.inf)).size:
        remedy = " A smoothed `map` gives unseen outcomes a chance." if family.smooths else ""
        if family.observation in ("label", "tokens"):
            remedy += " It must have been fitted with them among its `categories`."
        detail = (
            f"The Model gives {len(impossible):,} of the observations no chance, the first at "
            f"position {impossible[0]}. Their log-density, the log of zero, is null.{remedy}"
        )
        warnings.append({"code": "impossible", "detail": detail})
    if scores.cdf is not None and np.isnan(scores.cdf).any():
        detail = (
            "`cdf` and `survival` are null where the Model gives the truncation window no chance, "
            "or the value lies at the very end of the floating-point range."
        )
        warnings.append({"code": "no_cdf", "detail": detail})
    return warnings
