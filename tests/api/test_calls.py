import socket

import numpy as np
import pytest

from service.schemas.problem import Problem

MARKS = [62, 71, 58, 79, 66, 74, 69, 61]
CSV = "mark\n" + "\n".join(map(str, MARKS))


def problem_of(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = Problem.model_validate(response.json(), extra="forbid")
    assert problem.status == status
    return problem


@pytest.mark.parametrize("repeats", [1, 5_000, 200_000], ids=["loop", "small lane", "large lane"])
def test_a_fit_is_the_same_wherever_it_runs(server, repeats):
    fit = server.post("/fit/normal", json={"data": MARKS * repeats, "include": []}).json()
    assert fit["mle"]["parameters"] == pytest.approx({"mean": 67.5, "variance": 44.25})


@pytest.mark.parametrize("repeats", [1, 200_000])
def test_a_refusal_keeps_its_pointer_wherever_it_arises(server, repeats):
    response = server.post("/fit/poisson", json={"data": [*MARKS * repeats, -2]})
    problem = problem_of(response, 422)
    assert (problem.code, problem.errors[0].pointer) == ("outside_support", f"/data/{8 * repeats}")


def test_a_long_answer_arrives_whole(server):
    points = np.linspace(-3, 3, 100_000)
    model = {"family": "normal", "parameters": {"mean": 0, "variance": 1}}
    scores = server.post("/score", json={"model": model, "data": points.tolist()}).json()
    np.testing.assert_allclose(scores["log_density"], -(points**2 + np.log(2 * np.pi)) / 2)


@pytest.mark.parametrize(
    "sent",
    [
        {"content": CSV, "headers": {"content-type": "Text/CSV; charset=utf-8"}},
        {"files": {"file": ("marks.csv", CSV.encode())}},
    ],
)
def test_a_file_is_a_raw_body_or_an_upload(server, sent):
    fit = server.post("/fit/normal?data=mark", **sent).json()
    assert fit["mle"]["parameters"] == pytest.approx({"mean": 67.5, "variance": 44.25})


@pytest.mark.parametrize(
    "sent",
    [
        {"files": {"upload": ("marks.csv", CSV.encode())}},
        {"files": {"file": ("marks.csv", CSV.encode())}, "data": {"data": "mark"}},
        {
            "content": "--x\r\nbroken",
            "headers": {"content-type": "multipart/form-data; boundary=x"},
        },
        {"content": CSV, "headers": {"content-type": "multipart/form-data"}},
        {
            "content": f"--x\r\nContent-Disposition: form-data; name=file; filename=a\r\n\r\n{CSV}",
            "headers": {"content-type": "multipart/form-data; boundary=x"},
        },
    ],
    ids=["misnamed", "option as a part", "broken", "no boundary", "cut short"],
)
def test_a_faulty_upload_is_refused(server, sent):
    assert "`file`" in problem_of(server.post("/fit/normal", **sent), 422).detail


def test_a_likelihood_is_traced_from_a_file(server):
    path = "/likelihood/normal?parameter=mean&values=60,67.5,70"
    assert server.post(path, files={"file": CSV.encode()}).json()["maximum"]["value"] == 67.5


def test_groups_come_as_csv_on_request(server):
    body = {"data": MARKS, "groups": ["a", "b"] * 4}
    response = server.post("/fit/normal/groups", json=body, headers={"accept": "text/csv"})
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert len(response.text.splitlines()) == 3


def test_options_in_the_query_are_not_silently_ignored_beside_json(server):
    response = server.post("/fit/normal?confidence=0.5", json={"data": MARKS})
    assert "query string" in problem_of(response, 422).detail


@pytest.mark.parametrize("path", ["/fit/normal", "/score", "/simulate"])
def test_curl_users_get_a_hint(server, path):
    assert "curl -d" in problem_of(server.post(path, data={"data": "1"}), 415).detail


def test_a_misspelt_family_gets_a_suggestion(server):
    problem = problem_of(server.post("/fit/weibul", json={"data": MARKS}), 404)
    assert problem.code == "unknown_family"
    assert "weibull" in problem.detail


def test_an_unknown_path_is_a_problem(server):
    assert problem_of(server.get("/nowhere"), 404).code == "not_found"


@pytest.mark.parametrize(("path", "allowed"), [("/fit/normal", "POST"), ("/health", "GET")])
def test_a_wrong_method_is_a_problem(server, path, allowed):
    response = server.put(path)
    assert problem_of(response, 405).code == "method_not_allowed"
    assert allowed in response.headers["allow"]


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
def test_a_response_with_no_body_is_sent(server, connection):
    assert server.head("/openapi.json", headers={"connection": connection}).status_code == 200


def test_a_client_that_waits_to_send_its_body_is_told_to_continue(server):
    with socket.create_connection(("127.0.0.1", server.base_url.port), timeout=60) as connection:
        connection.sendall(
            b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 100")


def test_a_problem_is_short_and_does_not_echo_the_input(server):
    response = server.post("/fit/normal", json={"data": [1] * 9 + ["secret"] * 100_000})
    assert problem_of(response, 422).errors[0].pointer == "/data/9"
    assert "secret" not in response.text
