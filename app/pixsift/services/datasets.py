"""Registering, renaming and removing datasets."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection

from pixsift.db import datasets, removal, scans
from pixsift.db.database import Lock
from pixsift.db.datasets import Dataset, Origin
from pixsift.db.scans import Scan
from pixsift.errors import InvalidInputError, NotFoundError
from pixsift.locations import Location, Url
from pixsift.review.results import shown
from pixsift.services.redaction import redacted_scan
from pixsift.sources.buckets.storage import storage
from pixsift.sources.opening import source_at
from pixsift.workspace import Workspace
from pixsift.workspace.people import Person

MAX_NAME = 200


@dataclass(frozen=True)
class DatasetState:
    dataset: Dataset
    scan: Scan | None

    @property
    def has_results(self) -> bool:
        return self.dataset.results_scan_id is not None

    @property
    def status(self) -> Literal["uploading", "scanning", "ready", "failed"]:
        """A failed rescan leaves the earlier results in place, and `has_results` says so."""
        if self.scan is None:
            return "uploading" if self.dataset.origin == "upload" else "scanning"
        if self.scan.status == "running":
            return "scanning"
        return "ready" if self.has_results and self.scan.status != "failed" else "failed"


def register(
    workspace: Workspace, root: Location, origin: Origin, name: str | None = None
) -> Dataset:
    """The folder's dataset. A folder has one, so registering it again finds its decisions."""
    root = root.resolve()
    check_folder(root, workspace.settings.home)
    title = checked_name(name or shown(root.name)[:MAX_NAME].translate(_CONTROLS).strip() or "/")
    with workspace.database.write() as connection:
        Lock.REGISTRATION.take(connection)
        known = datasets.at_root(connection, root)
        if known is None:
            return datasets.add(connection, title, root, origin)
        if origin == "command" and known.origin == "server":
            datasets.revise(connection, known.id, origin=origin)
        return datasets.get(connection, known.id)


def check_folder(root: Location, home: Path) -> None:
    source_at(root).require_readable()
    if home.is_relative_to(root):
        raise InvalidInputError(
            f"pixsift keeps its data in {home}, and never writes inside a scanned folder. "
            f"Scan a folder below {root}, or set PIXSIFT_HOME to a place outside it."
        )


def dataset_state(
    workspace: Workspace, dataset_id: int, person: Person | None = None
) -> DatasetState:
    """Whole, or as this person may see it."""
    with workspace.database.read() as connection:
        return _state(connection, datasets.get(connection, dataset_id), person)


def list_datasets(workspace: Workspace, person: Person | None = None) -> list[DatasetState]:
    """All of them, or those that are shared with this person."""
    with workspace.database.read() as connection:
        found = datasets.newest_first(connection)
        if person:
            found = [dataset for dataset in found if person.role_in(dataset.id)]
        return [_state(connection, dataset, person) for dataset in found]


def _state(connection: Connection, dataset: Dataset, person: Person | None) -> DatasetState:
    scan = scans.latest(connection, dataset.id)
    return DatasetState(dataset, redacted_scan(scan, person, dataset) if scan and person else scan)


def rename(workspace: Workspace, dataset_id: int, name: str) -> None:
    with workspace.database.write() as connection:
        dataset = datasets.lock(connection, dataset_id)
        datasets.revise(connection, dataset.id, name=checked_name(name))


def remove(workspace: Workspace, dataset_id: int) -> None:
    """Forget the dataset. Uploaded files are deleted with it; a registered folder is untouched."""
    with workspace.database.write() as connection:
        removal.hide(connection, dataset := datasets.lock(connection, dataset_id))
        followers = datasets.followers(connection, dataset_id)
    for follower in followers:
        with suppress(NotFoundError), workspace.database.write() as connection:
            options = datasets.lock(connection, follower.id).options
            datasets.revise(connection, follower.id, options=options | {"against": None})
    workspace.snapshots.forget(dataset_id)
    if isinstance(dataset.root, Url) and (cache := storage().cache):
        cache.clear()
    finish_removals(workspace)


def finish_removals(workspace: Workspace) -> None:
    """Also those that a kill or an outage cut short."""
    with workspace.database.read() as connection:
        roots = removal.hidden(connection)
    for dataset_id, root in roots.items():
        shutil.rmtree(workspace.thumbnails_of(dataset_id), ignore_errors=True)
        if root.parent == workspace.uploads:
            shutil.rmtree(root, ignore_errors=True)
        removal.erase(workspace.database, dataset_id)


_CONTROLS = dict.fromkeys([*range(32), 127], " ")


def checked_name(name: str, longest: int = MAX_NAME) -> str:
    """A name that a person typed, for a dataset or a tag."""
    name = name.strip()
    is_text = name.encode(errors="replace").decode() == name == name.translate(_CONTROLS)
    if not (is_text and 0 < len(name) <= longest):
        raise InvalidInputError(f"A name is one line of 1 to {longest} characters.")
    return name
