"""What a family says about itself and about each of its parameters."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from service.families.domains import Domain


class About(NamedTuple):
    """The text of `GET /families` and of the reference page."""

    suits: str
    density: str
    estimators: str  # how the MLE, the unbiased estimate and the intervals are found, with sources
    scipy: str
    r: str


@dataclass(frozen=True)
class Parameter:
    """A named parameter. It takes one row of theta, or one for each entry if it is not a scalar."""

    name: str
    domain: Domain
    shape: tuple[int, ...] = ()
    labels: tuple[str, ...] | None = None  # the keys of a vector that is written as a map
    # An offset in the data is added to it.
    shifts: bool = False
    # Its logarithm is the location of ln x.
    shifts_logs: bool = False
    # The family that remains when it sits on an edge of its domain, where no outcome is lost.
    limit: str | None = None
    # The part of the domain in which a maximum is sought, if not all of it.
    search: Domain | None = None
    # The likelihood has kinks or ends in it at observed values; see `Univariate.bracket`.
    rough: bool = False
    # It is an end of the support, so its estimate converges at the rate 1/n.
    is_endpoint: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)
