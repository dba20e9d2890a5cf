"""Datasets, their scans, and the workers that run those."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from pixsift.annotations import Format
from pixsift.api.schemas import Body, Task
from pixsift.db.datasets import Dataset as StoredDataset
from pixsift.db.scans import Scan as StoredScan
from pixsift.errors import ConflictError
from pixsift.jobs import scans
from pixsift.jobs.scan_options import ScanOptions
from pixsift.review.results import shown
from pixsift.review.summary import Summary, summarise
from pixsift.services import datasets
from pixsift.services.datasets import DatasetState
from pixsift.services.estimates import Estimate, estimate, has_provisional_results
from pixsift.services.operations import Operations, operations
from pixsift.services.references import require_may_check
from pixsift.services.uploads.problems import ArchiveProblem, archive_problems
from pixsift.web.site import CurrentDataset, CurrentPerson, CurrentSite, CurrentSnapshot, Site
from pixsift.workspace.people import Person

router = APIRouter(prefix="/datasets", tags=["Datasets"])
server_router = APIRouter(tags=["Server"])


Glob = Annotated[str, Field(max_length=1000)]


class ScanChoices(Body):
    """What is left out stays as it was in the dataset's last scan."""

    labels: Format | None = Field(None, description="The annotations' format. Null recognises it.")
    folders_are_classes: bool | None = None
    label_column: Glob | None = Field(None, description="The column of a list that has the labels.")
    splits: dict[str, Literal["train", "val", "test", "none"]] = Field(
        {}, description="By pattern."
    )
    class_names: dict[str, str] = Field({}, description='By pattern. "-" is no class.')
    roles: dict[str, Literal["mask", "image"]] = Field({}, description="By pattern.")
    trust_layout: bool = Field(False, description="Leave copies out in spite of doubts.")
    frame_rate: float = Field(1.0, description="Frames to take from each second of video.")
    sample: str | int | None = Field(None, description='Such as "1%" or 500. For this scan only.')
    reread: bool = Field(False, description="Read even what looks unchanged. For this scan only.")
    against: int | None = Field(None, ge=1, description="Another dataset to check against.")
    embeddings: bool = True
    classes: int | None = Field(None, ge=1, le=100_000, description="Clusters for diversity.")
    include: list[Glob] = Field([], max_length=100)
    exclude: list[Glob] = Field([], max_length=100)


class NewDataset(ScanChoices):
    path: str = Field(description="A folder on the server, under `PIXSIFT_DATA_ROOTS`.")
    name: str | None = Field(None, description="By default, the folder's.")


class Name(Body):
    name: str


class Scan(Task):
    skipped: dict[str, int] = Field(description="Files passed over, by extension or reason.")
    shard_problems: list[str] = Field(description="The shards that were not read whole, and why.")


class Dataset(BaseModel):
    id: int
    name: str
    path: str | None = Field(description="Only administrators see the server's paths.")
    uploaded: bool
    status: Literal["uploading", "scanning", "ready", "failed"]
    has_results: bool = Field(description="The last finished scan can be read during the next.")
    provisional: bool = Field(description="The results cover only a sample.")
    image_count: int
    revision: int
    scan: Scan | None
    archive_problems: list[ArchiveProblem] = Field(description="What could not be unpacked.")


class Datasets(BaseModel):
    items: list[Dataset]


@router.get("")
def list_datasets(site: CurrentSite, person: CurrentPerson) -> Datasets:
    states = datasets.list_datasets(site.workspace, person)
    return Datasets(items=[_dataset(site, person, state) for state in states])


@router.post("", status_code=201)
def register_folder(site: CurrentSite, person: CurrentPerson, new: NewDataset) -> Dataset:
    """Starts a scan. A folder that is registered already keeps its id and its decisions."""
    # A bad choice leaves no dataset behind.
    options, folder = _options({}, new), site.roots.folder(new.path)
    require_may_check(site.workspace, site.roots, person, folder, options.against)
    dataset = datasets.register(site.workspace, folder, "server", new.name)
    _start(site, person, dataset, new)
    return described(site, person, dataset.id)


