"""A review queue has fixed members. Which are done follows from the log, so an undo reopens one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pixsift.review import history
from pixsift.review.actions import KEEP, UNSURE, Action, Ids, at_revision, batched, since, undone_by
from pixsift.review.group_lists import undecided_copies
from pixsift.review.results import Mask, Rows
from pixsift.review.snapshot import Snapshot

Kind = Literal["images", "groups", "spot_check"]


@dataclass(frozen=True)
class Queue:
    """`revision` is the dataset's when the queue was made. Only later decisions count in it."""

    id: int
    name: str
    kind: Kind
    detail: dict[str, Any]
    revision: int


@dataclass(frozen=True)
class Members:
    """An item is one image, or one group's images, and is named by the id of its first."""

    image_ids: Ids
    starts: Rows | None = None  # where each item begins among them, unless each is an item

    @property
    def item_ids(self) -> Ids:
        return self.image_ids if self.starts is None else self.image_ids[self.starts]

    def span(self, item: int) -> slice:
        if self.starts is None:
            return slice(item, item + 1)
        is_last = item + 1 == len(self.starts)
        return slice(self.starts[item], None if is_last else self.starts[item + 1])

    def highest(self, values: Any) -> Any:
        """For each item, among its images."""
        return values if self.starts is None else np.maximum.reduceat(values, self.starts)


class QueueState:
    """A queue at one revision. An image whose file is missing waits for nobody."""

    def __init__(self, snapshot: Snapshot, queue: Queue, members: Members) -> None:
        self.snapshot, self.queue, self.members = snapshot, queue, members
        self.rows = snapshot.results.rows_of(members.image_ids)

    @cached_property
    def is_open(self) -> Mask:
        """For each item."""
        if self.queue.kind == "groups":
            undecided = undecided_copies(self.snapshot)[self.rows] & (self.rows >= 0)
            return np.asarray(self.members.highest(undecided) & ~self.is_unsure)
        return np.asarray((self._touched_at == 0) & (self.rows >= 0))

    @cached_property
    def is_unsure(self) -> Mask:
        return np.asarray(self.members.highest(self._unsure_at) > 0)

    @cached_property
    def done_at(self) -> Ids:
        """For each item, the revision of the action that dealt with it, or 0."""
        return np.where(self.is_open, 0, self.members.highest(self._touched_at))

    @cached_property
    def first_done_at(self) -> Ids:
        """As `done_at`, but of the first such action that stands, whatever was decided later."""
        if self.queue.kind == "spot_check":
            return self.done_at
        later, tags = since(self.snapshot.log, self.queue.revision), self.snapshot.decisions.tags
        operations = {
            ("tag", tag) for tag, effect in tags.items() if effect != "label" or tag == UNSURE
        }
        operations |= {("choose", KEEP)} | (
            {("separate", "")} if self.queue.kind == "groups" else set()
        )
        undone, never = undone_by(later), np.iinfo(np.int64).max
        updates = [update for each in later if each.id not in undone for update in each.updates]
        # The spare place at the end is for the images whose files are missing.
        first = np.full(self.snapshot.results.size + 1, never)
        for update in batched([update for update in updates if update.operation in operations]):
            rows = self.snapshot.results.rows_of(update.image_ids)
            first[rows] = np.minimum(first[rows], update.revision)
        first[-1] = never
        return np.asarray(np.minimum(-self.members.highest(-first[self.rows]), self.done_at))

    def images_of(self, item_ids: Sequence[int]) -> Mask:
        """All the images that whoever holds these items is shown."""
        mask = np.zeros(self.snapshot.results.size, bool)
        for item in np.flatnonzero(np.isin(self.members.item_ids, item_ids)).tolist():
            rows = self.rows[self.members.span(item)]
            mask[rows[rows >= 0]] = True
        return self._widened(mask)

    def showing(self, images: Mask) -> Mask:
        """For each item, whether it shows one of these images."""
        return np.asarray(self.members.highest(self._widened(images)[self.rows] & (self.rows >= 0)))

    def _widened(self, mask: Mask) -> Mask:
        """A group is shown as it is now, with any copy that joined it after the queue was made."""
        if self.queue.kind != "groups":
            return mask
        return mask | self.snapshot.groups.members_of(self.snapshot.groups.any_member(mask))

    @cached_property
    def answers(self) -> dict[int, Action]:
        """A spot check's, by image id."""
        later = since(self.snapshot.log, self.queue.revision)
        undone = undone_by(later)
        return {
            int(each.image_ids[0]): each
            for each in later
            if each.kind == "answer" and each.detail["queue"] == self.queue.id
            if each.id not in undone
        }

    @cached_property
    def _touched_at(self) -> Ids:
        if self.queue.kind == "spot_check":
            found = map(self.answers.get, self.members.image_ids.tolist())
            return np.array([answer.revision if answer else 0 for answer in found], np.int64)
        decisions = self.snapshot.decisions
        stands = decisions.with_effect("keep") | decisions.with_effect("exclude")
        if self.queue.kind == "groups":
            stands |= decisions.separation.astype(bool)
        touched = np.maximum(self._since_start(decisions.decided_at, stands), self._unsure_at)
        return np.maximum(touched, self._since_start(decisions.labelled_at, decisions.label >= 0))

    @cached_property
    def _unsure_at(self) -> Ids:
        decisions = self.snapshot.decisions
        counts = decisions.tagged(UNSURE) & (self.queue.kind != "spot_check")
        return self._since_start(decisions.unsure_at, counts)

    def _since_start(self, revisions: Any, counts: Mask) -> Ids:
        at = (revisions * counts)[self.rows]
        return np.where((at > self.queue.revision) & (self.rows >= 0), at, 0)


@dataclass(frozen=True)
class Progress:
    """Counts of items. `done` includes the `unsure` ones, and those whose files are gone."""

    id: int
    name: str
    kind: Kind
    total: int
    done: int
    unsure: int


def progress(state: QueueState) -> Progress:
    queue, total = state.queue, len(state.is_open)
    done = total - int(np.count_nonzero(state.is_open))
    return Progress(queue.id, queue.name, queue.kind, total, done, int(state.is_unsure.sum()))


def done_by(state: QueueState) -> dict[str, int]:
    """How many items each person dealt with, the most first. A second opinion takes none away."""
    later = since(state.snapshot.log, state.queue.revision)
    counts = np.bincount(state.first_done_at).tolist()
    found: Counter[str] = Counter()
    for action in later:
        if action.revision < len(counts) and counts[action.revision]:
            found[action.user_name] += counts[action.revision]
    return dict(found.most_common())


def latest_decisions(state: QueueState, limit: int) -> list[history.Decided]:
    snapshot = state.snapshot
    revisions = np.flatnonzero(np.bincount(state.done_at)[1:])[::-1][:limit] + 1
    actions = [at_revision(snapshot.log, revision) for revision in revisions.tolist()]
    return history.illustrated(snapshot, history.described(snapshot, actions))
