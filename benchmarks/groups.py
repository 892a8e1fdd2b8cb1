"""Grouped fits beside a loop over SciPy, R's Rfast, and a hand-written learned prior."""

import json
import shutil
import subprocess
import tempfile
from functools import partial

import numpy as np
from scipy import optimize, special, stats

from benchmarks.harness import Table, race, seconds_of
from service.estimation.fit import Fit
from service.estimation.sample import Sample
from service.families.registry import family_named

GROUPS, SIZE = 10_000, 30
LOOPED = 200  # SciPy's loop is timed on this many groups and scaled up
RFAST = {
    "weibull": ("colweibull.mle", 2),
    "gamma": ("colgammamle", 1),
    "normal": ("colnormal.mle", 1),
}
RFAST_SCRIPT = """
given <- commandArgs(TRUE)
size <- as.integer(given[3])
x <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), nrow = size)
fit <- getExportedValue("Rfast", given[2])
seconds <- replicate(41, { start <- Sys.time(); fit(x); as.numeric(Sys.time() - start, "secs") })
cat(median(seconds), format(mean(fit(x)[, 1]), digits = 15))
"""


def ragged_weibull(bench, table):
    random = np.random.default_rng(1)
    index = random.permutation(np.repeat(np.arange(GROUPS), random.integers(20, 41, GROUPS)))
    x = random.weibull(2, len(index)) * random.uniform(1, 100, GROUPS)[index]
    body = {"data": x, "groups": [f"unit-{group}" for group in index], "include": []}
    ours = bench.ours.poster("/fit/weibull/groups", body)
    samples, shapes = [x[index == group] for group in range(LOOPED)], []
    loop = seconds_of(lambda: shapes.extend(stats.weibull_min.fit(s, floc=0)[0] for s in samples))
    answer = json.loads(ours())
    found = dict(zip(answer["groups"], answer["mle"]["parameters"]["shape"], strict=True))
    np.testing.assert_allclose([found[f"unit-{group}"] for group in range(LOOPED)], shapes, 1e-3)
    case = f"{GROUPS:,} Weibull groups of 20 to 40, shuffled; SciPy's loop scaled up from {LOOPED}"
    table.add(case, *race(ours), loop * GROUPS / LOOPED, 200)


def scripted_rates(successes, trials):
    """The learned prior, the shrunken rates and exact intervals, as one would write them."""
    failures = trials - successes

    def loss(logs):
        alpha, beta = np.exp(logs)
        return (
            special.betaln(alpha, beta) - special.betaln(successes + alpha, failures + beta).mean()
        )

    alpha, beta = np.exp(optimize.minimize(loss, [0, 3], method="L-BFGS-B").x)
    lower = np.nan_to_num(stats.beta.ppf(0.025, successes, failures + 1), nan=0)
    upper = np.nan_to_num(stats.beta.ppf(0.975, successes + 1, failures), nan=1)
    return (successes + alpha) / (trials + alpha + beta), lower, upper


def rates(bench, table):
    random = np.random.default_rng(2)
    trials = np.ceil(random.lognormal(3, 1.5, 50_000)).astype(int)
    successes = random.binomial(trials, random.beta(2, 65, len(trials)))
    ours = bench.ours.poster("/fit/bernoulli/groups", {"successes": successes, "trials": trials})
    peer = partial(scripted_rates, successes, trials)
    np.testing.assert_allclose(json.loads(ours())["map"]["parameters"]["p"], peer()[0], 0.05)
    table.race("50,000 rates with a learned prior and intervals", ours, peer, 1)


def lopsided(bench):
    random = np.random.default_rng(3)
    huge, tiny = np.zeros(1_000_000, dtype=int), np.arange(5, 5 * (GROUPS + 1)) // 5

    def poster(index):
        body = {"data": random.weibull(2, len(index)), "groups": index, "include": []}
        return bench.ours.poster("/fit/weibull/groups", body)

    together, *apart = race(poster(np.concatenate([huge, tiny])), poster(huge), poster(tiny))
    table = Table("One huge group among tiny ones, over HTTP", "in two calls")
    table.add(f"1 group of 1,000,000 and {GROUPS:,} of 5", together, sum(apart))


def batch_mle(family, x):
    fit = Fit(family, Sample(x))
    return fit.mle.theta, fit.log_likelihood(fit.mle.theta)


def beside_rfast():
    probe = ["Rscript", "-e", 'loadNamespace("Rfast")']
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        print("\nSkipped Rfast: no `Rscript` on PATH has it (conda-forge: r-rfast).")
        return
    table = Table(f"MLE and log-likelihood of {GROUPS:,} samples of {SIZE}, in process", "Rfast")
    x = np.random.default_rng(4).gamma(3, 2, (GROUPS, SIZE))
    with tempfile.NamedTemporaryFile() as file:
        x.tofile(file.name)
        for name, (function, target) in RFAST.items():
            command = ["Rscript", "-e", RFAST_SCRIPT, file.name, function, str(SIZE)]
            seconds, mean = map(float, subprocess.check_output(command).split())
            # Each side gets the memory order that suits it.
            ours = partial(batch_mle, family_named(name), np.asfortranarray(x))
            np.testing.assert_allclose(ours()[0][0].mean(), mean, rtol=1e-5)
            table.add(f"{name}, `{function}`", *race(ours), seconds, target)


def run(bench):
    table = Table("Groups over HTTP, against SciPy in process", "SciPy")
    ragged_weibull(bench, table)
    rates(bench, table)
    lopsided(bench)
    beside_rfast()
