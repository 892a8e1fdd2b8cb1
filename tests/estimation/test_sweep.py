"""On random samples, a multi-start general optimiser finds no better maximum than the engine.

The suite runs a few small trials of each family. With `MLE_SWEEP=500` in the environment it
runs 500 of each, with n up to 100,000.
"""

import os

import numpy as np
import pytest

from service.estimation.fit import Fit
from service.estimation.outcome import Status
from service.estimation.search.mle import general_mle
from tests.estimation.rival import End, Rival
from tests.estimation.trials import trial_of
from tests.families.references import NAMES

FULL = int(os.environ.get("MLE_SWEEP", "0"))
TRIALS, LARGEST_N, STARTS = (FULL, 100_000, 8) if FULL else (4, 300, 3)


@pytest.mark.parametrize("seed", range(TRIALS))
@pytest.mark.parametrize("name", NAMES)
def test_no_rival_does_better(name, seed):
    with np.errstate(all="ignore"):
        check(trial_of(name, seed, LARGEST_N), STARTS)


@pytest.mark.parametrize(
    ("name", "seed", "largest_n"),
    [
        pytest.param("laplace", 96, 300, id="a peak between two plateaus"),
        pytest.param("uniform", 77, 300, id="a peak at the edge of a plateau"),
        pytest.param("pareto", 13, 300, id="a shape that runs off beside the peak"),
        pytest.param("log-logistic", 287, 500, id="a plateau beyond the peak"),
        pytest.param("weibull", 241, 500, id="rounding far from the window"),
        pytest.param("gev", 11, 300, id="an endless climb"),
        pytest.param("gev", 82, 300, id="a sharp ridge"),
        pytest.param("student-t", 198, 500, id="a spike a few floats wide"),
    ],
)
def test_hard_landscapes(name, seed, largest_n):
    with np.errstate(all="ignore"):
        check(trial_of(name, seed, largest_n), 4)


def check(trial, starts):
    fit, rival = Fit(trial.family, trial.sample), Rival(trial.family, trial.sample)
    status, height = Status(fit.mle.status[0]), fit.log_likelihood(fit.mle.theta)[0]
    ends = [rival.climb(start) for start in rival.starts(trial.truth, starts)]
    # SciPy's densities lose their digits at extreme parameters, so a height needs our word too.
    ends = [
        end._replace(height=min(end.height, fit.log_likelihood(end.theta[:, None])[0]))
        for end in ends
    ]
    tolerance = 1e-6 + 1e-9 * rival.n
    if status == Status.FOUND:
        _check_estimate(trial, rival, fit.mle.theta, height, ends, tolerance)
    elif status == Status.NO_DATA:
        assert np.ptp([end.height for end in ends]) < tolerance, f"{trial.label}: ln L is not level"
    else:
        # The rival may have missed the plateau or ridge on which the engine gave up.
        last = fit.restored(general_mle(fit.likelihood).theta)
        ends.append(End(last[:, 0], rival.log_likelihood(last)[0]))
        _check_refusal(trial, rival, status, ends, tolerance)

    rescaled = Fit(trial.family, trial.rescaled)
    assert rescaled.mle.found[0] == fit.mle.found[0], (
        f"{trial.label}: the verdict depends on the unit"
    )
    if status == Status.FOUND:
        jacobian = rival.exact[1].sum() * np.log(trial.unit)
        change = rescaled.log_likelihood(rescaled.mle.theta)[0] + jacobian - height
        assert abs(change) < tolerance, f"{trial.label}: the unit changes ln L by {change}"


def _check_estimate(trial, rival, theta, height, ends, tolerance):
    label = f"{trial.label}: ln L {height} at {theta[:, 0]}"
    for end in ends:
        if end.height > height + tolerance:
            assert trial.family.unbounded, f"{label} is below {end}"
            assert not rival.is_maximum(end), f"{label} is below the maximum {end}"
    if np.isfinite(theta).all():
        assert abs(rival.log_likelihood(theta)[0] - height) < tolerance, f"{label} is not SciPy's"
        if trial.family.unbounded:
            end = rival.climb(theta[:, 0])
            assert end.height < height + tolerance, f"{label} is no maximum: it leads to {end}"


def _check_refusal(trial, rival, status, ends, tolerance):
    label = f"{trial.label}: {status.name}"
    top = max((end.height for end in ends), default=-np.inf)
    for end in ends:
        as_high = (other for other in ends if abs(other.height - end.height) < tolerance)
        is_alone = all(rival.coincide(end, other) for other in as_high)
        if is_alone and (trial.family.unbounded or end.height > top - tolerance):
            assert not rival.is_maximum(end), f"{label}, though there is {end}"
    assert status != Status.NOT_CONVERGED, f"{label}, where the reason is that there is no maximum"
