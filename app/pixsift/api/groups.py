"""Duplicate groups and similar groups. A group is named by the id of any of its members."""

from typing import Annotated, Self

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, model_validator

from pixsift.api.schemas import Body, Cursor, ImageIds, Paged
from pixsift.review import group_lists, views
from pixsift.review.group_lists import Tier
from pixsift.services import duplicates
from pixsift.services.deciding import Receipt
from pixsift.web.site import CurrentSnapshot, Deciding

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Duplicates"])

Members = Annotated[
    int, Field(ge=1, le=50, description="How many to list. The image filter gives them all.")
]


class GroupQuery(Body):
    limit: int = Field(20, ge=1, le=100)
    cursor: Cursor = None
    members: Members = 10


class DuplicateQuery(GroupQuery):
    tier: Tier | None = None
    reviewed: bool | None = None


class TierCounts(BaseModel):
    tier: Tier
    groups: int
    undecided_groups: int
    undecided_copies: int = Field(description="What accepting the tier would tag.")
    match: str = Field(description="Names those copies.")
    evaluation_copies: int = Field(description="What it would leave in val and test, unless asked.")
    evaluation_match: str = Field(description="Names both kinds, for accepting with `evaluation`.")


class Tiers(BaseModel):
    items: list[TierCounts]


class Acceptance(Body):
    """Give either a whole `tier`, or a member of each group in `image_ids`."""

    tier: Tier | None = None
    image_ids: ImageIds | None = None
    match: str | None = None
    evaluation: bool = Field(False, description="With a tier: also its copies in val and test.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.image_ids is None) == (self.tier is None):
            raise ValueError("give either image_ids or tier")
        return self


class Keepers(Body):
    image_ids: ImageIds


class Separation(Body):
    image_ids: ImageIds
    whole_group: bool = False


@router.get("/duplicate-groups")
def list_duplicate_groups(
    snapshot: CurrentSnapshot, query: Annotated[DuplicateQuery, Query()]
) -> Paged[views.DuplicateGroup]:
    """The most doubtful first."""
    chosen = group_lists.chosen_groups(snapshot, query.tier, query.reviewed)
    page = group_lists.duplicate_page(snapshot, chosen, query.limit, query.cursor)
    items = views.duplicate_groups(snapshot, page.rows, query.members)
    return Paged(items=items, total=page.total, next_cursor=page.next_cursor)


@router.get("/duplicate-groups/{image_id}")
def get_duplicate_group(
    snapshot: CurrentSnapshot, image_id: int, members: Members = 10
) -> views.DuplicateGroup:
    row = snapshot.results.row_of(image_id)
    return views.duplicate_groups(snapshot, np.array([row]), members)[0]


@router.get("/duplicate-tiers")
def list_duplicate_tiers(snapshot: CurrentSnapshot) -> Tiers:
    items = []
    for counts in group_lists.summarise_tiers(snapshot):
        accepted = duplicates.acceptance_of(snapshot, counts.tier)
        fields = vars(counts) | vars(accepted) | {"undecided_copies": accepted.copies}
        items.append(TierCounts.model_validate(fields))
    return Tiers(items=items)


@router.post("/duplicate-acceptances")
def accept_keepers(review: Deciding, body: Acceptance) -> Receipt:
    """Tag as Duplicate each copy in these groups that nobody has decided about."""
    groups = body.tier or body.image_ids or []
    return duplicates.accept_keepers(review, groups, body.match, body.evaluation)


@router.post("/duplicate-keepers")
def choose_keepers(review: Deciding, body: Keepers) -> Receipt:
    """Keep these members of one group, and tag the others Duplicate."""
    return duplicates.choose_keepers(review, body.image_ids)


@router.post("/duplicate-separations")
def separate_images(review: Deciding, body: Separation) -> Receipt:
    """Say that these members of one group, or all, are not copies. It holds through rescans."""
    return duplicates.separate(review, body.image_ids, body.whole_group)


@router.get("/similar-groups")
def list_similar_groups(
    snapshot: CurrentSnapshot, query: Annotated[GroupQuery, Query()]
) -> Paged[views.Group]:
    """The source groups of several pictures, or those by linkage. The largest first."""
    page = group_lists.similar_page(snapshot, query.limit, query.cursor)
    items = views.groups_of(snapshot, snapshot.similar, page.rows, query.members)
    return Paged(items=items, total=page.total, next_cursor=page.next_cursor)
