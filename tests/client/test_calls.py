import asyncio
import inspect
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from scipy import stats

from service import errors
from service.client import AsyncClient, Client, JobCancelled, fields
from service.operations.dispatch import OPERATIONS
from service.schemas.classify import Feature
from service.schemas.files import FileLayout
from service.schemas.fit import FitResponse
from service.schemas.simulation import SimulationRequest
from tests.serving import serving

HEIGHTS = np.array([62, 71, 58, 79, 66, 74, 69, 61])
ENDLESS = {"replications": 1_000_000_000}


def test_a_list_an_array_and_a_file_give_one_fit(client, tmp_path):
    file = tmp_path / "people.csv"
    file.write_text("age;the height & co\n" + "".join(f"30;{x},0\n" for x in HEIGHTS))
    options = {"quantiles": np.array([0.1, 0.9]), "fixed": {"mean": 67}, "include": []}
    fit = client.fit("normal", HEIGHTS, **options)
    assert isinstance(fit, FitResponse)
    assert fit.mle.parameters == {"mean": 67, "variance": np.mean((HEIGHTS - 67) ** 2)}
    assert client.fit("normal", data=HEIGHTS.tolist(), **options) == fit
    for source in (file, str(file), file.read_bytes()):
        assert client.fit("normal", source, data="the height & co", **options) == fit
    assert client.columns(file, decimal="comma").columns[1].values == HEIGHTS.tolist()


def test_a_large_array_arrives_whole(client):
    x = np.random.default_rng(1).normal(size=200_000)
    assert client.fit("normal", x).mle.parameters["variance"] == pytest.approx(x.var(), rel=1e-13)


def test_a_returned_model_goes_straight_back(client):
    model = client.fit("normal", HEIGHTS).mle
    expected = stats.norm(HEIGHTS.mean(), HEIGHTS.std()).logpdf([60, 70])
    assert client.score(model, [60, 70]).log_density == pytest.approx(expected)
    with_prior = client.fit("normal", b"x\n60\n70\n", prior={"mean": model})
    assert with_prior.map.prior["mean"].parameters == model.parameters
    at_limit = client.fit("negative-binomial", [1, 2, 3, 2]).mle
    assert client.score(at_limit, [0]).log_density == pytest.approx([-2])


def test_the_other_calls(client):
    assert "weibull" in [family.name for family in client.families().families]
    groups = client.fit_groups("poisson", [1, 5, 3, 7], groups=np.array([7, 8, 7, 8]))
    assert (groups.groups, groups.mle.parameters["rate"]) == ([7, 8], [2, 6])
    ranking = client.compare(HEIGHTS, families=["exponential", "normal"], include=[]).ranking
    assert ranking[0].family == "normal"
    curve = client.likelihood("bernoulli", successes=7, trials=10, parameter="p", values=[0.5, 0.7])
    assert curve.likelihood == pytest.approx([0.5**10, 0.7**7 * 0.3**3])
    assert client.drift("normal", HEIGHTS, {"data": HEIGHTS + 50}).p_value < 0.01
    weights = {"family": "normal", "data": np.array([3, 4, np.nan, 5, 20, 25, 30])}
    trained = client.fit_classifier(np.array(["cat"] * 4 + ["dog"] * 3), {"kg": weights})
    assert client.classify(trained.classifier, {"kg": [4, 22]}).labels == ["cat", "dog"]


def test_a_problem_is_raised_as_its_class(client):
    with pytest.raises(errors.OutsideSupport) as refused:
        client.fit("gamma", [1, 2, -3])
    assert refused.value.faults[0].pointer == "/data/2"
    with pytest.raises(errors.UnknownFamily, match="weibull"):
        client.fit("weibul?", HEIGHTS)
    with pytest.raises(errors.NotFound):
        client.job("0" * 32)
    with pytest.raises(errors.InvalidRequest, match="/quantile:"):
        client.fit("normal", HEIGHTS, quantile=[0.5])
    with pytest.raises(errors.InvalidRequest, match="twice"):
        client.fit("normal", HEIGHTS, data=HEIGHTS)


def test_keys_and_a_refusal_before_the_body_is_sent(tmp_path):
    settings = {"MLE_API_KEYS": "secret", "MLE_JOB_PROCESSES": 0, "MLE_MAX_JSON_MB": 1}
    with serving(tmp_path, **settings) as server:
        with Client(server.url, "other") as client, pytest.raises(errors.Unauthorized):
            client.families()
        with Client(server.url, "secret\n", retries=0) as client:
            assert client.fit("normal", HEIGHTS).n == 8
            with pytest.raises(errors.TooLarge):
                client.fit("normal", np.linspace(0, 1, 1_000_000))


def test_a_study_reports_progress_and_can_be_repeated(client):
    progress = []
    job = client.simulate(replications=100, on_progress=lambda *step: progress.append(step))
    assert progress[-1] == (100, 100)
    assert client.simulate(**dict(job.request)).result == job.result
    assert client.jobs(limit=1, offset=1).jobs[0].id == job.id


def test_a_key_finds_its_job_again(client):
    job = client.start_simulation(idempotency_key="once", **ENDLESS)
    assert client.start_simulation(idempotency_key="once", **ENDLESS).id == job.id
    assert client.cancel(job.id).status == "cancelled"
    with pytest.raises(JobCancelled):
        client.wait(job.id)


def test_the_async_client_answers_alike_and_cancels_with_its_task(client, url):
    async def work():
        async with AsyncClient(url) as other:
            fits = await asyncio.gather(*(other.fit(name, HEIGHTS) for name in ("normal", "gamma")))
            assert fits == [client.fit("normal", HEIGHTS), client.fit("gamma", HEIGHTS)]
            with pytest.raises(errors.NoEstimate):
                await other.fit("normal", [1])
            study = asyncio.create_task(
                other.simulate(on_progress=lambda *_: study.cancel(), **ENDLESS)
            )
            with pytest.raises(asyncio.CancelledError):
                await study

    asyncio.run(work())
    assert client.jobs().jobs[0].status == "cancelled"


@pytest.mark.parametrize("operation", [*OPERATIONS, "simulate"])
def test_the_keywords_are_the_fields_of_the_request(operation):
    method = getattr(Client, {"groups": "fit_groups"}.get(operation, operation))
    *named, keywords = inspect.signature(method).parameters.values()
    (typed,) = get_args(keywords.annotation)
    expected = set(SimulationRequest.model_fields)
    if found := OPERATIONS.get(operation):
        expected = set(found.request.model_fields if found.request else ())
        expected |= set(FileLayout.model_fields if found.takes_files else ())
    assert set(typed.__annotations__) == expected - {parameter.name for parameter in named}


def test_a_feature_has_the_fields_of_the_schema():
    assert fields.Feature.__annotations__.keys() == Feature.model_fields.keys()


def test_importing_loads_none_of_the_server():
    code = "import sys, service.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "fastapi", "polars", "dbos"} & set(loaded)
