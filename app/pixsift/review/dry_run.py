"""A change tried out before it is logged: what to warn of, and whose decisions it overwrites."""

import numpy as np

from pixsift.errors import ConflictError
from pixsift.review.actions import DUPLICATE, Action, Change, at_revision, behind_undos, place_in
from pixsift.review.box_decisions import MOVED, RELABELLED, REMOVED, mark_names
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
        if len(later) and not undos % 2 and action.kind in ("tag", "choose", "relabel", "boxes"):
            named = (_named_boxes if action.kind == "boxes" else _named)(snapshot, later)
            return f"Undone, but a later decision about {named} still stands."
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
    """The action's images, or its boxes, that someone has decided about again."""
    if action.kind == "boxes":
        rows = _boxes_in(snapshot, action)
        return rows.compress(snapshot.boxes.decided_at[rows] > action.revision)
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


def _named_boxes(snapshot: Snapshot, rows: Rows) -> str:
    return f"a box of {_named(snapshot, snapshot.boxes.image_row[rows].astype(np.intp))}"


def _boxes_in(snapshot: Snapshot, change: Change) -> Rows:
    rows = snapshot.boxes.rows_of(change.related_ids)
    return rows.compress(rows >= 0)


class DecidedByAnotherError(ConflictError):
    """To go ahead all the same, overrule the decisions up to `revision`."""

    def __init__(self, message: str, revision: int) -> None:
        super().__init__(message)
        self.revision = revision


def refuse_overwriting(snapshot: Snapshot, change: Change, user_id: int, overrule: int) -> None:
    """Nobody overwrites another's decision untold. Agreeing, or changing one's own, is fine."""
    decisions, rows = snapshot.decisions, snapshot.results.rows_of(change.image_ids)
    if change.kind in ("relabel", "boxes"):
        _refuse_reannotating(snapshot, change, user_id, overrule)
        return
    rows = rows[(decisions.decided_by[rows] != user_id) & (decisions.decided_at[rows] > overrule)]
    if len(rows) and len(lost := overwritten(snapshot, change, rows)):
        revision = int(decisions.decided_at[lost].max())
        raise DecidedByAnotherError(_told(snapshot, lost, user_id), revision)


def _refuse_reannotating(snapshot: Snapshot, change: Change, user_id: int, overrule: int) -> None:
    if change.kind == "boxes":
        rows, revisions = _boxes_in(snapshot, change), snapshot.boxes.decided_at
    else:
        rows, revisions = snapshot.results.rows_of(change.image_ids), snapshot.decisions.labelled_at
    rows = rows[revisions[rows] > overrule]
    rows = overwritten(snapshot, change, rows) if len(rows) else rows
    actions = (at_revision(snapshot.log, at) for at in np.unique(revisions[rows]).tolist())
    if others := [action for action in actions if action.user_id != user_id]:
        last = others[-1]
        theirs = rows[revisions[rows] == last.revision]
        told = f"{last.user_name} has {_annotated(snapshot, change, theirs[:1])}."
        rest = " Others decided about more of them." if len(theirs) > 1 or others[:-1] else ""
        raise DecidedByAnotherError(f"{told}{rest} Nothing was changed.", last.revision)


def _annotated(snapshot: Snapshot, change: Change, row: Rows) -> str:
    if change.kind == "boxes":
        done = mark_names(int(snapshot.boxes.marks[row[0]]))
        return f"{' and '.join(done)} {_named_boxes(snapshot, row)}"
    label = shown(snapshot.results.classes[snapshot.decisions.label[row[0]]])
    return f"labelled {_named(snapshot, row)} as {label}"


def overwritten(snapshot: Snapshot, change: Change, rows: Rows) -> Rows:
    """Those of the rows that would lose a decision."""
    if change.kind == "boxes":
        return _overwritten_boxes(snapshot, change, rows)
    before = snapshot.decisions
    after = extend(before, snapshot.results, [_trial(snapshot, change)])
    made_a_copy = after.tagged(DUPLICATE)[rows] & ~before.tagged(DUPLICATE)[rows]
    lost = made_a_copy & (before.separation[rows] != NOT_SEPARATED)
    lost |= (before.label[rows] >= 0) & (before.label[rows] != after.label[rows])
    for tag, effect in before.tags.items():
        if effect != "label":
            lost |= before.tagged(tag)[rows] & ~after.tagged(tag)[rows]
    return rows.compress(lost)


def _overwritten_boxes(snapshot: Snapshot, change: Change, rows: Rows) -> Rows:
    before, after = snapshot.boxes, snapshot.boxes.after([_trial(snapshot, change)])
    old, new = before.marks[rows], after.marks[rows]
    lost = (old & ~new > 0) | ((old > 0) & (new & ~old & REMOVED > 0))
    lost |= (old & RELABELLED > 0) & (before.label[rows] != after.label[rows])
    lost |= (old & MOVED > 0) & (before.drawn[rows] != after.drawn[rows]).any(axis=1)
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
