"""Runs each `curl` of the README and the guide, and holds the answer to the JSON below it."""

import json
import os
import re
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def examples(page):
    """Each command with its answer. The page's first block sets things up."""
    text = (ROOT / page).read_text()
    setup, *commands = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    return setup, zip(commands, re.findall(r"```json\n(.*?)```", text, re.DOTALL), strict=True)


SETUP, GUIDE = examples("docs/guide.md")
EXAMPLES = [*examples("README.md")[1], *GUIDE]


def shows(actual, printed):
    """Whether `printed` is an excerpt of `actual`, right to its last digit."""
    if isinstance(printed, dict):
        return all(name in actual and shows(actual[name], part) for name, part in printed.items())
    if isinstance(printed, list):
        if isinstance(printed[0], dict):
            return all(any(shows(item, part) for item in actual) for part in printed)
        return len(actual) == len(printed) and all(map(shows, actual, printed))
    if isinstance(printed, Decimal):
        return Decimal(actual).quantize(printed) == printed
    return actual == printed


@pytest.mark.parametrize(("command", "printed"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_docs_print_what_the_service_says(command, printed, server):
    url = str(server.base_url).rstrip("/")
    script = SETUP + command.replace("localhost:8000", url)
    variables = {"PATH": os.environ["PATH"], "MLE_URL": url}
    output = subprocess.check_output(["sh", "-c", script], env=variables, cwd=ROOT)
    assert shows(json.loads(output), json.loads(printed, parse_float=Decimal)), output
