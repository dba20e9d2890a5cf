"""Builds the web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from threading import Thread

from fastapi import FastAPI, HTTPException

from pixsift.accounts.tokens import adopt_owner_token
from pixsift.api.routes import router as api
from pixsift.db.database import OutageError
from pixsift.pages.routes import router as pages
from pixsift.resources import STATIC
from pixsift.services.datasets import finish_removals
from pixsift.services.operations import why_not_ready
from pixsift.services.warming import kept_warm
from pixsift.web.guard import BodyLimit, Guard
from pixsift.web.problems import MEDIA_TYPE, answer_errors_as_problems
from pixsift.web.rendering import VersionedFiles, compile_templates
from pixsift.web.site import CurrentSite, Site
from pixsift.workspace import Workspace


def create_app(site: Site) -> FastAPI:
    adopt_owner_token(site.workspace, site.token)
    app = FastAPI(
        title="pixsift",
        version=version("pixsift"),
        openapi_url="/api/v1/openapi.json",
        # FastAPI's own pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        lifespan=_running,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site = site
    app.add_middleware(BodyLimit)
    app.add_middleware(Guard, site=site)
    answer_errors_as_problems(app)
    app.add_api_route("/healthz", check_health, tags=["Server"])
    not_ready = {"description": "Why not.", "content": {MEDIA_TYPE: {}}}
    app.add_api_route("/readyz", check_readiness, tags=["Server"], responses={503: not_ready})
    app.include_router(api)
    app.include_router(pages)
    app.mount("/static", VersionedFiles(directory=STATIC))
    return app


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    workspace = app.state.site.workspace
    chores = Thread(target=_do_chores, args=[workspace], daemon=True)
    chores.start()
    with kept_warm(workspace.database, workspace.snapshots):
        yield
    chores.join()


def _do_chores(workspace: Workspace) -> None:
    """Beside the start, so that no request waits for them."""
    compile_templates()
    with suppress(OutageError):
        finish_removals(workspace)


async def check_health() -> dict[str, str]:
    """Needs no token."""
    return {"status": "ok"}


def check_readiness(site: CurrentSite) -> dict[str, str]:
    """Whether the database and the disk can serve requests. Needs no token."""
    if reason := why_not_ready(site.workspace):
        raise HTTPException(503, reason)
    return {"status": "ready"}
