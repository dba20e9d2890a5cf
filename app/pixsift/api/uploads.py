"""Uploading a dataset: make it, send its files, then start its scan."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from pixsift.api.datasets import Dataset, Name, described
from pixsift.errors import InvalidInputError
from pixsift.services import uploads
from pixsift.web.site import CurrentDataset, CurrentSite

# Room for the largest image that can be read.
MAX_REQUEST_BYTES = 4 * 2**30

router = APIRouter(tags=["Uploads"])


@router.post("/uploads", status_code=201)
def begin_upload(site: CurrentSite, body: Name) -> Dataset:
    return described(site, uploads.begin_upload(site.workspace, body.name).id)


@router.post("/datasets/{dataset_id}/files", status_code=204, max_body_size=MAX_REQUEST_BYTES)
def upload_files(
    state: CurrentDataset,
    files: list[UploadFile],
    paths: Annotated[list[str] | None, Form(description="By default, the files' names.")] = None,
) -> None:
    """Up to 1,000 files a request, each with its path inside the dataset."""
    paths = paths or [file.filename or "" for file in files]
    if len(paths) != len(files):
        raise InvalidInputError(f"There are {len(files)} files but {len(paths)} paths.")
    uploads.add_files(state.dataset, [(p, f.file) for p, f in zip(paths, files, strict=True)])
