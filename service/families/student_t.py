"""Student's t distribution, with a location and a scale."""

import numpy as np
from scipy.special import gamma, stdtr, stdtrit

from service.families.common.location_scale import (
    LOCATION,
    SCALE,
    LocationScale,
    quartile_range,
    standardised,
    unstandardised,
)
from service.families.common.ranking import leaders, quantiles_of
from service.families.domains import POSITIVE_OR_INFINITE
from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Theta, stack
from service.numerics.logs import LOG_2PI

# From here on the t is the normal to rounding, so the formulas need no case for ∞.
_NORMAL_DF = 1e100
_UNDERFLOW = 1e-290

# Runs among evenly spaced quantiles: a row for each length and half, a column for each place.
_LEVELS = (np.arange(48) + 0.5) / 48
_LENGTHS = np.array([3, 6, 10, 14, 19, 25, 32]).repeat(2)[:, None]
_RUN_STARTS = (np.tile(np.linspace(0, 1, 48).reshape(2, -1), (7, 1)) * (47.99 - _LENGTHS)).astype(
    np.intp
)


class StudentT(LocationScale):
    name = "student-t"
    about = About(
        suits="Symmetric data with outliers or heavy tails: returns, measurement error.",
        density="(1 + z² / df)^(−(df + 1) / 2) / (scale √df B(df / 2, 1 / 2)), "
        "z = (x − location) / scale",
        estimators="Newton's method from several starts. The likelihood is unbounded as scale and "
        "df approach 0, so the MLE is the best interior maximum, or the normal limit. "
        "Cox–Snell correction where df is well determined. Profile intervals.",
        scipy="t(df, loc=location, scale=scale)",
        r="dt((x - location) / scale, df) / scale",
    )
    parameters = (LOCATION, SCALE, Parameter("df", POSITIVE_OR_INFINITE, limit="normal"))
    unbounded = True

    def log_density(self, x: Array, theta: Theta) -> Array:
        df = _finite_df(theta)
        terms = _log_kernel(standardised(x, theta), df)
        terms += _log_constant(df) - np.log(theta[1])
        return terms

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return _log_survival(-standardised(x, theta), _finite_df(theta))

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return _log_survival(standardised(x, theta), _finite_df(theta))

    def standard_quantile(self, probability: Array, theta: Theta) -> Array:
        # Far out the tail is a plain power, f(z) |z| / df, and SciPy's inverse fails.
        df, tail = _finite_df(theta), np.minimum(probability, 1 - probability)
        log_ratio = (_log_constant(df) - np.log(df) / 2 - np.log(tail)) / df  # ln(|z| / √df)
        far = np.copysign(np.sqrt(df) * np.exp(log_ratio), probability - 0.5)
        return np.where(log_ratio > 18, far, stdtrit(theta[2], probability))

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        location, scale, df = theta
        sd = scale / np.sqrt(np.maximum(1 - 2 / df, 0))
        return np.where(df > 1, location, np.nan), np.where(df > 1, sd, np.nan)

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        return unstandardised(random.standard_t(_finite_df(theta), shape), theta)

    def starts(self, values: Values) -> list[Theta]:
        """One for the bulk, one near the normal, and any cluster that comes close to them.

        With df below 1, each tight cluster of values can hold a maximum of its own.
        """
        bulk = values.quantile(0.5), 1.3 * quartile_range(values)
        whole = values.mean, 5 * np.sqrt(values.variance)
        pairs = np.concatenate([[bulk, whole], _clusters(values)])
        candidates, heights = _with_best_df(values, pairs)
        worthy = heights > np.fmax(*heights[:2]) - 1.5 / values.n - 0.03
        worthy &= ~np.tril(heights.T[:, :, None] == heights.T[:, None], -1).any(axis=-1).T
        worthy[:2], heights[:2] = True, np.inf
        return leaders(candidates, heights, worthy, 6)

    def spare_starts(self, values: Values) -> list[Theta]:
        spread = quartile_range(values)
        levels, shares = (0.15, 0.5, 0.85), (0.03, 0.3)
        return [stack(values.quantile(p), s * spread, 0.4 + 2 * s) for p in levels for s in shares]


def _clusters(values: Values) -> Array:
    """The shortest run of each length in each half of the data: (runs, centre and width, batch)."""
    grid = quantiles_of(values.ordered, _LEVELS)
    spans = grid[:, _RUN_STARTS + _LENGTHS] - grid[:, _RUN_STARTS]
    shortest = np.where(spans > 0, spans, np.inf).argmin(axis=-1).T
    runs, samples = np.arange(len(_LENGTHS))[:, None], np.arange(len(grid))
    span = spans[samples, runs, shortest]
    return np.stack([grid[samples, _RUN_STARTS[runs, shortest]] + span / 2, 0.4 * span], axis=1)


def _with_best_df(values: Values, pairs: Array) -> tuple[Theta, Array]:
    """Theta and ln L / n for each pair of a location and a width, which is scale × √df.

    The best df solves ψ((df + 1) / 2) − ψ(df / 2) = mean ln(1 + z² / df), here to about 1%.
    """
    logs = np.array(
        [values.average(np.log1p(standardised(values.x, pair[..., None]) ** 2)) for pair in pairs]
    )
    df = 1 / logs + 1 / (logs + 2.2)
    scales = pairs[:, 1] / np.sqrt(df)
    return stack(pairs[:, 0], scales, df), _log_constant(df) - np.log(scales) - (df + 1) / 2 * logs


def _finite_df(theta: Theta) -> Array:
    return np.minimum(theta[2], _NORMAL_DF)


def _log_kernel(z: Array, df: Array) -> Array:
    """−(df + 1) / 2 × ln(1 + z² / df)."""
    logs = np.log1p(z * z / df)
    overflowed = np.isinf(logs)
    if overflowed.any():
        logs = np.where(overflowed, 2 * np.log(np.abs(z)) - np.log(df), logs)
    logs *= -0.5 * (df + 1)
    return logs


def _log_constant(df: Array) -> Array:
    """ln Γ((df + 1) / 2) − ln Γ(df / 2) − ½ ln(π df), by Stirling's series for large df."""
    half = df / 2
    ratio = np.log(gamma(half + 0.5) / (gamma(half) * np.sqrt(half)))
    large = df > 50
    if large.any():
        u = 1 / (df * df)
        series = (-1 / 4 + u * (1 / 24 + u * (-1 / 20 + u * (17 / 112 - u * 31 / 36)))) / df
        ratio = np.where(large, series, ratio)
    return ratio - LOG_2PI / 2


def _log_survival(z: Array, df: Array) -> Array:
    tail = stdtr(df, -np.abs(z))
    log_tail, far = np.log(tail), tail < _UNDERFLOW
    if far.any():
        log_tail = np.where(far, _log_far_tail(np.abs(z), df), log_tail)
        tail = np.where(far, np.exp(log_tail), tail)
    return np.where(z > 0, log_tail, np.log1p(-tail))


def _log_far_tail(z: Array, df: Array) -> Array:
    """The tail is f(z) (z / df + 1 / z) ₂F₁(½, 1; df / 2 + 1; −df / z²). Here z > 36."""
    series: Array | float = 1.0
    for k in range(6, 0, -1):
        series = 1 - series * (2 * k - 1) / (z * z * (1 + 2 * k / df))
    logs = _log_constant(df) + _log_kernel(z, df) + np.log((z / df + 1 / z) * series)
    return np.where(np.isinf(z), -np.inf, logs)
