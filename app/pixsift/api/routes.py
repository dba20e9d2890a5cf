"""All of /api/v1, and the pages that describe it."""

from fastapi import APIRouter, Depends, Response
from fastapi.security import HTTPBearer

from pixsift.api import (
    accounts,
    boxes,
    datasets,
    deep,
    explore,
    exports,
    groups,
    history,
    images,
    labels,
    leaks,
    queues,
    references,
    tags,
    tasks,
    thresholds,
    tools,
    uploads,
)
from pixsift.web.problems import MEDIA_TYPE, Problem
from pixsift.web.rendering import render

_PROBLEM = {"content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}

router = APIRouter(
    prefix="/api/v1",
    # Only tells OpenAPI of the token. The guard checks it, before any body is read.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={"4XX": _PROBLEM | {"description": "A problem, as in RFC 9457."}},
)
for module in (
    datasets,
    deep,
    uploads,
    images,
    explore,
    thresholds,
    tags,
    groups,
    history,
    labels,
    boxes,
    leaks,
    exports,
    tools,
    tasks,
    queues,
    references,
    accounts,
):
    router.include_router(module.router)
router.include_router(datasets.server_router)


@router.get("/docs", include_in_schema=False)
def show_docs() -> Response:
    return render("api_docs.html", {})
