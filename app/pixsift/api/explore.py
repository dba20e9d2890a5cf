"""What a search by file or by phrase needs first, and the map. A likeness itself is a metric."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from pixsift.api.schemas import Task, described
from pixsift.jobs.scans import cancel_scan
from pixsift.output.table_files import TABLE_FORMATS
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.image_map import Cluster
from pixsift.services import deep_pass, image_map
from pixsift.services.search import file_likeness
from pixsift.web.connections import Download
from pixsift.web.site import CurrentDataset, CurrentPerson, CurrentSite, CurrentSnapshot

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Search and map"])

_BINARY = {"schema": {"type": "string", "format": "binary"}}
_IMAGE = {"content": {"application/octet-stream": _BINARY}}
_TABLES: dict[str, Any] = {"content": {each.media_type: {} for each in TABLE_FORMATS.values()}}


class FileLikeness(BaseModel):
    metric: str = Field(description="For `sort`, and for a filter's `range`.")


class PhrasePass(BaseModel):
    task: Task | None = Field(description="The latest run.")
    is_current: bool = Field(description="Phrases can be searched for.")
    images: int | None = Field(description="Distinct images that the model has yet to see.")
    seconds: float | None = Field(description="How long that should take.")
    megabytes: int = Field(description="The size of the model, if it has yet to be fetched.")


class Map(BaseModel):
    task: Task | None = Field(description="The latest drawing.")
    clusters: list[Cluster] | None = Field(description="Null without a map.")
    vectors: str | None = Field(description="What the map was drawn from.")
    outdated: bool = Field(description="Better vectors have come since.")
    needs: str | None = Field(description="What the dataset lacks for a map.")


class PointsQuery(ImageFilter):
    format: Literal["csv", "jsonl", "parquet"] = "csv"


@router.post("/file-likenesses", openapi_extra={"requestBody": _IMAGE})
async def compare_with_file(
    site: CurrentSite,
    snapshot: CurrentSnapshot,
    request: Request,
    name: Annotated[str, Query(max_length=1024, description="For the pages to show.")] = "a file",
) -> FileLikeness:
    """The body is an image. Nothing is stored: the metric's name holds its vector."""
    files = {name: await request.body()}
    metric = await run_in_threadpool(file_likeness, site.workspace, snapshot, files)
    return FileLikeness(metric=metric)


@router.get("/phrase")
def get_phrase_pass(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> PhrasePass:
    found = deep_pass.pass_state(site.workspace, state.dataset.id, "phrase")
    task = described(found.task, person, state.dataset)
    return PhrasePass.model_validate(vars(found) | {"task": task})


@router.post("/phrase", status_code=202)
def start_phrase_pass(
    site: CurrentSite, person: CurrentPerson, state: CurrentDataset
) -> PhrasePass:
    """Fetches the phrase model, and embeds the images that it has not seen."""
    allowed = site.roots.for_dataset(state.dataset)
    deep_pass.start_pass(site.workspace, state.dataset.id, "phrase", allowed)
    return get_phrase_pass(site, person, state)


@router.delete("/phrase", status_code=204)
def cancel_phrase_pass(site: CurrentSite, dataset_id: int) -> None:
    """What it has embedded is kept."""
    cancel_scan(site.workspace, dataset_id, "phrase")


@router.get("/map")
def get_map(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> Map:
    dataset, snapshot = state.dataset, site.workspace.snapshot(state.dataset.id)
    found = image_map.map_state(site.workspace, dataset.id, snapshot)
    return Map(
        task=described(found.task, person, dataset),
        clusters=found.map.clusters(snapshot.labelled) if found.map else None,
        vectors=found.map.drawn_from.vectors if found.map else None,
        outdated=found.outdated,
        needs=found.needs,
    )


@router.post("/map", status_code=202)
def draw_map(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> Map:
    """Does nothing if the map is up to date, or is being drawn."""
    image_map.start_map(site.workspace, state.dataset.id)
    return get_map(site, person, state)


@router.delete("/map", status_code=204)
def cancel_map(site: CurrentSite, dataset_id: int) -> None:
    cancel_scan(site.workspace, dataset_id, "map")


@router.get("/map/points", response_class=Response, responses={200: _TABLES})
def download_points(snapshot: CurrentSnapshot, query: Annotated[PointsQuery, Query()]) -> Response:
    """The `x`, `y` and `cluster` of each readable image that the filter matches."""
    format = TABLE_FORMATS[query.format]
    chunks = format.chunks(image_map.points_table(snapshot, matches(snapshot, query)))
    headers = {"Content-Disposition": f'attachment; filename="map{format.extension}"'}
    return Download(chunks, headers=headers, media_type=format.media_type)
