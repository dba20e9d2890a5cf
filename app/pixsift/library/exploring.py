"""`pixsift.search` and `pixsift.draw_map`, and what their commands share with them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pixsift.db.scans import Scan
from pixsift.errors import InvalidInputError
from pixsift.jobs.scan_options import ScanOptions
from pixsift.library.arguments import absolute
from pixsift.library.progress import Status, follow
from pixsift.library.running import Order, announce_pass, carry_out
from pixsift.library.scan import Lines
from pixsift.locations import Location, location_of
from pixsift.review.likeness import IMAGES, PHRASE, parse_likeness
from pixsift.review.paths import row_at
from pixsift.review.ranking import ranked
from pixsift.review.results import Rows
from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import register
from pixsift.services.deep_pass import pass_state, start_pass
from pixsift.services.image_map import start_map
from pixsift.services.search import file_likeness
from pixsift.settings import Settings, usable_cores
from pixsift.workspace import Workspace, open_workspace
from pixsift.workspace.vectors import DEEP, PLAIN
from pixsift_workers.choice import workers_for

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Match:
    """`timestamp_ms` is for a frame of a video."""

    path: Location
    timestamp_ms: int | None
    stays: bool
    likeness: float


@dataclass(frozen=True)
class Point:
    path: Location
    timestamp_ms: int | None
    stays: bool
    x: int
    y: int
    cluster: int


def search(
    folder: PathLike,
    *,
    like: PathLike | Sequence[PathLike] = (),
    phrase: str | None = None,
    top: int | None = 20,
    at_least: float | None = None,
    deep: bool = False,
    workers: int | None = None,
    progress: Callable[[str], object] | None = None,
) -> list[Match]:
    """A folder's images, from the one most `like` some files, or that best fits a `phrase`.

    It gives at most `top` of them, or with None all, that have a likeness of `at_least`.
    """
    files = [like] if isinstance(like, str | os.PathLike) else like
    query = Query([absolute(each) for each in files], phrase, top, at_least)
    with explored(location_of(folder), deep, workers, Lines(progress)) as dataset:
        return dataset.search(query)


def draw_map(
    folder: PathLike,
    *,
    deep: bool = False,
    workers: int | None = None,
    progress: Callable[[str], object] | None = None,
) -> list[Point]:
    """Where each of a folder's readable images lies on the map that the pages show."""
    with explored(location_of(folder), deep, workers, Lines(progress)) as dataset:
        snapshot = dataset.mapped()
        found = snapshot.image_map()
    rows = np.flatnonzero(found.cluster)
    places = np.stack([found.x, found.y, found.cluster], axis=1)[rows].tolist()
    images = dataset.identities(snapshot, rows)
    return [Point(*image, *place) for image, place in zip(images, places, strict=True)]


@dataclass(frozen=True)
class Query:
    """A slip shows before anything is scanned."""

    files: Sequence[Path]
    phrase: str | None
    top: int | None
    at_least: float | None

    def __post_init__(self) -> None:
        if bool(self.files) == (self.phrase is not None):
            raise InvalidInputError("Search either by files or by a phrase.")
        if self.phrase is not None:
            parse_likeness(PHRASE + self.phrase)
        if self.top is not None and self.top < 1:
            raise InvalidInputError(f"top is {self.top}. Give a whole number above 0.")
        for file in self.files:
            if not file.is_file():
                raise InvalidInputError(f"There is no file {file} to search by.")


@dataclass(frozen=True)
class Explored:
    workspace: Workspace
    dataset_id: int
    top: Location
    order: Order
    status: Status

    def search(self, query: Query) -> list[Match]:
        snapshot = self.workspace.snapshot(self.dataset_id)
        name = self._by_phrase(query.phrase) if query.phrase else self._by_files(snapshot, query)
        values = snapshot.values(name)
        enough = values >= (-np.inf if query.at_least is None else query.at_least)
        rows = ranked(snapshot, enough, name, True, query.top or len(values), None).rows
        images = zip(self.identities(snapshot, rows), values[rows].tolist(), strict=True)
        return [Match(*image, likeness) for image, likeness in images]

    def mapped(self) -> Snapshot:
        if task := start_map(self.workspace, self.dataset_id):
            self._follow(task)
        return self.workspace.snapshot(self.dataset_id)

    def identities(
        self, snapshot: Snapshot, rows: Rows
    ) -> Iterator[tuple[Location, int | None, bool]]:
        results, stays = snapshot.results, snapshot.verdict.stays
        for row, time in zip(rows.tolist(), results.frame_ms[rows].tolist(), strict=True):
            yield self.top / results.paths[row], time if time >= 0 else None, bool(stays[row])

    def _by_phrase(self, phrase: str) -> str:
        state = pass_state(self.workspace, self.dataset_id, "phrase", self.order.workers)
        if not state.is_current:
            announce_pass("phrase", state, self.status)
            self._follow(start_pass(self.workspace, self.dataset_id, "phrase"))
        return PHRASE + phrase

    def _by_files(self, snapshot: Snapshot, query: Query) -> str:
        """The dataset's own images by their stored vectors, since imported ones fit no other."""
        results, folder = snapshot.results, self.order.folder
        if snapshot.lookups.drawn_from.vectors == PLAIN:
            self.status.say_once("This goes by looks. With the deep pass, it goes by subject.")
        inside = [
            os.path.relpath(file.parent.resolve() / file.name, folder) for file in query.files
        ]
        rows = [row_at(results, path) for path in inside]
        if all(row is not None and results.frame_ms[row] < 0 for row in rows):
            return IMAGES + ",".join(str(results.ids[row]) for row in rows)
        files = {str(file): file.read_bytes() for file in query.files}
        return file_likeness(self.workspace, snapshot, files)

    def _follow(self, task: Scan) -> None:
        with workers_for(self.workspace, self.order.workers, self.dataset_id) as check_workers:
            follow(self.workspace, task, check_workers, self.status)


@contextmanager
def explored(
    folder: Location, deep: bool, workers: int | None, status: Status
) -> Iterator[Explored]:
    """Scanned with its last options, and with the deep model if its last results were."""
    settings = Settings.from_environment()
    order = Order(folder.resolve(), ScanOptions(), workers=workers or usable_cores())
    order.check(settings)
    with open_workspace(settings) as workspace:
        dataset = register(workspace, order.folder, "command")
        if dataset.results_scan_id:
            deep = deep or workspace.snapshot(dataset.id).lookups.drawn_from.vectors == DEEP
        options = replace(ScanOptions(**dataset.options), embeddings=True, sample=None)
        order = replace(order, options=options, deep=deep)
        carry_out(workspace, order, status)
        yield Explored(workspace, dataset.id, dataset.top, order, status)
