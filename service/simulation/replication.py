"""Draws the samples of a chunk, fits them as `/fit` does, and summarises the estimates."""

from functools import lru_cache

import numpy as np

from service.estimation.fit import Fit
from service.families.family import Method
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta, quietly
from service.simulation.study import ESTIMATORS, Span, Study
from service.simulation.summary import Summary, merged, moments

# The columns of `Summary.tallies`. The histogram has a further bin beyond each end.
EXACT, INTERVALS, COVERED, HISTOGRAM = 0, 1, 2, slice(3, None)
_BINS = 60
_FEWEST_PILOTS, _MOST_PILOTS = 8, 1000
_PILOT_VALUES = 100_000
_MARGIN = 0.107  # not a whole number of bins, which would put estimates on the edges
_RETAINED_BYTES = 30 * 2**20


def summarise(study: Study, chunk: Span) -> Summary:
    """Its rows are the quantities of each estimator in turn."""
    # Once it has freed this much in one piece, glibc keeps smaller pieces for reuse. Otherwise
    # each block's arrays are new pages from the kernel, which takes as long as all the rest.
    np.empty(_RETAINED_BYTES, np.uint8)
    return merged(_summary(study, block) for block in chunk.cut(study.block_size(chunk.n)))


def pilot_size(study: Study, n: int) -> int:
    """How many replications settle the edges of the histograms."""
    wanted = min(max(_PILOT_VALUES // (n * study.width), _FEWEST_PILOTS), _MOST_PILOTS)
    return min(wanted, study.replications)


@lru_cache(maxsize=64)
@quietly
def histogram_edges(study: Study, n: int) -> Array:
    """Of shape (quantities, bins + 1). Every process finds the same, from the first samples."""
    blocks = Span(n, 0, pilot_size(study, n)).cut(study.block_size(n))
    fits = (fit for block in blocks if (fit := _fit(study, block)))
    estimates = [study.quantities(theta) for fit in fits for theta in _estimates(fit)]
    pooled = np.hstack([study.truth[:, None], *estimates])
    return np.array([_edges(row[np.isfinite(row)]) for row in pooled])


def _edges(values: Array) -> Array:
    """Equal bins around all but the extremes of the values, and the truth, which comes first."""
    values = values if len(values) else np.zeros(1)
    low, high = np.quantile(values, [0.005, 0.995], method="nearest")
    low, high = min(low, values[0]), max(high, values[0])
    margin = max(_MARGIN * (high - low), _BINS * np.spacing(abs(low)))
    return np.linspace(low - margin, high + margin, _BINS + 1)


def _fit(study: Study, block: Span) -> Fit | None:
    """Samples that `/fit` would refuse, as when a draw underflows to 0, are left out."""
    sample, family = study.sample(block), study.family
    if isinstance(family, Univariate):
        inside = family.support.contains(sample.smallest) & family.support.contains(sample.largest)
        if not inside.any():
            return None
        sample = sample if inside.all() else sample.take(np.flatnonzero(inside))
    return Fit(family, sample, study.options)


def _estimates(fit: Fit) -> tuple[Theta, Theta, Theta]:
    return fit.mle.theta, fit.map.theta, fit.unbiased.theta


@quietly
def _summary(study: Study, block: Span) -> Summary:
    shape = len(ESTIMATORS), len(study.truth)
    fields = np.zeros((len(Summary._fields) - 1, *shape))
    tallies = np.zeros((*shape, HISTOGRAM.start + study.wants_histograms * (_BINS + 2)), np.int64)
    if fit := _fit(study, block):
        thetas = _estimates(fit)
        for index, theta in enumerate(thetas):
            if index and theta is thetas[0]:
                fields[:, index] = fields[:, 0]
                tallies[index, :, HISTOGRAM] = tallies[0, :, HISTOGRAM]
                continue
            estimates = study.quantities(theta)
            fields[:, index] = moments(estimates)
            if study.wants_histograms:
                tallies[index, :, HISTOGRAM] = _counts(estimates, histogram_edges(study, block.n))
            if study.wants_coverage and not index:
                tallies[0, :, INTERVALS], tallies[0, :, COVERED] = _coverage(study, fit, estimates)
        is_exact = fit.unbiased.methods == Method.EXACT.value
        tallies[-1, : len(is_exact), EXACT] = [np.count_nonzero(row) for row in is_exact]
    finite, origin, offset, sd, farthest = fields.reshape(len(fields), -1)
    return Summary(finite, origin, offset, sd, farthest, tallies.reshape(len(finite), -1))


def _coverage(study: Study, fit: Fit, estimates: Array) -> tuple[Array, Array]:
    """How many finite estimates have an interval, and how many of those hold the truth."""
    lower, upper = np.vstack([fit.intervals.parameters, fit.intervals.quantiles]).swapaxes(0, 1)
    given = np.isfinite(estimates) & ~np.isnan(lower) & ~np.isnan(upper) & ~study.is_held[:, None]
    truth = study.truth[:, None]
    return given.sum(axis=1), (given & (lower <= truth) & (truth <= upper)).sum(axis=1)


def _counts(estimates: Array, edges: Array) -> Array:
    low, high, slots = edges[:, :1], edges[:, -1:], _BINS + 2
    bins = np.clip((estimates - low) / (high - low) * _BINS + 1, 0, slots - 1)
    cells = (bins.astype(np.intp) + slots * np.arange(len(edges))[:, None])[np.isfinite(estimates)]
    return np.bincount(cells, minlength=slots * len(edges)).reshape(-1, slots)
