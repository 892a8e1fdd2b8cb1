"""How people write numbers and gaps in a cell. The patterns suit both Python and Polars."""

import re
from typing import Literal

import polars as pl

Mark = Literal["point", "comma"]

# A label such as "None" or "null" may be meant, so labels have fewer ways to be missing.
MISSING_LABELS = ("", "NA")
MISSING_NUMBERS = ("", "na", "n/a", "#n/a", "nan", "null")

SPACING = " \u00a0\u202f\u2009'’"
MINUS_SIGNS = "−–"
TRUTH_WORDS = ("true", "false", "yes", "no")


def number_pattern(decimal_mark: str, group_marks: str) -> str:
    """Digits are grouped in threes, or as in India (12,34,567)."""
    group = f"[{group_marks}]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    whole += rf"|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    mark = f"[{decimal_mark}]"
    digits = rf"(?:{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+"
    return rf"^[-+{MINUS_SIGNS}]?(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


WITH_POINT = number_pattern(".", "," + SPACING)
WITH_COMMA = number_pattern(",", "." + SPACING)
_NUMBER = re.compile(f"{WITH_POINT}|{WITH_COMMA}")
_WITH_UNIT = re.compile(r"-?[$€£¥] ?[\d.,]+|-?[\d.,]+(\s?[%$€£¥]|\s[^\d\s]{1,4})")
_FLAWED_NUMBER = re.compile(r"\W*\d(?!.*[^\W\d]{3})|[-–—?.*]+$")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.match(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_NUMBERS


def is_value(cell: str) -> bool:
    """Whether a cell is a number or stands for one (<5, 12 kg, ?, a date), rather than a name."""
    return is_number(cell) or bool(_FLAWED_NUMBER.match(cell))


def is_mostly_numbers(cells: list[str]) -> bool:
    """Amounts such as $5 count, so that their column is refused rather than overlooked."""
    filled = [cell for cell in cells if not is_missing(cell)]
    numbers = [cell for cell in filled if is_number(cell) or _WITH_UNIT.fullmatch(cell)]
    return 2 * len(numbers) >= len(filled) > 0


def evident_marks(cells: pl.Series) -> list[Mark]:
    """The marks that some cells need, the one that more of them need first."""
    point, comma = cells.str.contains(WITH_POINT), cells.str.contains(WITH_COMMA)
    needed: dict[Mark, int] = {
        "point": int((point & ~comma).sum()),
        "comma": int((comma & ~point).sum()),
    }
    return sorted(filter(needed.get, needed), key=lambda mark: -needed[mark])
