"""The log in words, newest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from pixsift.review.actions import Action, behind_undos, place_in, undone_by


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


def entries(
    log: Sequence[Action], limit: int, before: int | None = None, user: str | None = None
) -> list[Entry]:
    """Up to `limit` entries whose ids are below `before`, of everyone or of one user."""
    earlier = reversed(log if before is None else log[: place_in(log, before)])
    wanted = (action for action in earlier if user in (None, action.user_name))
    return described(log, list(islice(wanted, limit)))


def described(log: Sequence[Action], actions: Sequence[Action]) -> list[Entry]:
    """For some of the log's actions, the newest first."""
    undone = undone_by(log[place_in(log, actions[-1].id) :]) if actions else {}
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
            note=action.detail.get("note"),
        )
        for action in actions
    ]


def _describe(action: Action, log: Sequence[Action]) -> str:
    action, undos = behind_undos(log, action)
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
        case "answer":
            return f"Spot check: {'' if detail['yes'] else 'not '}{detail['check']}"
        case "repair":
            verb = "Accepted" if detail["accepted"] else "Withdrew"
            return f"{verb} the repair of {_images(count)}"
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
