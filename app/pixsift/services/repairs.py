"""Repairs: finding, showing and accepting them. Only an export ever holds a repaired file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixsift.analysis import repair
from pixsift.analysis.repair import FIXES, Repair
from pixsift.db import offers
from pixsift.db.scans import Scan
from pixsift.decoding.encoding import encoded_picture, rewritten
from pixsift.decoding.images import read_picture
from pixsift.errors import ConflictError, NotFoundError
from pixsift.jobs import tasks
from pixsift.jobs.scans import roots_option
from pixsift.picture import shrunk
from pixsift.review import views
from pixsift.review.actions import Change, Ids
from pixsift.review.results import Mask, Results, Rows, shown
from pixsift.review.snapshot import Snapshot
from pixsift.services.deciding import Receipt, Review
from pixsift.services.estimates import require_complete
from pixsift.services.pictures import Pictures
from pixsift.services.repair_search import Search, candidates, searched_with
from pixsift.services.tagging import Selection, require_owner_for_filter, selected
from pixsift.sources.source import Allowed
from pixsift.workspace import Workspace

# Enough for a card on a dense screen.
PREVIEW_SIDE = 800


@dataclass(frozen=True)
class Offer:
    image: views.Image
    fix: str
    title: str
    description: str
    accepted: bool


@dataclass(frozen=True)
class Repairs:
    """`codes` has each image's repair, accepted or offered, or 0.

    Offers end when the search is `outdated`, as they may no longer pass. Accepted ones stand.
    """

    snapshot: Snapshot
    task: Scan | None
    tried: int | None
    outdated: bool
    codes: Ids
    accepted: Mask

    @property
    def offered(self) -> Mask:
        return np.asarray((self.codes != 0) & ~self.accepted)

    def of(self, row: int) -> Repair:
        if not self.codes[row]:
            path = shown(self.snapshot.results.paths[row])
            raise NotFoundError(f"No repair is on offer for {path}. Search for repairs first.")
        return Repair.of_code(int(self.codes[row]))

    def described(self, rows: Rows) -> list[Offer]:
        names = [self.of(row).name for row in rows]
        return [
            Offer(image, name, FIXES[name].title, FIXES[name].description, bool(self.accepted[row]))
            for image, name, row in zip(views.images(self.snapshot, rows), names, rows, strict=True)
        ]


def find_repairs(workspace: Workspace, dataset_id: int, allowed: Allowed) -> Scan:
    """Start the search. No file outside `allowed`, if given, is opened."""
    require_complete(workspace.snapshot(dataset_id))
    return tasks.start_task(
        workspace, dataset_id, "repairs", "Choosing images", roots_option(allowed)
    )


def repairs_of(workspace: Workspace, dataset_id: int, snapshot: Snapshot) -> Repairs:
    state, codes = tasks.task_state(workspace, dataset_id, "repairs"), snapshot.decisions.repair
    search, accepted = state.finished, codes != 0
    if search is None:
        return Repairs(snapshot, state.latest, None, False, codes, accepted)
    made = search.noted(Search)
    outdated = made != searched_with(snapshot)
    if not outdated:
        load = partial(_found_by, workspace, search, snapshot.results)
        rows, found = snapshot.results.remember(("offers", search.id), load)
        still = (candidates(snapshot) & ~accepted)[rows]
        codes = codes.copy()
        codes[rows[still]] = found[still]
    return Repairs(snapshot, state.latest, made.tried, outdated, codes, accepted)


def accept(review: Review, selection: Selection) -> Receipt:
    """The offers among the selected images."""
    require_owner_for_filter(review, selection)
    seen = repairs_of(review.workspace, review.dataset_id, review.snapshot())

    def decide(snapshot: Snapshot) -> Change | None:
        if seen.outdated or snapshot.results is not seen.snapshot.results:
            raise ConflictError("The images or thresholds have changed. Search for repairs again.")
        mask = selected(snapshot, selection) & seen.offered & (snapshot.decisions.repair == 0)
        ids = snapshot.results.ids[mask]
        return Change("repair", {"accepted": True}, ids, seen.codes[mask]) if len(ids) else None

    return review.record(decide)


def withdraw(review: Review, selection: Selection) -> Receipt:
    require_owner_for_filter(review, selection)

    def decide(snapshot: Snapshot) -> Change | None:
        mask = selected(snapshot, selection) & (snapshot.decisions.repair != 0)
        ids = snapshot.results.ids[mask]
        return Change("repair", {"accepted": False}, ids) if len(ids) else None

    return review.record(decide)


def preview(pictures: Pictures, row: int, chosen: Repair | None) -> bytes:
    """A JPEG of the image with the repair, or of the same size without one."""
    picture = read_picture(pictures.original(row), PREVIEW_SIDE)
    pixels = shrunk(picture.decoded, PREVIEW_SIDE)
    pixels = repair.apply(chosen, pixels) if chosen else pixels
    return encoded_picture(replace(picture, decoded=pixels), "JPEG")


def repaired_file(pictures: Pictures, row: int, code: int) -> Iterator[bytes]:
    """Made only when it is read."""
    yield rewritten(pictures.original(row), partial(repair.apply, Repair.of_code(code)))


def _found_by(workspace: Workspace, search: Scan, results: Results) -> tuple[Rows, Ids]:
    with workspace.database.read() as connection:
        ids, codes = offers.of_task(connection, search.id).T
    return results.rows_of(ids), codes
