"""Limits, queues and shutdown. A worker is paused with SIGSTOP to stand for slow work."""

import http.client
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest

from service.api.pool import LARGE_LANE_NICENESS, RETIRING_SIZE
from tests.serving import PATIENCE_SECONDS, eventually, serving

JSON = {"content-type": "application/json"}
LARGE = json.dumps({"data": [1.25, 2.5] * 60_000, "include": []})  # 0.6 MB
SMALL = {"data": [1, 2, 4], "quantiles": [0.1], "interval_method": "profile"}
TIGHT = {
    "MLE_JOB_PROCESSES": 0,
    "MLE_COMPUTE_PROCESSES": 1,
    "MLE_COMPUTE_QUEUE_LIMIT": 0,
    "MLE_MAX_JSON_MB": 2,
    "MLE_BODY_BUDGET_MB": 2,
}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("tight"), **TIGHT) as running:
        yield running


def post_large(server, body=LARGE):
    return server.client.post("/fit/normal", content=body, headers=JSON)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def large_lane_worker(server):
    eventually(lambda: post_large(server).is_success)
    parent = psutil.Process(server.process.pid)
    niceness = min(parent.nice() + LARGE_LANE_NICENESS, 19)
    return next(
        child
        for child in parent.children(recursive=True)
        if not is_gone(child) and child.nice() == niceness
    )


def connected(server):
    return closing(http.client.HTTPConnection("127.0.0.1", server.client.base_url.port))


def let_it_read(server):
    for _ in range(50):  # each takes a turn of the event loop, in which it reads on
        server.client.get("/health")


@contextmanager
def stalled_request(server):
    """A large request that has reached its worker, and the worker, which is paused."""
    worker = large_lane_worker(server)
    worker.suspend()
    with connected(server) as waiting:
        waiting.request("POST", "/fit/normal", LARGE, JSON)
        let_it_read(server)
        yield waiting, worker


def test_a_burst_of_ordinary_requests_queues(server):
    def fit(_):
        return server.post("/fit/weibull", json={"data": [1, 2, 4, 7], "quantiles": [0.1]})

    with ThreadPoolExecutor(48) as threads:
        responses = list(threads.map(fit, range(48)))
    assert {response.status_code for response in responses} == {200}
    assert len({response.text for response in responses}) == 1


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_past_the_limit_is_refused(tight, declared):
    body = b" " * (2**21 + 1)
    response = post_large(tight, body if declared else iter([body]))
    assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert post_large(tight).is_success


def test_excess_large_work_is_busy_while_small_work_goes_on(tight):
    with stalled_request(tight) as (waiting, worker):
        for body, cause in [(LARGE, "queue"), (LARGE + " " * 2**20, "large requests")]:
            response = post_large(tight, body)
            assert (response.status_code, response.json()["code"]) == (503, "busy")
            assert cause in response.json()["detail"]
            assert int(response.headers["retry-after"]) > 0
        assert tight.client.post("/fit/normal", json=SMALL).is_success
        worker.resume()
        assert waiting.getresponse().status == 200


def test_work_stops_when_its_client_has_gone(tight):
    with stalled_request(tight) as (_, worker):
        assert not is_gone(worker)
    eventually(lambda: is_gone(worker))
    assert post_large(tight).is_success


def test_a_worker_that_dies_is_reported_and_replaced(tight):
    with stalled_request(tight) as (waiting, worker):
        worker.kill()
        assert json.load(waiting.getresponse())["code"] == "too_large"
    assert post_large(tight).is_success


def test_a_worker_that_held_much_is_replaced_between_requests(tmp_path):
    with serving(tmp_path, MLE_JOB_PROCESSES=0, MLE_COMPUTE_PROCESSES=1) as server:
        worker = large_lane_worker(server)
        assert post_large(server, LARGE + " " * RETIRING_SIZE).is_success

        def is_replaced():
            assert post_large(server).is_success
            return is_gone(worker)

        eventually(is_replaced)


def test_work_stops_at_its_deadline(tmp_path):
    with (
        serving(tmp_path, MLE_DEADLINE_SECONDS=1.5, **TIGHT) as server,
        stalled_request(server) as (waiting, worker),
    ):
        assert "deadline" in json.load(waiting.getresponse())["detail"]
        eventually(lambda: is_gone(worker))


def refuses_connections(server):
    try:
        httpx.get(f"{server.url}/health", trust_env=False)
    except httpx.TransportError:
        return True
    return False


def test_sigterm_finishes_what_is_under_way(tmp_path):
    with serving(tmp_path, **TIGHT) as server, stalled_request(server) as (waiting, worker):
        server.process.terminate()
        worker.terminate()  # as when the whole process group is signalled
        eventually(lambda: refuses_connections(server))
        worker.resume()
        assert waiting.getresponse().status == 200
        assert server.process.wait(PATIENCE_SECONDS) == 0


def test_work_that_outlasts_the_drain_is_busy(tmp_path):
    with (
        serving(tmp_path, MLE_DRAIN_SECONDS=1, **TIGHT) as server,
        stalled_request(server) as (waiting, _),
    ):
        server.process.terminate()
        assert json.load(waiting.getresponse())["code"] == "busy"


def test_a_body_that_outlasts_the_drain_is_busy(tmp_path):
    with serving(tmp_path, MLE_DRAIN_SECONDS=0, **TIGHT) as server, connected(server) as waiting:
        waiting.request("POST", "/simulate", "{", JSON | {"content-length": "2"})
        let_it_read(server)
        server.process.terminate()
        assert json.load(waiting.getresponse())["code"] == "busy"


def test_sigterm_ends_waits_and_streams_with_the_job_as_it_stands(tmp_path):
    with (
        serving(tmp_path, MLE_DRAIN_SECONDS=3600, **TIGHT) as server,
        connected(server) as waiting,
    ):
        path = server.client.post("/simulate", json={}).headers["location"]
        waiting.request("GET", path, headers={"prefer": "wait=60"})
        let_it_read(server)
        with server.client.stream("GET", f"{path}/events") as stream:
            server.process.terminate()
            assert b'"queued"' in stream.read()
        assert json.load(waiting.getresponse())["status"] == "queued"
        assert server.process.wait(PATIENCE_SECONDS) == 0
    assert '"error"' not in server.log.read_text()


def test_no_process_outlives_a_killed_server(tmp_path):
    with serving(tmp_path, **TIGHT) as server:
        children = psutil.Process(server.process.pid).children(recursive=True)
        assert children
        server.process.send_signal(signal.SIGKILL)
        eventually(lambda: all(map(is_gone, children)))


def test_several_server_processes_share_jobs_and_metrics(tmp_path):
    with serving(tmp_path, "--workers", "2") as server:

        def call(method, path, **options):  # on a new connection, which either may accept
            return httpx.request(method, server.url + path, trust_env=False, timeout=60, **options)

        location = call("POST", "/simulate", json={"replications": 100}).headers["location"]
        eventually(lambda: call("GET", location).json()["status"] == "succeeded")
        for _ in range(10):
            call("POST", "/fit/normal", json=SMALL)
        counted = 'mle_requests_total{operation="fit",status="200"} 10.0'
        eventually(lambda: counted in call("GET", "/metrics").text, seconds=20)
