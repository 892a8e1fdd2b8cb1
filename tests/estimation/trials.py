"""Random models, and samples from them recorded in random ways."""

from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from service.estimation.sample import Sample
from service.families.registry import FAMILIES
from service.families.univariate import Univariate


class Dice(np.random.Generator):
    def spanning(self, low, high, size=None):
        """Uniform in the logarithm."""
        return np.exp(self.uniform(np.log(low), np.log(high), size))

    def whole(self, low, high):
        return int(self.spanning(low, high + 1))


def _location_scale(dice):
    return {"location": dice.normal(0, 5), "scale": dice.spanning(0.1, 10)}


def _shape_and(name, lowest, highest):
    return lambda dice: {"shape": dice.spanning(lowest, highest), name: dice.spanning(0.1, 10)}


def _mixture(dice, prefix="", unit=1.0):
    components = dice.choice([2, 2, 2, 3])
    return {
        "weights": list(dice.dirichlet(np.full(components, 3))),
        f"{prefix}means": np.sort(dice.normal(0, dice.choice([1, 3, 6]), components)) * unit,
        f"{prefix}variances": dice.spanning(0.2, 5, components) * unit**2,
    }


# A one-dimensional family joins the sweep with a line here.
MODELS = {
    "bernoulli": lambda dice: {"p": dice.beta(0.7, 0.7)},
    "binomial": lambda dice: {"p": dice.beta(0.7, 0.7), "trials": dice.whole(2, 2000)},
    "beta-binomial": lambda dice: {
        "p": dice.beta(1.5, 1.5),
        "concentration": dice.spanning(0.3, 300),
        "trials": dice.whole(3, 100),
    },
    "poisson": lambda dice: {"rate": dice.spanning(0.05, 1e4)},
    "zero-inflated-poisson": lambda dice: {
        "rate": dice.spanning(0.3, 100),
        "inflation": dice.uniform(0.01, 0.9),
    },
    "geometric": lambda dice: {"p": dice.spanning(1e-4, 0.95)},
    "negative-binomial": lambda dice: {
        "mean": dice.spanning(0.3, 1000),
        "size": dice.spanning(0.1, 300),
    },
    "normal": lambda dice: {"mean": dice.normal(0, 5), "variance": dice.spanning(0.01, 100)},
    "lognormal": lambda dice: {"log_mean": dice.normal(), "log_variance": dice.spanning(1e-3, 20)},
    "exponential": lambda dice: {"rate": dice.spanning(0.1, 10)},
    "gamma": _shape_and("rate", 0.1, 1000),
    "inverse-gamma": _shape_and("scale", 0.2, 1000),
    "weibull": _shape_and("scale", 0.2, 50),
    "log-logistic": _shape_and("scale", 0.3, 50),
    "pareto": _shape_and("scale", 0.3, 30),
    "inverse-gaussian": _shape_and("mean", 0.05, 500),
    "beta": lambda dice: {"alpha": dice.spanning(0.2, 300), "beta": dice.spanning(0.5, 300)},
    "uniform": lambda dice: dict(
        zip(("lower", "upper"), np.sort(dice.normal(0, 5, 2)), strict=True)
    ),
    "laplace": _location_scale,
    "logistic": _location_scale,
    "gumbel": _location_scale,
    "student-t": lambda dice: _location_scale(dice) | {"df": dice.spanning(0.5, 100)},
    "gev": lambda dice: _location_scale(dice) | {"shape": dice.triangular(-0.9, 0, 1.5)},
    "generalized-pareto": lambda dice: {
        "scale": dice.spanning(0.1, 10),
        "shape": dice.triangular(-0.9, 0, 2),
    },
    "normal-mixture": _mixture,
    "lognormal-mixture": lambda dice: _mixture(dice, "log_", 0.4),
}

CENSORINGS = ("none", "none", "right", "random", "left", "interval", "buckets")
TRUNCATIONS = ("none",) * 5 + ("below", "above", "both", "staggered")


@dataclass
class Trial:
    family: Univariate
    truth: np.ndarray
    sample: Sample
    unit: float  # a power of 2, so that rescaling rounds nothing
    label: str

    @property
    def rescaled(self):
        columns = {name: getattr(self.sample, name) for name in ("x", "upper", "below", "above")}
        return replace(
            self.sample, **{k: c * self.unit for k, c in columns.items() if c is not None}
        )


def trial_of(name, seed, largest_n):
    dice = Dice(np.random.PCG64([crc32(name.encode()), seed]))
    parameters = MODELS[name](dice)
    family = FAMILIES[name].shaped_like(parameters)
    truth = np.hstack([parameters[p.name] for p in family.parameters]).astype(float)
    # Small samples are where searches go wrong, so they get most of the trials.
    n = round(3 * (largest_n / 3) ** dice.random() ** 2) * getattr(family, "components", 1) ** 2
    n = min(n, largest_n)
    censoring, truncation = dice.choice(CENSORINGS), dice.choice(TRUNCATIONS)
    share = dice.uniform(0.05, 0.95)

    def quantile(levels):
        return family.quantile(np.atleast_2d(levels), truth[:, None, None])

    x, below, above = _truncated(quantile, dice, n, truncation, family.discrete)
    sample = Sample(x, below=below, above=above)
    if censoring != "none":
        sample.x, sample.upper = _censored(x, dice, censoring, share, family.discrete)
    has_unit = not family.discrete and family.support.upper == np.inf
    unit = 2.0 ** dice.integers(-332, 333) if has_unit else 1.0
    label = f"{name} {seed}: n {n}, censoring {censoring} {share:.0%}, truncation {truncation}"
    if seed % 7 == 3 and len(family.parameters) > 1:
        held = dice.choice(list(family.rows))
        family, unit = family.holding({held: np.asarray(parameters[held])}), 1.0
        label += f", {held} fixed"
    return Trial(family, truth, sample, unit, label)


def _truncated(quantile, dice, n, truncation, discrete):
    """Values from inside a window, and its two ends."""
    low = dice.uniform(0, 0.6, n if truncation == "staggered" else 1)
    high = dice.uniform(0.7, 1, 1)
    has_low, has_high = (
        truncation in ("below", "both", "staggered"),
        truncation in ("above", "both"),
    )
    x = quantile(dice.uniform(low * has_low, high if has_high else 1, n))
    return x, quantile(low) - discrete if has_low else None, quantile(high) if has_high else None


def _censored(x, dice, censoring, share, discrete):
    """The two ends of what is recorded, when about `share` of the values are censored."""

    def level(shares):
        return np.quantile(x, shares, method="lower" if discrete else "linear")

    if censoring == "left":
        hidden = x <= level(share)
        return np.where(hidden, -np.inf, x), np.where(hidden, level(share), x)
    if censoring in ("right", "random"):
        shares = share if censoring == "right" else dice.beta(2 * share, 2 - 2 * share, x.shape)
        limit = level(1 - shares)
        return np.minimum(x, limit), np.where(x > limit, np.inf, x)
    fences = np.hstack([-np.inf, np.unique(level(dice.random(dice.whole(2, 30)))), np.inf])
    bucket = np.searchsorted(fences, x)
    hidden = dice.random(x.shape) < (share if censoring == "interval" else 1)
    return np.where(hidden, fences[bucket - 1], x), np.where(hidden, fences[bucket], x)
