"""Answers as tables for people."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from service.cli.layout import DIGITS, MISSING, digits_for, interval, number, say, tabulate
from service.cli.terminal import reworded
from service.schemas.base import Caveat
from service.schemas.compare import Candidate, CompareResponse
from service.schemas.diagnostics import GoodnessOfFit
from service.schemas.families import FamiliesResponse
from service.schemas.fit import FitResponse
from service.schemas.groups import GroupsResponse
from service.schemas.model import Model
from service.schemas.simulation import SimulationRequest, StudyResult, StudyRow

MOST_NAMED = 8  # groups in a warning, or entries of a Model

Path = tuple[Any, ...]
Row = dict[str, str]


def show_families(answer: dict[str, Any]) -> None:
    rows = (
        {
            "family": family.name,
            "parameters": ", ".join(parameter.name for parameter in family.parameters),
            "values": family.support,
        }
        for family in FamiliesResponse.model_validate(answer).families
    )
    tabulate(rows, words=("family", "parameters", "values"))


def show_fit(answer: bytes, confidence: float) -> None:
    fit = FitResponse.model_validate_json(answer)
    say(f"{fit.family}, n = {fit.n:,.10g}", "bold")
    estimate = fit.mle or fit.map
    assert estimate is not None
    paths = [path for path, _ in _entries(estimate.parameters)]
    tabulate(_estimates(fit, paths, (), confidence), words=("quantity", "method"))
    if fit.mle:
        figures = {"log-likelihood": fit.mle.log_likelihood, "AIC": fit.aic, "AICc": fit.aicc}
        figures["BIC"] = fit.bic
        say(", ".join(f"{name} {_score(figure)}" for name, figure in figures.items()))
        if fit.mle.interval_method:
            say(f"Intervals: {fit.mle.interval_method}")
    _show_test(fit.goodness_of_fit)
    _show_warnings(fit.warnings)


def show_groups(answer: bytes, confidence: float) -> None:
    fits = GroupsResponse.model_validate_json(answer)
    say(f"{fits.family}, {len(fits.groups):,} groups", "bold")
    # The last step of each entry's path is the group.
    firsts = {name: _first_group(column) for name, column in fits.mle.parameters.items()}
    paths = [path for path, _ in _entries(firsts)]
    rows = (
        {"group": str(label), "n": f"{fits.n[group]:,.10g}"} | row
        for group, label in enumerate(fits.groups)
        for row in _estimates(fits, paths, (group,), confidence)
    )
    tabulate(rows, words=("group", "quantity", "method"))
    if fits.learned_prior:
        say(f"Learned prior: {fits.learned_prior.family}, {_parameters(fits.learned_prior)}")
    _show_warnings(fits.warnings)


def show_comparison(answer: bytes) -> None:
    comparison = CompareResponse.model_validate_json(answer)
    criterion = comparison.criterion.upper().replace("CC", "Cc")

    def row(candidate: Candidate) -> Row:
        return {
            "family": candidate.family,
            criterion: _score(getattr(candidate, comparison.criterion)),
            "weight": f"{candidate.weight:.3f}",
            **{f"q[{q.probability}]": number(q.value) for q in candidate.quantiles or ()},
            "parameters": _parameters(candidate),
        }

    rows = list(map(row, comparison.ranking))
    if empirical := comparison.empirical_quantiles:
        rows.append({"family": "(the data)"})
        rows[-1] |= {f"q[{q.probability}]": number(q.value) for q in empirical}
    rounding = ", with continuous families fitted on rounding cells" * comparison.rounded
    say(f"Best first, n = {comparison.n:,.10g}{rounding}", "bold")
    tabulate(rows, words=("family", "parameters"))
    _show_test(comparison.goodness_of_fit)
    for skipped in comparison.skipped:
        say(f"Skipped {skipped.family}: {skipped.detail}", "dim")
    _show_warnings(comparison.warnings)


def show_study(request: SimulationRequest, result: StudyResult) -> None:
    def row(study: StudyRow) -> Row:
        digits = digits_for(study.truth, study.mean, (study.mean or 0) + (study.rmse or 0))
        return {
            "n": f"{study.sample_size:,}",
            "quantity": study.parameter,
            "estimator": study.estimator,
            "truth": number(study.truth, digits, "inf"),
            "mean": number(study.mean, digits),
            "bias": number(study.bias, 4),
            "± MC error": number(study.bias_standard_error, 2),
            "in theory": number(study.theoretical_bias, 4, ""),
            "RMSE": number(study.rmse, 4),
            "variance": number(study.variance, 4),
            "Cramér–Rao": number(study.cramer_rao_bound, 4, ""),
            "coverage": "" if study.coverage is None else f"{study.coverage:.1%}",
            "failures": f"{study.failures:,}" if study.failures else "",
        }

    say(f"{request.model.family}, {_parameters(request.model)}", "bold")
    say(f"{request.replications:,} replications, seed {request.seed}")
    tabulate(map(row, result.rows), words=("quantity", "estimator"))
    _show_warnings(result.warnings)


def _estimates(
    fit: FitResponse | GroupsResponse, paths: list[Path], group: Path, confidence: float
) -> Iterator[Row]:
    """A row for each parameter's entry and each quantile. A `group` indexes every figure."""
    level = f"{100 * confidence:.10g}%"
    estimates = {"MLE": fit.mle, "MAP": fit.map, "unbiased": fit.unbiased}

    def row(name: str, field: str, path: Path, ends: Any) -> Row:
        values = {key: _at(estimate, field, *path, *group) for key, estimate in estimates.items()}
        digits = digits_for(*(ends or values.values()))
        cells = {"quantity": name, "MLE": "", f"{level} interval": interval(ends, digits)}
        for key, estimate in estimates.items():
            # In a Model that was fitted, a null parameter is at its infinite limit.
            fitted = estimate and _at(estimate, "log_likelihood", *group) is not None
            null = "inf" if fitted and field == "parameters" else MISSING
            cells[key] = number(values[key], digits, null) if _at(estimate, field) else ""
        return cells

    for path in paths:
        cells = row(_label(path), "parameters", path, _at(fit.mle, "intervals", *path, *group))
        method = _at(fit.unbiased, "methods", path[0])
        if method and cells["unbiased"] != MISSING:  # a known constant has none
            cells["method"] = method if isinstance(method, str) else method[group[0]] or ""
        if credible := _at(fit.posterior, "intervals", *path, *group):
            digits = digits_for(*credible)
            cells["posterior mean"] = number(_at(fit.posterior, "means", *path, *group), digits)
            cells[f"{level} credible"] = interval(credible, digits)
        yield cells
    for index, quantile in enumerate(_at(fit.mle or fit.map, "quantiles") or ()):
        ends = _at(quantile, "interval", *group)
        yield row(f"q[{quantile.probability}]", "quantiles", (index, "value"), ends)


