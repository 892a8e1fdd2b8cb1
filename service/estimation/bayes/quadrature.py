"""Adaptive integration of many functions of one variable, each known by its logarithm.

A line is covered by panels, which are split where they are inexact and added where an end still
matters. A panel interpolates the logarithm where it can: that of a posterior is nearly a parabola,
so one panel often spans all of it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebint, chebval, chebvander

from service.numerics.arrays import Array, Mask, Rows

# ln f at points of shape (points, panels), given the line that each panel lies on.
LogFunction = Callable[[Array, Array], Array]

NEGLIGIBLE = 1e-6
_ROUNDS = 70
_MOST_PANELS = 300  # on one line
_GROWTH = 2
_TRUSTED = 0.1  # a larger estimate of an error says nothing about its size

NODES = -np.cos(np.linspace(0, np.pi, 9))
# The interpolant is integrated on a finer grid, by Fejér's rule.
GRID = -np.cos(np.pi * (np.arange(48) + 0.5) / 48)
_SERIES = np.linalg.inv(chebvander(NODES, len(NODES) - 1))
_ONTO_GRID = chebvander(GRID, len(NODES) - 1) @ _SERIES
_LAST_TERMS = chebvander(GRID, len(NODES) - 1)[:, -2:] @ _SERIES[-2:]
_GRID_SERIES = np.linalg.inv(chebvander(GRID, len(GRID) - 1))
ANTIDERIVATIVE = chebint(_GRID_SERIES, lbnd=-1)
WEIGHTS: Array = chebval(1, ANTIDERIVATIVE)


class Panels(NamedTuple):
    """The panels are the last axis of each field."""

    line: Array
    ends: Array  # (2, panels)
    logs: Array  # ln f at NODES
    log_mass: Array
    shape: Array  # f on GRID, as a density of integral 1 on [−1, 1]
    error: Array  # relative to the mass

    def take(self, kept: Rows | Mask) -> "Panels":
        return Panels(*(field[..., kept] for field in self))

    def at(self, places: Array) -> Array:
        """The points that places in [−1, 1] stand for: (places, panels)."""
        return _points(self.ends, places)

    def log_totals(self, count: int) -> Array:
        top = np.full(count, -1e300)
        np.maximum.at(top, self.line, self.log_mass)
        return top + np.log(np.bincount(self.line, np.exp(self.log_mass - top[self.line]), count))

    def outer_logs(self, side: int, nodes: int = 2) -> tuple[Array, Array]:
        """ln f at the left or right end, and the rate at which it falls over the last nodes."""
        last, inner = (-1, -1 - nodes) if side else (0, nodes)
        distance = (self.ends[1] - self.ends[0]) * (1 + NODES[nodes]) / 2
        return self.logs[last], (self.logs[inner] - self.logs[last]) / distance


@dataclass(frozen=True, eq=False)
class Lines:
    """Functions to integrate. The lines are the last axis of each array."""

    function: LogFunction
    breaks: Array  # the first panels' ends, around each place where mass is expected; or NaN
    limits: Array  # (2, lines), past which the function cannot be evaluated
    tolerance: Array  # of each interpolant; its integral is a digit or two better
    floor: Array  # a log-mass that is too small to matter at all
    abandoned: Callable[[], Mask]  # the lines that may take no more work
    # ln of the factor by which mass at these points matters more than elsewhere.
    importance: LogFunction | None = None

    def cover(self) -> tuple[Panels, Mask]:
        """The final panels, and the lines on which the tolerance was met."""
        count = len(self.floor)
        breaks = np.sort(np.clip(self.breaks, *self.limits), axis=0)
        index, line = np.nonzero(breaks[1:] > breaks[:-1])
        live = self._measured(line, np.array([breaks[index, line], breaks[index + 1, line]]))
        span = np.array([breaks[0], np.fmax.reduce(breaks)])
        done, met = [], np.ones(count, dtype=bool)
        for left in range(_ROUNDS, -1, -1):
            split, grow = self._wanting(live, span)
            wanting = np.bincount(live.line, split | grow[0] | grow[1], count) > 0
            allowed = (np.bincount(live.line, minlength=count) < _MOST_PANELS) & (left > 0)
            allowed &= ~self.abandoned()
            met &= allowed | ~wanting
            going = (wanting & allowed)[live.line]
            done.append(live.take(~going) if going.any() else live)
            if not going.any():
                break
            new = self._measured(*self._successors(live, split & going, grow & going, span))
            live = _joined([live.take(going & ~split), new])
        return _joined(done), met

    def log_integrals(self) -> Array:
        """Past a limit, f is taken to fall on at the same rate, for as far again at the most."""
        panels, _ = self.cover()
        log_mass = panels.log_mass
        for side, limit in enumerate(self.limits[:, panels.line]):
            if (last := panels.ends[side] == limit).any():
                height, decay = panels.outer_logs(side)
                rest = height - np.log(np.fmax(decay, 1 / np.abs(limit)))
                log_mass = np.where(last, np.logaddexp(log_mass, rest), log_mass)
        return panels._replace(log_mass=log_mass).log_totals(len(self.floor))

    def _wanting(self, panels: Panels, span: Array) -> tuple[Mask, Mask]:
        """The panels to split, and for each side those to be followed by another."""
        line, ends = panels.line, panels.ends
        totals, log_width = panels.log_totals(len(self.floor))[line], np.log(ends[1] - ends[0])
        gain = np.zeros((2, 1)) if self.importance is None else self.importance(ends, line)
        share = np.exp(np.minimum(panels.log_mass - totals + gain.max(axis=0), 0))
        split = panels.error * share > self.tolerance[line]
        if split.any():
            # A peak between two nodes rises above them by less than they differ from the others.
            finite = np.where(panels.logs > -np.inf, panels.logs, np.nan)
            spread = np.fmax.reduce(finite) - np.fmin.reduce(finite)
            hidden = panels.logs.max(axis=0) + np.where(spread > 0, spread, np.inf) + log_width
            doubt = np.where(
                panels.error < _TRUSTED, panels.log_mass + np.log(panels.error), hidden
            )
            split &= doubt > self.floor[line]
            split &= ends[1] - ends[0] > 1e-13 * np.abs(ends).max(axis=0)
        beyond = panels.logs[[0, -1]] + log_width + gain - totals
        is_open = (ends == span[:, line]) & (ends != self.limits[:, line])
        return split, is_open & ~(beyond < np.log(NEGLIGIBLE))

    def _successors(
        self, panels: Panels, split: Mask, grow: Mask, span: Array
    ) -> tuple[Array, Array]:
        """The lines and ends of the next panels. `span` is widened to include them."""
        (low, high), line = panels.ends[:, split], panels.line[split]
        lines, ends = [line, line], [[low, (low + high) / 2], [(low + high) / 2, high]]
        for side, outward in enumerate((-_GROWTH, _GROWTH)):
            (low, high), line = panels.ends[:, grow[side]], panels.line[grow[side]]
            start = span[side, line]
            span[side, line] = np.clip(start + outward * (high - low), *self.limits[:, line])
            lines.append(line)
            ends.append([start, span[side, line]][:: 1 if side else -1])
        return np.concatenate(lines), np.hstack(ends)

    def _measured(self, line: Array, ends: Array) -> Panels:
        logs = self.function(_points(ends, NODES), line)
        logs = np.where(np.isfinite(logs), logs, -np.inf)
        top = np.maximum(logs.max(axis=0), -1e300)
        lowered = logs - top
        shape = np.exp(_ONTO_GRID @ lowered)
        error = WEIGHTS @ (shape * np.abs(_LAST_TERMS @ lowered))
        error += np.abs(_GRID_SERIES[-2:] @ shape).sum(axis=0)
        mass = WEIGHTS @ shape
        error /= mass
        # Beside a zero, or a very steep fall, f itself is smoother than its logarithm.
        rough = np.flatnonzero(~(error < self.tolerance[line]))
        heights = np.exp(lowered[:, rough])
        plain = _ONTO_GRID @ heights
        plain_mass = WEIGHTS @ plain
        plain_error = WEIGHTS @ np.abs(_LAST_TERMS @ heights) / plain_mass
        better = ~(error[rough] < np.minimum(plain_error, _TRUSTED))
        rough = rough[better]
        shape[:, rough], mass[rough] = plain[:, better], plain_mass[better]
        error[rough] = plain_error[better]
        log_mass = top + np.log(mass * (ends[1] - ends[0]) / 2)
        return Panels(line, ends, logs, log_mass, shape / np.maximum(mass, 1e-300), error)


def _points(ends: Array, places: Array) -> Array:
    return np.asarray(ends[0] + (ends[1] - ends[0]) * ((1 + places[:, None]) / 2))


def _joined(parts: list[Panels]) -> Panels:
    return Panels(*(np.concatenate(fields, axis=-1) for fields in zip(*parts, strict=True)))
