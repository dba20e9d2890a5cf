"""Review queues, spot checks, and the questions that reviewers leave."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from pixsift.api.schemas import Body
from pixsift.api.tags import Images
from pixsift.review.group_lists import Tier
from pixsift.review.history import Question, questions
from pixsift.review.queues import Progress
from pixsift.review.ranking import BY_PATH
from pixsift.services import claims, queues
from pixsift.services.claims import Claim, Tab
from pixsift.services.deciding import Receipt
from pixsift.services.queues import Report
from pixsift.web.site import CurrentReview, CurrentSnapshot, Deciding

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Queues"])


class ImageQueue(Images):
    name: str
    sort: str = BY_PATH
    descending: bool = False


class GroupQueue(Body):
    name: str
    groups: Literal["all"] | Tier = Field(description="The duplicate groups still to decide.")


class NewSpotCheck(Body):
    check: str
    size: int = Field(30, ge=1, le=500, description="How many to draw from each side.")


class Answer(Body):
    image_id: int
    yes: bool = Field(description="Whether it has the defect.")


class Queues(BaseModel):
    items: list[Progress]


class Questions(BaseModel):
    items: list[Question]
    next_cursor: str | None


@router.get("/queues")
def list_queues(review: CurrentReview) -> Queues:
    return Queues(items=queues.list_queues(review))


@router.post("/queues", status_code=201)
def make_queue(review: CurrentReview, body: ImageQueue | GroupQueue) -> Report:
    """Its members are fixed from now on. An image is done once it is decided, or decided again."""
    if isinstance(body, GroupQueue):
        made = queues.queue_groups(review, body.name, None if body.groups == "all" else body.groups)
    else:
        made = queues.queue_images(review, body.name, body.selection(), body.sort, body.descending)
    return queues.report(review, made)


@router.post("/spot-checks", status_code=201)
def make_spot_check(review: CurrentReview, body: NewSpotCheck) -> Report:
    """A queue of random images from each side of a check's threshold."""
    return queues.report(review, queues.queue_spot_check(review, body.check, body.size))


@router.get("/queues/{queue_id}")
def get_queue(review: CurrentReview, queue_id: int) -> Report:
    return queues.report(review, queue_id)


@router.delete("/queues/{queue_id}", status_code=204)
def delete_queue(review: CurrentReview, queue_id: int) -> None:
    """What was decided in it stands."""
    queues.delete_queue(review, queue_id)


@router.post("/queues/{queue_id}/claims")
def claim_items(
    review: CurrentReview, queue_id: int, body: Claim, tab: Tab = ""
) -> claims.ClaimedItems:
    """What you hold and have not decided, topped up to `count` and held for `seconds` more."""
    return claims.claim(review, queue_id, body, tab)


@router.delete("/queues/{queue_id}/claims", status_code=204)
def give_items_back(review: CurrentReview, queue_id: int, tab: Tab = "") -> None:
    claims.give_back(review, queue_id, tab)


@router.post("/queues/{queue_id}/answers")
def answer_spot_check(review: Deciding, queue_id: int, body: Answer) -> Receipt:
    """An answer is no tag, and changes nothing in the manifest."""
    return queues.answer(review, queue_id, body.image_id, body.yes)


@router.get("/questions")
def list_questions(
    snapshot: CurrentSnapshot,
    only_open: bool = True,
    limit: Annotated[int, Query(ge=1, le=100)] = 50,
    cursor: Annotated[int | None, Query(description="The last `next_cursor`.")] = None,
) -> Questions:
    """What people tagged Unsure, with their notes. The newest first."""
    items = questions(snapshot, only_open, limit + 1, cursor)
    next_cursor = str(items[limit - 1].action.id) if items[limit:] else None
    return Questions(items=items[:limit], next_cursor=next_cursor)
