"""Tags, and putting them on images."""

from typing import Self

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field, model_validator

from pixsift.api.schemas import Body, ImageIds
from pixsift.review.actions import Effect
from pixsift.review.filters import ImageFilter, match_token
from pixsift.services import tagging
from pixsift.services.deciding import Receipt
from pixsift.services.tagging import Selection
from pixsift.web.site import CurrentReview, CurrentSnapshot, Deciding

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Tags"])


class NewTag(Body):
    name: str
    effect: Effect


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

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.image_ids is None) == (self.filter is None):
            raise ValueError("give either image_ids or filter")
        return self

    def selection(self) -> Selection:
        return Selection(self.filter or self.image_ids or [], self.match, self.whole_groups)


class Tagging(Images):
    tag: str
    remove: bool = Field(False, description="Take the tag off instead.")
    note: str | None = Field(None, description="For the owner, with the tag Unsure.")


class Selected(BaseModel):
    image_count: int
    match: str
    other_copies: int = Field(description="Unselected copies of the keepers that are selected.")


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
    return tagging.define_tag(review, tag.name, tag.effect)


@router.delete("/tags")
def delete_tag(review: CurrentReview, name: str) -> Receipt:
    return tagging.delete_tag(review, name)


@router.post("/selections")
def count_selection(snapshot: CurrentSnapshot, images: Images) -> Selected:
    """What a tagging of these images would touch. Nothing is changed."""
    mask = tagging.selected(snapshot, images.selection())
    return Selected(
        image_count=int(np.count_nonzero(mask)),
        match=match_token(snapshot, mask),
        other_copies=tagging.copies_left_behind(snapshot, mask),
    )


@router.post("/taggings")
def tag_images(review: Deciding, body: Tagging) -> Receipt:
    """A tag that the dataset does not have yet is made, as one that only labels."""
    if body.remove:
        return tagging.untag_images(review, body.tag, body.selection())
    return tagging.tag_images(review, body.tag, body.selection(), body.note)
