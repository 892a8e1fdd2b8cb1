import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.estimation.designs import DESIGNS, histogram, stopped
from tests.operations.calling import answer, codes


@pytest.fixture
def random():
    return np.random.default_rng(2)


def plot(family, **fields):
    return answer("fit", family, include=["plot"], **fields)["plot"]


def shares(series):
    return np.diff(series["histogram"]["edges"]) * series["histogram"]["density"]


def test_curves_and_quantiles_are_those_of_the_estimates(random):
    x = random.normal(5, 2, 30)
    series = plot("normal", data=x)
    mle, _, unbiased = series["curves"]
    assert mle["density"] == pytest.approx(stats.norm(x.mean(), x.std()).pdf(series["x"]))
    assert unbiased["cdf"] == pytest.approx(stats.norm(x.mean(), x.std(ddof=1)).cdf(series["x"]))
    assert series["qq"]["observed"] == sorted(x)
    levels = (np.arange(30) + 0.5) / 30
    assert series["qq"]["theoretical"] == pytest.approx(stats.norm(x.mean(), x.std()).ppf(levels))
    assert shares(series) * 30 == pytest.approx(np.histogram(x, series["histogram"]["edges"])[0])


def test_right_censoring_gives_kaplan_meier(random):
    sample = stopped(np.ceil(10 * random.weibull(2, 60)), random.integers(3, 20, 60))
    steps = plot("weibull", **sample)["empirical"]
    expected = stats.ecdf(stats.CensoredData.right_censored(*sample.values())).cdf
    assert steps["method"] == "kaplan-meier"
    assert steps["cdf"] == pytest.approx(expected.evaluate(steps["x"]))


def test_late_entrants_are_not_at_risk_before():
    steps = plot("exponential", data=[1, 2, 3, 4], truncated_below=[0, 0, 1.5, 2.5])["empirical"]
    assert steps["cdf"] == pytest.approx([1 / 2, 3 / 4, 7 / 8, 1])


def test_left_censoring_gives_kaplan_meier_mirrored(random):
    sample = stopped(random.normal(size=40), random.normal(1, 1, 40))
    series = plot("normal", data=-sample["data"], left_censored=sample["right_censored"])
    expected = stats.ecdf(stats.CensoredData.right_censored(*sample.values())).sf
    x = np.array(series["empirical"]["x"])
    assert series["empirical"]["cdf"] == pytest.approx(expected.evaluate(-x - 1e-9), abs=1e-4)


def test_a_histogram_keeps_its_bins(random):
    sample = histogram(random.gamma(3, size=200), [0, 1, 2, 4, 7])
    series = plot("gamma", **sample)
    assert series["histogram"]["edges"] == [0, 1, 2, 4, 7]
    assert shares(series) * 200 == pytest.approx(sample["weights"][:-1])


def test_counts_are_drawn_as_they_could_be_recorded(random):
    x = random.poisson(2, 300)
    result = answer("fit", "poisson", data=x[x > 0], truncated_below=0, include=["plot"])
    model, series = stats.poisson(result["mle"]["parameters"]["rate"]), result["plot"]
    assert series["curves"][0]["density"] == pytest.approx(model.pmf(series["x"]) / model.sf(0))
    assert shares(series) == pytest.approx(np.bincount(x)[1:] / (x > 0).sum())


def test_bins_hold_equally_many_rounded_values(random):
    edges = plot("normal", data=random.normal(67, 9, 400).round())["histogram"]["edges"]
    assert (np.mod(edges, 1) == 0.5).all()


@pytest.mark.parametrize("design", [name for name in DESIGNS if name != "rows"])
def test_series_are_short_and_close_to_the_right_curve(design, random):
    family, draw = DESIGNS[design]
    series = plot(family, **draw(random))
    steps = series["empirical"]
    assert max(map(len, (series["x"], steps["x"], series["qq"]["observed"]))) <= 400
    fitted = np.interp(steps["x"], series["x"], series["curves"][0]["cdf"])
    assert np.median(np.abs(fitted - steps["cdf"])) < 0.12


@settings(max_examples=40)
@given(st.lists(st.integers(1, 10**9).map(lambda whole: whole / 1000), min_size=1, max_size=30))
def test_bars_are_shares_of_the_sample(data):
    counts = shares(plot("exponential", data=data)) * len(data)
    assert counts == pytest.approx(counts.round(), abs=1e-6)
    assert len(data) / 2 <= counts.round().sum() <= len(data)


def test_labels_have_no_plot():
    result = answer("fit", "categorical", data=list("aab"), include=["plot"])
    assert (result["plot"], codes(result)) == (None, ["no_plot"])
