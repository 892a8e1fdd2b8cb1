"""Runs each `curl` of the guide in a shell, and holds the answer to the JSON printed below it."""

import json
import os
import re
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

GUIDE = (Path(__file__).parents[1] / "docs" / "guide.md").read_text()
SETUP, *COMMANDS = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
ANSWERS = re.findall(r"```json\n(.*?)```", GUIDE, re.DOTALL)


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


@pytest.mark.parametrize(
    ("command", "printed"), list(zip(COMMANDS, ANSWERS, strict=True)), ids=range(len(ANSWERS))
)
def test_the_guide_prints_what_the_service_says(command, printed, server):
    variables = {"PATH": os.environ["PATH"], "MLE_URL": str(server.base_url).rstrip("/")}
    output = subprocess.check_output(["sh", "-c", SETUP + command], env=variables)
    assert shows(json.loads(output), json.loads(printed, parse_float=Decimal)), output
