"""How to estimate. Fixed parameters are not here but in the family: see `Family.holding`."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from service.families.family import Belief
from service.numerics.arrays import Array


@dataclass(eq=False)
class Options:
    belief: Belief = field(default_factory=lambda: Belief({}))
    confidence: float = 0.95
    interval_method: Literal["auto", "profile", "wald"] = "auto"
    probabilities: Array = field(default_factory=lambda: np.empty(0))  # of the quantiles wanted
