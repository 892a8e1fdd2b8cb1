"""Summaries of estimates, which merge without loss at any scale or offset."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from service.numerics.arrays import Array, quietly

# Sums of squares in this range lost nothing to underflow or overflow.
_SAFE_SQUARES = (1e-250, 1e300)


class Summary(NamedTuple):
    """One entry for each row of a study. Only finite estimates count.

    No square is kept, and the mean is `origin + offset` with one of the estimates as the origin.
    So nothing overflows before the estimates do, and a large mean costs the spread no digits.
    """

    finite: Array
    origin: Array
    offset: Array
    sd: Array  # the root of the mean squared deviation
    farthest: Array  # the largest deviation from the mean of a block
    tallies: Array  # (rows, any): further counts, which merge by addition

    def merge(self, other: "Summary") -> "Summary":
        """Chan's pairwise update, with `hypot` in place of sums of squares."""
        finite = self.finite + other.finite
        mine, theirs = (part.finite / np.maximum(finite, 1) for part in (self, other))
        origin = np.where(self.finite > 0, self.origin, other.origin)
        gap = np.where(other.finite > 0, (other.origin - origin) + (other.offset - self.offset), 0)
        within = np.hypot(np.sqrt(mine) * self.sd, np.sqrt(theirs) * other.sd)
        return Summary(
            finite,
            origin,
            self.offset + theirs * gap,
            np.hypot(within, np.sqrt(mine * theirs) * gap),
            np.maximum(self.farthest, other.farthest),
            self.tallies + other.tallies,
        )

    def to_json(self) -> dict[str, Any]:
        """Python prints floats so that they read back to the same bits."""
        return {name: values.tolist() for name, values in self._asdict().items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Summary":
        return cls(**{name: np.array(values) for name, values in stored.items()})


@quietly
def merged(summaries: Iterable[Summary]) -> Summary:
    """From left to right. Another order would change the last bits."""
    return reduce(Summary.merge, summaries)


@quietly
def moments(estimates: Array) -> Array:
    """The first five fields of a `Summary`, stacked, for estimates of shape (rows, batch)."""
    origin = estimates[:, 0]
    offset, sd, farthest, squares = _about_mean(estimates - origin[:, None])
    fields = np.array([np.full(len(origin), estimates.shape[1]), origin, offset, sd, farthest])
    low, high = _SAFE_SQUARES
    for row in np.flatnonzero(~((low < squares) & (squares < high))):
        fields[:, row] = _careful_moments(estimates[row])
    return fields


def _about_mean(deviations: Array) -> tuple[Array, Array, Array, Array]:
    """The mean, sd, largest deviation and sum of squares along the last axis, which is spent."""
    count = deviations.shape[-1]
    offset = np.add.reduce(deviations, axis=-1) / count
    deviations -= offset[..., None]
    deviations *= deviations
    squares = np.add.reduce(deviations, axis=-1)
    return offset, np.sqrt(squares / count), np.sqrt(deviations.max(axis=-1)), squares


def _careful_moments(estimates: Array) -> tuple[float, ...]:
    """For one row with failures, or at a scale where squares are not safe."""
    estimates = estimates[np.isfinite(estimates)]
    if not len(estimates):
        return (0, 0, 0, 0, 0)
    _, exponent = np.frexp(np.abs(estimates).max())
    scaled = np.ldexp(estimates, -exponent)
    offset, sd, farthest, _ = _about_mean(scaled - scaled[0])
    return (len(estimates), estimates[0], *np.ldexp([offset, sd, farthest], exponent))
