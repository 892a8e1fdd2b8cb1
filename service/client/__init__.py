"""A typed client of the HTTP API. Refusals are raised as the classes of `service.errors`."""

from service.client.clients import AsyncClient, Client
from service.client.exchange import JobCancelled, ServiceFailure

__all__ = ["AsyncClient", "Client", "JobCancelled", "ServiceFailure"]
