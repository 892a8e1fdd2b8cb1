"""Every call of the API, written once for both kinds of client."""

import time
import uuid
from asyncio import CancelledError
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Unpack
from urllib.parse import quote

import httpx

from service.client import fields
from service.client.encoding import as_json, as_query
from service.client.exchange import JobCancelled, Pieces, ServiceFailure, error_of, exchange, parsed
from service.client.fields import AnyModel, File, Values
from service.client.steps import Steps, call
from service.errors import Busy, InvalidRequest, Refusal
from service.schemas.base import Schema
from service.schemas.classify import Classifier, ClassifyResponse, FitClassifierResponse
from service.schemas.compare import CompareResponse
from service.schemas.drift import DriftResponse
from service.schemas.families import FamiliesResponse
from service.schemas.files import ColumnsResponse
from service.schemas.fit import FitResponse
from service.schemas.groups import GroupsResponse
from service.schemas.likelihood import LikelihoodResponse
from service.schemas.score import ScoreResponse
from service.schemas.simulation import Job, JobPage

JSON = "application/json"
ANY_FILE = "application/octet-stream"
POLL_SECONDS = 0.5  # the service answers as soon as the job ends, so this only paces progress

OnProgress = Callable[[int, int], object]


class Calls:
    """A `source` is the data themselves, or a file whose columns the keywords name."""

    _http: httpx.Client | httpx.AsyncClient
    _retries: int

    @call
    def families(self) -> Steps[FamiliesResponse]:
        """The families and their parameters."""
        return self._ask(FamiliesResponse, self._request("GET", "/families"))

    @call
    def fit(
        self, family: str, source: Values | File | None = None, **options: Unpack[fields.Fit]
    ) -> Steps[FitResponse]:
        """The MLE, the MAP and an unbiased estimate."""
        return self._post(FitResponse, path_to("fit", family), source, options)

    @call
    def fit_groups(
        self, family: str, source: Values | File | None = None, **options: Unpack[fields.Groups]
    ) -> Steps[GroupsResponse]:
        """A fit of each group."""
        return self._post(GroupsResponse, path_to("fit", family, "groups"), source, options)

    @call
    def compare(
        self, source: Values | File | None = None, **options: Unpack[fields.Compare]
    ) -> Steps[CompareResponse]:
        """Families ranked on one sample."""
        return self._post(CompareResponse, "/compare", source, options)

    @call
    def score(
        self, model: AnyModel, source: Values | None = None, **options: Unpack[fields.Observations]
    ) -> Steps[ScoreResponse]:
        """How likely each observation is under a Model."""
        return self._post(ScoreResponse, "/score", source, {"model": model, **options})

    @call
    def likelihood(
        self, family: str, source: Values | File | None = None, **options: Unpack[fields.Likelihood]
    ) -> Steps[LikelihoodResponse]:
        """The likelihood along one parameter."""
        return self._post(LikelihoodResponse, path_to("likelihood", family), source, options)

    @call
    def drift(
        self,
        family: str,
        reference: Values | fields.Observations,
        current: Values | fields.Observations,
        **options: Unpack[fields.Drift],
    ) -> Steps[DriftResponse]:
        """A test of whether two samples share a distribution."""
        sides = {
            name: side if isinstance(side, Mapping) else {"data": side}
            for name, side in (("reference", reference), ("current", current))
        }
        return self._post(DriftResponse, path_to("drift", family), None, {**sides, **options})

    @call
    def fit_classifier(
        self,
        labels: Values,
        features: Mapping[str, fields.Feature],
        **options: Unpack[fields.Training],
    ) -> Steps[FitClassifierResponse]:
        """A classifier, to keep and pass to `classify`."""
        body = {"labels": labels, "features": features, **options}
        return self._post(FitClassifierResponse, "/classify/fit", None, body)

    @call
    def classify(
        self,
        classifier: Classifier | Mapping[str, Any],
        features: Mapping[str, Values],
        **options: Unpack[fields.Classify],
    ) -> Steps[ClassifyResponse]:
        """Each point's most probable class."""
        body = {"classifier": classifier, "features": features, **options}
        return self._post(ClassifyResponse, "/classify", None, body)

    @call
    def columns(self, file: File, **layout: Unpack[fields.Layout]) -> Steps[ColumnsResponse]:
        """A file's table, as the fits read it."""
        return self._post(ColumnsResponse, "/columns", file, layout)

    @call
    def post_file(self, path: str, file: File, query: str, accept: str = JSON) -> Steps[bytes]:
        """The unparsed answer to a file, such as grouped fits with `accept="text/csv"`."""
        return exchange(self._upload(path, file, query, accept), self._retries)

    @call
    def simulate(
        self, *, on_progress: OnProgress | None = None, **study: Unpack[fields.Simulation]
    ) -> Steps[Job]:
        """Run a study to its end. Ctrl-C, or cancelling the task, cancels the job."""
        submission, job = self._submission(study, None), None
        try:
            job = yield from self._ask(Job, submission)
            return (yield from self._wait(job.id, on_progress))
        except (KeyboardInterrupt, CancelledError) as interruption:
            try:
                # The submission may have arrived unanswered. Its key finds the job again.
                job = job or parsed(Job, (yield from exchange(submission, retries=0)))
                yield from exchange(self._job_request("DELETE", job.id), retries=0)
            except (Refusal, ServiceFailure) as error:
                interruption.add_note(f"The job may still be running: {error}")
            raise
        except (Busy, ServiceFailure) as error:
            if job:
                error.add_note(f"The job's id is {job.id}.")
            raise

    @call
    def start_simulation(
        self, *, idempotency_key: str | None = None, **study: Unpack[fields.Simulation]
    ) -> Steps[Job]:
        """Start a study. The same study under the same key is the same job."""
        return self._ask(Job, self._submission(study, idempotency_key))

    @call
    def wait(self, job_id: str, on_progress: OnProgress | None = None) -> Steps[Job]:
        """The job once it has succeeded. Progress is (done, total) replications."""
        return self._wait(job_id, on_progress)

    @call
    def job(self, job_id: str) -> Steps[Job]:
        """A job as it stands."""
        return self._ask(Job, self._job_request("GET", job_id))

    @call
    def cancel(self, job_id: str) -> Steps[Job]:
        """Cancel a job. One that has ended stays as it is."""
        return self._ask(Job, self._job_request("DELETE", job_id))

    @call
    def jobs(self, limit: int = 20, offset: int = 0) -> Steps[JobPage]:
        """A page of your jobs, newest first."""
        query = as_query({"limit": limit, "offset": offset})
        return self._ask(JobPage, self._request("GET", f"/simulate?{query}"))

    def _wait(self, job_id: str, on_progress: OnProgress | None) -> Steps[Job]:
        poll = self._job_request("GET", job_id)
        poll.headers["prefer"] = f"wait={POLL_SECONDS}"
        while True:
            next_poll = time.monotonic() + POLL_SECONDS
            job = yield from self._ask(Job, poll)
            if on_progress:
                on_progress(job.progress.done, job.progress.total)
            if job.error:
                raise error_of(job.error)
            if job.status == "cancelled":
                raise JobCancelled(f"Job {job.id} was cancelled.")
            if job.status == "succeeded":
                return job
            yield max(next_poll - time.monotonic(), 0)  # a busy service answers at once

    def _post(
        self, schema: type[Schema], path: str, source: Any, options: Mapping[str, Any]
    ) -> Steps[Schema]:
        if isinstance(source, str | PathLike | bytes):
            return self._ask(schema, self._upload(path, source, as_query(options), JSON))
        if source is not None:
            if "data" in options:
                raise InvalidRequest.at("/data", "The data are given twice; leave out `data=`.")
            options = {"data": source, **options}
        return self._ask(schema, self._json_request(path, options))

    def _ask(self, schema: type[Schema], request: httpx.Request) -> Steps[Schema]:
        return parsed(schema, (yield from exchange(request, self._retries)))

    def _submission(self, study: Mapping[str, Any], key: str | None) -> httpx.Request:
        request = self._json_request("/simulate", study)
        request.headers["idempotency-key"] = key or uuid.uuid4().hex
        return request

    def _job_request(self, method: str, job_id: str) -> httpx.Request:
        return self._request(method, path_to("simulate", job_id))

    def _json_request(self, path: str, body: Mapping[str, Any]) -> httpx.Request:
        return self._request("POST", path, as_json(body), {"content-type": JSON})

    def _upload(self, path: str, file: File, query: str, accept: str) -> httpx.Request:
        content = file if isinstance(file, bytes) else Path(file).read_bytes()
        headers = {"content-type": ANY_FILE, "accept": accept}
        return self._request("POST", f"{path}?{query}", content, headers)

    def _request(
        self, method: str, path: str, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> httpx.Request:
        request = self._http.build_request(method, path, content=body, headers=headers)
        request.stream = Pieces(body)
        return request


def path_to(*parts: str) -> str:
    return "".join("/" + quote(part, safe="") for part in parts)
