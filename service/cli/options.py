"""The options that commands share. Each is named after the request's field, and checked as it."""

import inspect
import json
import math
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

Command = Callable[..., None]

_PAIR_START = re.compile(r",(?=\s*\w+\s*=)")  # not a comma within a list


def option(name: str, metavar: str, help: str, kind: Any = str) -> inspect.Parameter:
    declaration = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=help)
    annotation = Annotated[kind | None, declaration]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=None, annotation=annotation)


def taking(*options: inspect.Parameter) -> Callable[[Command], Command]:
    """Show Typer these options in place of a command's `**options`."""

    def declare(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        command.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        return command

    return declare


def read_value(text: str) -> Any:
    """A number or other JSON, or else the text, which the request's own checks will explain."""
    for read in (json.loads, float):
        try:
            return read(text)
        except (ValueError, RecursionError):
            continue
    return text


def read_model(text: str) -> Any:
    """JSON, or FAMILY:NAME=VALUE,NAME=VALUE."""
    if text.lstrip().startswith("{"):
        return read_value(text)
    family, _, parameters = text.partition(":")
    values = _read_pairs(_PAIR_START.split(parameters) if parameters else [], read_value)
    limits = {name: None for name, value in values.items() if value == math.inf}
    return {"family": family, "parameters": values | limits}


def _read_pairs(pairs: list[str], read: Callable[[str], Any]) -> dict[str, Any]:
    values = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise typer.BadParameter(f"Expected NAME=VALUE, as in mean=0, but got {pair!r}.")
        if name in values:
            raise typer.BadParameter(f"{name!r} is given twice.")
        values[name] = read(text)
    return values


def _items(texts: list[str]) -> list[str]:
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


_READERS: dict[str, Callable[[Any], Any]] = {
    "fixed": lambda pairs: _read_pairs(pairs, read_value),
    "prior": lambda pairs: _read_pairs(pairs, read_model),
    "replications": read_value,  # which takes 1e6
    **dict.fromkeys(("include", "families", "categories"), _items),
    **dict.fromkeys(
        ("quantiles", "sample_sizes", "skip_rows"),
        lambda texts: list(map(read_value, _items(texts))),
    ),
}


def request_fields(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as JSON values."""
    return {
        name: _READERS[name](value) if name in _READERS else value
        for name, value in options.items()
        if value is not None
    }


COLUMNS = [
    option("data", "COLUMN", "The observations, by name or position. Repeat for rows.", list[str]),
    option("weights", "COLUMN", "How often each value occurred."),
    option("event", "COLUMN", "1 where the value was seen, 0 where it is right-censored."),
    option("right_censored", "COLUMN", "1 where the true value is above this one."),
    option("left_censored", "COLUMN", "1 where the true value is at or below this one."),
    option("upper", "COLUMN", "The true value lies in (data, upper]."),
    option("truncated_below", "COLUMN|X", "Only values above this were recorded."),
    option("truncated_above", "COLUMN|X", "Only values at or below this were recorded."),
    option("successes", "COLUMN", "With --trials, in place of --data for bernoulli."),
    option("trials", "COLUMN|N", "The trials behind each count."),
    option("exposure", "COLUMN|X", "The time or space behind each count."),
]
CONSTANTS = [
    option("threshold", "X", "Where a generalized-pareto starts.", float),
    option("components", "N", "How many components a mixture has.", int),
    option("categories", "A,B", "Labels that are possible though unseen.", list[str]),
]
LAYOUT = [
    option("sheet", "NAME", "The workbook's sheet."),
    option("separator", "NAME", "comma, semicolon, tab, pipe, space or none."),
    option("decimal", "NAME", "The decimal mark: point or comma."),
    option("header_row", "N", "The row that names the columns; 0 for none.", int),
    option("skip_rows", "N,N", "Rows that are not data.", list[str]),
    option("totals", "ACTION", "skip or keep the rows that look like totals."),
]
ESTIMATION = [
    option("fixed", "NAME=VALUE", "Hold a parameter at a value. Repeat for more.", list[str]),
    option("prior", "NAME=MODEL", "As in p=beta:alpha=2,beta=5. Repeat for more.", list[str]),
    option("smoothing", "K", "How many observations the MAP imagines; 1 by default.", float),
    option("confidence", "P", "The level of the intervals; 0.95 by default.", float),
    option("interval_method", "NAME", "auto, profile or wald."),
]
COMMON = [
    option("quantiles", "P,P", "Probabilities whose quantiles to estimate.", list[str]),
    option("seed", "N", "For anything random.", int),
]

Url = Annotated[
    str | None,
    typer.Option("--url", metavar="URL", help="Ask this server, with the key in MLE_API_KEY."),
]
Json = Annotated[bool, typer.Option("--json", help="Print the whole answer as JSON.")]
