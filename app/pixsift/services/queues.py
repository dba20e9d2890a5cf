"""Making review queues and spot checks, and seeing how they stand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection

from pixsift.analysis.checks import CHECKS
from pixsift.db import datasets, queues
from pixsift.errors import ConflictError, InvalidInputError, LimitError
from pixsift.review import group_lists, spot_checks
from pixsift.review.actions import Change
from pixsift.review.dry_run import DecidedByAnotherError
from pixsift.review.group_lists import Tier
from pixsift.review.history import Decided
from pixsift.review.queues import (
    Kind,
    Members,
    Progress,
    Queue,
    QueueState,
    done_by,
    latest_decisions,
    progress,
)
from pixsift.review.ranking import ranked
from pixsift.review.snapshot import Snapshot
from pixsift.review.spot_checks import SpotCheck
from pixsift.services.datasets import checked_name
from pixsift.services.deciding import Receipt, Review
from pixsift.services.tagging import Selection, selected

# Each is worked out anew whenever they are listed.
MAX_QUEUES = 100
LATEST_DECISIONS = 30


@dataclass(frozen=True)
class Worked:
    """One person's part in a queue, in items."""

    user: str
    done: int
    holds: int


@dataclass(frozen=True)
class Report(Progress):
    people: list[Worked]
    latest: list[Decided]
    spot_check: SpotCheck | None


def queue_images(
    review: Review, name: str, selection: Selection, sort: str, descending: bool
) -> int:
    """Each of these returns the new queue's id."""
    snapshot = review.snapshot()
    mask = selected(snapshot, selection)
    rows = ranked(snapshot, mask, sort, descending, snapshot.results.size, None).rows
    return _add(review, name, "images", Members(snapshot.results.ids[rows]), {})


def queue_groups(review: Review, name: str, tier: Tier | None) -> int:
    """The duplicate groups that are still to decide, the most doubtful first."""
    snapshot = review.snapshot()
    groups, chosen = snapshot.groups, group_lists.chosen_groups(snapshot, tier, reviewed=False)
    firsts = group_lists.duplicate_page(snapshot, chosen, snapshot.results.size, None).rows
    place = np.zeros(groups.count, np.intp)
    place[groups.of_row[firsts]] = np.arange(len(firsts))
    rows = np.flatnonzero(groups.members_of(chosen))
    rows = rows[np.argsort(place[groups.of_row[rows]], kind="stable")]
    starts = np.flatnonzero(np.diff(groups.of_row[rows], prepend=-1))
    return _add(review, name, "groups", Members(snapshot.results.ids[rows], starts), {})


def queue_spot_check(review: Review, check: str, size: int) -> int:
    members, detail = spot_checks.draw(review.snapshot(), check, size, np.random.default_rng())
    name = f"Spot check: {CHECKS[check].title} below {detail['threshold']:.3f}"
    return _add(review, name, "spot_check", members, detail)


def _add(review: Review, name: str, kind: Kind, members: Members, detail: dict[str, Any]) -> int:
    if not len(members.image_ids):
        raise ConflictError("Nothing matches, so there is nothing to review. No queue was made.")
    with review.workspace.database.write() as connection:
        dataset = datasets.lock(connection, review.dataset_id)
        if len(queues.newest_first(connection, dataset.id)) >= MAX_QUEUES:
            raise LimitError(f"A dataset can have {MAX_QUEUES} queues. Delete a finished one.")
        return queues.add(connection, dataset, checked_name(name), kind, members, detail)


def delete_queue(review: Review, queue_id: int) -> None:
    """What was decided in it stands."""
    with review.workspace.database.write() as connection:
        dataset = datasets.lock(connection, review.dataset_id)
        queues.remove(connection, queues.get(connection, dataset.id, queue_id))


def list_queues(review: Review) -> list[Progress]:
    with review.workspace.database.read() as connection:
        snapshot = review.workspace.snapshots.current(connection, review.dataset_id)
        found = queues.newest_first(connection, review.dataset_id)
        return [progress(state_at(connection, snapshot, queue)) for queue in found]


def state_of(review: Review, queue_id: int) -> QueueState:
    with review.workspace.database.read() as connection:
        snapshot = review.workspace.snapshots.current(connection, review.dataset_id)
        return state_at(connection, snapshot, queues.get(connection, review.dataset_id, queue_id))


def state_at(connection: Connection, snapshot: Snapshot, queue: Queue) -> QueueState:
    key = ("queue", queue.id)
    members = snapshot.results.remember(key, lambda: queues.members(connection, queue))
    return QueueState(snapshot, queue, members)


def report(review: Review, queue_id: int) -> Report:
    state = state_of(review, queue_id)
    with review.workspace.database.read() as connection:
        held = queues.held_by_name(connection, state.queue)
    out = [each for ids in held.values() for each in ids]
    item_ids, done = state.members.item_ids, done_by(state)
    waiting = set(item_ids[state.is_open & np.isin(item_ids, out)].tolist())
    return Report(
        **vars(progress(state)),
        people=[
            Worked(user, done.get(user, 0), len(waiting.intersection(held.get(user, ()))))
            for user in dict.fromkeys([*done, *held])
        ],
        latest=latest_decisions(state, LATEST_DECISIONS),
        spot_check=spot_checks.findings(state) if state.queue.kind == "spot_check" else None,
    )


def answer(review: Review, queue_id: int, image_id: int, yes: bool) -> Receipt:
    """Whether the image has the defect. It is no tag, so it changes nothing in the manifest."""
    known = state_of(review, queue_id)
    queue = known.queue
    if queue.kind != "spot_check" or image_id not in known.members.image_ids.tolist():
        raise InvalidInputError(f"Image {image_id} is not in the sample of this spot check.")

    def decide(snapshot: Snapshot) -> Change | None:
        snapshot.results.row_of(image_id)
        if last := QueueState(snapshot, queue, known.members).answers.get(image_id):
            if last.detail["yes"] == yes:
                return None
            if last.user_id != review.user_id and last.revision > review.overrule:
                told = f"{last.user_name} has answered otherwise. Nothing was changed."
                raise DecidedByAnotherError(told, last.revision)
        detail = {"queue": queue.id, "check": queue.detail["check"], "yes": yes}
        return Change("answer", detail, np.array([image_id]))

    return review.record(decide)
