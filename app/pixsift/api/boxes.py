"""Boxes: ranked lists, counts, crops, and decisions about them."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, model_validator

from pixsift.api.images import PICTURE, Version, picture_answer
from pixsift.api.schemas import Body, Cursor, ImageIds, Limit, Paged
from pixsift.review import box_views
from pixsift.review.box_counts import BoxCounts, box_counts, box_histogram
from pixsift.review.box_filters import (
    BOX_METRICS,
    WORST,
    BoxFilter,
    box_matches,
    box_order,
)
from pixsift.review.distributions import Histogram
from pixsift.review.filters import match_token
from pixsift.review.ranking import ranked_by
from pixsift.services.box_crops import crop
from pixsift.services.box_review import BoxReceipt, Decision, decide_boxes, selected_boxes
from pixsift.services.tagging import Selection
from pixsift.web.site import CurrentPictures, CurrentSnapshot, Deciding

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Boxes"])


class BoxQuery(BoxFilter):
    sort: str = Field(WORST, description=f"`worst`, `path` or one of {', '.join(BOX_METRICS)}.")
    descending: bool = False
    limit: Limit = 100
    cursor: Cursor = None


class SomeBoxes(Body):
    """Give either `box_ids` or `filter`. An empty filter matches every box."""

    box_ids: ImageIds | None = None
    filter: BoxFilter | None = None
    match: str | None = Field(None, description="From `box-selections`: refuse another set.")
    except_ids: ImageIds = Field([], description="Not these. `match` is of the set with them.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.box_ids is None) == (self.filter is None):
            raise ValueError("give either box_ids or filter")
        return self

    def selection(self) -> Selection:
        return Selection(self.filter or self.box_ids or [], self.match, False, self.except_ids)


class BoxDecision(SomeBoxes):
    decision: Decision
    label: str | None = Field(None, max_length=4096, description="The class, with `relabel`.")
    seen: int | None = Field(None, description="With `suggested`: refuse newer suggestions.")

    @model_validator(mode="after")
    def _label_to_relabel(self) -> Self:
        if (self.label is None) == (self.decision == "relabel"):
            raise ValueError("give a label with the decision relabel, and with no other")
        return self


class SelectedBoxes(BaseModel):
    box_count: int
    match: str


@router.get("/boxes")
def list_boxes(
    snapshot: CurrentSnapshot, query: Annotated[BoxQuery, Query()]
) -> Paged[box_views.Box]:
    mask, values = box_matches(snapshot, query), box_order(snapshot.boxes, query.sort)
    page = ranked_by(snapshot.boxes, mask, values, query.descending, query.limit, query.cursor)
    items = box_views.described(snapshot, page.rows)
    return Paged(items=items, total=page.total, next_cursor=page.next_cursor)


@router.get("/boxes/{box_id}")
def get_box(snapshot: CurrentSnapshot, box_id: int) -> box_views.Box:
    return box_views.described(snapshot, snapshot.boxes.known_rows([box_id]))[0]


@router.get("/boxes/{box_id}/crop", response_class=Response, responses=PICTURE)
def get_crop(
    snapshot: CurrentSnapshot, pictures: CurrentPictures, box_id: int, v: Version = None
) -> Response:
    """A small JPEG of the box with its surroundings. Outside the image it is chequered."""
    own = replace(pictures, results=snapshot.results)
    return picture_answer(crop(own, snapshot.boxes, snapshot.boxes.row_of(box_id)), "image/jpeg", v)


@router.get("/box-counts")
def count_boxes(snapshot: CurrentSnapshot, wanted: Annotated[BoxFilter, Query()]) -> BoxCounts:
    """With `outcome=stays`, of what an export holds."""
    return box_counts(snapshot, wanted)


@router.get("/box-histograms/{metric}")
def get_box_histogram(
    snapshot: CurrentSnapshot, metric: str, wanted: Annotated[BoxFilter, Query()]
) -> Histogram:
    return box_histogram(snapshot.boxes, metric, box_matches(snapshot, wanted))


@router.post("/box-selections")
def count_box_selection(snapshot: CurrentSnapshot, body: SomeBoxes) -> SelectedBoxes:
    """What a decision about these boxes would be about. Nothing is changed."""
    mask = selected_boxes(snapshot, body.selection())
    count = int(np.count_nonzero(mask))
    return SelectedBoxes(box_count=count, match=match_token(snapshot.boxes.ids, mask))


@router.post("/box-decisions")
def decide_about_boxes(review: Deciding, body: BoxDecision) -> BoxReceipt:
    """`keep` says that a box is fine, and `reset` takes back every decision about it."""
    return decide_boxes(review, body.selection(), body.decision, body.label or "", body.seen)
