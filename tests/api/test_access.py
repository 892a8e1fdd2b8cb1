import json
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.serving import environment, eventually, serving

ALICE = {"authorization": "Bearer first-key"}
BOB = {"authorization": "bearer second-key"}
ORIGIN = "https://app.example"
FIT = {"data": [987654.25, 2, 3]}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    settings = {"MLE_API_KEYS": "first-key, second-key", "MLE_CORS_ORIGINS": ORIGIN}
    with serving(tmp_path_factory.mktemp("guarded"), MLE_JOB_PROCESSES=0, **settings) as running:
        yield running


@pytest.mark.parametrize("offered", ["", "Bearer", "Bearer first", "Basic first-key", "first-key"])
def test_every_documented_call_needs_a_key(guarded, offered):
    paths = guarded.client.get("/openapi.json").json()["paths"]
    for path in paths.keys() - {"/health", "/ready"}:
        for method in paths[path]:
            response = guarded.client.request(method, path, headers={"authorization": offered})
            assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
            assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("key", [ALICE, BOB])
def test_each_key_is_accepted(guarded, key):
    assert guarded.client.post("/fit/normal", json=FIT, headers=key).status_code == 200


@pytest.mark.parametrize("path", ["/health", "/ready", "/docs", "/docs/assets/swagger-ui.css"])
def test_health_checks_and_docs_are_open(guarded, path):
    assert guarded.client.get(path).status_code == 200


def test_a_key_sees_only_its_own_jobs_and_is_never_stored(guarded):
    location = guarded.client.post("/simulate", json={}, headers=ALICE).headers["location"]
    assert guarded.client.get(location, headers=ALICE).status_code == 200
    assert guarded.client.get(location, headers=BOB).status_code == 404
    written = [path for path in guarded.log.parent.rglob("*") if path.is_file()]
    assert len(written) > 1
    assert not any(b"first-key" in path.read_bytes() for path in written)


def test_cors_is_open_to_the_listed_origins_alone(guarded, server):
    def allowed(client, origin):
        asking = {"origin": origin, "access-control-request-method": "POST"}
        return client.options("/score", headers=asking).headers.get("access-control-allow-origin")

    assert allowed(guarded.client, ORIGIN) == ORIGIN
    assert allowed(guarded.client, "https://other.example") is None
    assert allowed(server, ORIGIN) is None


def test_a_browser_can_read_a_refusal(guarded):
    response = guarded.client.post("/score", headers={"origin": ORIGIN})
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (401, ORIGIN)


def test_a_request_is_logged_under_its_id_without_its_observations(guarded):
    guarded.client.post("/fit/poisson", json=FIT, headers=ALICE | {"x-request-id": "trace-1"})
    eventually(lambda: "trace-1" in guarded.log.read_text())
    lines = [json.loads(line) for line in guarded.log.read_text().splitlines()]
    (line,) = (line for line in lines if line.get("request_id") == "trace-1")
    assert (line["family"], line["status"], line["code"]) == ("poisson", 422, "outside_support")
    assert "987654.25" not in guarded.log.read_text()


def test_an_unsafe_request_id_is_replaced(guarded):
    response = guarded.client.get("/health", headers={"x-request-id": '"} <b>'})
    assert response.headers["x-request-id"].isalnum()


def test_metrics_count_requests_fits_and_jobs(guarded):
    guarded.client.post("/fit/gamma", json={"data": [2, 2]}, headers=ALICE)
    guarded.client.post("/fit/unheard-of", json=FIT, headers=ALICE)
    text = guarded.client.get("/metrics", headers=ALICE).text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["mle_fits_total", "gamma", "fit", "no_estimate"] == 1
    assert samples["mle_requests_total", "fit", "404"] == 1
    assert samples["mle_jobs", "running"] == 0
    assert "unheard-of" not in text


@pytest.mark.parametrize(
    ("arguments", "settings", "complaint"),
    [
        (["--host", "0.0.0.0"], {}, "MLE_API_KEYS"),
        (["--host", ""], {"MLE_API_KEYS": " , "}, "MLE_API_KEYS"),
        ([], {"MLE_DEADLINE_SECONDS": "soon"}, "MLE_DEADLINE_SECONDS"),
        ([], {"MLE_DATABASE_URL": "sqlite:///jobs.db"}, "postgresql://"),
    ],
)
def test_serve_refuses_an_unsafe_or_broken_set_up(server, tmp_path, arguments, settings, complaint):
    taken = str(server.base_url.port)  # so that even a failed refusal opens nothing
    ended = subprocess.run(
        [sys.executable, "-m", "service", "serve", "--port", taken, *arguments],
        env=environment(MLE_DATA_DIR=tmp_path, **settings),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert ended.returncode == 2
    assert complaint in ended.stderr
