"""The worker that a server starts for itself."""

from service.jobs.worker import work
from service.settings import Settings

work(Settings(), attached=True)
