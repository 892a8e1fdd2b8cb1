"""Series of bounded size that show a sample beside fitted distributions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from service.estimation.checks.empirical import Empirical, empirical
from service.estimation.checks.records import Records
from service.estimation.checks.window import Window
from service.families.family import Model
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Mask, quietly
from service.numerics.inversion import smallest_float, smallest_whole

_POINTS = 200
_MOST_BINS = 60
_SIZES = 16
# The histogram leaves out values this many quartile ranges beyond a quartile.
_REACH = 12


class _Seen(NamedTuple):
    """A model as the sample shows it: within its truncation, and averaged over its sizes."""

    model: Model
    window: Window
    # Beside counts, a continuous value is rounded to the nearest whole number.
    shift: float

    @classmethod
    def of(cls, model: Model, records: Records, discrete: bool) -> "_Seen":
        family = model.family
        if records.sizes is not None and family.size_field:
            order = np.argsort(records.sizes)
            levels = (np.arange(_SIZES) + 0.5) / _SIZES * records.n
            rows = order[np.searchsorted(np.cumsum(records.weights[order]), levels)]
            family = family.sized(records.sizes[rows, None])
        shift = 0.5 * (discrete and not family.discrete)
        ends = records.below.min(keepdims=True), records.above.max(keepdims=True)
        return cls(Model(family, model.theta), Window(*(end + shift for end in ends)), shift)

    def cdf(self, x: Array) -> Array:
        family, theta = self.model
        return np.asarray(np.exp(self.window.log_cdf(family, x[None] + self.shift, theta)).mean(0))

    def density(self, x: Array) -> Array:
        (family, theta), (below, above) = self.model, self.window
        if family.discrete or self.shift:
            return np.maximum(self.cdf(x) - self.cdf(x - 1), 0)
        inside = family.support.contains(x) & (x >= below) & (x <= above)
        density = np.zeros(len(x))
        chance = self.window.log_chance(family, theta)
        density[inside] = np.exp(family.log_density(x[inside], theta) - chance)
        return density

    def quantile(self, probabilities: Array) -> Array:
        family, theta = self.model
        if np.isinf(self.window).all() and not (family.discrete or self.shift):
            return family.quantile(probabilities, theta)

        def reached(x: Array) -> Mask:
            return self.cdf(x) >= probabilities

        if family.discrete or self.shift:
            return smallest_whole(reached, probabilities.shape, np.max(family.ceiling))
        return smallest_float(reached, probabilities.shape, -np.inf, np.inf)


@quietly
def plot(
    family: Univariate, records: Records, models: Mapping[str, Model]
) -> dict[str, Any] | None:
    """For observations that were read as those of `family`. None if censoring hides them all."""
    steps, discrete = empirical(family, records), family.discrete
    if not (steps.x.size and steps.cdf[-1] > 0):
        return None
    curves = {name: _Seen.of(model, records, discrete) for name, model in models.items()}
    edges = _edges(records, steps, discrete)
    x = _grid(steps, edges, discrete)
    kept = np.unique(np.linspace(0, len(steps.x) - 1, 2 * _POINTS).astype(np.intp))
    return {
        "discrete": discrete,
        "x": x,
        "curves": [
            {"name": name, "density": curve.density(x), "cdf": curve.cdf(x)}
            for name, curve in curves.items()
        ],
        "histogram": {"edges": edges, "density": np.diff(steps.share_to(edges)) / np.diff(edges)},
        "empirical": {"method": steps.method, "x": steps.x[kept], "cdf": steps.cdf[kept]},
        "qq": _quantile_pairs(steps, records.n, next(iter(curves.values()))),
    }


def _edges(records: Records, steps: Empirical, discrete: bool) -> Array:
    """Freedman–Diaconis bins or finer, each with equally many of the values rounding allows."""
    x = steps.x
    if steps.method == "turnbull" and not records.exact.any() and len(x) > 1:
        count = len(x) if len(x) <= _MOST_BINS + 1 else int(2 * records.n ** (1 / 3)) + 1
        kept = np.linspace(0, len(x) - 1, min(max(count, 2), _MOST_BINS + 1)).astype(np.intp)
        return x[kept] + 0.5 * discrete
    x = np.maximum(x, 0) if discrete else x
    first, third = x[np.searchsorted(steps.cdf, steps.cdf[-1] * np.array([0.25, 0.75]))]
    spread = third - first or x[-1] - x[0] or abs(x[0]) or 1
    x = x[(x >= first - _REACH * spread) & (x <= third + _REACH * spread)]
    span, n = x[-1] - x[0], max(records.n * steps.cdf[-1], 1)
    width = max(min(2 * spread, span / 2.5) / n ** (1 / 3), span / (_MOST_BINS - 1)) or spread
    if discrete:
        unit = 1.0
        width = 1.0 if span < _MOST_BINS / 2 else width
    else:
        is_tied = len(steps.x) < 0.8 * records.weights[records.exact].sum()
        unit = np.diff(x).min() if is_tied and len(x) > 1 else 0.0
    if unit:
        width = unit * np.ceil(width / unit - 1e-9)
    start = min(x[0] - (unit or width * (span == 0)) / 2, np.nextafter(x[0], -np.inf))
    edges = start + width * np.arange(max(np.ceil((x[-1] - start) / width - 1e-9), 1) + 1)
    edges[-1] = max(edges[-1], x[-1])
    return np.unique(edges)


def _grid(steps: Empirical, edges: Array, discrete: bool) -> Array:
    """Even over the histogram, and closer where the data are."""
    even = np.linspace(edges[0], edges[-1], _POINTS * 3 // 4)
    if discrete:
        return np.unique(np.clip(np.round(even), np.ceil(edges[0]), np.floor(edges[-1])) + 0.0)
    crowded = steps.quantile(np.linspace(0, steps.cdf[-1], _POINTS // 4))
    return np.union1d(even, crowded[(crowded > edges[0]) & (crowded < edges[-1])])


def _quantile_pairs(steps: Empirical, n: float, curve: _Seen) -> dict[str, Array]:
    if steps.method == "turnbull":  # the share is known only at the knots
        rises = np.diff(steps.cdf, prepend=0) > 1e-6
        known = rises & (steps.cdf < 1 - 1e-6)
        levels, observed = steps.cdf[known], steps.x[known]
    else:
        count = min(max(round(n), 1), 2**40)
        # Ranks crowd towards both ends, where a fit's faults show.
        shares = (1 - np.cos(np.linspace(0, np.pi, _POINTS))) / 2
        ranks = np.arange(count) if count <= _POINTS else np.unique(np.round(shares * (count - 1)))
        levels = (ranks + 0.5) / count
        levels = levels[levels <= steps.cdf[-1]]
        observed = steps.quantile(levels)
    theoretical = curve.quantile(levels)
    finite = np.isfinite(theoretical)
    return {"theoretical": theoretical[finite], "observed": observed[finite]}
