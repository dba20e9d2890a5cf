"""Downloads: the manifest, what is left out, the summary of all images, and the report."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from pixsift.formats.tables import csv_chunks
from pixsift.review import tables
from pixsift.review.filters import ImageFilter, matches
from pixsift.services.report import report
from pixsift.web.site import CurrentPictures, CurrentSnapshot

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Exports"])

CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


class TableQuery(ImageFilter):
    format: Literal["csv"] = "csv"


@router.get("/manifest", response_class=Response, responses=CSV)
def download_manifest(snapshot: CurrentSnapshot, query: Annotated[TableQuery, Query()]) -> Response:
    """The images that stay, of all or of those that a filter matches."""
    return _csv("manifest", tables.manifest_table(snapshot, matches(snapshot, query)))


@router.get("/excluded", response_class=Response, responses=CSV)
def download_excluded(snapshot: CurrentSnapshot, query: Annotated[TableQuery, Query()]) -> Response:
    """The images that are left out, with the reasons and whether a person decided."""
    return _csv("excluded", tables.excluded_table(snapshot, matches(snapshot, query)))


@router.get("/issues-summary", response_class=Response, responses=CSV)
def download_issues_summary(snapshot: CurrentSnapshot) -> Response:
    """Every image, with every metric, score and flag."""
    return _csv("issues_summary", tables.summary_table(snapshot))


@router.get("/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
def download_report(snapshot: CurrentSnapshot, pictures: CurrentPictures) -> Response:
    page = report(snapshot, pictures)
    return Response(page, headers=_attachment("report.html"), media_type="text/html")


def _csv(name: str, table: tables.Table) -> Response:
    headers = _attachment(f"{name}.csv")
    return StreamingResponse(csv_chunks(table), headers=headers, media_type="text/csv")


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
