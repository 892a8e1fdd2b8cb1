"""Rows that sum up others, and would pass for data."""

import polars as pl

FEWEST_ADDENDS = 5

_WORD = "(sub|grand)?[ -]?(totals?|totale|totaal)|gesamtergebnis"
_TOTAL = rf"(?i)^({_WORD}):?$"
_AFFIX = rf"(?i)^({_WORD}):? (for )?| ({_WORD}|sum|average|ergebnis):?$"
_SUMMARY = (
    rf"(?i)^({_WORD}|.* total|total .*|all|overall|sum|summe|somme|gesamt|mean|mittelwert|moyenne|"
    r"average|avg|median|sd|std?\.? ?dev|std|standard deviation|variance|count|(min|max)(imum)?)"
    r"[.:]?$"
)
# These are ordinary labels too, so they count only beside one of the above.
_STATISTIC = r"(?i)^(n|se|sem|standard error|var|cv|range|mode|iqr|q[1-3])[.:]?$"


def is_total(labels: pl.Series) -> pl.Series:
    """Labels such as Total, or East Total where East is a label too."""
    distinct = labels.unique()
    bare = distinct.str.replace(_AFFIX, "")
    found = distinct.str.contains(_TOTAL) | ((bare != distinct) & bare.is_in(distinct.implode()))
    return labels.is_in(distinct.filter(found).implode())


def is_closing_summary(labels: pl.Series) -> pl.Series:
    """The run of labels such as "Mean" and "SD" that ends a column, if each occurs once."""
    summary = labels.str.contains(_SUMMARY).fill_null(False)
    run = ((summary | labels.str.contains(_STATISTIC)) & labels.is_unique()).fill_null(False)
    run = run.cum_min(reverse=True)
    return run & (run & summary).any()


def ends_in_total(numbers: pl.Series) -> bool:
    """Whether the last cell is the sum of those above it, like a total with no label."""
    addends, last = numbers[:-1], numbers[-1]
    if last is None or (addends > 0).sum() < FEWEST_ADDENDS or (addends < 0).any():
        return False
    total = float(addends.sum())
    return bool(abs(last - total) <= 1e-9 * total and last > addends.max())
