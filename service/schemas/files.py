"""The query string that goes with a file, and `POST /columns`."""

from typing import Annotated, Literal

from pydantic import Field

from service.schemas.base import Name, Request, Response, at_most
from service.schemas.limits import MOST_ROWS_SKIPPED

RowNumber = Annotated[int, Field(ge=0, le=2**31)]


class FileLayout(Request):
    """How to read a file. Each option settles a question that the file itself usually answers."""

    sheet: Name | None = None
    """The workbook's sheet."""
    separator: Literal["comma", "semicolon", "tab", "pipe", "space", "none"] | None = None
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark. The other one may group thousands."""
    header_row: RowNumber | None = None
    """The row that names the columns, from 1; 0 when there is none."""
    skip_rows: Annotated[list[RowNumber], at_most(MOST_ROWS_SKIPPED, "rows")] = Field(
        default_factory=list
    )
    """Rows that are not data, such as a row of units."""
    totals: Literal["skip", "keep"] | None = None
    """What to do with rows that look like totals."""


class FileQuery(FileLayout):
    """A file's commonest query parameters. Any other field of the JSON request may be added."""

    data: list[str] | None = None
    """The column to fit, by name or position; several for `multivariate-normal`."""
    groups: str | None = None
    """The column of group labels, for `/groups`."""
    weights: str | None = None
    event: str | None = None
    right_censored: str | None = None
    left_censored: str | None = None
    upper: str | None = None
    successes: str | None = None
    trials: str | None = None
    """A column or a number, as are `exposure` and the truncation bounds."""
    exposure: str | None = None
    truncated_below: str | None = None
    truncated_above: str | None = None
    quantiles: list[float] | None = None
    include: list[str] | None = None
    """Leave the value empty for an empty list."""
    families: list[str] | None = None
    """For `/compare`."""
    confidence: float | None = None
    smoothing: float | None = None
    fixed: str | None = None
    """A JSON object, or one parameter at a time as `fixed.mean=0`."""
    prior: str | None = None
    """A JSON object."""


class FileColumn(Response):
    name: str
    kind: Literal["number", "text"]
    missing: int
    """How many of the values are null."""
    values: list[float | None] | list[str | None]
    problem: str | None
    """Why a column of mostly numbers is given as text."""


class ColumnsResponse(Response):
    """A file's table, as the fits read it."""

    row_count: int
    truncated: bool
    """Whether the columns hold only the first rows."""
    columns: list[FileColumn]
