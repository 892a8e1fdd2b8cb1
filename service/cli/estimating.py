"""The commands that estimate. Their options are the fields of the API's requests."""

import sys
from typing import Annotated, Any

import typer

from service.cli.backends import answer_file, run_simulation
from service.cli.options import (
    COLUMNS,
    COMMON,
    CONSTANTS,
    ESTIMATION,
    LAYOUT,
    Json,
    Url,
    option,
    read_model,
    request_fields,
    taking,
)
from service.cli.terminal import working, write

File = Annotated[
    typer.FileBinaryRead,
    typer.Argument(help="CSV, TSV, Excel, Parquet or Arrow; - for standard input."),
]


@taking(
    option("groups", "COLUMN", "Fit each group of rows that share a label here."),
    *COLUMNS,
    *COMMON,
    *ESTIMATION,
    option("include", "A,B", "intervals (default), posterior, goodness_of_fit, plot.", list[str]),
    *CONSTANTS,
    *LAYOUT,
)
def fit(
    family: Annotated[
        str, typer.Argument(help="Such as normal; `mle-service families` lists them.")
    ],
    file: File,
    url: Url = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print grouped fits as CSV.")] = False,
    each_row: Annotated[
        bool, typer.Option("--each-row", help="Fit each row of counts as its own group.")
    ] = False,
    **options: Any,
) -> None:
    """Estimate a family's parameters from a file."""
    fields = request_fields(options)
    grouped = each_row or "groups" in fields
    if each_row and "groups" in fields:
        raise typer.BadParameter("Give either --groups or --each-row.")
    if as_csv and (as_json or not grouped):
        raise typer.BadParameter("--csv needs --groups or --each-row, and no --json.")
    accept = "text/csv" if as_csv else "application/json"
    content = file.read()
    with working("Fitting"):
        answer = answer_file(url, "groups" if grouped else "fit", family, content, fields, accept)
    if as_json or as_csv:
        return write(answer)
    from service.cli.reports import show_fit, show_groups

    return (show_groups if grouped else show_fit)(answer, fields.get("confidence", 0.95))


@taking(
    option("families", "A,B", "The candidates; every suitable family by default.", list[str]),
    option("criterion", "NAME", "aicc (default), aic or bic."),
    *COLUMNS,
    *COMMON,
    option("include", "A,B", "goodness_of_fit (default), plot.", list[str]),
    *CONSTANTS,
    *LAYOUT,
)
def compare(file: File, url: Url = None, as_json: Json = False, **options: Any) -> None:
    """Rank families on the data in a file."""
    fields, content = request_fields(options), file.read()
    with working("Comparing"):
        answer = answer_file(url, "compare", None, content, fields)
    if as_json:
        return write(answer)
    from service.cli.reports import show_comparison

    return show_comparison(answer)


@taking(
    option("sample_sizes", "N,N", "5 by default.", list[str]),
    option("replications", "N", "Samples of each size; 20,000 by default."),
    option("censor_at", "X", "Right-censor the values above this.", float),
    *COMMON,
    *ESTIMATION,
    option("include", "A,B", "intervals for their coverage, plot for histograms.", list[str]),
    option("generator", "NAME", "default, or lcg for the textbook stream."),
)
def simulate(
    model: Annotated[
        str | None,
        typer.Argument(
            help="The truth, as weibull:shape=2,scale=100 or JSON; - for standard input. "
            "By default normal:mean=70,variance=144."
        ),
    ] = None,
    url: Url = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure bias and error on samples from a known truth."""
    fields = request_fields(options)
    if model is not None:
        fields["model"] = read_model(sys.stdin.read() if model == "-" else model)
    with working("Simulating") as on_progress:
        request, result = run_simulation(url, fields, on_progress)
    if as_json:
        parts = request.model_dump_json(), result.model_dump_json()
        return write('{{"request":{},"result":{}}}'.format(*parts).encode())
    from service.cli.reports import show_study

    return show_study(request, result)


def families() -> None:
    """List the families and their parameters."""
    from service.cli.reports import show_families
    from service.operations.families import list_families

    show_families(list_families())
