"""`POST /fit/{family}/groups`."""

from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from service.schemas.base import check_count, reject
from service.schemas.columns import _read_labels as read_labels
from service.schemas.fit import FitOptions
from service.schemas.limits import MOST_GROUPS
from service.schemas.observations import Observations

Label = str | int


class Grouping(NamedTuple):
    """The distinct labels in order of first appearance, and each row's position among them."""

    labels: list[Label]
    index: NDArray[np.integer]


def _read_grouping(value: Any) -> Grouping:
    if not isinstance(value, Grouping):
        # Integer ids come back as they were sent; any other mixture of labels becomes text.
        is_ids = isinstance(value, list) and _are_ids(value)
        rows = value if is_ids else read_labels(value)
        positions = {label: position for position, label in enumerate(dict.fromkeys(rows))}
        index = np.fromiter(map(positions.__getitem__, rows), np.intp, len(rows))
        value = Grouping(list(positions), index)
    check_count(len(value.labels), MOST_GROUPS, "groups")
    return value


def _are_ids(labels: list[Any]) -> bool:
    return set(map(type, labels)) == {int} and -(2**63) <= min(labels) <= max(labels) < 2**63


def _label_each_row(grouping: Grouping) -> list[Label]:
    return [grouping.labels[position] for position in grouping.index]


Groups = Annotated[
    Grouping,
    PlainValidator(_read_grouping, json_schema_input_type=list[str | float | bool]),
    PlainSerializer(_label_each_row),
]


class GroupsRequest(FitOptions, Observations):
    """Observations with a label for each row, and how to fit every group."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "data": [12, 30, 15, 41, 11, 35, 17],
                    "groups": ["a", "b", "a", "b", "a", "b", "a"],
                }
            ]
        }
    )

    groups: Groups | None = None
    """Each row's label. With `trials` or `exposure`, each row is its own group by default."""
    include: list[Literal["intervals", "posterior"]] = Field(  # type: ignore[assignment]
        default_factory=lambda: ["intervals"],  # type: ignore[arg-type]
        fail_fast=True,
    )
    """What to work out beside the estimates; `["intervals"]` by default."""

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.groups is None:
            if self.trials is None and self.exposure is None:
                reject("Send `groups`, a label for each row", "groups")
            check_count(self.row_count, MOST_GROUPS, "groups")
        elif len(self.groups.index) != self.row_count:
            reject(f"This list needs one label for each of the {self.row_count} rows", "groups")
        return self
