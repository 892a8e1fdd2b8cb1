"""Joins the reports of several batches into one, with a list in place of each number or pair."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from service.numerics.arrays import Array, Mask

_SHARED = ("family", "prior", "probability")
_PAIRS = ("interval", "intervals")


class Part(NamedTuple):
    groups: Array
    """The place of each of the batch's samples among all groups."""
    body: dict[str, Any]
    found: Mapping[str, Mask]
    """For the sections of the body that only some samples have, which ones do."""


def joined(parts: Sequence[Part], count: int) -> dict[str, Any]:
    """A group that is in no part holds null."""
    places, body = [part.groups for part in parts], {}
    for key in parts[0].body:
        present = np.zeros(count, dtype=bool)
        for part in parts:
            present[part.groups] = part.found.get(key, True)
        body[key] = _Joiner(places, present).join(key, [part.body[key] for part in parts])
    return body


class _Joiner(NamedTuple):
    places: list[Array]
    present: Mask

    def join(self, key: str, nodes: Sequence[Any], paired: bool = False) -> Any:
        first, paired = nodes[0], paired or key in _PAIRS
        if key in _SHARED or first is None:
            return first
        if isinstance(first, dict):
            return {name: self.join(name, [n[name] for n in nodes], paired) for name in first}
        if isinstance(first, list):
            return [self.join(key, same) for same in zip(*nodes, strict=True)]
        if np.ndim(first) > 1 + paired:  # a vector parameter
            return tuple(self.join(key, same, paired) for same in zip(*nodes, strict=True))
        if paired:
            return self._pairs(nodes)
        if isinstance(first, np.ndarray) and first.dtype == object:
            return self._words(nodes)
        return self._scattered(nodes, np.empty(len(self.present)), np.nan)

    def _scattered(self, nodes: Sequence[Any], column: Array, gap: Any) -> Array:
        for places, node in zip(self.places, nodes, strict=True):
            column[places] = node
        column[~self.present] = gap
        return column

    def _pairs(self, nodes: Sequence[Array]) -> Array | list[list[float] | None]:
        """A missing interval is null, since [null, null] is one without bounds."""
        pairs = self._scattered(nodes, np.empty((len(self.present), 2)), np.nan)
        missing = np.flatnonzero(np.isnan(pairs[:, 0]) & np.isnan(pairs[:, 1]))
        if not missing.size:
            return pairs
        listed: list[list[float] | None] = pairs.tolist()
        for group in missing.tolist():
            listed[group] = None
        return listed

    def _words(self, nodes: Sequence[Array]) -> str | list[str | None]:
        words = self._scattered(nodes, np.empty(len(self.present), dtype=object), None).tolist()
        distinct: set[str] = set(words) - {None}
        return distinct.pop() if len(distinct) == 1 else list(words)
