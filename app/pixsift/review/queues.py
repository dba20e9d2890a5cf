"""A review queue has fixed members. Which are done follows from the log, so an undo reopens one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pixsift.review.actions import UNSURE, Action, Ids, since, undone_by
from pixsift.review.results import Mask, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.tiers import undecided_copies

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
    starts: Rows  # where each item begins among them

    @classmethod
    def singly(cls, image_ids: Ids) -> "Members":
        return cls(image_ids, np.arange(len(image_ids)))

    @property
    def item_ids(self) -> Ids:
        return self.image_ids if self._are_single else self.image_ids[self.starts]

    def span(self, item: int) -> slice:
        is_last = item + 1 == len(self.starts)
        return slice(self.starts[item], None if is_last else self.starts[item + 1])

    def highest(self, values: Any) -> Any:
        """For each item, among its images."""
        return values if self._are_single else np.maximum.reduceat(values, self.starts)

    @property
    def _are_single(self) -> bool:
        return len(self.starts) == len(self.image_ids)


class Standing:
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
        return np.maximum(self._since_start(decisions.decided_at, stands), self._unsure_at)

    @cached_property
    def _unsure_at(self) -> Ids:
        decisions = self.snapshot.decisions
        counts = decisions.tagged(UNSURE) & (self.queue.kind != "spot_check")
        return self._since_start(decisions.unsure_at, counts)

    def _since_start(self, revisions: Any, counts: Mask) -> Ids:
        at = (revisions * counts)[self.rows]
        return np.where((at > self.queue.revision) & (self.rows >= 0), at, 0)
