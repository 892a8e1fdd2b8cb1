"""`POST /fit/{family}/groups`."""

import itertools
from collections import defaultdict
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from service.schemas.base import Caveat, Response, check_count, reject
from service.schemas.columns import read_labels
from service.schemas.fit import FitOptions
from service.schemas.limits import MOST_GROUP_QUANTILES, MOST_GROUPS
from service.schemas.model import Figure, Interval, Model
from service.schemas.observations import Observations

Label = str | int


class Grouping(NamedTuple):
    """The distinct labels in order of first appearance, and each row's position among them."""

    labels: list[Label]
    positions: NDArray[np.integer]


def _read_grouping(value: Any) -> Grouping:
    if isinstance(value, Grouping):
        return value
    # Integer ids come back as they were sent; any other mixture of labels becomes text.
    is_ids = isinstance(value, list) and _are_ids(value)
    rows = value if is_ids else read_labels(value)
    places: dict[Label, int] = defaultdict(itertools.count().__next__)
    positions = np.fromiter(map(places.__getitem__, rows), np.intp, len(rows))
    if is_ids and max(map(abs, places)) >= 2**63:  # type: ignore[arg-type]
        return Grouping(list(map(str, places)), positions)
    return Grouping(list(places), positions)


def _are_ids(labels: list[Any]) -> bool:
    return bool(labels) and type(labels[0]) is int and set(map(type, labels)) == {int}


def _label_each_row(grouping: Grouping) -> list[Label]:
    return [grouping.labels[position] for position in grouping.positions]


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
        if self.groups is None and self.trials is None and self.exposure is None:
            reject("Send `groups`, a label for each row", "groups")
        if self.groups is not None and len(self.groups.positions) != self.row_count:
            reject(f"This list needs one label for each of the {self.row_count} rows", "groups")
        count = self.row_count if self.groups is None else len(self.groups.labels)
        check_count(count, MOST_GROUPS, "groups", "groups")
        quantiles = count * len(self.quantiles)
        check_count(quantiles, MOST_GROUP_QUANTILES, "quantiles over all groups", "quantiles")
        return self


# Each list has an item for each group, and null for a group that could not be fitted.
Column = list[Figure]
IntervalColumn = list[Interval | None]
# One word if it holds for every fitted group, else a word for each.
Words = str | list[str | None]


class GroupQuantile(Response):
    probability: float
    value: Column
    interval: IntervalColumn | None = None


class GroupEstimates(Response):
    family: str
    parameters: dict[str, Column | list[Column]]
    log_likelihood: Column
    moments: dict[str, Column]
    quantiles: list[GroupQuantile] | None = None


class GroupMaximumLikelihoodEstimates(GroupEstimates):
    standard_errors: dict[str, Column | list[Column]] | None = None
    intervals: dict[str, IntervalColumn | list[IntervalColumn]] | None = None
    interval_method: Words | None = None


class GroupPosteriorModeEstimates(GroupEstimates):
    prior: dict[str, Model] | None = None
    """The prior that all groups share. Pass it to `/fit` for a new item."""


class GroupUnbiasedEstimates(GroupEstimates):
    methods: dict[str, Words]


class GroupPosteriors(Response):
    means: dict[str, Column | list[Column]]
    intervals: dict[str, IntervalColumn | list[IntervalColumn]]
    prior: dict[str, Model] | None = None


class GroupCaveat(Caveat):
    groups: list[Label] | None = None
    """The groups that it concerns."""


class GroupsResponse(Response):
    """A fit's response with a list in place of each number or pair, aligned with `groups`."""

    family: str
    groups: list[Label]
    """In order of first appearance."""
    n: Column
    parameter_count: list[int]
    aic: Column
    aicc: Column
    bic: Column
    mle: GroupMaximumLikelihoodEstimates
    map: GroupPosteriorModeEstimates
    unbiased: GroupUnbiasedEstimates
    posterior: GroupPosteriors | None = None
    learned_prior: Model | None = None
    """The distribution of the groups' true rates, where one was learned."""
    warnings: list[GroupCaveat]
