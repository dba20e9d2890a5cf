"""The log in words, newest first, and the questions that people asked in it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from pixsift.review import views
from pixsift.review.actions import UNSURE, Action, behind_undos, place_in, undone_by
from pixsift.review.results import Results, Rows, shown
from pixsift.review.snapshot import Snapshot
from pixsift.review.wording import MODES, counted, listed, title

# The images shown of one. The gallery's filters have them all.
ACTION_IMAGES, QUESTION_IMAGES = 4, 6
_DONE_TO_BOXES = {
    "remove": "removed",
    "keep": "kept",
    "clip": "clipped",
    "relabel": "labelled",
    "move": "moved",
    "add": "added",
    "reset": "restored",
}


@dataclass(frozen=True)
class Entry:
    """To redo an action, undo the one that `undone_by` names."""

    id: int
    revision: int
    kind: str
    description: str
    image_count: int
    user: str
    created_at: float
    undone_by: int | None
    note: str | None


@dataclass(frozen=True)
class Decided:
    action: Entry
    images: list[views.Image]


def entries(
    snapshot: Snapshot, limit: int, before: int | None = None, user: str | None = None
) -> list[Entry]:
    """Up to `limit` entries whose ids are below `before`, of everyone or of one user."""
    log = snapshot.log
    earlier = reversed(log if before is None else log[: place_in(log, before)])
    wanted = (action for action in earlier if user in (None, action.user_name))
    return described(snapshot, list(islice(wanted, limit)))


def described(snapshot: Snapshot, actions: Sequence[Action]) -> list[Entry]:
    """For some of the log's actions, the newest first."""
    log = snapshot.log
    undone = undone_by(log[place_in(log, actions[-1].id) :]) if actions else {}
    return [
        Entry(
            id=action.id,
            revision=action.revision,
            kind=action.kind,
            description=_describe(action, snapshot),
            image_count=len(action.image_ids),
            user=action.user_name,
            created_at=action.created_at,
            undone_by=undone.get(action.id),
            note=action.detail.get("note"),
        )
        for action in actions
    ]


def illustrated(snapshot: Snapshot, found: Sequence[Entry]) -> list[Decided]:
    """Each with the first few of its images, as they stand now."""
    log = snapshot.log
    actions = (behind_undos(log, log[place_in(log, entry.id)])[0] for entry in found)
    rows = (snapshot.results.rows_of(action.image_ids[:ACTION_IMAGES]) for action in actions)
    return [
        Decided(entry, views.images(snapshot, some[some >= 0]))
        for entry, some in zip(found, rows, strict=True)
    ]


def _describe(action: Action, snapshot: Snapshot) -> str:
    action, undos = behind_undos(snapshot.log, action)
    words = _what_it_did(action, snapshot.results)
    return f"{'Undid' if undos % 2 else 'Redid'}: {words}" if undos else words


def _what_it_did(action: Action, results: Results) -> str:
    detail, count = action.detail, len(action.image_ids)
    first = next(
        (results.paths[row] for row in results.rows_of(action.image_ids[:1]) if row >= 0), ""
    )
    images = shown(first) if first and count == 1 else f"{count:,} image{'' if count == 1 else 's'}"
    match action.kind:
        case "tag":
            return f"Tagged {images} {detail['tag']}"
        case "untag":
            return f"Took {detail['tag']} off {images}"
        case "choose" if first and detail["kept"] == 1:
            return f"Kept only {shown(first)}, of a group of {count:,}"
        case "choose":
            return f"Kept {detail['kept']:,} of a group of {count:,}"
        case "separate":
            return f"Marked {images} as not duplicates"
        case "separate_sources" if count == 1:
            return f"Took {images} out of its source group"
        case "separate_sources":
            return f"Marked {images} as not of one source"
        case "answer":
            answer = "" if detail["yes"] else "not "
            return f"Spot check of {images}: {answer}{title(detail['check']).lower()}"
        case "repair":
            verb = "Accepted" if detail["accepted"] else "Withdrew"
            return f"{verb} the repair of {images}"
        case "relabel":
            return f"Labelled {images} {_as_classes({new for _, new in detail['moves']})}"
        case "boxes":
            source = f", from {detail['tool']}" if "tool" in detail else ""
            return f"{_done_to_boxes(detail['steps'])} in {images}{source}"
        case "define_tag":
            return f"Set the tag {detail['tag']} to {detail['effect']}"
        case "delete_tag":
            return f"Deleted the tag {detail['tag']}"
    changes = [
        f"the {title(name)} threshold to {'automatic' if value is None else f'{value:.4g}'}"
        for name, value in detail["thresholds"].items()
    ]
    changes += [f"{title(name)} to {MODES[mode][0]}" for name, mode in detail["modes"].items()]
    if "folder" in detail:
        changes.append(f"the preferred folder to {shown(detail['folder']) or 'none'}")
    return f"Set {', '.join(changes)}"


def _as_classes(labels: set[str]) -> str:
    return f"as {shown(min(labels))}" if len(labels) == 1 else f"into {len(labels):,} classes"


def _done_to_boxes(steps: Sequence[tuple[str, str, int]]) -> str:
    counts: Counter[str] = Counter()
    for verb, _, count in steps:
        counts[verb] += count
    classes = " " + _as_classes({label for verb, label, _ in steps if verb == "relabel"})
    words = listed(
        f"{_DONE_TO_BOXES[verb]} {counted(count, 'box', 'boxes')}{classes * (verb == 'relabel')}"
        for verb, count in counts.items()
    )
    return words[0].upper() + words[1:]


@dataclass(frozen=True)
class Question:
    """It is open until its images have been decided, or the tag is taken off them."""

    action: Entry
    is_open: bool
    images: list[views.Image]


def questions(
    snapshot: Snapshot, only_open: bool, limit: int, before: int | None = None
) -> list[Question]:
    """The newest first."""
    found = list(islice(_asked(snapshot, only_open, before), limit))
    asked = described(snapshot, [action for action, _, _ in found])
    return [
        Question(entry, is_open, views.images(snapshot, rows[:QUESTION_IMAGES]))
        for entry, (_, is_open, rows) in zip(asked, found, strict=True)
    ]


def _asked(
    snapshot: Snapshot, only_open: bool, before: int | None
) -> Iterator[tuple[Action, bool, Rows]]:
    log, decisions = snapshot.log, snapshot.decisions
    undone, unsure = undone_by(log), decisions.tagged(UNSURE)
    for action in reversed(log if before is None else log[: place_in(log, before)]):
        if action.kind == "tag" and action.detail["tag"] == UNSURE and action.id not in undone:
            rows = snapshot.results.rows_of(action.image_ids)
            rows = rows[rows >= 0]
            waiting = rows[unsure[rows] & (decisions.unsure_since[rows] <= action.revision)]
            if len(waiting) or not only_open:
                yield action, bool(len(waiting)), waiting if len(waiting) else rows
