"""/simulate on a real server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.schemas.simulation import Job, JobPage
from tests.serving import serving
from tests.simulating import WAIT, ended, model, study, under_way

ENDLESS = {"replications": 1_000_000_000}
ALICE, BOB = ({"Authorization": f"Bearer {key}"} for key in ("key-of-alice", "key-of-bob"))


@pytest.fixture
def endless(server):
    job = server.post("/simulate", json=ENDLESS).json()
    yield under_way(server, job)
    server.delete(f"/simulate/{job['id']}")


@pytest.fixture(scope="module")
def keyed_server(tmp_path_factory):
    """It has no worker, so its jobs stay queued."""
    settings = {"MLE_API_KEYS": "key-of-alice,key-of-bob", "MLE_JOB_QUEUE_LIMIT": 3}
    with serving(tmp_path_factory.mktemp("keyed"), MLE_JOB_PROCESSES=0, **settings) as running:
        yield running


@pytest.fixture
def keyed(keyed_server):
    client = keyed_server.client
    yield client
    for caller in (ALICE, BOB):
        for job in client.get("/simulate", headers=caller).json()["jobs"]:
            client.delete(f"/simulate/{job['id']}", headers=caller)


def test_a_job_reports_its_seed_and_gives_the_rows_of_that_request(server):
    response = server.post("/simulate", json={})
    assert response.status_code == 202
    assert response.headers["location"] == f"/simulate/{response.json()['id']}"
    job = ended(server, response.json())
    Job.model_validate_json(json.dumps(job), extra="forbid")
    assert (job["status"], job["error"]) == ("succeeded", None)
    assert job["progress"] == {"done": 20_000, "total": 20_000}
    assert job["result"] == study(**job["request"])


def test_a_fitted_model_can_be_the_truth(server):
    estimate = server.post("/fit/categorical", json={"data": ["b", "a", "b", "ü"]}).json()["map"]
    response = server.post("/simulate", json={"model": estimate}, headers=WAIT)
    assert response.status_code == 200
    truths = {row["parameter"]: row["truth"] for row in response.json()["result"]["rows"]}
    assert truths == pytest.approx({"p[b]": 3 / 7, "p[a]": 2 / 7, "p[ü]": 2 / 7})


def test_a_small_job_passes_a_large_one_which_can_be_watched_and_cancelled(server, endless):
    path = f"/simulate/{endless['id']}"
    assert server.post("/simulate", json={}, headers=WAIT).json()["status"] == "succeeded"
    assert server.get(path, headers={"Prefer": "wait=0.1"}).json()["status"] == "running"

    with server.stream("GET", f"{path}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        lines = (line for line in stream.iter_lines() if line.startswith("data:"))
        events = (json.loads(line.removeprefix("data:")) for line in lines)
        first, second = next(events), next(events)
        assert first["progress"]["done"] < second["progress"]["done"]
        assert server.delete(path).json()["status"] == "cancelled"
        *_, last = events
    assert (last["status"], last["result"]) == ("cancelled", None)


def test_a_cancelled_job_logs_nothing_and_one_out_of_memory_is_too_large(tmp_path):
    with serving(tmp_path, MLE_JOB_PROCESSES=1, MLE_COMPUTE_MEMORY_MB=256) as server:
        client = server.client
        long = {"sample_sizes": [2, 100_000], "replications": 100_000}
        job = under_way(client, client.post("/simulate", json=long).json())
        client.delete(f"/simulate/{job['id']}")
        # This one's parts get their turn only when the first's have stopped.
        huge = {"sample_sizes": [10**7], "replications": 2, "censor_at": 70}
        failure = ended(client, client.post("/simulate", json=huge).json())["error"]
    assert (failure["status"], failure["code"]) == (422, "too_large")
    assert "memory" in failure["detail"]
    assert job["id"] not in server.log.read_text()
    assert "ancelled" not in server.log.read_text()


def test_cancelling_a_finished_job_keeps_its_result(server):
    job = server.post("/simulate", json={}, headers=WAIT).json()
    assert server.delete(f"/simulate/{job['id']}").json() == job


@pytest.mark.parametrize("job_id", ["0" * 32, "nonsense", "%00"])
def test_an_unknown_job_is_not_found(server, job_id):
    path = f"/simulate/{job_id}"
    for response in (server.get(path), server.delete(path), server.get(f"{path}/events")):
        assert (response.status_code, response.json()["code"]) == (404, "not_found")


def test_a_refused_study_makes_no_job(keyed):
    before = keyed.get("/simulate", headers=ALICE).json()
    response = keyed.post("/simulate", json={"model": model("weibul")}, headers=ALICE)
    assert (response.status_code, response.json()["code"]) == (422, "invalid_request")
    assert keyed.get("/simulate", headers=ALICE).json() == before


def test_waiting_in_vain_answers_202(keyed):
    response = keyed.post("/simulate", json={}, headers=ALICE | {"Prefer": "x=1, wait=0.05"})
    assert (response.status_code, response.json()["status"]) == (202, "queued")


def test_an_idempotency_key_stands_for_one_request_of_one_caller(keyed):
    def post(caller, **body):
        return keyed.post("/simulate", json=body, headers=caller | {"Idempotency-Key": "once"})

    job = post(ALICE).json()
    assert post(ALICE, replications=20_000).json() == job
    assert post(ALICE, replications=7).status_code == 422
    assert post(BOB, replications=7).json()["id"] != job["id"]


def test_a_caller_sees_only_their_own_jobs(keyed, keyed_server):
    job = keyed.post("/simulate", json={}, headers=ALICE).json()
    path = f"/simulate/{job['id']}"
    for method, url in (("GET", path), ("DELETE", path), ("GET", f"{path}/events")):
        assert keyed.request(method, url, headers=BOB).status_code == 404
    assert job["id"] not in keyed.get("/simulate", headers=BOB).text
    assert keyed.get(path, headers=ALICE).json() == job
    for stored in (keyed_server.log.parent / "data").iterdir():
        assert b"key-of-alice" not in stored.read_bytes()


def test_a_full_queue_is_busy_for_its_caller_but_not_for_a_retry(keyed):
    def post(caller, key):
        return keyed.post("/simulate", json={}, headers=caller | {"Idempotency-Key": key})

    assert [post(ALICE, key).status_code for key in "abc"] == [202] * 3
    refused = post(ALICE, "d")
    assert (refused.json()["code"], "retry-after" in refused.headers) == ("busy", True)
    assert (post(ALICE, "a").status_code, post(BOB, "d").status_code) == (202, 202)


def test_a_burst_does_not_overfill_the_queue(keyed):
    with ThreadPoolExecutor(12) as threads:
        burst = threads.map(lambda _: keyed.post("/simulate", json={}, headers=BOB), range(12))
    assert sorted(response.status_code for response in burst) == [202] * 3 + [503] * 9


def test_jobs_are_listed_newest_first_in_pages(keyed):
    ids = [keyed.post("/simulate", json={}, headers=BOB).json()["id"] for _ in range(3)]
    listed, offset = [], 0
    while offset is not None:
        response = keyed.get("/simulate", params={"limit": 2, "offset": offset}, headers=BOB)
        page = JobPage.model_validate_json(response.text, extra="forbid")
        listed, offset = listed + [job.id for job in page.jobs], page.next_offset
    assert listed[:3] == ids[::-1]
    assert len(set(listed)) == len(listed)
    assert keyed.get("/simulate?limit=0", headers=BOB).status_code == 422
