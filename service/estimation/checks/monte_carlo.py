"""A p-value from simulated statistics, which stops early once the verdict is clear."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from service.families.family import Family
from service.families.values import Values
from service.numerics.arrays import Array

# Work is counted in values of a sample with a closed-form estimate, and never by a clock, so that
# equal requests get equal answers. A test may stop after so many refits, if they took this much.
_ENOUGH_WORK = {39: np.inf, 99: 1e7, 199: 2e6, 499: 2e6, 999: 0}
_LITTLE_WORK = 99_000
_BLOCK = 2**16
_FEWEST_REFITS = 19


class Significance(NamedTuple):
    p_value: float
    refits: int


def significance(
    observed: float, simulate: Callable[[int], Array], width: int, effort: float = 1
) -> Significance | None:
    """`simulate` gives statistics of samples of `width` values, and NaN for one with no estimate.

    Those are left out, as the real sample would have been. None if hardly any remain. An early
    stop with a large p-value cannot raise the rate of false alarms (Besag and Clifford's rule).
    """
    simulated, block = np.empty(0), max(_BLOCK // width, 1)
    for stage, enough in _ENOUGH_WORK.items():
        work = stage * width * effort
        if work < min(_LITTLE_WORK, enough):
            continue
        counts = np.diff([*range(len(simulated), stage, block), stage])
        simulated = np.concatenate([simulated, *(simulate(int(count)) for count in counts)])
        refits = np.count_nonzero(~np.isnan(simulated))
        # Counts often repeat the observed statistic, to within the solver's precision.
        worse = np.count_nonzero(simulated >= observed * (1 - 1e-6) - 1e-9)
        is_accepted = worse >= max(10, 0.15 * refits)
        is_rejected = refits >= 90 and observed > 3 * np.nanmax(simulated)
        if is_accepted or work >= enough * (0.1 if is_rejected else 1):
            break
    if refits < _FEWEST_REFITS:
        return None
    return Significance((worse + 1) / (refits + 1), int(refits))


def has_shortcut(family: Family, sample: Values) -> bool:
    """Whether samples like this one are fitted without the general solver."""
    is_plain = getattr(sample, "is_plain", True)
    solves = family.solves_fixed or not family.fixed
    return is_plain and solves and type(family).estimate is not Family.estimate


def effort(family: Family, sample: Values) -> float:
    """The work of a refit, for each value."""
    if has_shortcut(family, sample):
        return 1
    searches = sum(family.row_parameters[row].rough for row in family.free_rows)
    return (1 + 5 * family.parameter_count**2) * 10.0**searches
