"""The client behind a proxy that misbehaves as told, with the pauses recorded and not slept."""

import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import pytest

from service.client import Client, ServiceFailure, steps
from service.errors import Busy, InvalidRequest
from tests.serving import free_port

LOSE_THE_ANSWER = "lose"


@pytest.fixture
def pauses(monkeypatch):
    asked = []
    monkeypatch.setattr(steps, "time", SimpleNamespace(sleep=asked.append))
    return asked


@pytest.fixture
def proxy(server):
    """Each of `script` is for one request: None, (status, Retry-After) or LOSE_THE_ANSWER."""
    script, relayed = [], []

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            action = script.pop(0) if script else None
            if isinstance(action, tuple):
                response = httpx.Response(action[0], headers={"retry-after": action[1]}, text="<p>")
            else:
                headers = self.headers.items()
                response = server.request(self.command, self.path, content=body, headers=headers)
                relayed.append(response.json())
            if action != LOSE_THE_ANSWER:
                self.send_response_only(response.status_code)
                self.send_header("retry-after", response.headers.get("retry-after", ""))
                self.end_headers()
                self.wfile.write(response.content)

        do_GET = do_POST = do_DELETE = relay

    with HTTPServer(("127.0.0.1", 0), Relay) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        with Client(f"http://127.0.0.1:{http.server_port}", retries=3) as client:
            yield SimpleNamespace(client=client, script=script, relayed=relayed)
        http.shutdown()


def test_it_waits_as_long_as_it_is_asked_to(proxy, pauses):
    proxy.script += [(503, "7"), (429, formatdate(time.time() + 50, usegmt=True)), (502, "soon")]
    assert proxy.client.fit("normal", [1, 3]).mle.parameters["mean"] == 2
    assert 7 < pauses[0] < 8
    assert 30 < pauses[1] < 51
    assert 0.5 <= pauses[2] <= 1


@pytest.mark.parametrize(
    ("script", "error", "retries"),
    [
        ([(503, "1")] * 4, Busy, 3),
        ([(429, "3600")], Busy, 0),
        ([(500, "1")], ServiceFailure, 0),
        ([(200, "")], ServiceFailure, 0),
        ([], InvalidRequest, 0),
    ],
)
def test_it_gives_up(proxy, pauses, script, error, retries):
    proxy.script += script
    with pytest.raises(error):
        proxy.client.fit("normal", [])
    assert len(pauses) == retries


def test_a_lost_answer_starts_no_second_job(proxy, pauses):
    proxy.script.append(LOSE_THE_ANSWER)
    job = proxy.client.start_simulation(replications=10)
    assert [each["id"] for each in proxy.relayed] == [job.id, job.id]


def test_a_job_whose_id_never_arrived_is_still_cancelled(proxy, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(steps, "time", SimpleNamespace(sleep=interrupt))
    proxy.script.append(LOSE_THE_ANSWER)
    with pytest.raises(KeyboardInterrupt):
        proxy.client.simulate(replications=1_000_000_000)
    assert proxy.client.job(proxy.relayed[0]["id"]).status == "cancelled"


def test_an_outage_leaves_the_id_to_wait_for(proxy, pauses):
    proxy.script += [None, *[(502, "")] * 4]
    with pytest.raises(ServiceFailure) as failure:
        proxy.client.simulate(replications=10)
    job = proxy.client.wait(proxy.relayed[0]["id"])
    assert job.id in failure.value.__notes__[-1]


def test_no_server_is_a_failure_that_names_the_address(pauses):
    address = f"127.0.0.1:{free_port()}"
    with Client(f"http://{address}") as client, pytest.raises(ServiceFailure, match=address):
        client.families()
    assert len(pauses) == 4
