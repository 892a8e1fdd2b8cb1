"""The application, put together."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import metadata

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from service.api import simulate, status
from service.api.access import requiring_keys
from service.api.calls import Calls
from service.api.openapi import openapi_document
from service.api.page import add_page
from service.api.pool import Pool
from service.api.problems import answering_problems, handle_problems
from service.api.telemetry import observed
from service.jobs.service import Jobs
from service.logs import configure_logs
from service.settings import Settings


def create_app() -> ASGIApp:
    """The service, set up from the environment. Each layer wraps the ones before it."""
    settings = Settings()
    configure_logs(settings.log_level)
    pool = Pool(settings)
    app: ASGIApp = Calls(_routes(settings, pool), settings, pool)
    if settings.api_keys:
        app = requiring_keys(app, settings.api_keys)
    app = answering_problems(app)
    if settings.cors_origins:
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After", "X-Request-ID"],
        )
    return observed(app)


def _routes(settings: Settings, pool: Pool) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Jobs]]:
        async with Jobs(settings) as jobs, pool.running():
            gc.freeze()  # or each full collection would pause the loop to walk every module
            yield {"jobs": jobs}

    package = metadata("mle-service")
    app = FastAPIOffline(
        title=package["Name"],
        version=package["Version"],
        description=package["Summary"],
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.include_router(simulate.router)
    app.include_router(status.router)
    add_page(app)
    handle_problems(app)
    app.openapi = cache(partial(openapi_document, app))  # type: ignore[method-assign]
    return app
