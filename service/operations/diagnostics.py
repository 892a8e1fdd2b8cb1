"""The `goodness_of_fit` and `plot` of a single fit, with the warnings that explain them."""

from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np

from service.estimation.checks import goodness, labels
from service.estimation.checks.plot import plot
from service.estimation.checks.records import Records
from service.estimation.fit import Fit
from service.estimation.sample import Sample
from service.families.categorical import Categorical
from service.families.family import Family, Model
from service.families.univariate import Univariate
from service.numerics.arrays import Theta

_REJECTED_BELOW = 0.05

Warnings = list[dict[str, str]]


def diagnostics(fit: Fit, include: Collection[str], seed: int) -> dict[str, Any]:
    """The fields that `include` asks for, and `warnings`."""
    warnings: Warnings = []
    result: dict[str, Any] = {"warnings": warnings}
    if "goodness_of_fit" in include:
        result["goodness_of_fit"] = goodness_of_fit(fit, seed, warnings)
    if "plot" in include:
        result["plot"] = _plot_of_estimates(fit, warnings)
    return result


def warn(warnings: Warnings, code: str, detail: str) -> None:
    warnings.append({"code": code, "detail": detail})


def goodness_of_fit(fit: Fit, seed: int, warnings: Warnings) -> dict[str, Any] | None:
    family, test = fit.family, None
    reason = "The data are too few, or take too few values, to contradict the fitted parameters."
    if not fit.mle.found[0]:
        reason = "There is no MLE to test."
    elif not isinstance(family, Categorical):
        test = _anderson_darling(fit, seed, warnings)
    elif family.fixed:
        test = _test_of_labels(family, fit, seed)
    else:
        reason = "Estimated shares fit any counts exactly. To test given ones, put `p` in `fixed`."
    if test is None:
        warn(warnings, "no_test", reason)
        return None
    warn_of_fractions(warnings, fit)
    if test["p_value"] <= _REJECTED_BELOW:
        warn(
            warnings,
            "poor_fit",
            f"The test rejects {family.name} (p = {test['p_value']:.2g}), so distrust its tails "
            "and intervals. A large sample reveals even a small misfit: see the plot for its size.",
        )
    return test


def warn_of_fractions(warnings: Warnings, *fits: Fit) -> None:
    if any(fit.sample.weights is not None and (fit.sample.weights % 1).any() for fit in fits):
        detail = "The p-value takes weights as frequencies, so with fractional ones it is rough."
        warn(warnings, "fractional_weights", detail)


def _anderson_darling(fit: Fit, seed: int, warnings: Warnings) -> dict[str, Any] | None:
    family = fit.family
    if isinstance(family, Univariate):
        records = Records.of(family, cast(Sample, fit.centred))
        verdict = goodness.of_numbers(family, records, fit.centred_mle.theta[:, 0], seed)
    else:
        verdict = goodness.of_rows(family, fit.sample, seed)
    if verdict is None:
        return None
    if verdict.n < fit.sample.n[0] * (1 - 1e-9) - 1:
        detail = (
            f"The test took a random {verdict.n:,.0f} of the observations, since these cannot be "
            "counted in common cells. It may miss a small misfit."
        )
        warn(warnings, "subsampled", detail)
    return {"test": "anderson-darling", **verdict._asdict()}


def _test_of_labels(family: Categorical, fit: Fit, seed: int) -> dict[str, Any] | None:
    counts = family.counts(fit.sample)[:, 0]
    statistic, result = labels.against_shares(counts, fit.mle.theta[:, 0], seed)
    figures = {"test": "likelihood-ratio", "statistic": statistic, "n": counts.sum()}
    return result and figures | result._asdict() | {"grouped": True}


def _plot_of_estimates(fit: Fit, warnings: Warnings) -> dict[str, Any] | None:
    thetas = {"mle": fit.mle.theta, "map": fit.map.theta, "unbiased": fit.unbiased.theta}
    found = {name: (fit.family, t) for name, t in thetas.items() if not np.isnan(t).any()}
    return plot_of(fit, found, warnings)


def plot_of(
    fit: Fit, curves: Mapping[str, tuple[Family, Theta]], warnings: Warnings
) -> dict[str, Any] | None:
    """The observations of `fit` beside the named curves."""
    family = fit.family
    if not isinstance(family, Univariate):
        warn(warnings, "no_plot", f"Only single numbers are plotted, and not {family.name} data.")
        return None
    models = {name: Model(cast(Univariate, own), t[:, 0]) for name, (own, t) in curves.items()}
    series = plot(family, Records.of(family, cast(Sample, fit.sample)), models)
    if series is None:
        warn(warnings, "no_plot", "Censoring hides every value, so there is nothing to draw.")
    return series
