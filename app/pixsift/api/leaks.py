"""Source groups, and the leaks between splits. A group is named by the id of any of its members."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from pixsift.api.groups import GroupQuery
from pixsift.api.schemas import Body, Cursor, Paged
from pixsift.review import leaks, views
from pixsift.review.group_lists import source_page
from pixsift.services.deciding import Receipt
from pixsift.services.duplicates import separate_sources
from pixsift.web.site import CurrentSnapshot, Deciding

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Leaks"])


class Leaks(BaseModel):
    splits: list[leaks.Leak] = Field(description="As `leaks` in the summary.")
    shared_by_val_and_test: int = Field(description="Source groups that have images in both.")
    sources_not_run: str | None = Field(description="Why only copies count, if so.")
    training_side: leaks.TrainingSide


class SourceQuery(GroupQuery):
    across_splits: bool = False


class SourceSeparation(Body):
    image_id: int
    other_id: int | None = Field(None, description="Without it, from all the rest of its group.")


@router.get("/leaks")
def get_leaks(snapshot: CurrentSnapshot) -> Leaks:
    """`PUT /fallbacks/leakage` with the mode `exclude` leaves the training side out."""
    return Leaks(
        splits=leaks.leaks(snapshot),
        shared_by_val_and_test=leaks.shared_by_val_and_test(snapshot),
        sources_not_run=snapshot.sources_not_run,
        training_side=leaks.training_side(snapshot),
    )


@router.get("/leak-pairs")
def list_leak_pairs(
    snapshot: CurrentSnapshot,
    split: Literal["val", "test"] | None = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    cursor: Cursor = None,
) -> Paged[leaks.LeakPair]:
    """Each leaked image with a training image of its source. Those that remain come first."""
    page = leaks.leak_page(snapshot, split, limit, cursor)
    items = leaks.leak_pairs(snapshot, page.rows)
    return Paged(items=items, total=page.total, next_cursor=page.next_cursor)


@router.get("/source-groups")
def list_source_groups(
    snapshot: CurrentSnapshot, query: Annotated[SourceQuery, Query()]
) -> Paged[views.Group]:
    """The largest first, and last those that hold nothing but copies."""
    page = source_page(snapshot, query.limit, query.cursor, query.across_splits)
    items = views.groups_of(snapshot, snapshot.sources, page.rows, query.members)
    return Paged(items=items, total=page.total, next_cursor=page.next_cursor)


@router.post("/source-separations")
def separate_source(review: Deciding, body: SourceSeparation) -> Receipt:
    """Say that two images are not of one source. It holds through rescans."""
    return separate_sources(review, body.image_id, body.other_id)
