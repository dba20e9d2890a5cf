"""Tags, and putting them on images."""

from typing import Self

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field, model_validator

from pixsift.api.schemas import Body, ImageIds
from pixsift.review import views
from pixsift.review.actions import Effect
from pixsift.review.filters import ImageFilter, match_token
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.services import tagging
from pixsift.services.deciding import Receipt
from pixsift.services.tagging import Selection
from pixsift.web.site import CurrentReview, CurrentSnapshot, Deciding

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Tags"])

SHOWN_COPIES = 3


class NewTag(Body):
    name: str
    effect: Effect
    new: bool = Field(False, description="Refuse if the dataset has a tag of this name.")


class Tag(BaseModel):
    name: str
    effect: Effect
    built_in: bool
    image_count: int


class Tags(BaseModel):
    items: list[Tag]


class Images(Body):
    """Give either `image_ids` or `filter`. An empty filter matches every image."""

    image_ids: ImageIds | None = None
    filter: ImageFilter | None = None
    match: str | None = Field(None, description="From `selections`: refuse if the set has changed.")
    whole_groups: bool = Field(False, description="Also the rest of their duplicate groups.")
    except_ids: ImageIds = Field([], description="Not these. `match` is of the set with them.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.image_ids is None) == (self.filter is None):
            raise ValueError("give either image_ids or filter")
        return self

    def selection(self) -> Selection:
        images = self.filter or self.image_ids or []
        return Selection(images, self.match, self.whole_groups, self.except_ids)


class Tagging(Images):
    tag: str
    remove: bool = Field(False, description="Take the tag off instead.")
    note: str | None = Field(None, description="For the owner, with the tag Unsure.")


class Counting(Images):
    rejecting: bool = Field(False, description="Also work out `would_stay`.")


class WouldStay(BaseModel):
    count: int
    left_out_now: int = Field(description="Those among them that would come back.")
    images: list[views.Image] = Field(description="The first few.")


class Selected(BaseModel):
    image_count: int
    match: str
    other_copies: int = Field(description="Unselected copies of the keepers that are selected.")
    would_stay: WouldStay | None = Field(description="Which of those stay after a Reject.")


@router.get("/tags")
def list_tags(snapshot: CurrentSnapshot) -> Tags:
    decisions = snapshot.decisions
    return Tags(
        items=[
            Tag(
                name=name,
                effect=effect,
                built_in=tagging.is_built_in(name),
                image_count=int(np.count_nonzero(decisions.tagged(name))),
            )
            for name, effect in decisions.tags.items()
        ]
    )


@router.post("/tags")
def define_tag(review: CurrentReview, tag: NewTag) -> Receipt:
    """Make a tag that excludes, keeps or only labels, or change what one of yours does."""
    return tagging.define_tag(review, tag.name, tag.effect, tag.new)


@router.delete("/tags")
def delete_tag(review: CurrentReview, name: str) -> Receipt:
    return tagging.delete_tag(review, name)


@router.post("/selections")
def count_selection(snapshot: CurrentSnapshot, images: Counting) -> Selected:
    """What a tagging of these images would touch. Nothing is changed."""
    mask = tagging.selected(snapshot, images.selection())
    return Selected(
        image_count=int(np.count_nonzero(mask)),
        match=match_token(snapshot.results.ids, mask),
        other_copies=int(np.count_nonzero(tagging.copies_left_behind(snapshot, mask))),
        would_stay=_would_stay(snapshot, mask) if images.rejecting else None,
    )


def _would_stay(snapshot: Snapshot, mask: Mask) -> WouldStay:
    rows = tagging.copies_that_would_stay(snapshot, mask)
    return WouldStay(
        count=len(rows),
        left_out_now=int(np.count_nonzero(~snapshot.verdict.stays[rows])),
        images=views.images(snapshot, rows[:SHOWN_COPIES]),
    )


@router.post("/taggings")
def tag_images(review: Deciding, body: Tagging) -> Receipt:
    """A tag that the dataset does not have yet is made, as one that only labels."""
    if body.remove:
        return tagging.untag_images(review, body.tag, body.selection())
    return tagging.tag_images(review, body.tag, body.selection(), body.note)
