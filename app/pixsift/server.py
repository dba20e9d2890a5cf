"""Builds the web application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from pixsift.api.routes import router as api
from pixsift.pages.routes import router as pages
from pixsift.resources import STATIC
from pixsift.web.guard import Guard
from pixsift.web.problems import answer_errors_as_problems
from pixsift.web.site import Site

# A million image ids in JSON. Uploads have a limit of their own.
MAX_BODY_BYTES = 16 * 2**20


def create_app(site: Site) -> FastAPI:
    app = FastAPI(
        title="pixsift",
        version=version("pixsift"),
        openapi_url="/api/v1/openapi.json",
        # FastAPI's own pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site = site
    app.add_middleware(Guard, site=site)
    answer_errors_as_problems(app)
    app.add_api_route("/healthz", check_health, tags=["Server"])
    app.include_router(api)
    app.include_router(pages)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


async def check_health() -> dict[str, str]:
    """Needs no token."""
    return {"status": "ok"}
