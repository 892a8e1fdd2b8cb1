"""The `mle-service` command. Commands import what they need when run, so `--help` is instant."""

import atexit
import gc
import io
import os
import sys

import typer

from service.cli import estimating, serving

app = typer.Typer(
    help="Maximum-likelihood, MAP and unbiased estimates, with honest uncertainty.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(estimating.fit)
app.command()(estimating.compare)
app.command()(estimating.simulate)
app.command()(estimating.families)
app.command()(serving.serve)
app.command()(serving.worker)


def main() -> None:
    # Work is spread over processes, and a threaded sum would depend on the number of cores.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels outside its encoding
    atexit.register(gc.freeze)  # Collecting at exit would add a tenth to a short command.
    app()
