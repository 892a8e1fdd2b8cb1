import re

from playwright.sync_api import expect

from tests.simulating import ended
from tests.web.driving import (
    charts,
    control,
    copied_command,
    error_beside,
    open_fit,
    option,
    press,
    run,
    title,
)


def open_simulate(page):
    page.goto("/#simulate")
    expect(charts(page)).to_have_count(2)


def summary(page, measure):
    """The MLE's, the MAP's and the unbiased estimator's."""
    return page.get_by_role("table", name="Summary").get_by_role("row", name=measure).locator("td")


def submit(page):
    with page.expect_response("**/simulate") as answer:
        press(page, "Run the simulation")
    return answer.value.json()


def test_the_example_shows_the_bias_of_a_variance(page, server, tmp_path):
    open_simulate(page)
    expect(summary(page, "Bias in theory")).to_have_text(["−28.8", "−28.8", "0"])  # −144 / 5
    expect(summary(page, "Cramér–Rao bound")).to_have_text(["8,294"] * 3)  # 2 × 144² / 5
    control(page, "20").check()
    expect(summary(page, "Bias in theory").first).to_have_text("−7.2")

    job = run(copied_command(page), tmp_path)
    rows = ended(server, job)["result"]["rows"]
    means = {(row["sample_size"], row["estimator"], row["parameter"]): row["mean"] for row in rows}
    expect(page.locator(".finding")).to_contain_text(
        f"averages {means[20, 'mle', 'variance']:.4g} "
    )


def test_a_reload_finds_the_running_job_which_can_be_cancelled(page, server):
    open_simulate(page)
    control(page, "Sample sizes").fill("5, 1000000")  # the first is soon done, and shows progress
    job = submit(page)
    page.reload()
    expect(page.get_by_text(re.compile("Fitted 2.* of 40,000 samples"))).to_be_visible()
    expect(control(page, "Sample sizes")).to_have_value("5, 1000000")
    press(page, "Cancel")
    expect(page.get_by_text("The simulation was cancelled.")).to_be_visible()
    assert server.get(f"/simulate/{job['id']}").json()["status"] == "cancelled"


def test_a_stream_that_ends_early_is_opened_again(page):
    page.route("**/events", lambda route: route.fulfill(body=""), times=1)
    page.goto("/#simulate")
    expect(page.locator(".finding")).to_contain_text("where the truth is 144")


def test_a_new_job_cancels_the_one_that_it_replaces(page, server):
    open_simulate(page)
    control(page, "Samples of each size").fill("50000000")
    first = submit(page)
    expect(page.get_by_role("progressbar")).to_be_visible()
    control(page, "Samples of each size").fill("100")
    submit(page)
    expect(charts(page)).to_have_count(2)
    assert ended(server, first)["status"] == "cancelled"


def test_an_audit_stops_its_samples_where_the_test_stopped(page):
    open_fit(page)
    control(page, "Examples").select_option(label="Bearing lives")
    expect(title(page)).to_contain_text("event: failed")
    press(page, "Audit this fit")
    expect(title(page)).to_contain_text("censored above 1,000")
    expect(charts(page)).to_have_count(2)
    expect(page.get_by_text("simpler than your data")).to_have_count(0)


def test_an_audit_of_varying_trials_draws_their_average(page):
    open_fit(page, "hits,tries\n10,100\n30,200\n50,600", "binomial")
    option(page, "trials").fill("tries")
    press(page, "Audit this fit")
    expect(title(page)).to_contain_text("p 0.1, trials 300")
    expect(page.locator(".notice")).to_contain_text("without your varying trials")


def test_one_click_audits_a_fit_at_its_own_size_and_says_what_it_leaves_out(page):
    open_fit(page, "t,ended\n" + "6,1\n2,1\n4,0\n" * 4, "exponential")
    page.get_by_text("Censoring, frequencies").click()
    expect(title(page)).to_contain_text("12 observations")
    option(page, "event").select_option("ended")
    expect(title(page)).to_contain_text("event: ended")
    press(page, "Audit this fit")
    expect(title(page)).to_contain_text("an audit at your n = 12")
    expect(title(page)).to_contain_text("rate 0.1667")  # 8 events in 48
    expect(control(page, "12")).to_be_checked()
    expect(page.locator(".notice").first).to_contain_text("without your event")


def test_every_family_starts_from_a_truth_that_is_accepted(page, server):
    open_simulate(page)
    control(page, "Sample sizes").fill("40")
    control(page, "Samples of each size").fill("2")
    control(page, "Check the intervals’ coverage").uncheck()
    for family in server.get("/families").json()["families"]:
        control(page, "Family").select_option(family["name"])
        job = submit(page)
        assert "id" in job, job
    expect(charts(page)).to_have_count(2)


def test_errors_appear_beside_their_cause(page):
    open_simulate(page)
    for text, message in (("-1", "should lie in"), ("1,5", "a decimal point")):
        option(page, "variance").fill(text)
        option(page, "variance").press("Enter")
        expect(error_beside(option(page, "variance"))).to_contain_text(message)
