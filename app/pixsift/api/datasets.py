"""Datasets and their scans."""

from dataclasses import asdict
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from pixsift.api.schemas import Body
from pixsift.db.scans import Scan as StoredScan
from pixsift.db.scans import Status
from pixsift.review.results import shown
from pixsift.review.summary import Summary, summarise
from pixsift.services import datasets, scans
from pixsift.services.datasets import DatasetState
from pixsift.web.site import CurrentDataset, CurrentSite, CurrentSnapshot, Site

router = APIRouter(prefix="/datasets", tags=["Datasets"])


class NewDataset(Body):
    path: str = Field(description="A folder on the server, under `PIXSIFT_DATA_ROOTS`.")
    name: str | None = Field(None, description="By default, the folder's.")


class Name(Body):
    name: str


class Scan(BaseModel):
    status: Status
    error: str | None
    step: str
    done: int
    total: int
    seconds_left: float | None = Field(description="For the present step.")
    skipped: dict[str, int] = Field(description="Files passed over, by extension or reason.")
    started_at: float
    finished_at: float | None


class Dataset(BaseModel):
    id: int
    name: str
    path: str
    uploaded: bool
    status: Literal["uploading", "scanning", "ready", "failed"]
    has_results: bool = Field(description="The last finished scan can be read during the next.")
    image_count: int
    revision: int
    scan: Scan | None


class Datasets(BaseModel):
    items: list[Dataset]


@router.get("")
def list_datasets(site: CurrentSite) -> Datasets:
    return Datasets(items=[_dataset(state) for state in datasets.list_datasets(site.workspace)])


@router.post("", status_code=201)
def register_folder(site: CurrentSite, new: NewDataset) -> Dataset:
    """Starts a scan. A folder that is registered already keeps its id and its decisions."""
    dataset = datasets.register(site.workspace, site.roots.folder(new.path), "server", new.name)
    scans.start_scan(site.workspace, dataset.id, allowed=site.roots.for_dataset(dataset))
    return described(site, dataset.id)


@router.get("/{dataset_id}")
def get_dataset(state: CurrentDataset) -> Dataset:
    return _dataset(state)


@router.patch("/{dataset_id}")
def rename_dataset(site: CurrentSite, dataset_id: int, body: Name) -> Dataset:
    datasets.rename(site.workspace, dataset_id, body.name)
    return described(site, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def remove_dataset(site: CurrentSite, dataset_id: int) -> None:
    """Deletes its results, decisions and uploaded files. A registered folder is not touched."""
    datasets.remove(site.workspace, dataset_id)


@router.post("/{dataset_id}/scan", status_code=202)
def start_scan(site: CurrentSite, state: CurrentDataset) -> Dataset:
    """Reads only new and changed files, so it also resumes a cancelled scan."""
    allowed = site.roots.for_dataset(state.dataset)
    scans.start_scan(site.workspace, state.dataset.id, allowed=allowed)
    return described(site, state.dataset.id)


@router.delete("/{dataset_id}/scan")
def cancel_scan(site: CurrentSite, dataset_id: int) -> Dataset:
    scans.cancel_scan(site.workspace, dataset_id)
    return described(site, dataset_id)


@router.get("/{dataset_id}/summary")
def get_summary(snapshot: CurrentSnapshot) -> Summary:
    """How many images stay, how many go and why, and each check's counts."""
    return summarise(snapshot)


def described(site: Site, dataset_id: int) -> Dataset:
    return _dataset(datasets.dataset_state(site.workspace, dataset_id))


def _dataset(state: DatasetState) -> Dataset:
    return Dataset(
        id=state.dataset.id,
        name=state.dataset.name,
        path=shown(str(state.dataset.root)),
        uploaded=state.dataset.origin == "upload",
        status=state.status,
        has_results=state.has_results,
        image_count=state.dataset.image_count,
        revision=state.dataset.revision,
        scan=_scan(state.scan) if state.scan else None,
    )


def _scan(scan: StoredScan) -> Scan:
    skipped = {shown(why): count for why, count in scan.notes.get("skipped", {}).items()}
    return Scan(**asdict(scan), seconds_left=scan.seconds_left, skipped=skipped)
