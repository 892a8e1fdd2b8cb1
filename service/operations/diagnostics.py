"""The `goodness_of_fit` and `plot` of a single fit, with the warnings that explain them."""

from collections.abc import Collection, Mapping
from typing import Any, cast

import numpy as np

from service.estimation import labels
from service.estimation.fit import Fit
from service.estimation.goodness import anderson_darling
from service.estimation.plot import plot
from service.estimation.records import Records
from service.estimation.sample import Sample
from service.families.categorical import Categorical
from service.families.family import Model
from service.families.univariate import Univariate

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
    elif isinstance(family, Univariate):
        test = _test_of_numbers(family, fit, seed, warnings)
    elif isinstance(family, Categorical) and family.fixed:
        test = _test_of_labels(family, fit, seed)
    elif isinstance(family, Categorical):
        reason = "Estimated shares fit any counts exactly. To test given ones, put `p` in `fixed`."
    else:
        reason = f"There is no test for {family.name}. Test each column on its own."
    if test is None:
        warn(warnings, "no_test", reason)
        return None
    warn_of_fractions(warnings, fit)
    if test["p_value"] <= _REJECTED_BELOW:
        warn(
            warnings,
            "poor_fit",
            f"The test rejects {family.name} (p = {test['p_value']:.2g}), so distrust its tails and "
            "intervals. See in the plot whether the misfit matters: large samples reveal small ones.",
        )
    return test


def warn_of_fractions(warnings: Warnings, *fits: Fit) -> None:
    if any(fit.sample.weights is not None and (fit.sample.weights % 1).any() for fit in fits):
        detail = "The p-value takes weights as frequencies, so with fractional ones it is rough."
        warn(warnings, "fractional_weights", detail)


def _test_of_numbers(
    family: Univariate, fit: Fit, seed: int, warnings: Warnings
) -> dict[str, Any] | None:
    records = Records.of(family, cast(Sample, fit.centred))
    verdict = anderson_darling(family, records, fit.centred_mle.theta[:, 0], seed)
    if verdict is None:
        return None
    if verdict.n < records.n - 1 and not np.isclose(verdict.n, records.n):
        warn(
            warnings,
            "subsampled",
            f"The test took a random {verdict.n:,.0f} of the observations, since they differ in "
            "censoring, truncation, trials or exposure. It may miss a small misfit.",
        )
    return {"test": "anderson-darling", **verdict._asdict()}


def _test_of_labels(family: Categorical, fit: Fit, seed: int) -> dict[str, Any] | None:
    counts = family.counts(fit.sample)[:, 0]
    statistic, result = labels.against_shares(counts, fit.mle.theta[:, 0], seed)
    figures = {"test": "likelihood-ratio", "statistic": statistic, "n": counts.sum()}
    return result and figures | result._asdict() | {"grouped": True}


def _plot_of_estimates(fit: Fit, warnings: Warnings) -> dict[str, Any] | None:
    family = fit.family
    if not isinstance(family, Univariate):
        warn(warnings, "no_plot", f"Only single numbers are plotted, and not {family.name} data.")
        return None
    thetas = {"mle": fit.mle.theta, "map": fit.map.theta, "unbiased": fit.unbiased.theta}
    models = {name: Model(family, t[:, 0]) for name, t in thetas.items() if not np.isnan(t).any()}
    return plot_of(Records.of(family, cast(Sample, fit.sample)), models, family.discrete, warnings)


def plot_of(
    records: Records, models: Mapping[str, Model], discrete: bool, warnings: Warnings
) -> dict[str, Any] | None:
    series = plot(records, models, discrete)
    if series is None:
        warn(warnings, "no_plot", "Censoring hides every value, so there is nothing to draw.")
    return series
