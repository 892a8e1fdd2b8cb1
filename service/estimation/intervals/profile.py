"""Profile-likelihood intervals, for parameters and for quantiles."""

import numpy as np
from scipy.special import ndtri, stdtrit

from service.estimation.intervals.contour import trace
from service.estimation.intervals.region import Region, Target
from service.estimation.likelihood import Likelihood
from service.estimation.options import Options
from service.estimation.outcome import Peak
from service.estimation.search.chart import search_domain
from service.estimation.terms import Kind
from service.numerics.arrays import Array, Theta, by_distinct, every, some

_COUNT_ROUNDS = 30
_NARROWEST = 1e-12
# A summary that misjudges a drop by less moves an end by under a thousandth of a standard error.
_SUMMARY_ERROR = 1e-3


def cutoffs(likelihood: Likelihood, options: Options) -> Array:
    """How far ln L falls at the ends of an interval, for each free row of theta and each sample."""
    family, n, confidence = likelihood.family, likelihood.n, options.confidence
    d, level = len(family.moving_rows), (1 + confidence) / 2
    drop = np.full(likelihood.batch, ndtri(level) ** 2 / 2)
    if options.interval_method == "profile":
        return np.tile(drop, (len(family.free_rows), 1))
    # A one-sided observation counts half towards the sample size m.
    one_sided = likelihood.weight(Kind.ABOVE, Kind.AT_MOST)
    m = np.maximum(np.minimum(n - one_sided / 2, 4 * likelihood.informative), max(d, 1))
    freedom = m - d + 1
    if d == 1:  # Bartlett's factor for the exponential
        drop = drop * (1 + 1 / (6 * m))
    else:  # exact for a normal mean, and close for every regular family
        drop = m / 2 * np.log1p(by_distinct(stdtrit, freedom, level) ** 2 / freedom)
    # At an end of the support the drop is exponential rather than half a χ².
    at_endpoint = -np.log1p(-confidence) * m / freedom
    is_endpoint = [family.row_parameters[row].is_endpoint for row in family.free_rows]
    return np.where(np.array(is_endpoint, dtype=bool)[:, None], at_endpoint, drop)


def parameters(likelihood: Likelihood, peak: Peak, drops: Array) -> Array:
    """`drops` has one row for each free row of theta."""
    family, batch = likelihood.family, likelihood.batch
    rows = family.free_rows
    domains = [search_domain(family, row) for row in rows]

    def linked(theta: Theta, columns: Array) -> Array:
        each = [domain.link(theta[row]) for domain, row in zip(domains, rows, strict=True)]
        return np.choose(columns // (2 * batch), each)

    # Shares that add up to 1 cannot be held one by one.
    tied = {family.row_parameters[row].name for row in rows if row not in family.moving_rows}
    held = [None if family.row_parameters[row].name in tied else row for row in rows]
    target = Target(linked, held, [domain.is_logarithmic for domain in domains], is_parameter=True)
    ends = _traced(likelihood, peak, drops, target).ends.reshape(-1, 2, batch)
    intervals = np.repeat(peak.theta[:, None], 2, axis=1)
    for linked_ends, domain, row, is_held in zip(ends, domains, rows, held, strict=True):
        intervals[row] = np.minimum(domain.unlink(linked_ends), 1 if is_held is None else np.inf)
    # An end that is the estimate itself must not be rounded past it.
    np.minimum(intervals[:, 0], peak.theta, out=intervals[:, 0])
    np.maximum(intervals[:, 1], peak.theta, out=intervals[:, 1])
    return intervals


def quantiles(likelihood: Likelihood, peak: Peak, options: Options) -> Array:
    family, probabilities = likelihood.family, options.probabilities
    shape = (len(probabilities), 2, likelihood.batch)
    levels = np.repeat(probabilities, 2 * likelihood.batch)
    # A quantile within about 1/√n of the support's lower end errs as that end does.
    each = cutoffs(likelihood, options)
    nearness = (1 + likelihood.n * probabilities[:, None] ** 2) ** -0.5
    drops = each.min(axis=0) + nearness * np.ptp(each, axis=0)
    if family.discrete:
        return _count_quantiles(likelihood, peak, drops, levels).reshape(shape)
    support = family.support

    def linked(theta: Theta, columns: Array) -> Array:
        return support.link(family.quantile(levels[columns], theta))

    target = Target(linked, [None] * shape[0], [support.is_logarithmic] * shape[0])
    ends = support.unlink(_traced(likelihood, peak, drops, target).ends)
    return np.clip(ends, support.lower, support.upper).reshape(shape)


def _count_quantiles(likelihood: Likelihood, peak: Peak, drops: Array, levels: Array) -> Array:
    """A count's quantile moves in steps, so push the CDF at the present end until the end stays."""
    family, batch = likelihood.family, likelihood.batch
    columns = np.arange(len(levels))
    is_upper = columns // batch % 2 == 1
    ends = family.quantile(levels, peak.theta[:, columns % batch])
    for _ in range(_COUNT_ROUNDS):
        counts = np.clip(ends - ~is_upper, 0, family.ceiling - 1)

        def odds_of_more(theta: Theta, at: Array, counts: Array = counts) -> Array:
            return family.log_survival(counts[at], theta) - family.log_cdf(counts[at], theta)

        target = Target(odds_of_more, [None] * len(drops), [True] * len(drops))
        reached = family.quantile(levels, trace(Region(likelihood, peak, drops, target)).theta)
        wider = np.where(is_upper, reached > ends, reached < ends)
        if not wider.any():
            return ends
        ends = np.where(wider, reached, ends)
    return np.where(wider, np.where(is_upper, family.ceiling, 0), ends)


def _traced(likelihood: Likelihood, peak: Peak, drops: Array, target: Target) -> Region:
    """The ends, found on a large sample's summary if the observations themselves bear them out."""
    region, summary = None, likelihood.summary
    if summary is not likelihood and likelihood.is_summarised_closely:
        region = trace(Region(summary, peak, drops, target))
        points = np.hstack([peak.theta, region.theta])
        errors = likelihood(points) - summary(points)
        region = region if every(np.abs(errors - errors[0]) < _SUMMARY_ERROR) else None
    region = region or trace(Region(likelihood, peak, drops, target))
    # No contour can be traced around a peak that is only a few floats wide.
    widths = np.fmax.reduce(np.abs(peak.axes / peak.theta[:, None]), axis=0)
    if some(narrow := (widths < _NARROWEST) & (widths > 0)):
        region.ends[narrow.any(axis=0)[region.owners]] = np.nan
    return region