@router.get("/{dataset_id}")
def get_dataset(site: CurrentSite, person: CurrentPerson, dataset_id: int) -> Dataset:
    return described(site, person, dataset_id)


@router.patch("/{dataset_id}")
def rename_dataset(
    site: CurrentSite, person: CurrentPerson, dataset_id: int, body: Name
) -> Dataset:
    datasets.rename(site.workspace, dataset_id, body.name)
    return described(site, person, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def remove_dataset(site: CurrentSite, dataset_id: int) -> None:
    """Deletes its results, decisions and uploaded files. A registered folder is not touched."""
    datasets.remove(site.workspace, dataset_id)


@router.post("/{dataset_id}/scan", status_code=202)
def start_scan(
    site: CurrentSite,
    person: CurrentPerson,
    state: CurrentDataset,
    choices: ScanChoices | None = None,
) -> Dataset:
    """Reads only new and changed files, so it also resumes a cancelled scan."""
    _start(site, person, state.dataset, choices or ScanChoices.model_validate({}))
    return described(site, person, state.dataset.id)


@router.delete("/{dataset_id}/scan")
def cancel_scan(site: CurrentSite, person: CurrentPerson, dataset_id: int) -> Dataset:
    scans.cancel_scan(site.workspace, dataset_id)
    return described(site, person, dataset_id)


@router.get("/{dataset_id}/summary")
def get_summary(snapshot: CurrentSnapshot) -> Summary:
    """How many images stay, how many go and why, and each check's counts."""
    return summarise(snapshot)


@router.get("/{dataset_id}/estimate")
def get_estimate(snapshot: CurrentSnapshot) -> Estimate:
    """What the provisional results of a sample say of the whole dataset."""
    if found := estimate(snapshot):
        return found
    raise ConflictError(
        "A full scan has finished, so nothing is left to estimate. See the summary."
    )


def described(site: Site, person: Person, dataset_id: int) -> Dataset:
    return _dataset(site, person, datasets.dataset_state(site.workspace, dataset_id, person))


def _start(site: Site, person: Person, dataset: StoredDataset, choices: ScanChoices) -> None:
    options, allowed = _options(dataset.options, choices), site.roots.for_dataset(dataset)
    require_may_check(site.workspace, site.roots, person, dataset.root, options.against)
    scans.start_scan(site.workspace, dataset.id, options, allowed, choices.reread)


def _options(last: dict[str, Any], choices: ScanChoices) -> ScanOptions:
    chosen = choices.model_dump(
        include=set(ScanChoices.model_fields) - {"reread"}, exclude_unset=True
    )
    chosen["sample"] = None if choices.sample is None else str(choices.sample)
    return ScanOptions(**last | chosen)


def _dataset(site: Site, person: Person, state: DatasetState) -> Dataset:
    return Dataset(
        id=state.dataset.id,
        name=state.dataset.name,
        path=shown(str(state.dataset.root)) if person.is_admin else None,
        uploaded=state.dataset.origin == "upload",
        status=state.status,
        has_results=state.has_results,
        provisional=has_provisional_results(site.workspace, state.dataset),
        image_count=state.dataset.image_count,
        revision=state.dataset.revision,
        scan=_scan(state.scan) if state.scan else None,
        archive_problems=archive_problems(state.dataset),
    )


def _scan(scan: StoredScan) -> Scan:
    skipped = {shown(why): count for why, count in scan.facts.skipped.items()}
    left, problems = scan.seconds_left, scan.facts.shard_problems
    return Scan(**vars(scan), seconds_left=left, skipped=skipped, shard_problems=problems)


@server_router.get("/operations")
def get_operations(site: CurrentSite) -> Operations:
    return operations(site.workspace)
