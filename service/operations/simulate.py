"""`/simulate`: a request as a checked study, and that study run in this process."""

import json
import math
import secrets
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from service.errors import InvalidRequest, TooLarge
from service.families.family import Family
from service.families.normal import Normal
from service.families.univariate import Univariate
from service.numerics.arrays import quietly
from service.operations.models import read_model
from service.operations.options import read_options
from service.schemas.base import validate
from service.schemas.limits import (
    MOST_HISTOGRAMS,
    MOST_SAMPLE_VALUES,
    MOST_STUDY_ROWS,
    MOST_STUDY_SECONDS,
)
from service.schemas.simulation import SimulationRequest
from service.simulation import lcg
from service.simulation.plan import Plan
from service.simulation.replication import summarise
from service.simulation.report import report
from service.simulation.study import ESTIMATORS, Span, Study
from service.simulation.summary import Summary


def seeded(request: SimulationRequest) -> SimulationRequest:
    """The request with a seed, drawn if it has none."""
    if request.seed is not None:
        return request
    return request.model_copy(update={"seed": secrets.randbits(32)})


@quietly
def read_study(request: SimulationRequest) -> Study:
    """For a request with a seed."""
    assert request.seed is not None
    family, theta = read_model(request.model, "/model")
    family, options = read_options(family, request)
    if isinstance(family, Univariate):
        theta = family.canonical(theta[:, None])[:, 0]
    study = Study(
        family,
        theta,
        options,
        tuple(request.sample_sizes),
        request.replications,
        request.seed,
        censor_at=None if request.censor_at is None else _limit(family, request.censor_at),
        wants_coverage="intervals" in request.include,
        wants_histograms="plot" in request.include,
        uses_lcg=request.generator == "lcg",
    )
    if study.uses_lcg:
        _check_lcg(study)
    _check_size(study)
    return study


def run_study(
    request: SimulationRequest, on_progress: Callable[[int, int], None] | None = None
) -> dict[str, Any]:
    """The `result` that a job would give, bit for bit. Progress is (done, total)."""
    study = read_study(seeded(request))
    plan, total = Plan(study), study.replications * len(study.sample_sizes)

    def summaries() -> Iterator[Summary]:
        done = 0
        for chunk in plan.all_chunks():
            summary = summarise(study, chunk)
            done += chunk.replications
            if on_progress:
                on_progress(done, total)
            yield summary

    return report(study, plan.by_size(plan.by_part(summaries())))


# The tasks of a job's child processes, which are sent the stored request as JSON.


@lru_cache(maxsize=32)
def stored_study(request: str) -> Study:
    return read_study(validate(SimulationRequest, json.loads(request)))


def summarise_stored(request: str, chunk: Span) -> tuple[Summary, float]:
    """With the processor time that it took."""
    started = time.process_time()
    return summarise(stored_study(request), chunk), time.process_time() - started


def report_stored(request: str, summaries: list[Summary]) -> dict[str, Any]:
    return report(stored_study(request), summaries)


def _limit(family: Family, censor_at: float) -> float | None:
    """None where no value can exceed it."""
    if not isinstance(family, Univariate):
        raise InvalidRequest.at("/censor_at", f"{family.name} cannot be censored. Leave it out.")
    lower = family.support.lower
    if censor_at < lower or (censor_at == lower and not family.discrete):
        raise InvalidRequest.at(
            "/censor_at",
            f"Every value would be censored, since {family.name} lies in {family.support}. "
            "Raise `censor_at`.",
        )
    if censor_at >= family.ceiling:
        return None
    return float(math.floor(censor_at)) if family.discrete else censor_at


def _check_lcg(study: Study) -> None:
    if not isinstance(study.family, Normal):
        raise InvalidRequest.at("/generator", "`lcg` draws only normals. Leave `generator` out.")
    if max(study.sample_sizes) * study.replications > lcg.DISTINCT_DRAWS:
        raise TooLarge.at(
            "/replications",
            f"`lcg` repeats after {lcg.DISTINCT_DRAWS:,} draws. Use fewer, or leave it out.",
        )


def _check_size(study: Study) -> None:
    quantities = len(study.theta) + len(study.options.probabilities)
    rows = len(study.sample_sizes) * len(ESTIMATORS) * quantities
    most = MOST_HISTOGRAMS if study.wants_histograms else MOST_STUDY_ROWS
    if rows > most:
        raise TooLarge(
            f"The result would have {rows:,} rows, and the limit is {MOST_STUDY_ROWS:,}, or "
            f"{MOST_HISTOGRAMS:,} with `plot`. Use fewer sample sizes, quantiles or parameters."
        )
    if max(study.sample_sizes) * study.width > MOST_SAMPLE_VALUES:
        raise TooLarge.at(
            "/sample_sizes",
            f"A sample may hold {MOST_SAMPLE_VALUES:,} numbers, which is "
            f"{MOST_SAMPLE_VALUES // study.width:,} observations of this model. Use smaller ones.",
        )
    seconds = Plan(study).seconds
    if seconds > MOST_STUDY_SECONDS:
        affordable = int(study.replications * MOST_STUDY_SECONDS / seconds)
        remedy = f"at most {affordable:,} replications, or " if affordable else ""
        raise TooLarge.at(
            "/replications",
            f"This study would take about {seconds:,.0f} s of processor time, and the limit is "
            f"{MOST_STUDY_SECONDS:,} s. Use {remedy}smaller samples or fewer options.",
        )
