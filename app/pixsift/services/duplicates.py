"""Deciding about duplicate groups. A group is named by the id of any of its members."""

from collections.abc import Sequence

import numpy as np

from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review.actions import DUPLICATE, Change
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.review.tiers import Tier, chosen_groups, undecided_copies
from pixsift.services.deciding import Receipt, Review
from pixsift.services.tagging import require_match, tagging


def to_accept(snapshot: Snapshot, groups: Tier | Sequence[int]) -> Mask:
    """The copies that accepting these groups, or this whole tier, would tag Duplicate."""
    if isinstance(groups, str):
        chosen = chosen_groups(snapshot, groups)
    else:
        chosen = snapshot.groups.any_member(_grouped(snapshot, groups))
    return snapshot.groups.members_of(chosen) & undecided_copies(snapshot)


def accept_keepers(
    review: Review, groups: Tier | Sequence[int], match: str | None = None
) -> Receipt:
    if isinstance(groups, str):
        review.require_owner("accept a whole tier")

    def decide(snapshot: Snapshot) -> Change | None:
        mask = to_accept(snapshot, groups)
        require_match(snapshot, mask, match)
        return tagging(snapshot, DUPLICATE, mask)

    return review.record(decide)


def choose_keepers(review: Review, image_ids: Sequence[int]) -> Receipt:
    """Keep these members of one group, and tag the others Duplicate."""

    def decide(snapshot: Snapshot) -> Change:
        kept, ids = _grouped(snapshot, image_ids), snapshot.results.ids
        members = np.concatenate([ids[kept], ids[_their_group(snapshot, kept) & ~kept]])
        detail = {"kept": int(kept.sum())}
        return Change("choose", detail, members, np.full_like(members, members[0]))

    return review.record(decide)


def separate(review: Review, image_ids: Sequence[int], whole_group: bool = False) -> Receipt:
    """Say that these members of one group, or all its members, are not copies of the others."""

    def decide(snapshot: Snapshot) -> Change:
        leaving, results = _grouped(snapshot, image_ids), snapshot.results
        members = _their_group(snapshot, leaving)
        if whole_group or np.count_nonzero(members & ~leaving) < 2:
            leaving = members
        # An image that is its content's only file will take later copies of that file with it.
        has_twin = np.bincount(results.content[members])[results.content[leaving]] > 1
        ids = results.ids[leaving]
        return Change("separate", {}, ids, np.where(has_twin, ids, 0))

    return review.record(decide)


def _grouped(snapshot: Snapshot, image_ids: Sequence[int]) -> Mask:
    mask = snapshot.results.mask_of(image_ids)
    if (snapshot.groups.of_row[mask] < 0).any():
        raise ConflictError("Some of those images are not in a duplicate group, or no longer are.")
    return mask


def _their_group(snapshot: Snapshot, mask: Mask) -> Mask:
    chosen = snapshot.groups.any_member(mask)
    if np.count_nonzero(chosen) != 1:
        raise InvalidInputError("Name one or more images, all of the same duplicate group.")
    return snapshot.groups.members_of(chosen)
