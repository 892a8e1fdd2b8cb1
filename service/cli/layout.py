"""Lines, tables and numbers on standard output."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from service.cli.terminal import visible

MOST_ROWS = 200
DIGITS = 6
MISSING = "n/a"

# Wider than any table, so that Rich never cuts or folds a number.
_console = Console(width=100_000)


def say(line: str, style: str = "") -> None:
    _console.print(Text(visible(line), style), soft_wrap=True)


def tabulate(rows: Iterable[dict[str, str]], words: Sequence[str]) -> None:
    """Rows from heading to cell. Columns in `words` align left, and empty ones are left out."""
    shown = list(islice(rows, MOST_ROWS + 1))
    every = dict.fromkeys(heading for row in shown for heading in row)
    headings = [heading for heading in every if any(row.get(heading) for row in shown)]
    columns = (Column(Text(h), justify="left" if h in words else "right") for h in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in shown[:MOST_ROWS]:
        table.add_row(*(Text(visible(row.get(heading, ""))) for heading in headings))
    _console.print(table)
    if len(shown) > MOST_ROWS:
        say(f"These are the first {MOST_ROWS} rows. --json gives them all.", "yellow")


def digits_for(*values: float | None) -> int:
    """Enough to tell apart values that share a large offset, such as timestamps."""
    known = [value for value in values if value is not None] or [0]
    size, spread = max(map(abs, known)), max(known) - min(known)
    if not 0 < spread < size:
        return DIGITS
    return min(max(DIGITS, 3 + math.ceil(math.log10(size / spread))), 17)


def number(value: float | None, digits: int = DIGITS, null: str = MISSING) -> str:
    return null if value is None else f"{value:.{digits}g}"


def interval(ends: Sequence[float | None] | None, digits: int) -> str:
    if not ends:
        return ""
    if all(end is None for end in ends):
        return MISSING
    return f"[{number(ends[0], digits, '-inf')}, {number(ends[1], digits, 'inf')}]"
