"""Tagging images, by id or by filter, and the dataset's own tags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixsift.errors import ConflictError, InvalidInputError, LimitError, NotFoundError
from pixsift.review.actions import BUILT_IN_TAGS, DUPLICATE, REJECT, UNSURE, Change, Effect, Ids
from pixsift.review.dry_run import snapshot_after
from pixsift.review.filters import ImageFilter, find_tag, match_token, matches
from pixsift.review.results import Mask, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import checked_name
from pixsift.services.deciding import Receipt, Review

# Each tag costs a byte for every image, in memory.
MAX_TAGS, MAX_TAG_NAME = 100, 60
MAX_NOTE = 2000


@dataclass(frozen=True)
class Selection:
    """Some ids, or all that a filter matches.

    With `match`, the filter must still match exactly the images that the token was made for.
    `whole_groups` adds the other members of the selected images' duplicate groups.
    `except_ids` are taken out, after `match` was compared.
    """

    images: Sequence[int] | ImageFilter
    match: str | None = None
    whole_groups: bool = False
    except_ids: Sequence[int] = ()


def selected(snapshot: Snapshot, selection: Selection) -> Mask:
    if isinstance(selection.images, ImageFilter):
        mask = matches(snapshot, selection.images)
    else:
        mask = snapshot.results.mask_of(selection.images)
    whole = mask & ~snapshot.results.mask_of(selection.except_ids)
    if selection.whole_groups:
        whole |= snapshot.groups.members_of(snapshot.groups.any_member(whole))
    # A person may have seen them counted with the rest of their groups, or without.
    if selection.match and selection.match == match_token(snapshot.results.ids, mask):
        return whole
    require_match(snapshot.results.ids, whole, selection.match)
    return whole


def require_match(ids: Ids, mask: Mask, token: str | None, what: str = "images") -> None:
    if token is not None and token != match_token(ids, mask):
        raise ConflictError(
            f"The matching {what} have changed, and are now {np.count_nonzero(mask):,}. "
            "Nothing was done. Look at them again."
        )


def copies_left_behind(snapshot: Snapshot, mask: Mask) -> Mask:
    """The other copies of the keepers in the mask."""
    groups = snapshot.groups
    led = groups.any_member(mask & ~snapshot.verdict.copies.is_copy)
    return groups.members_of(led) & ~mask


def copies_that_would_stay(snapshot: Snapshot, mask: Mask) -> Rows:
    """The other copies that would be in the manifest once the keepers in the mask are rejected."""
    left = copies_left_behind(snapshot, mask)
    if left.any() and (rejection := tagging(snapshot, REJECT, mask)):
        left &= snapshot_after(snapshot, rejection).verdict.stays
    return np.flatnonzero(left)


def tag_images(review: Review, tag: str, selection: Selection, note: str | None = None) -> Receipt:
    """A tag that the dataset does not have yet is made, as one that only labels."""
    require_owner_for_filter(review, selection)

    def decide(snapshot: Snapshot) -> Change | None:
        name = _spelling(snapshot, tag)
        if name != UNSURE and name not in snapshot.decisions.tags:
            review.require_owner("make a tag")
        detail = {"tag": name} | ({"note": _checked_note(name, note)} if note else {})
        change = tagging(snapshot, name, selected(snapshot, selection))
        return change and replace(change, detail=detail)

    return review.record(decide)


def require_owner_for_filter(review: Review, selection: Selection) -> None:
    if isinstance(selection.images, ImageFilter):
        review.require_owner("decide by filter")


def _checked_note(tag: str, note: str) -> str:
    if tag != UNSURE:
        raise InvalidInputError(f"A note goes only with the tag {UNSURE}.")
    if len(note) > MAX_NOTE or "\0" in note or note.encode(errors="replace").decode() != note:
        raise InvalidInputError(f"A note is text of at most {MAX_NOTE:,} characters.")
    return note.strip()


def tagging(snapshot: Snapshot, tag: str, mask: Mask) -> Change | None:
    if not mask.any():
        return None
    ids = snapshot.results.ids[mask]
    if tag == DUPLICATE:
        return Change("tag", {"tag": tag}, ids, _keeper_ids(snapshot, mask))
    return Change("tag", {"tag": tag}, ids)


def untag_images(review: Review, tag: str, selection: Selection) -> Receipt:
    require_owner_for_filter(review, selection)

    def decide(snapshot: Snapshot) -> Change | None:
        name = _existing(snapshot, tag)
        mask = selected(snapshot, selection) & snapshot.decisions.tagged(name)
        return Change("untag", {"tag": name}, snapshot.results.ids[mask]) if mask.any() else None

    return review.record(decide)


def define_tag(review: Review, tag: str, effect: Effect, new: bool = False) -> Receipt:
    """With `new`, a tag that the dataset has already is left as it is."""

    def decide(snapshot: Snapshot) -> Change | None:
        name = _spelling(snapshot, tag)
        present = snapshot.decisions.tags.get(name)
        if new and present:
            does = "only labels" if present == "label" else f"{present}s"
            raise ConflictError(
                f"There is already a tag {name}, and it {does}. Choose another name."
            )
        if present == effect:
            return None
        return Change("define_tag", {"tag": _own(name), "effect": effect})

    return review.record(decide)


def delete_tag(review: Review, tag: str) -> Receipt:
    return review.record(lambda now: Change("delete_tag", {"tag": _own(_existing(now, tag))}))


def _keeper_ids(snapshot: Snapshot, mask: Mask) -> Ids:
    """What each image is a copy of, so that the tag can lapse if that file is lost."""
    keepers = snapshot.results.ids[snapshot.verdict.copies.keepers]
    found = np.hstack([keepers, 0])[snapshot.groups.of_row[mask]]
    # Tagged again after its group came apart, it is still a copy of the same image.
    known = (snapshot.decisions.tagged(DUPLICATE) & ~snapshot.verdict.ignored_duplicate_tag)[mask]
    return np.where((found == 0) & known, snapshot.decisions.original[mask], found)


def _spelling(snapshot: Snapshot, tag: str) -> str:
    if known := find_tag(snapshot, tag):
        return known
    if tag.strip().casefold() == UNSURE.casefold():
        return UNSURE
    if len(snapshot.decisions.tags) >= MAX_TAGS:
        raise LimitError(f"A dataset can have {MAX_TAGS} tags. Delete one that is not needed.")
    if ";" in tag:
        raise InvalidInputError("A tag cannot hold a semicolon, which separates tags in exports.")
    return checked_name(tag, MAX_TAG_NAME)


def _existing(snapshot: Snapshot, tag: str) -> str:
    if known := find_tag(snapshot, tag):
        return known
    raise NotFoundError(f"This dataset has no tag {tag!r}.")


def is_built_in(tag: str) -> bool:
    return tag in BUILT_IN_TAGS or tag == UNSURE


def _own(tag: str) -> str:
    if is_built_in(tag):
        raise ConflictError(f"{tag} is built in and cannot be changed. Make a tag of your own.")
    return tag
