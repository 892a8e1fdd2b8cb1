"""A column sent as a file beside the same column sent as JSON."""

import io
import json

import numpy as np
import polars as pl

from benchmarks.harness import Table, race

FORMATS = {
    "Parquet": (pl.DataFrame.write_parquet, "application/vnd.apache.parquet", 3),
    "Arrow": (pl.DataFrame.write_ipc, "application/vnd.apache.arrow.file", 3),
    "CSV": (pl.DataFrame.write_csv, "text/csv", None),
}


def poster(bench, kind, x):
    write, media_type, _ = FORMATS[kind]
    content = io.BytesIO()
    write(pl.DataFrame({"x": x}), content)
    post = bench.ours.poster("/fit/normal?include=", content.getvalue(), media_type)
    np.testing.assert_allclose(json.loads(post())["mle"]["parameters"]["variance"], x.var())
    return post


def run(bench):
    x = np.random.default_rng(1).normal(70, 12, 10_000_000)
    million = x[:1_000_000]
    as_json = bench.ours.poster("/fit/normal", {"data": million, "include": []})
    table = Table("A normal fit to 1,000,000 values in a file, over HTTP", "our JSON")
    for kind, (_, _, target) in FORMATS.items():
        table.race(kind, poster(bench, kind, million), as_json, target)
    table = Table("10,000,000 values in a file, over HTTP", "10 × the time for 1,000,000")
    for kind in FORMATS:
        large, small = race(poster(bench, kind, x), poster(bench, kind, million))
        table.add(kind, large, 10 * small)
