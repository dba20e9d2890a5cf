"""Uploading a dataset: make it, send its files, then start its scan."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from pixsift.api.datasets import Dataset, Datasets, Name, described
from pixsift.api.schemas import Body
from pixsift.errors import InvalidInputError
from pixsift.services.uploads import comparing, problems, receiving
from pixsift.services.uploads.comparing import Changes
from pixsift.services.uploads.placing import Where
from pixsift.services.uploads.stage import Incoming, Order
from pixsift.sources.archives import ARCHIVE_EXTENSIONS, is_archive
from pixsift.sources.extensions import MEDIA_EXTENSIONS, TEXT_EXTENSIONS
from pixsift.sources.folders import PASSED_OVER
from pixsift.sources.marker import LITTER
from pixsift.web.site import CurrentDataset, CurrentPerson, CurrentSite

# Room for the largest image that can be read.
MAX_FORM_BYTES = 4 * 2**30
# Several times ImageNet as one tar.
MAX_FILE_BYTES = 2**40
MAX_OFFERED = 5000
# A million images, each with a label file.
MAX_COMPARED, MAX_COMPARED_BYTES = 2_000_000, 2**28
# The most that a request holds in memory.
WRITE_BYTES = 4 * 2**20
# To the year 2200, which every file system can store.
Moment = Annotated[int, Field(ge=0, le=7_258_118_400_000)]
_BYTES: dict[str, Any] = {"schema": {"type": "string", "format": "binary"}}
_BODY = {"requestBody": {"content": {"application/octet-stream": _BYTES}}}

router = APIRouter(tags=["Uploads"])


class File(Body):
    path: str = Field(description="Inside the dataset, with `/`.")
    size: int = Field(ge=0, le=MAX_FILE_BYTES)
    modified: Moment | None = Field(
        None, description="In milliseconds since 1970. With it, a file is not sent twice."
    )

    def incoming(self) -> Incoming:
        return Incoming(self.path, self.size, self.modified)


class Chunk(File):
    offset: int = Field(0, ge=0, le=MAX_FILE_BYTES)
    in_folder: bool = Field(False, description="An archive that is one file of an uploaded folder.")
    replaces: bool = Field(False, description="Remove the files that this archive no longer has.")


class Folder(Body):
    name: str | None = Field(None, description="Of the folder. Loose files have none.")
    files: list[File] = Field(max_length=MAX_COMPARED, description="With paths inside the folder.")
    where: Where = Field("auto", description="For a new folder: inside the first, or beside it.")


class Archive(Body):
    name: str
    size: int = Field(ge=0, le=MAX_FILE_BYTES)


class Removal(Body):
    paths: list[str] = Field(max_length=MAX_OFFERED)


class FileList(Body):
    files: list[File] = Field(max_length=MAX_OFFERED)


class Offsets(BaseModel):
    offsets: list[int | None] = Field(description="Where to go on from. `null`: it is all there.")


class Rules(BaseModel):
    media: list[str] = Field(description="The extensions of images, videos and archives.")
    texts: list[str] = Field(description="Those of annotations. Other files come along in exports.")
    passed_over: list[str] = Field(description="The names that a scan passes over.")
    max_file_bytes: int


@router.get("/upload-rules")
def get_upload_rules() -> Rules:
    """Which files a scan reads, and which folders are not worth sending."""
    return Rules(
        media=sorted([*MEDIA_EXTENSIONS, *ARCHIVE_EXTENSIONS, ".parquet"]),
        texts=sorted(TEXT_EXTENSIONS),
        passed_over=sorted(PASSED_OVER | LITTER),
        max_file_bytes=MAX_FILE_BYTES,
    )


@router.get("/datasets/{dataset_id}/upload-rules")
def get_rules_for_adding(state: CurrentDataset) -> Rules:
    """The same, for a dataset's owner who is no administrator."""
    receiving.require_uploaded(state.dataset)
    return get_upload_rules()


@router.post("/uploads", status_code=201)
def begin_upload(site: CurrentSite, person: CurrentPerson, body: Name) -> Dataset:
    return described(site, person, receiving.begin_upload(site.workspace, body.name).id)


