"""Deciding about duplicate and source groups. A group is named by the id of any of its members."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review.actions import DUPLICATE, Change
from pixsift.review.filters import match_token
from pixsift.review.group_lists import Tier, chosen_groups, undecided_copies
from pixsift.review.modes import EVALUATION_SPLITS
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.services.deciding import Receipt, Review
from pixsift.services.tagging import require_match, tagging


@dataclass(frozen=True)
class TierAcceptance:
    """What accepting a tier would tag, and what it would leave in val and test unless asked."""

    copies: int
    match: str
    evaluation_copies: int
    evaluation_match: str  # names both


def acceptance_of(snapshot: Snapshot, tier: Tier) -> TierAcceptance:
    usual, every = (to_accept(snapshot, tier, evaluation) for evaluation in (False, True))
    count = int(np.count_nonzero(usual))
    left = int(np.count_nonzero(every)) - count
    ids = snapshot.results.ids
    return TierAcceptance(count, match_token(ids, usual), left, match_token(ids, every))


def to_accept(snapshot: Snapshot, groups: Tier | Sequence[int], evaluation: bool = False) -> Mask:
    """The copies that accepting these groups, or this whole tier, would tag Duplicate.

    While evaluation splits stay whole, a tier's copies in them count only with `evaluation`.
    """
    undecided = undecided_copies(snapshot)
    if isinstance(groups, str):
        chosen = chosen_groups(snapshot, groups)
        if not evaluation and snapshot.fallbacks[EVALUATION_SPLITS] == "review":
            undecided = undecided & ~snapshot.results.in_evaluation
    else:
        chosen = snapshot.groups.any_member(_grouped(snapshot, groups))
    return snapshot.groups.members_of(chosen) & undecided


def accept_keepers(
    review: Review, groups: Tier | Sequence[int], match: str | None = None, evaluation: bool = False
) -> Receipt:
    if isinstance(groups, str):
        review.require_owner("accept a whole tier")

    def decide(snapshot: Snapshot) -> Change | None:
        mask = to_accept(snapshot, groups, evaluation)
        require_match(snapshot.results.ids, mask, match)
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
    """Say that these members of one group, or all its members, are not copies of the others.

    Identical files stay copies of each other, unless that is the very thing that is denied: in a
    group that has nothing else, or for a file that is taken from beside its identical keeper.
    """

    def decide(snapshot: Snapshot) -> Change:
        named, results = _grouped(snapshot, image_ids), snapshot.results
        members = np.flatnonzero(_their_group(snapshot, named))
        content, named = results.content[members], named[members]
        as_keeper = content == content[~snapshot.verdict.copies.is_copy[members]]
        alone = named & as_keeper & (as_keeper & ~named).any() & (not whole_group)
        leaving = alone | np.isin(content, content[named & ~alone])
        if whole_group or np.count_nonzero(~leaving) < 2:
            leaving[:] = True
            alone |= as_keeper.all()
        # One file speaks for its content, so that the Duplicate tags of the others stand.
        speaks = leaving & ~snapshot.decisions.tagged(DUPLICATE)[members] | alone
        unspoken = np.flatnonzero(leaving & ~np.isin(content, content[speaks & ~alone]) & ~alone)
        speaks[unspoken[np.unique(content[unspoken], return_index=True)[1]]] = True
        ids = results.ids[members[speaks]]
        return Change("separate", {}, ids, np.where(alone[speaks], ids, 0))

    return review.record(decide)


def separate_sources(review: Review, image_id: int, other_id: int | None = None) -> Receipt:
    """Say that two images are not of one source, or that one shares its source with no other.

    Each takes its copies along.
    """
    ids = [image_id] if other_id is None else [image_id, other_id]

    def decide(snapshot: Snapshot) -> Change:
        results, sources, copies = snapshot.results, snapshot.sources.of_row, snapshot.groups.of_row
        row, *other = map(results.row_of, ids)
        others = np.array(other) if other else np.flatnonzero(sources == sources[row])
        if sources[row] < 0 or sources[others[0]] != sources[row]:
            raise ConflictError("There is no such source group, or no longer is.")
        same = results.content[others] == results.content[row]
        if (same | (copies[others] == copies[row]) & (copies[row] >= 0)).all():
            raise ConflictError(
                "Identical files are always of one source."
                if same.all()
                else "Copies are always of one source. First mark them as not duplicates."
            )
        return Change("separate_sources", {}, np.array(ids))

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
