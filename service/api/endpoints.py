"""The paths of the calls that compute. Routing and the OpenAPI document both read this table."""

from typing import NamedTuple

from pydantic import BaseModel

from service.schemas.classify import ClassifyResponse, FitClassifierResponse
from service.schemas.compare import CompareResponse
from service.schemas.drift import DriftResponse
from service.schemas.files import ColumnsResponse
from service.schemas.fit import FitResponse
from service.schemas.groups import GroupsResponse
from service.schemas.likelihood import LikelihoodResponse
from service.schemas.score import ScoreResponse


class Endpoint(NamedTuple):
    path: str
    operation: str  # a key of `dispatch.OPERATIONS`, and the OpenAPI operation id
    response: type[BaseModel]
    summary: str


ENDPOINTS = (
    Endpoint("/fit/{family}", "fit", FitResponse, "Estimate a family's parameters"),
    Endpoint("/fit/{family}/groups", "groups", GroupsResponse, "Fit many groups"),
    Endpoint("/compare", "compare", CompareResponse, "Rank families on one sample"),
    Endpoint("/score", "score", ScoreResponse, "Score observations under a Model"),
    Endpoint("/likelihood/{family}", "likelihood", LikelihoodResponse, "Trace the likelihood"),
    Endpoint("/drift/{family}", "drift", DriftResponse, "Test whether a distribution has changed"),
    Endpoint("/classify/fit", "fit_classifier", FitClassifierResponse, "Fit a classifier"),
    Endpoint("/classify", "classify", ClassifyResponse, "Assign points to classes"),
    Endpoint("/columns", "columns", ColumnsResponse, "Read a file's columns"),
)