def _at(node: Any, *path: Any) -> Any:
    """What lies at the end of `path`, or None where the way ends early."""
    for step in path:
        if isinstance(node, list):
            node = node[step]
        elif node is not None:
            node = node.get(step) if isinstance(node, dict) else getattr(node, step)
    return node


def _entries(node: Any, path: Path = ()) -> Iterator[tuple[Path, float | None]]:
    """Each number among parameters that may be lists, matrices or maps."""
    if not isinstance(node, Mapping | list):
        yield path, node
        return
    for step, child in node.items() if isinstance(node, Mapping) else enumerate(node):
        yield from _entries(child, (*path, step))


def _first_group(column: list[Any]) -> Any:
    return [entry[0] for entry in column] if isinstance(column[0], list) else column[0]


def _label(path: Path) -> str:
    return str(path[0]) + "".join(f"[{step}]" for step in path[1:])


def _parameters(model: Model) -> str:
    entries = _entries(model.parameters)
    return _listed(f"{_label(path)}={number(value, DIGITS, 'inf')}" for path, value in entries)


def _listed(items: Iterable[str]) -> str:
    first = list(islice(items, MOST_NAMED + 1))
    return ", ".join(first[:MOST_NAMED]) + ", ..." * (len(first) > MOST_NAMED)


def _score(figure: float | None) -> str:
    """Only differences between log-likelihoods matter, so the decimals are fixed."""
    return MISSING if figure is None else f"{figure:.2f}"


def _show_test(test: GoodnessOfFit | None) -> None:
    if test:
        say(f"Goodness of fit ({test.test}): p = {test.p_value:.3g}")


def _show_warnings(warnings: Iterable[Caveat]) -> None:
    for warning in warnings:
        groups = getattr(warning, "groups", None)
        concerned = f" Groups: {_listed(map(str, groups))}" if groups else ""
        say(f"Warning ({warning.code}): {reworded(warning.detail)}{concerned}", "yellow")
