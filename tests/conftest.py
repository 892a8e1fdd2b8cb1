import os

import pytest
from hypothesis import settings

from tests.serving import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command sets it


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """An HTTP client of a real server with default settings, shared by all tests."""
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running.client
