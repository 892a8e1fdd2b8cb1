"""Errors, progress and raw output. Text from users or servers never controls the terminal."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from service.errors import Refusal

MISUSED, INTERRUPTED = 2, 130

# Control characters, line and paragraph separators, and the marks that reorder text.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_QUERY_OPTION = re.compile(r"(?<= )(data|sheet|separator|decimal|header_row|skip_rows|totals)=")


def visible(text: str) -> str:
    """`text` with its control characters spelled out as JSON would."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def reworded(detail: str) -> str:
    """A message of the service's, with the remedy `header_row=0` as `--header-row=0`."""
    detail = detail.replace("GET /families", "`mle-service families`")
    return _QUERY_OPTION.sub(lambda option: "--" + option[0].replace("_", "-"), detail)


def write(content: bytes) -> None:
    """JSON or CSV: byte for byte into a file or pipe."""
    if sys.stdout.isatty():
        content = "\n".join(map(visible, content.decode(errors="replace").split("\n"))).encode()
    typer.echo(content, nl=not content.endswith(b"\n"))


def fail(*lines: str, status: int = 1) -> NoReturn:
    typer.echo("\n".join(map(visible, lines)), err=True)
    raise typer.Exit(status)


@contextmanager
def working(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show progress, given as (done, total), and end the command if the work is refused."""
    try:
        with _progress(description) as on_progress:
            yield on_progress
    except Refusal as refusal:
        others = (f"  {fault.pointer}: {reworded(fault.detail)}" for fault in refusal.faults[1:])
        fail(f"Error ({refusal.code}): {reworded(refusal.detail)}", *others)
    except KeyboardInterrupt as interruption:
        fail(*getattr(interruption, "__notes__", ["Cancelled."]), status=INTERRUPTED)


@contextmanager
def _progress(description: str) -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
