"""Downloads. The server never writes an export to its own disk."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from pixsift.errors import ForbiddenError
from pixsift.output.table_files import TABLE_FORMATS
from pixsift.review.filters import ImageFilter
from pixsift.review.resplit import USUAL_SHARES, Preview, Resplit
from pixsift.services import exports
from pixsift.services.estimates import is_provisional
from pixsift.services.exports import Export, TableName
from pixsift.services.redaction import redacted_scan
from pixsift.services.report import report
from pixsift.web.connections import Download
from pixsift.web.site import CurrentPerson, CurrentPictures, CurrentSite, CurrentSnapshot

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Exports"])

ZIP, JSON, PYTHON, HTML = "application/zip", "application/json", "text/x-python", "text/html"


class ExportQuery(ImageFilter, Resplit):
    pass


class PreviewQuery(ExportQuery):
    limit: int = Field(100, ge=0, le=100_000, description="The most classes that are listed.")


class TableQuery(ImageFilter):
    format: Literal["csv", "jsonl", "parquet", "txt"] = "csv"
    full_paths: bool = Field(False, description="URLs or absolute paths. For administrators.")


class ManifestQuery(TableQuery, Resplit):
    pass


class ZipQuery(ExportQuery):
    images: bool = Field(True, description="With `false`, only the annotations and the tables.")


def _export(site: CurrentSite, person: CurrentPerson, dataset_id: int, request: Request) -> Export:
    export = exports.export_of(site.workspace, dataset_id, person.name)
    if "group_column" in request.query_params:  # Only then does a table need the dataset's files.
        export = replace(export, allowed=site.roots.for_dataset(export.dataset))
    return replace(export, person=person, scan=redacted_scan(export.scan, person, export.dataset))


CurrentExport = Annotated[Export, Depends(_export)]
Tables = Annotated[TableQuery, Query()]
Filter = Annotated[ImageFilter, Query()]


def _giving(*media_types: str) -> dict[str, Any]:
    content: dict[str, Any] = {media_type: {} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


_TABLES = _giving(*(format.media_type for format in TABLE_FORMATS.values()))


@router.get("/manifest", **_TABLES)
def download_manifest(export: CurrentExport, query: Annotated[ManifestQuery, Query()]) -> Response:
    """The images that stay, of all or of those that a filter matches."""
    return _table(export, "manifest", query)


@router.get("/excluded", **_TABLES)
def download_excluded(export: CurrentExport, query: Tables) -> Response:
    """The images that are left out, with the reasons and whether a person decided."""
    return _table(export, "excluded", query)


@router.get("/issues-summary", **_TABLES)
def download_issues_summary(export: CurrentExport, query: Tables) -> Response:
    """Every image, with every metric, score and flag."""
    return _table(export, "issues_summary", query)


@router.get("/box-issues", **_TABLES)
def download_box_issues(export: CurrentExport, query: Tables) -> Response:
    """A row for each fault of a box that no person has settled."""
    return _table(export, "box_issues", query)


@router.get("/resplit")
def preview_new_splits(export: CurrentExport, query: Annotated[PreviewQuery, Query()]) -> Preview:
    """Each class by split, as an export with this query would have them. By default 80/10/10."""
    query = query.model_copy(update={"resplit": query.resplit or USUAL_SHARES})
    return _filtered(export, query).preview(query.limit)


@router.get("/zip", **_giving(ZIP))
def download_zip(
    site: CurrentSite, export: CurrentExport, query: Annotated[ZipQuery, Query()]
) -> Response:
    """The images that stay in the dataset's own layout, with their labels and masks."""
    export = replace(_filtered(export, query), allowed=site.roots.for_dataset(export.dataset))
    name = "cleaned.zip" if query.images else "annotations.zip"
    return _download(name, exports.zip_chunks(export, query.images), ZIP)


@router.get("/export-record", **_giving(JSON))
def download_record(export: CurrentExport, query: Annotated[ExportQuery, Query()]) -> Response:
    """How the export is made. `pixsift export --again` makes the same one from it."""
    return _download("export.json", exports.record_chunks(_filtered(export, query)), JSON)


@router.get("/quarantine-script", **_giving(PYTHON))
def download_quarantine_script(export: CurrentExport, query: Filter) -> Response:
    """A script that moves the excluded files away, and back. pixsift never runs it."""
    return _download("quarantine.py", exports.quarantine_chunks(_filtered(export, query)), PYTHON)


@router.get("/report", **_giving(HTML))
def download_report(snapshot: CurrentSnapshot, pictures: CurrentPictures) -> Response:
    name = "sample_report.html" if is_provisional(snapshot) else "report.html"
    return _download(name, iter([report(snapshot, pictures)]), HTML)


def _filtered(export: Export, query: ImageFilter) -> Export:
    parts = query.model_dump(include=set(ImageFilter.model_fields))
    splits = Resplit(**query.model_dump(include=set(Resplit.model_fields)))
    return replace(export, wanted=ImageFilter(**parts), resplit=splits)


def _table(export: Export, name: TableName, query: TableQuery) -> Response:
    format, mark = TABLE_FORMATS[query.format], "sample_" if is_provisional(export.snapshot) else ""
    if query.full_paths and not (export.person and export.person.is_admin):
        raise ForbiddenError("Only administrators see where a dataset's files are.")
    export = _filtered(export, query)
    chunks = exports.table_chunks(export, name, query.format, full_paths=query.full_paths)
    return _download(f"{mark}{name}{format.extension}", chunks, format.media_type)


def _download(name: str, chunks: Iterator[bytes], media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Download(chunks, headers=headers, media_type=media_type)
