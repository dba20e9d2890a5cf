"""Lists of groups, in the order that a person should see them."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from pixsift.review.groups import Groups
from pixsift.review.ranking import Page, order_of, page
from pixsift.review.results import Mask, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.source_groups import with_several_pictures

# conflict: members differ in labels or boxes. doubtful: a member may show something that the
# keeper does not. near: the same picture, changed.
Tier = Literal["conflict", "doubtful", "near", "identical"]
TIERS: tuple[Tier, ...] = get_args(Tier)


@dataclass(frozen=True)
class TierSummary:
    tier: Tier
    groups: int
    undecided_groups: int
    undecided_copies: int  # what accepting the whole tier would tag


def undecided_copies(snapshot: Snapshot) -> Mask:
    return snapshot.verdict.copies.is_copy & ~snapshot.verdict.decided


def chosen_groups(snapshot: Snapshot, tier: Tier | None, reviewed: bool | None = None) -> Mask:
    """A group is reviewed when a person has decided about each of its copies."""
    chosen = np.ones(snapshot.groups.count, bool)
    if tier:
        chosen &= snapshot.groups.tiers == TIERS.index(tier)
    if reviewed is not None:
        chosen &= snapshot.groups.any_member(undecided_copies(snapshot)) != reviewed
    return chosen


def summarise_tiers(snapshot: Snapshot) -> list[TierSummary]:
    groups, tiers, undecided = snapshot.groups, snapshot.groups.tiers, undecided_copies(snapshot)
    counted = (tiers, tiers[groups.any_member(undecided)], tiers[groups.of_row[undecided]])
    counts = [np.bincount(numbers, minlength=len(TIERS)).tolist() for numbers in counted]
    found = [TierSummary(*row) for row in zip(TIERS, *counts, strict=True)]
    return [each for each in found if each.tier != "conflict" or snapshot.results.has_labels]


def duplicate_page(snapshot: Snapshot, chosen: Mask, limit: int, cursor: str | None) -> Page:
    """The first row of each chosen group: by tier, and within a tier the weakest match first."""
    groups = snapshot.groups
    certainty = (2 * snapshot.groups.tiers + groups.weakest).astype(np.float32)
    return page(
        snapshot.results, groups.first_rows[chosen], order_of(certainty[chosen]), limit, cursor
    )


def source_page(snapshot: Snapshot, limit: int, cursor: str | None, across_splits: bool) -> Page:
    """The first row of each source group: the largest first, and last those of only copies."""
    groups = snapshot.sources
    chosen = groups.spans_splits if across_splits else slice(None)
    rank = np.where(with_several_pictures(groups, snapshot.groups), -groups.sizes, 1 / groups.sizes)
    order = order_of(rank[chosen].astype(np.float32))
    return page(snapshot.results, groups.first_rows[chosen], order, limit, cursor)


def similar_page(snapshot: Snapshot, limit: int, cursor: str | None) -> Page:
    """The first row of each similar group, the largest group first."""
    groups = snapshot.similar
    order = order_of(-groups.sizes.astype(np.float32))
    return page(snapshot.results, groups.first_rows, order, limit, cursor)


def members_to_show(snapshot: Snapshot, groups: Groups, number: int, limit: int) -> Rows:
    """The keeper, then those held for a person, then other pictures, and identical files last."""
    rows, verdict = groups.members(number), snapshot.verdict
    content = snapshot.results.content[rows]
    repeat = np.isin(content, content[~verdict.copies.is_copy[rows]])
    place = np.select(
        [~verdict.copies.is_copy[rows], verdict.copies.uncertain[rows], ~repeat], [0, 1, 2], 3
    )
    return rows[np.argsort(place.astype(np.uint8), kind="stable")[:limit]]
