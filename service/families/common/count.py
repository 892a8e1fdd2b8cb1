"""What the count families share."""

import numpy as np

from service.families.domains import NON_NEGATIVE, Domain
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Mask
from service.numerics.stirling import deviance, log_peak

# NumPy's Poisson sampler loses accuracy past this mean, where the skewness is only 1e-6.
_NORMAL_FROM = 1e12


class Count(Univariate):
    discrete = True
    concentrates = False
    has_monotone_quantiles = True
    support: Domain = NON_NEGATIVE

    def total_size(self, values: Values) -> Array:
        """Σ weight × trials or exposure."""
        if values.sizes is None and np.ndim(self.size) == 0:
            return values.n * self.size
        return values.total(self.sizes_of(values))

    def undetermined(self, values: Values) -> Mask:
        """Without trials or exposure, the likelihood is level."""
        return np.asarray(self.total_size(values) == 0) & bool(self.free_rows)

    def why_no_maximum(self, values: Values) -> str | None:
        if self.total_size(values).any():
            return None
        return f"Every observation has `{self.size_field}` 0, and so tells nothing. Add others."


def log_poisson(x: Array, mean: Array) -> Array:
    return _log_poisson_peak(x) - deviance(x, mean)


def log_binomial(successes: Array, failures: Array, p: Array, q: Array) -> Array:
    """Two Poisson counts, given their sum. q = 1 − p is passed to its own precision."""
    trials = successes + failures
    both = log_poisson(successes, trials * p) + log_poisson(failures, trials * q)
    return both - _log_poisson_peak(trials)


def _log_poisson_peak(x: Array) -> Array:
    """ln(xˣ e⁻ˣ / x!), which is looked up where many observations share a few values."""
    if x.size > 500 and (largest := x.max()) < x.size / 4 and is_whole(x):
        return _log_poisson_peak(np.arange(largest + 1))[x.astype(np.intp)]
    positive = np.where(x == 0, 1, x)
    return np.where(x == 0, 0, log_peak(positive) - np.log(positive))


def is_whole(x: Array) -> bool:
    """Totals under fractional weights are not, and have the same masses through Γ."""
    return bool((x == np.floor(x)).all())


def draw_poisson(random: np.random.Generator, mean: Array, shape: tuple[int, ...]) -> Array:
    ordinary = mean < _NORMAL_FROM
    counts = random.poisson(np.where(ordinary, mean, 0), shape).astype(float)
    if ordinary.all():
        return counts
    return np.where(ordinary, counts, np.rint(mean + np.sqrt(mean) * random.standard_normal(shape)))


def draw_binomial(
    random: np.random.Generator, trials: Array | float, p: Array, shape: tuple[int, ...]
) -> Array:
    counts = random.binomial(np.asarray(trials, dtype=np.int64), np.nan_to_num(p), shape)
    return np.where(np.isnan(p), np.nan, counts)
