"""The log in words, newest first."""

from collections.abc import Sequence
from dataclasses import dataclass

from pixsift.review.actions import Action, place_in, undone_by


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


def entries(log: Sequence[Action], limit: int, before: int | None = None) -> list[Entry]:
    """Up to `limit` entries whose ids are below `before`."""
    stop = len(log) if before is None else place_in(log, before)
    start = max(0, stop - limit)
    undone = undone_by(log[start:])
    return [
        Entry(
            id=action.id,
            revision=action.revision,
            kind=action.kind,
            description=_describe(action, log),
            image_count=len(action.image_ids),
            user=action.user_name,
            created_at=action.created_at,
            undone_by=undone.get(action.id),
        )
        for action in reversed(log[start:stop])
    ]


def _describe(action: Action, log: Sequence[Action]) -> str:
    undos = 0
    while action.kind == "undo":
        action, undos = log[place_in(log, action.detail["action"])], undos + 1
    words = _what_it_did(action)
    return f"{'Undid' if undos % 2 else 'Redid'}: {words}" if undos else words


def _what_it_did(action: Action) -> str:
    detail, count = action.detail, len(action.image_ids)
    match action.kind:
        case "tag":
            return f"Tagged {_images(count)} {detail['tag']}"
        case "untag":
            return f"Took {detail['tag']} off {_images(count)}"
        case "choose":
            return f"Kept {detail['kept']:,} of a group of {count:,}"
        case "separate":
            return f"Marked {_images(count)} as not duplicates"
        case "define_tag":
            return f"Set the tag {detail['tag']} to {detail['effect']}"
        case "delete_tag":
            return f"Deleted the tag {detail['tag']}"
    changes = [
        f"the {name} threshold to {'automatic' if value is None else f'{value:.4g}'}"
        for name, value in detail["thresholds"].items()
    ]
    changes += [f"{name} to {mode}" for name, mode in detail["modes"].items()]
    return f"Set {', '.join(changes)}"


def _images(count: int) -> str:
    return f"{count:,} image{'' if count == 1 else 's'}"
