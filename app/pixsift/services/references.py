"""Checking a dataset against another: who may, and what they are shown of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pixsift.analysis.duplicates.changes import describe_change
from pixsift.db import datasets
from pixsift.db.datasets import Dataset
from pixsift.errors import ForbiddenError, InvalidInputError, NotFoundError
from pixsift.locations import Location
from pixsift.review import views
from pixsift.review.ranking import Page, page
from pixsift.review.reference import MATCH_NAMES, reference_matches
from pixsift.review.results import Rows
from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import list_datasets
from pixsift.services.roots import DataRoots
from pixsift.workspace import Workspace
from pixsift.workspace.people import Person
from pixsift.workspace.reference import reference_now

Which = Literal["copy", "flagged"]


@dataclass(frozen=True)
class ReferencePair:
    """`other` is the image in the other dataset. `change` is how this one differs from it."""

    image: views.Image
    other: views.Image
    match: str
    change: list[str]


def require_apart(folder: Location, other: Location) -> None:
    if _overlap(folder, other):
        raise InvalidInputError(
            "A dataset cannot be checked against itself, or against one that it lies in or holds: "
            "each image would be a copy of itself. Scan the outer folder, and prefer one in it."
        )


def _overlap(folder: Location, other: Location) -> bool:
    return folder.is_relative_to(other) or other.is_relative_to(folder)


def require_may_check(
    workspace: Workspace, roots: DataRoots, person: Person, folder: Location, against: int | None
) -> None:
    """Before every scan, since what it finds tells of the other dataset."""
    if against is None:
        return
    if not person.role_in(against):
        raise ForbiddenError(
            "There is no such dataset to check against, or it is not shared with you. Ask its "
            "owner, or stop checking against it."
        )
    with workspace.database.read() as connection:
        other = datasets.get(connection, against)
        require_apart(folder, other.root)
        roots.for_dataset(other)
        reference_now(connection, against)


def possible_references(workspace: Workspace, person: Person, dataset: Dataset) -> list[Dataset]:
    others = (state.dataset for state in list_datasets(workspace, person) if state.has_results)
    return [other for other in others if not _overlap(dataset.root, other.root)]


def visible_reference(
    workspace: Workspace, snapshot: Snapshot, person: Person | None
) -> tuple[Dataset, Snapshot] | None:
    """The other dataset, if this person may see it. Without one, it is the store's own user."""
    facts = snapshot.results.facts.reference
    if not facts or (person and not person.role_in(facts.dataset_id)):
        return None
    with workspace.database.read() as connection:
        try:
            other = datasets.get(connection, facts.dataset_id)
        except NotFoundError:
            return None
        return other, workspace.snapshots.of(connection, other)


def permitted_pairs(
    workspace: Workspace, snapshot: Snapshot, person: Person, rows: Rows
) -> list[ReferencePair]:
    if seen := visible_reference(workspace, snapshot, person):
        return pairs_of(snapshot, seen[1], rows)
    if len(rows):
        raise ForbiddenError("The dataset that this one is checked against is not shared with you.")
    return []


def match_page(snapshot: Snapshot, which: Which | None, limit: int, cursor: str | None) -> Page:
    """The loosest matches first, since those need a person."""
    matches = reference_matches(snapshot.results)
    rows = np.flatnonzero(matches.of_kind(which or "any"))
    return page(snapshot.results, rows, matches.match[rows].astype(np.uint32), limit, cursor)


def pairs_of(snapshot: Snapshot, reference: Snapshot, rows: Rows) -> list[ReferencePair]:
    matches = reference_matches(snapshot.results)
    theirs = matches.rows_in(reference.results, rows)
    rows, theirs = rows[theirs >= 0], theirs[theirs >= 0]
    both = zip(rows, views.images(snapshot, rows), views.images(reference, theirs), strict=True)
    return [
        ReferencePair(
            ours, other, MATCH_NAMES[matches.match[row]], describe_change(matches.change[row])
        )
        for row, ours, other in both
    ]
