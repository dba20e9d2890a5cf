"""Tasks for CVAT and Label Studio, and the corrected exports that come back."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from pixsift.review.filters import ImageFilter
from pixsift.services.deciding import Receipt
from pixsift.services.tools.corrections import Preview, Stale, preview_corrections, take_corrections
from pixsift.services.tools.tasks import Tool, task_chunks
from pixsift.web.connections import Download
from pixsift.web.files import FILE_BODY, FileBody, ReadingExport
from pixsift.web.site import Deciding

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Annotation tools"])

ZIP = "application/zip"
StaleQuery = Annotated[Stale, Query(description="For images that changed here since the task.")]


class TaskQuery(ImageFilter):
    tool: Tool = "cvat"
    image_url: str | None = Field(None, description="Where Label Studio will find the images.")


@router.get("/annotation-task", response_class=Response, responses={200: {"content": {ZIP: {}}}})
def download_task(export: ReadingExport, query: Annotated[TaskQuery, Query()]) -> Response:
    """The images that a filter matches, each with its labels, its boxes and a note."""
    wanted = ImageFilter(**query.model_dump(include=set(ImageFilter.model_fields)))
    chunks = task_chunks(replace(export, wanted=wanted), query.tool, query.image_url)
    headers = {"Content-Disposition": f'attachment; filename="{query.tool}-task.zip"'}
    return Download(chunks, headers=headers, media_type=ZIP)


@router.post("/corrections/preview", **FILE_BODY)
def preview(
    export: ReadingExport,
    data: FileBody,
    stale: StaleQuery = "refuse",
    limit: Annotated[int, Query(ge=0, le=100_000)] = 100,
) -> Preview:
    """What the body would change: CVAT's XML or zip, or Label Studio's JSON, JSON-MIN or CSV."""
    return preview_corrections(export, data, stale, limit)


@router.post("/corrections", **FILE_BODY)
def take(
    review: Deciding,
    export: ReadingExport,
    data: FileBody,
    stale: StaleQuery = "refuse",
    seen: Annotated[str | None, Query(description="Of a preview, to take only that.")] = None,
) -> Receipt:
    """Takes the body's corrections as one action, which can be undone."""
    return take_corrections(review, export, data, stale, seen)
