"""A rival to the engine: SciPy's general optimisers on a likelihood built from scipy.stats."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from service.estimation.search.chart import Chart

_SPACING = 1e-5
_OUTSIDE = 1e10


class Distribution:
    """Like a frozen SciPy distribution, which takes longer to make than to evaluate."""

    def __init__(self, name, *arguments, **keywords):
        self.source, self.arguments, self.keywords = getattr(stats, name), arguments, keywords

    def __call__(self, method, x):
        if method == "logpdf" and isinstance(self.source, stats.rv_discrete):
            method = "logpmf"
        return getattr(self.source, method)(x, *self.arguments, **self.keywords)


def _mixed(weights, parts):
    return lambda method, x: special.logsumexp(
        [np.log(w) + part(method, x) for w, part in zip(weights, parts, strict=True)], axis=0
    )


def _zero_inflated_poisson(rate, inflation):
    parts = [Distribution("poisson", mean) for mean in (0, rate)]
    return _mixed([inflation, 1 - inflation], parts)


def _normal_mixture(weights, means, variances):
    return _mixed(weights, list(map(partial(Distribution, "norm"), means, np.sqrt(variances))))


def _lognormal_mixture(weights, log_means, log_variances):
    pairs = zip(np.sqrt(log_variances), np.exp(log_means), strict=True)
    return _mixed(weights, [Distribution("lognorm", s, scale=scale) for s, scale in pairs])


_COMPOSED = {
    "zero-inflated-poisson": _zero_inflated_poisson,
    "normal-mixture": _normal_mixture,
    "lognormal-mixture": _lognormal_mixture,
}


class End(NamedTuple):
    """Where a climb stopped."""

    theta: np.ndarray
    height: float


class Rival:
    def __init__(self, family, sample):
        self.family, self.n = family, sample.x.size
        self.is_rough = any(parameter.rough for parameter in family.parameters)
        x, upper = sample.x[0], (sample.x if sample.upper is None else sample.upper)[0]
        below, above = (
            np.broadcast_to(default if bound is None else bound[0], x.shape)
            for bound, default in ((sample.below, -np.inf), (sample.above, np.inf))
        )
        self.exact = np.unique(x[x == upper], return_counts=True)
        counts = defaultdict(int)
        for cell in np.column_stack([np.maximum(x, below), np.minimum(upper, above)])[x != upper]:
            counts[tuple(cell)] += 1
        for window in zip(below, above, strict=True):
            counts[window] -= 1
        counts.pop((-np.inf, np.inf), None)
        self.cells, self.counts = np.reshape(list(counts), (-1, 2)).T, np.array([*counts.values()])

    def log_likelihood(self, theta):
        """For theta of shape (k, points)."""
        logs = self._distribution(theta[..., None])
        total = logs("logpdf", self.exact[0]) @ self.exact[1]
        if self.counts.size:
            (low, high), (low_tail, high_tail) = (
                logs(method, self.cells[:, None]) for method in ("logcdf", "logsf")
            )
            larger, smaller = np.where(low < low_tail, [high, low], [low_tail, high_tail])
            total = total + (larger + np.log(-np.expm1(smaller - larger))) @ self.counts
        return np.where(np.isfinite(total), total, -np.inf)

    def climb(self, start):
        chart = self._chart(start)
        d = len(chart.rows)
        offsets = _SPACING * np.hstack([np.zeros((d, 1)), np.eye(d), -np.eye(d)])

        def depths(steps):
            heights = self.log_likelihood(chart.at(steps[..., None])[..., 0])
            return np.minimum(-heights / self.n, _OUTSIDE)

        def depth(step):
            return depths(step[:, None])[0]

        def with_slopes(step):
            around = depths(step[:, None] + offsets)
            return around[0], (around[1 : d + 1] - around[d + 1 :]) / (2 * _SPACING)

        if self.is_rough:
            options = {"initial_simplex": 0.3 * np.eye(d + 1, d, -1), "xatol": 1e-6, "fatol": 1e-9}
            result = optimize.minimize(depth, np.zeros(d), method="Nelder-Mead", options=options)
        else:
            options = {"gtol": 1e-8, "maxiter": 30 * d}
            result = optimize.minimize(with_slopes, np.zeros(d), jac=True, options=options)
        theta = chart.at(result.x[:, None])
        return End(theta[:, 0], self.log_likelihood(theta)[0])

    def is_maximum(self, end):
        """Whether climbs from nearby come back, as they do neither to a ridge nor to a slope."""
        starts = self.starts(end.theta, 5, spread=0.1)[1:]
        underflows = (np.abs(end.theta) < 1e-250).any()
        # A probability may run up to 1, where a window leaves nothing to record.
        uppers = np.array([parameter.domain.upper for parameter in self.family.row_parameters])
        at_ends = np.where(uppers - end.theta < 1e-8, uppers, end.theta)
        is_excluded = self.log_likelihood(at_ends[:, None])[0] == -np.inf
        if (
            underflows
            or is_excluded
            or len(starts) < 4
            or not np.all(self.family.admissible(end.theta[:, None], self.n))
        ):
            return False
        return all(self.coincide(end, self.climb(start)) for start in starts) and (
            self.climb(self._off_edges(end.theta)).height < end.height + 1e-6
        )

    def coincide(self, end, other):
        here, there = (
            self.family.canonical(self._off_edges(e.theta)[:, None]) for e in (end, other)
        )
        return (np.abs(self._chart(here[:, 0]).basis_of((there - here)[:, None])) < 2e-3).all()

    def starts(self, centre, count, spread=1.0):
        """The centre and points around it, where the sample is possible."""
        chart = self._chart(centre)
        steps = np.random.default_rng(0).normal(0, spread, (len(chart.rows), 6 * count, 1))
        points = np.column_stack([centre, chart.at(steps)[..., 0]])
        return points[:, self.log_likelihood(points) > -np.inf].T[:count]

    def _off_edges(self, theta):
        """Beside an included edge the slope is too slight to follow, and all places are alike."""
        domains = [parameter.domain for parameter in self.family.row_parameters]
        lowest = [d.unlink(-5.0) if d.includes_lower else -np.inf for d in domains]
        highest = [d.unlink(5.0) if d.includes_upper else np.inf for d in domains]
        return np.clip(theta, lowest, highest)

    def _chart(self, theta):
        return Chart.around(self.family, theta[:, None], self.family.moving_rows)

    def _distribution(self, theta):
        family, parameters = self.family, self.family.nest(theta)
        if family.name in _COMPOSED:
            return _COMPOSED[family.name](**parameters)
        name, arguments = family.about.scipy.split("(", 1)
        names = {"Distribution": Distribution, "sqrt": np.sqrt, "exp": np.exp, "exposure": 1}
        return eval(f"Distribution({name!r}, {arguments}", names | family.constants | parameters)
