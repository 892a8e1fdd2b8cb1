"""What the client and the command add to a fit, beside what a user would write instead."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.harness import KEY, Table, race
from service.client import Client
from tests.serving import environment

SIZES = (100, 1_000_000)
SCRIPT = """
import sys, numpy, scipy.stats
print(scipy.stats.weibull_min.fit(numpy.loadtxt(sys.argv[1], skiprows=1), floc=0))
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    settings = environment(MLE_API_KEY=KEY)
    return partial(subprocess.run, command, check=True, capture_output=True, env=settings)


def time_client(bench, samples):
    headers = {"authorization": f"Bearer {KEY}"}
    with Client(bench.ours.url, KEY) as client, httpx.Client(headers=headers, timeout=60) as http:

        def by_hand(x):
            response = http.post(f"{bench.ours.url}/fit/weibull", json={"data": x.tolist()})
            return response.raise_for_status().json()

        table = Table("A Weibull fit through the client", "httpx with `json=`")
        for x in samples:
            fit = partial(client.fit, "weibull", x)
            assert fit().mle.parameters == by_hand(x)["mle"]["parameters"]
            table.race(f"an array of {len(x):,}", fit, partial(by_hand, x))
            as_list = partial(client.fit, "weibull", x.tolist())
            table.race(f"a list of {len(x):,}", as_list, partial(by_hand, x))
        table = Table("The client beside its limit", "ready JSON on a bare connection")
        for x in samples:
            bare = bench.ours.poster("/fit/weibull", {"data": x})
            table.race(f"an array of {len(x):,}", partial(client.fit, "weibull", x), bare)


def time_command(bench, samples, folder):
    table = Table("A Weibull fit of a CSV file by the command, from start to exit", "SciPy script")
    for x in samples:
        file = folder / "sample.csv"
        pl.DataFrame({"x": x}).write_csv(file)
        fit = ("-m", "service", "fit", "weibull", file)
        local, remote, script = race(
            python(*fit), python(*fit, "--url", bench.ours.url), python("-c", SCRIPT, file)
        )
        table.add(f"{len(x):,} values, no server", local, script)
        table.add(f"{len(x):,} values, `--url`", remote, script)
    table = Table("Start-up", "importing its libraries alone")
    table.race("`--help`", python("-m", "service", "--help"), python("-c", "import typer"))
    libraries = "import httpx, numpy; from pydantic import BaseModel"
    table.race(
        "importing the client", python("-c", "import service.client"), python("-c", libraries)
    )


def run(bench):
    samples = [100 * np.random.default_rng(1).weibull(1.5, size) for size in SIZES]
    time_client(bench, samples)
    with tempfile.TemporaryDirectory() as folder:
        time_command(bench, samples, Path(folder))
