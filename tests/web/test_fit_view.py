import io

import numpy as np
import pytest
import xlsxwriter
from playwright.sync_api import expect
from scipy import stats

from tests.web.driving import (
    charts,
    control,
    copied_command,
    data_box,
    error_beside,
    estimate_row,
    estimates,
    open_file,
    open_fit,
    option,
    press,
    run,
    title,
)


def listed(values):
    return ", ".join(map(repr, np.asarray(values).tolist()))


def test_it_opens_with_a_worked_example_drawn(page):
    open_fit(page)
    shape, _, _ = stats.gamma.fit(np.array(data_box(page).input_value().split()[1:], float), floc=0)
    expect(estimates(page, "shape").first).to_have_text(f"{shape:.3f}")
    expect(charts(page)).to_have_count(3)
    expect(page.get_by_text("No misfit found")).to_be_visible()

    control(page, "Cumulative").check()
    expect(page.get_by_role("img", name="Cumulative share of hours")).to_be_visible()
    control(page, "rate").check()
    expect(page.get_by_role("img", name="Likelihood of rate")).to_be_visible()
    press(page, "Weibull")
    expect(control(page, "Family")).to_have_value("weibull")
    expect(estimates(page, "scale")).to_have_count(3)


def test_the_other_examples_show_censoring_and_a_mixture(page):
    open_fit(page)
    control(page, "Examples").select_option(label="Bearing lives")
    expect(title(page)).to_contain_text("event: failed")
    hours, failed = np.loadtxt(data_box(page).input_value().split()[1:], delimiter=",").T
    censored = stats.CensoredData.right_censored(hours, failed == 0)
    _, _, scale = stats.weibull_min.fit(censored, floc=0)
    expect(estimates(page, "scale").first).to_have_text(f"{scale:.1f}")

    control(page, "Examples").select_option(label="Response times")
    expect(title(page)).to_contain_text("Lognormal mixture")
    expect(title(page)).not_to_contain_text("event")
    expect(estimates(page, "log_means[1]")).to_have_count(3)


def test_data_are_read_however_they_are_pasted(page):
    open_fit(page, "1", "normal")
    pasted = {
        "1.5, 2.5, 8": "4",
        "weight\r\n1.5\r\n2.5\r\n11\r\n": "5",
        "name\tweight\nAda\t1,5\nBo\t2,5\nCy\t14": "6",
        "1,5; 2,5; 17": "7",
    }
    for text, mean in pasted.items():
        data_box(page).fill(text)
        expect(estimates(page, "mean")).to_have_text([mean] * 3)


def test_lines_that_may_be_decimals_or_two_columns_are_not_guessed_at(page):
    open_fit(page, "1,5\n2,5\n3,5\n8,5", "normal")
    expect(error_beside(control(page, "Column to fit"))).to_contain_text("2 columns without names")
    expect(title(page)).to_be_hidden()
    option(page, "separator").select_option("none")
    expect(estimates(page, "mean")).to_have_text(["4"] * 3)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_dropped_workbook_offers_its_columns(page):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([("size", "size"), (1, 10), (2, None), (6, 50), (7, 30)]):
            sheet.write_row(row, 0, cells)
    open_fit(page)
    dragged = page.evaluate_handle(
        """(bytes) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([new Uint8Array(bytes)], "sizes.xlsx"));
          return transfer;
        }""",
        list(content.getvalue()),
    )
    page.locator(".results").dispatch_event("drop", {"dataTransfer": dragged})
    control(page, "Family").select_option("normal")
    control(page, "Column to fit").select_option(label="size (2)")
    expect(estimates(page, "mean")).to_have_text(["30"] * 3)
    expect(page.locator(".notice")).to_contain_text("Some rows were left out")


def test_a_file_is_fitted_whole_though_its_preview_is_cut_short(page):
    open_fit(page)
    open_file(page, "long.csv", b"x,y\n" + b"0,1\n" * 500_000 + b"1,1\n" * 500_000)
    control(page, "Family").select_option("bernoulli")
    expect(title(page)).to_contain_text("1,000,000 observations")
    expect(estimates(page, "p")).to_have_text(["0.50000"] * 3)


def test_the_slider_moves_only_the_map(page):
    open_fit(page, "0\n0\n0\n0\n0\n0", "bernoulli")
    expect(estimates(page, "p")).to_have_text(["0", "0.1250", "0"])
    expect(page.locator(".notice")).to_contain_text("only because it was not seen")
    option(page, "smoothing").fill("2")
    expect(estimates(page, "p")).to_have_text(["0", "0.2000", "0"])


def test_a_limit_is_shown_as_infinity(page):
    open_fit(page, "3, 4, 4, 5, 4, 3, 5, 4", "negative-binomial")
    expect(estimates(page, "size")).to_have_text(["∞"] * 3)
    expect(estimate_row(page, "size")).to_contain_text("to ∞")


