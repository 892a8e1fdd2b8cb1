"""CSV and its relatives, from bytes to a grid of text."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from math import inf

import charset_normalizer
import polars as pl

from service.errors import InvalidRequest
from service.tables.grid import Grid, overflow
from service.tables.limits import check_shape
from service.tables.spelling import is_number
from service.tables.table import HEAD_ROWS, Layout

NO_SEPARATOR = "\x1f"
# In order of preference: a comma also turns up inside numbers and names.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
HEAD_CHARACTERS = 1 << 24
csv.field_size_limit(2**31 - 1)  # The limit on a body bounds a cell.
_LINE = re.compile(r"(?m)^(.*)$")
# Three or more numbers typed on one line, with the same separator throughout.
_LIST = r"\s*+{0}({1}){0}(?:\1{0})++[,;]?\s*+"
_DIGITS = r"(?:[-+.\deE]++|NA|NaN|nan|null)"
_COMMA_LIST = re.compile(_LIST.format(_DIGITS, ", ?"))
_OTHER_LIST = re.compile(_LIST.format(f"{_DIGITS}(?:,{_DIGITS})?+", r"[;\t ] ?"))


def read_delimited(content: bytes, layout: Layout) -> Grid:
    text = _decode(content)
    if re.match(r'\s*(\[\s*)?{\s*"[^"]*"\s*:', text):
        raise InvalidRequest("The file is JSON. Send it as the body, typed application/json.")
    separator = SEPARATORS.get(layout.separator or "", NO_SEPARATOR)
    if hint := re.match(r"sep=([\t;|,])(?=\n)", text):  # Excel's own way to name the separator.
        text = text[hint.end() :]
    if layout.separator is None and not layout.header_row and (column := _list_as_column(text)):
        text, layout = column, replace(layout, separator="none")
    length = (layout.header_row or 0) + 2 * HEAD_ROWS
    lines = [line[1] for line in islice(_LINE.finditer(text, 0, HEAD_CHARACTERS), length)]
    if layout.separator is None:
        separator = hint[1] if hint else _find_separator(lines, layout)
    head = _split(lines, separator)
    width = max([1, *map(len, head)])
    check_shape(text.count("\n"), width)
    return Grid(_parse(text, separator, width), separator, list(map(len, head)))


def _decode(content: bytes) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    # The library's score is for prose; on a table of symbols it would prefer garbled text.
    matches = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=inf)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in (text := str(match)):
        raise InvalidRequest(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, nor Excel, Parquet or Arrow. "
            "Unpack it if it is compressed, or save it as CSV in UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _list_as_column(text: str) -> str | None:
    """A list of numbers with each on a line of its own. Only brackets let it span lines."""
    if bracketed := re.fullmatch(r"\s*+(?:\[|c?\()([^])]*+)[])]\s*+", text):
        text = re.sub(r"\s+", " ", bracketed[1])
    elif text.find("\n") in (-1, len(text) - 1):
        text = re.sub("  +", " ", text)
    if found := _COMMA_LIST.fullmatch(text) or _OTHER_LIST.fullmatch(text):
        return text.strip().rstrip(",;").replace(found[1], "\n")
    start = _COMMA_LIST.match(text) or _OTHER_LIST.match(text)
    if start and "\n" not in text.strip():
        count = start[0].strip().rstrip(",;").count(start[1]) + 1
        raise InvalidRequest(
            f"The list has something other than a number or its separator after entry {count}. "
            "Correct that, or give `separator` if the line is one row of a table."
        )
    return None


def _split(lines: list[str], separator: str) -> list[list[str]]:
    text = io.StringIO("\n".join(lines))
    return list(csv.reader(text, delimiter=separator, skipinitialspace=True))


def _find_separator(lines: list[str], layout: Layout) -> str:
    """The separator that cuts the most rows into the same number of cells."""
    lines = lines[max((layout.header_row or 0) - 1, 0) :]
    lines = [line.strip(" ") for line in lines if line.strip()]
    best, most = NO_SEPARATOR, min(len(lines) - 1, 1)
    for separator in SEPARATORS.values():
        rows = [row for row in _split(lines, separator) if len(row) > 1]
        if separator in ", " and _is_inside_numbers(separator, lines, layout):
            continue
        if separator == " ":  # Names have spaces too, so only rows of numbers are evidence.
            rows = [row for row in rows if best == NO_SEPARATOR and all(map(is_number, row))]
            rows *= 2 * len(rows) > len(lines)
        count = max(Counter(map(len, rows)).values(), default=0)
        if count > most:
            best, most = separator, count
    if best == NO_SEPARATOR and all(len(row) == 1 for row in _split(lines, ",")):
        return "," if any("," in line for line in lines) else best  # Its commas are all quoted.
    return best


def _is_inside_numbers(mark: str, lines: list[str], layout: Layout) -> bool:
    """Whether lines such as 1,5 or 1 500 are one column: yes, unless the top line has the mark."""
    numbers = [line for line in lines if is_number(line)]
    if not any(mark in line for line in numbers) or 2 * len(numbers) < len(lines) - 3:
        return False
    start = lines.index(numbers[0])
    if (layout.decimal, mark) == ("comma", ","):
        return True
    if start:
        return len(_split([lines[start - 1]], mark)[0]) == 1
    return not all(mark in line for line in numbers)


def _parse(text: str, separator: str, width: int) -> pl.DataFrame:
    schema = {str(index): pl.String for index in range(width)}
    if '"' in text and (f'{separator} "' in text or '" ' in text or '\n "' in text):
        return _parse_untidy(text, separator, schema)
    if separator == " ":
        return _parse_untidy(text, separator, schema)
    try:
        # The blank first line keeps Polars from taking a header such as x^2 for zlib's magic.
        return pl.read_csv(
            ("\n" + text).encode(),
            has_header=False,
            separator=separator,
            schema=schema,
            missing_columns="insert",
        )[1:]
    except pl.exceptions.PolarsError:
        return _parse_untidy(text, separator, schema)


def _parse_untidy(text: str, separator: str, schema: dict[str, type[pl.String]]) -> pl.DataFrame:
    """Slower than Polars, but takes spaces around quotes and 5" pipe, and locates a fault."""
    text = re.sub(rf'" +(?=[{separator.strip(" ")}\n]|$)', '"', text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    width, count, blocks = len(schema), 0, [pl.DataFrame(schema=schema)]
    try:
        while True:
            block = []
            for row in islice(reader, 1 << 16):
                count += 1
                if any(map(str.strip, row[width:])):
                    raise overflow(count)
                block.append(row[:width] + [""] * (width - len(row)))
            if not block:
                return pl.concat(blocks)
            blocks.append(pl.DataFrame(block, schema=schema, orient="row"))
    except csv.Error:
        raise InvalidRequest(
            f"Row {count + 1} has a quote that is not closed at the end of its cell. "
            "Write a quote inside quotes twice."
        ) from None
