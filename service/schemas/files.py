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
