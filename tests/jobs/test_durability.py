"""Real processes are killed, restarted and cut off from their database."""

import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests import postgres
from tests.serving import eventually, serving
from tests.simulating import ended, job_when, model, study, under_way, working

# Many parts, of the family that is quickest to draw and fit.
LARGE = {"model": model("exponential", rate=1), "sample_sizes": [10, 40]}
LARGE |= {"replications": 10_000_000, "seed": 3}
FINISHED_PARTS = (
    "SELECT workflow_uuid, executor_id FROM {}workflow_status "
    "WHERE name = 'part' AND status = 'SUCCESS'"
)


@pytest.fixture(scope="module")
def expected():
    return study(**LARGE)


@pytest.fixture
def database():
    if not postgres.programs():
        pytest.skip("PostgreSQL is not installed (apt-get install postgresql)")
    with postgres.running_postgres() as running:
        yield running


def embedded(folder):
    return closing(sqlite3.connect(folder / "data/jobs.sqlite"))


def finished_parts(folder):
    with embedded(folder) as connection:
        return set(connection.execute(FINISHED_PARTS.format("")))


def test_a_job_outlives_kill_and_sigterm_and_redoes_no_finished_part(tmp_path, expected):
    with serving(tmp_path, MLE_JOB_PROCESSES=1) as first:
        job = under_way(first.client, first.client.post("/simulate", json=LARGE).json())
        first.process.kill()
    before_kill = finished_parts(tmp_path)
    with serving(tmp_path, MLE_JOB_PROCESSES=1) as second:
        eventually(lambda: len({worker for _, worker in finished_parts(tmp_path)}) > 1)
        assert second.client.get(f"/simulate/{job['id']}").json()["status"] == "running"
    assert second.process.returncode in (0, -signal.SIGTERM)
    before_sigterm = finished_parts(tmp_path)
    with serving(tmp_path, "--workers", "2") as third:
        assert ended(third.client, job)["result"] == expected
    assert set() < before_kill < before_sigterm < finished_parts(tmp_path)


def test_a_cluster_shares_a_job_and_outlives_its_database_and_a_worker(
    tmp_path, database, expected
):
    def workers_with_parts():
        with psycopg.connect(database.url) as connection:
            return {worker for _, worker in connection.execute(FINISHED_PARTS.format("dbos."))}

    url = {"MLE_DATABASE_URL": database.url}
    with (
        serving(tmp_path, MLE_JOB_PROCESSES=0, **url) as front,
        working(tmp_path / "doomed.log", **url) as doomed,
    ):
        # It alone takes the job itself, and is paused until it has company.
        job = front.client.post("/simulate", json=LARGE).json()
        under_way(front.client, job)
        doomed.send_signal(signal.SIGSTOP)
        with working(tmp_path / "survivor.log", **url):
            doomed.send_signal(signal.SIGCONT)
            eventually(lambda: len(workers_with_parts()) == 2)
            doomed.kill()

            database.crash()
            assert front.client.post("/fit/normal", json={"data": [1, 2]}).status_code == 200
            for refused in (front.client.post("/simulate", json={}), front.client.get("/ready")):
                assert (refused.status_code, refused.json()["code"]) == (503, "busy")
            with serving(tmp_path, MLE_JOB_PROCESSES=0, **url) as replica:
                database.start()
                assert ended(replica.client, job)["result"] == expected
                assert replica.client.get("/simulate").json()["jobs"][0]["id"] == job["id"]


def test_jobs_that_the_first_release_stored_are_opened_and_expire(tmp_path):
    """Never regenerate stored_jobs.sql: it stands for the data directories that users have."""
    (tmp_path / "data").mkdir()
    with embedded(tmp_path) as connection:
        connection.executescript(Path(__file__).with_name("stored_jobs.sql").read_text())
    finished, queued, refused = ({"id": digit * 32} for digit in "123")

    def retaining(days):
        return working(
            tmp_path / "log", MLE_DATA_DIR=tmp_path / "data", MLE_JOB_RETENTION_DAYS=days
        )

    with serving(tmp_path, MLE_JOB_PROCESSES=0) as server:
        client = server.client
        with retaining(days=36_500):
            for job in (finished, queued):
                assert round(ended(client, job)["result"]["rows"][1]["mean"], 4) == 114.9999
            failure = job_when(client, refused, lambda job: job["status"] == "failed")["error"]
        assert (failure["status"], failure["code"]) == (500, "internal_error")
        assert "no family of that name" in failure["detail"]
        assert 'mle_jobs{status="succeeded"} 2' in client.get("/metrics").text

        with retaining(days=2 / 86_400):
            job = under_way(client, client.post("/simulate", json=LARGE).json())
            client.delete(f"/simulate/{job['id']}")
            eventually(lambda: client.get("/simulate").json()["jobs"] == [])
            eventually(lambda: not finished_parts(tmp_path))
