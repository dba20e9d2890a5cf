"""A change tried out before it is logged: what to warn of, and whose decisions it overwrites."""

import numpy as np

from pixsift.errors import ConflictError
from pixsift.review.actions import DUPLICATE, Action, Change, at_revision, behind_undos, place_in
from pixsift.review.decisions import NOT_SEPARATED, extend
from pixsift.review.results import Rows, shown
from pixsift.review.snapshot import Snapshot


def snapshot_after(snapshot: Snapshot, change: Change) -> Snapshot:
    return snapshot.after([_trial(snapshot, change)], snapshot.method)


def caution(snapshot: Snapshot, change: Change) -> str | None:
    """What the person should be told in place of a plain "done"."""
    results, decisions = snapshot.results, snapshot.decisions
    if change.kind == "undo":
        log = snapshot.log
        action, undos = behind_undos(log, log[place_in(log, change.detail["action"])])
        later = decided_since(snapshot, action)
        if len(later) and not undos % 2 and action.kind in ("tag", "choose", "relabel"):
            return f"Undone, but a later decision about {_named(snapshot, later)} still stands."
        return None
    rows, tag = results.rows_of(change.image_ids), change.detail.get("tag", "")
    if change.kind == "tag" and decisions.tags.get(tag) == "keep":
        if len(unreadable := rows[~results.readable[rows]]):
            what = _named(snapshot, unreadable)
            return f"Tagged {tag}, but {what} cannot be read and will still be left out."
    elif change.kind == "separate":
        together = results.content[rows[change.related_ids == 0]]
        if np.count_nonzero(np.isin(results.content, together)) > len(np.unique(together)):
            return "Marked as not duplicates. Identical files still count as copies of each other."
    return None


def decided_since(snapshot: Snapshot, action: Action) -> Rows:
    """The action's images that someone has decided about again."""
    rows = snapshot.results.rows_of(action.image_ids)
    decisions = snapshot.decisions
    revisions = decisions.labelled_at if action.kind == "relabel" else decisions.decided_at
    return rows[(rows >= 0) & (revisions[rows] > action.revision)]


def _trial(snapshot: Snapshot, change: Change) -> Action:
    scan_id = snapshot.results.scan_id
    return Action(
        **vars(change), id=0, revision=0, seen_scan=scan_id, user_id=0, user_name="", created_at=0
    )


def _named(snapshot: Snapshot, rows: Rows) -> str:
    first = shown(snapshot.results.paths[rows[0]])
    return f"{first} and {len(rows) - 1:,} more" if len(rows) > 1 else first


class DecidedByAnotherError(ConflictError):
    """To go ahead all the same, overrule the decisions up to `revision`."""

    def __init__(self, message: str, revision: int) -> None:
        super().__init__(message)
        self.revision = revision


def refuse_overwriting(snapshot: Snapshot, change: Change, user_id: int, overrule: int) -> None:
    """Nobody overwrites another's decision untold. Agreeing, or changing one's own, is fine."""
    decisions, rows = snapshot.decisions, snapshot.results.rows_of(change.image_ids)
    if change.kind == "relabel":
        _refuse_relabelling(snapshot, change, rows, user_id, overrule)
        return
    rows = rows[(decisions.decided_by[rows] != user_id) & (decisions.decided_at[rows] > overrule)]
    if len(rows) and len(lost := overwritten(snapshot, change, rows)):
        revision = int(decisions.decided_at[lost].max())
        raise DecidedByAnotherError(_told(snapshot, lost, user_id), revision)


def _refuse_relabelling(
    snapshot: Snapshot, change: Change, rows: Rows, user_id: int, overrule: int
) -> None:
    decisions, results = snapshot.decisions, snapshot.results
    rows = rows[decisions.labelled_at[rows] > overrule]
    rows = overwritten(snapshot, change, rows) if len(rows) else rows
    actions = (
        at_revision(snapshot.log, at) for at in np.unique(decisions.labelled_at[rows]).tolist()
    )
    if others := [action for action in actions if action.user_id != user_id]:
        last = others[-1]
        theirs = rows[decisions.labelled_at[rows] == last.revision]
        label = shown(results.classes[decisions.label[theirs[0]]])
        told = f"{last.user_name} has labelled {_named(snapshot, theirs[:1])} as {label}."
        rest = " Others labelled more of them." if len(theirs) > 1 or others[:-1] else ""
        raise DecidedByAnotherError(f"{told}{rest} Nothing was changed.", last.revision)


def overwritten(snapshot: Snapshot, change: Change, rows: Rows) -> Rows:
    """Those of the rows that would lose a decision."""
    before = snapshot.decisions
    after = extend(before, snapshot.results, [_trial(snapshot, change)])
    made_a_copy = after.tagged(DUPLICATE)[rows] & ~before.tagged(DUPLICATE)[rows]
    lost = made_a_copy & (before.separation[rows] != NOT_SEPARATED)
    lost |= (before.label[rows] >= 0) & (before.label[rows] != after.label[rows])
    for tag, effect in before.tags.items():
        if effect != "label":
            lost |= before.tagged(tag)[rows] & ~after.tagged(tag)[rows]
    return rows.compress(lost)


def _told(snapshot: Snapshot, rows: Rows, user_id: int) -> str:
    decisions, row = snapshot.decisions, rows[0]
    last = at_revision(snapshot.log, int(decisions.decided_at[row]))
    who = "Someone else" if last.user_id == user_id else last.user_name
    tags = [
        t for t, does in decisions.tags.items() if does != "label" and decisions.tag_masks[t][row]
    ]
    what = f"tagged {' and '.join(tags)}" if tags else "marked as no duplicate"
    rest = f" Others decided otherwise about {len(rows) - 1:,} more." if len(rows) > 1 else ""
    return f"{who} has {shown(snapshot.results.paths[row])} {what}.{rest} Nothing was changed."
