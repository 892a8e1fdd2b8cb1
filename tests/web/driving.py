"""What a user does on the page, and what they see."""

import json
import os
import subprocess

from playwright.sync_api import expect


def control(page, label):
    return page.get_by_label(label, exact=True)


def option(page, name):
    """The input for one of the request's options, such as `separator`."""
    return page.locator(f"[name={name}]")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def title(page):
    return page.locator(".heading")


def data_box(page):
    return page.locator("main textarea")


def open_fit(page, data=None, family=""):
    page.goto("/")
    expect(title(page)).to_contain_text("Gamma")
    if data is not None:
        control(page, "Quantiles").fill("")
        control(page, "Family").select_option(family)
        data_box(page).fill(data)


def open_file(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("[type=file]").set_input_files(file)


def estimates(page, name):
    """The MLE, MAP and unbiased figures of one row."""
    return estimate_row(page, name).locator(".figure")


def estimate_row(page, name):
    heading = page.get_by_role("rowheader", name=name, exact=True)
    return page.get_by_role("table", name="Estimates").get_by_role("row").filter(has=heading)


def charts(page):
    return page.locator(".chart svg:visible")


def error_beside(control):
    return control.locator("xpath=ancestor::*[@data-pointer][1]").get_by_role("alert")


def copied_command(page, button="Copy as curl"):
    press(page, button)
    expect(page.get_by_role("dialog")).to_contain_text("Copied")
    press(page, "Done")
    return page.evaluate("navigator.clipboard.readText()")


def run(command, folder, **variables):
    """The JSON that a shell prints for a copied command."""
    environment = {"PATH": os.environ["PATH"], **variables}
    shell = subprocess.run(
        ["sh", "-c", command], cwd=folder, env=environment, capture_output=True, check=True
    )
    return json.loads(shell.stdout)