def test_a_map_is_shown_where_there_is_no_mle(page):
    open_fit(page, "a,b\n1,2\n2,4\n6,12", "multivariate-normal")
    expect(estimates(page, "mean[b]")).to_have_text(["–", "6", "–"])
    expect(page.locator(".notice").first).to_contain_text("no maximum-likelihood estimate")


def test_the_best_fit_to_counts_can_produce_their_zeros(page, server):
    counts = np.round(stats.gamma.ppf((np.arange(2000) + 0.5) / 2000, 0.4, scale=3)).astype(int)
    winner = server.post("/compare", json={"data": counts.tolist()}).json()["ranking"][0]
    assert winner["family"] == "gamma"
    open_fit(page, listed(counts))
    expect(page.locator(".notice").first).to_contain_text("Gamma can produce your whole numbers")
    expect(title(page)).to_contain_text("2,000 observations")


@pytest.mark.parametrize(
    ("values", "mean"),
    [
        (np.array([1, 2, 4, 7, 9.5]) * 1e100, "4.700e100"),
        (np.array([1, 2, 4, 7, 9.5]) * 1e-100, "4.700e−100"),
        (np.array([1, 2, 4, 7, 9.5]) / 1000 + 1e9, "1,000,000,000.0047"),
    ],
)
def test_figures_and_axes_can_be_read_at_any_magnitude(page, values, mean):
    open_fit(page, listed(values), "normal")
    expect(estimates(page, "mean").first).to_have_text(mean)
    expect(page.get_by_role("img", name="Likelihood of mean").locator("svg")).to_be_visible()
    for axis in page.locator("[aria-label$='axis tick label']").all():
        ticks = axis.locator("text").all_text_contents()
        assert len(set(ticks)) == len(ticks)
        assert max(map(len, ticks)) < 20


def test_values_at_the_end_of_floating_point_are_fitted_though_not_drawn(page):
    open_fit(page, "1e-320, 2e-320, 5e-320, 9e-320", "uniform")
    expect(estimates(page, "upper").first).to_have_text("9.000e−320")
    expect(page.get_by_text("too extreme to draw").first).to_be_visible()


def test_errors_appear_beside_their_cause_and_hide_the_old_result(page):
    open_fit(page, "x\n1\n2\n-3\n7", "gamma")
    expect(error_beside(control(page, "Column to fit"))).to_contain_text("Row 4")
    expect(title(page)).to_be_hidden()

    data_box(page).fill("x\n1\n2\nthree\n7")
    expect(error_beside(data_box(page))).to_contain_text("Row 4, column 'x', is not a")

    data_box(page).fill("x\n1\n2\n3\n7")
    control(page, "Family").select_option("binomial")
    expect(error_beside(option(page, "trials"))).to_be_visible()

    option(page, "trials").fill("10")
    control(page, "Quantiles").fill("95")
    expect(error_beside(control(page, "Quantiles"))).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(1)


def test_a_late_answer_never_replaces_a_newer_one(page):
    open_fit(page)
    held = []
    page.route("**/fit/weibull?*", lambda route: held.append(route))
    with page.expect_request("**/fit/weibull?*"):
        control(page, "Family").select_option("weibull")
    with page.expect_event("requestfailed", lambda request: "fit/weibull" in request.url):
        control(page, "Family").select_option("normal")
    expect(title(page)).to_contain_text("Normal")
    held[0].continue_()
    expect(page.get_by_role("img", name="Likelihood of mean")).to_be_visible()
    expect(title(page)).to_contain_text("Normal")


def test_labels_stay_text_in_the_page_and_in_the_shell(page, tmp_path):
    labels = [
        "<img src=x>",
        "it's",
        "$(touch made)",
        "`id`",
        "a\\nb",
        "100%s",
        "__proto__",
        "é\x03",
    ]
    open_fit(page, "\n".join(["<b>'&=</b>", *labels, *labels]))
    expect(estimates(page, "p[<img src=x>]")).to_have_text(["0.1250"] * 3)
    expect(title(page)).to_contain_text("<b>'&=</b>")
    expect(page.locator("main :is(img, b)")).to_have_count(0)

    command = copied_command(page)
    assert "\x03" not in command
    assert run(command, tmp_path)["mle"]["parameters"]["p"] == dict.fromkeys(labels, 0.125)
    assert not list(tmp_path.iterdir())


def test_the_command_for_a_file_names_it(page, tmp_path):
    file = tmp_path / "-it's; a $file.csv"
    file.write_text("hours,count\n2,3\n6,1\n")
    open_fit(page)
    open_file(page, file.name, file.read_bytes())
    control(page, "Family").select_option("normal")
    page.get_by_text("Censoring, frequencies").click()
    option(page, "weights").select_option("count")
    expect(estimates(page, "mean")).to_have_text(["3"] * 3)
    assert run(copied_command(page), tmp_path)["mle"]["parameters"] == {"mean": 3, "variance": 3}
