"""For routes whose body is a file, and those that read a dataset's own."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, Request

from pixsift.services.exports import Export, export_of
from pixsift.web.site import CurrentPerson, CurrentSite

MAX_FILE_BYTES = 10**9
BYTES = "application/octet-stream"
_CONTENT = {BYTES: {"schema": {"type": "string", "format": "binary"}}}
# The options of a route that takes a `FileBody`.
FILE_BODY: dict[str, Any] = {
    "max_body_size": MAX_FILE_BYTES,
    "openapi_extra": {"requestBody": {"required": True, "content": _CONTENT}},
}


async def _body(request: Request) -> bytes:
    return await request.body()


def _export(site: CurrentSite, person: CurrentPerson, dataset_id: int) -> Export:
    export = export_of(site.workspace, dataset_id, person.name)
    return replace(export, allowed=site.roots.for_dataset(export.dataset))


FileBody = Annotated[bytes, Depends(_body)]
ReadingExport = Annotated[Export, Depends(_export)]
