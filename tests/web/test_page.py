"""What holds for the page as a whole."""

import pytest
from playwright.sync_api import expect

from tests.serving import serving
from tests.web.driving import charts, control, copied_command, open_fit, press, run, title

CHARTS = {"Fit": 3, "Simulate": 2, "Classify": 4}


def visit(page, view):
    page.get_by_role("link", name=view).click()
    expect(charts(page)).to_have_count(CHARTS[view])


@pytest.mark.parametrize("path", ["/", "/static/main.js", "/static/icon.svg"])
def test_every_file_comes_with_a_strict_policy(server, path):
    response = server.get(path)
    policy = response.headers["content-security-policy"]
    assert response.status_code == 200
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_a_missing_file_is_a_problem_response(server):
    assert server.get("/static/missing.js").json()["code"] == "not_found"


def test_every_view_fits_a_phone_in_the_dark_and_loads_nothing_from_outside(page, server):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    for view in CHARTS:
        visit(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 23)")
    assert all(url.startswith(str(server.base_url)) for url in urls)


def test_a_fit_can_be_changed_and_audited_by_keyboard(page):
    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    open_fit(page)
    tab_to(control(page, "Family"))
    page.keyboard.type("Normal")
    expect(title(page)).to_contain_text("Normal")
    tab_to(page.get_by_role("button", name="Audit this fit"))
    page.keyboard.press("Enter")
    expect(title(page)).to_contain_text("an audit at your n = 80")


def test_it_asks_for_a_key_and_never_copies_it(page, tmp_path):
    key = "a-key-for-this-test"
    with serving(tmp_path, MLE_API_KEYS=key, MLE_JOB_PROCESSES=1) as server:
        page.goto(server.url)
        control(page, "API key").press("Escape")
        press(page, "Try again")
        control(page, "API key").fill("wrong")
        press(page, "Continue")
        expect(page.get_by_text("That key was not accepted.")).to_be_visible()
        control(page, "API key").fill(key)
        press(page, "Continue")
        expect(charts(page)).to_have_count(CHARTS["Fit"])

        command = copied_command(page)
        assert key not in command
        assert run(command, tmp_path, MLE_API_KEY=key)["family"] == "gamma"
        page.reload()
        visit(page, "Simulate")  # whose event stream needs the key too
        page.close()
