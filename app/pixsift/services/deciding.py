"""Writing a person's decision to the log, and taking one back."""

from collections.abc import Callable
from dataclasses import dataclass

from pixsift.db import actions, datasets
from pixsift.db.accounts import Role
from pixsift.errors import ConflictError, ForbiddenError, NotFoundError
from pixsift.review.actions import Action, Change, behind_undos, place_in, undone_by
from pixsift.review.dry_run import caution, decided_since, overwritten, refuse_overwriting
from pixsift.review.snapshot import Snapshot
from pixsift.workspace import Workspace

_REVIEWERS_KINDS = (
    "tag",
    "untag",
    "choose",
    "separate",
    "separate_sources",
    "answer",
    "repair",
    "relabel",
    "boxes",
)


@dataclass(frozen=True)
class Receipt:
    """`action_id` is what to undo. It is None when there was nothing to change.

    `caution` says so where the outcome is not what was asked for.
    """

    action_id: int | None
    image_count: int
    caution: str | None = None


@dataclass(frozen=True)
class Review:
    """One person at work on one dataset.

    They may overturn what others decided up to the revision `overrule`, having been told of it.
    """

    workspace: Workspace
    dataset_id: int
    user_id: int
    role: Role = "owner"
    overrule: int = 0

    def require_owner(self, deed: str) -> None:
        if self.role != "owner":
            raise ForbiddenError(f"Only an owner of this dataset can {deed}. Ask one.")

    def snapshot(self) -> Snapshot:
        return self.workspace.snapshot(self.dataset_id)

    def record(self, decide: Callable[[Snapshot], Change | None]) -> Receipt:
        """Log what `decide` makes of the dataset, which nobody else can change meanwhile."""
        # Whatever has to be loaded is loaded before others are made to wait.
        _ = self.snapshot().verdict
        with self.workspace.database.write() as connection:
            dataset = datasets.lock(connection, self.dataset_id)
            snapshot = self.workspace.snapshots.of(connection, dataset)
            if (change := decide(snapshot)) is None:
                return Receipt(None, 0)
            refuse_overwriting(snapshot, change, self.user_id, self.overrule)
            action_id = actions.append(connection, dataset, self.user_id, change)
        return Receipt(action_id, len(change.image_ids), caution(snapshot, change))


def undo(review: Review, action_id: int) -> Receipt:
    """As if the action had never been taken. Later ones, by anyone, still stand.

    So a redo could be hidden by a later decision. It is then made as a new action.
    """

    def decide(snapshot: Snapshot) -> Change:
        since = snapshot.log[place_in(snapshot.log, action_id) :]
        if not since or since[0].id != action_id:
            raise NotFoundError(f"This dataset has no action {action_id}.")
        if since[0].user_id != review.user_id:
            review.require_owner("undo what someone else did")
        action, undos = behind_undos(snapshot.log, since[0])
        if action.kind not in _REVIEWERS_KINDS:
            review.require_owner("undo that")
        undone = undone_by(snapshot.log[place_in(snapshot.log, action.id) :])
        is_redo = undos % 2 == 1
        if action_id in undone or (action.id in undone and not is_redo):
            raise ConflictError(f"That action is already {'redone' if is_redo else 'undone'}.")
        if is_redo and len(later := decided_since(snapshot, action)):
            anew = _anew(snapshot, action)
            if len(overwritten(snapshot, anew, later)):
                return anew
        return Change("undo", {"action": action_id})

    return review.record(decide)


def _anew(snapshot: Snapshot, action: Action) -> Change:
    """The action once more, for those of its files that are as the person saw them."""
    if action.kind == "boxes":  # A box that has changed has another id.
        return Change(action.kind, action.detail, action.image_ids, action.related_ids)
    results = snapshot.results
    same = results.is_as_seen(results.rows_of(action.image_ids), action.seen_scan)
    detail, related = dict(action.detail), action.related_ids
    if action.kind == "choose":
        detail["kept"] = int(same[: detail["kept"]].sum())
    return Change(action.kind, detail, action.image_ids[same], related[same[: len(related)]])
