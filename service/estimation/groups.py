"""Ragged groups as a few rectangular batches, so that the batch estimators serve them."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Literal

import numpy as np

from service.estimation.sample import Sample
from service.numerics.arrays import Array, Mask

# The sizes within a batch differ by this factor at most, unless the padding is slight anyway.
_SIZE_RATIO = 1.3
_SLIGHT_PADDING = 2**13
_MOST_CELLS = 2**16
# One long sample can be summarised, which beats being part of a batch.
_FITTED_ALONE = 4096


def batches(sample: Sample, index: Array, usable: Mask) -> Iterator[tuple[Array, Sample]]:
    """Some groups at a time, with their usable observations. A group with none is in no batch.

    `sample` is a batch of one, and `index` holds the group of each of its observations.
    """
    order = np.flatnonzero(usable)
    index = index if len(order) == len(index) else index[order]
    if (index[1:] < index[:-1]).any():
        # Sorting the two as one number is several times faster than a stable argsort.
        order = np.sort(index.astype(np.int64) << 32 | order) & 0xFFFFFFFF
    sizes = np.bincount(index)
    starts = np.cumsum(sizes) - sizes
    for groups in _of_similar_size(sizes):
        steps = np.arange(sizes[groups[-1]])[:, None]
        real = steps < sizes[groups]
        yield groups, _gathered(sample, order[starts[groups] + steps * real].T, real.T)


def _of_similar_size(sizes: Array) -> Iterator[Array]:
    ascending = np.argsort(sizes, kind="stable")
    ordered = sizes[ascending]
    start = int(np.searchsorted(ordered, 1))
    while start < len(ordered):
        smallest = ordered[start]
        rest = ordered[start : start + (_MOST_CELLS // smallest if smallest < _FITTED_ALONE else 1)]
        padding = rest * np.arange(1, len(rest) + 1) - np.cumsum(rest)
        similar = (rest <= _SIZE_RATIO * smallest) | (padding <= _SLIGHT_PADDING)
        count = max(int(np.count_nonzero(similar & (rest < _FITTED_ALONE))), 1)
        yield ascending[start : (start := start + count)]


def _gathered(sample: Sample, positions: Array, real: Array) -> Sample:
    """Padding repeats a group's first observation, at weight zero."""
    order: Literal["F", "C"] = "F" if len(positions) > positions.shape[1] else "C"
    positions = np.asarray(positions, order=order)
    columns = {
        field.name: column[0][positions]
        for field in fields(sample)
        if (column := getattr(sample, field.name)) is not None and column.shape == sample.x.shape
    }
    if not real.all():
        columns["weights"] = np.multiply(real, columns.get("weights", 1.0), order=order)
    return replace(sample, **columns)