@router.get("/uploads")
def find_uploads(site: CurrentSite, person: CurrentPerson, name: str) -> Datasets:
    """Those that came from a folder or an archive of this name, or are called so."""
    found = comparing.uploads_of(site.workspace, name)
    return Datasets(items=[described(site, person, dataset.id) for dataset in found])


@router.post("/datasets/{dataset_id}/folder-changes", max_body_size=MAX_COMPARED_BYTES)
def compare_folder(state: CurrentDataset, folder: Folder) -> Changes:
    """Where this folder belongs, and what uploading it would change. Nothing is changed."""
    files = [file.incoming() for file in folder.files]
    return comparing.folder_changes(state.dataset, folder.name, files, folder.where)


@router.post("/datasets/{dataset_id}/archive-changes", openapi_extra=_BODY)
async def compare_archive(
    state: CurrentDataset, archive: Annotated[Archive, Query()], request: Request
) -> Changes | None:
    """The same from an archive's last bytes, or `null` if they do not list its files."""
    tail = await request.body()
    if len(tail) > archive.size or not is_archive(archive.name):
        raise InvalidInputError("Give an archive's name and size, and send its last bytes.")
    return await run_in_threadpool(
        comparing.archive_changes, state.dataset, archive.name, archive.size, tail
    )


@router.post("/datasets/{dataset_id}/file-removals", status_code=204)
def remove_files(state: CurrentDataset, removal: Removal) -> None:
    """Deletes uploaded files. Their decisions are there if they come back, under any name."""
    receiving.remove_files(state.dataset, removal.paths)


@router.post("/datasets/{dataset_id}/nesting", status_code=204)
def nest_files(state: CurrentDataset) -> None:
    """Moves all files into a folder with the first upload's name, so another can go beside it."""
    receiving.nest(state.dataset)


@router.delete("/datasets/{dataset_id}/archive-problems", status_code=204)
def dismiss_problems(state: CurrentDataset) -> None:
    """Stops telling what could not be unpacked, and deletes the archives that were kept."""
    receiving.require_uploaded(state.dataset)
    problems.dismiss_problems(state.dataset)


@router.post("/datasets/{dataset_id}/file-offsets")
def find_offsets(state: CurrentDataset, listed: FileList) -> Offsets:
    """How much of each of these files has arrived."""
    return Offsets(offsets=[receiving.received(state.dataset, f.incoming()) for f in listed.files])


@router.post("/datasets/{dataset_id}/files", status_code=204, max_body_size=MAX_FORM_BYTES)
def upload_files(
    state: CurrentDataset,
    files: list[UploadFile],
    paths: Annotated[list[str] | None, Form(description="By default, the files' names.")] = None,
    modified: Annotated[list[Moment] | None, Form(description="Milliseconds since 1970.")] = None,
) -> None:
    """Many small files at once, each with its path inside the dataset."""
    paths = paths or [file.filename or "" for file in files]
    moments: Sequence[int | None] = modified or [None for _ in files]
    for name, values in (("paths", paths), ("modified", moments)):
        if len(values) != len(files):
            raise InvalidInputError(f"There are {len(files)} files but {len(values)} of `{name}`.")
    given = zip(files, paths, moments, strict=True)
    receiving.add_files(state.dataset, [(Incoming(p, f.size or 0, m), f.file) for f, p, m in given])


@router.put(
    "/datasets/{dataset_id}/files",
    status_code=204,
    max_body_size=MAX_FILE_BYTES,
    openapi_extra=_BODY,
)
async def upload_chunk(
    state: CurrentDataset, chunk: Annotated[Chunk, Query()], request: Request
) -> None:
    """One file's bytes from `offset` on, all or some. What arrives before a break is kept."""
    offset, held = chunk.offset, bytearray()

    async def write() -> None:
        nonlocal offset
        file, order = chunk.incoming(), Order(chunk.in_folder, chunk.replaces)
        offset = await run_in_threadpool(
            receiving.add_chunk, state.dataset, file, offset, bytes(held), order
        )
        held.clear()

    try:
        async for piece in request.stream():
            # Only once more has come, so that the last write is the one that ends the file.
            if piece and len(held) >= WRITE_BYTES:
                await write()
            held += piece
    except ClientDisconnect:
        pass
    await write()
