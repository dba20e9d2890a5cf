"""Review queues and spot checks: the list, one's progress, working one, and open questions."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from pixsift.pages.frame import Ready
from pixsift.review.history import questions
from pixsift.review.queues import progress
from pixsift.review.spot_checks import usual_size
from pixsift.services import claims, queues
from pixsift.web.site import CurrentReview

router = APIRouter(prefix="/datasets/{dataset_id}")

QUESTIONS = 30

ItemIds = Annotated[tuple[int, ...], Query(alias="id", max_length=50)]


@router.get("/queues")
def show_queues(frame: Ready, review: CurrentReview, check: str | None = None) -> Response:
    return frame.render("queues.html", queues=queues.list_queues(review), chosen=check)


@router.get("/queues/{queue_id}")
def show_queue(frame: Ready, review: CurrentReview, queue_id: int) -> Response:
    return frame.render("queue.html", queue=queues.report(review, queue_id))


@router.get("/queues/{queue_id}/work")
def show_work(frame: Ready, review: CurrentReview, queue_id: int) -> Response:
    state = queues.state_of(review, queue_id)
    check = state.queue.detail.get("check")
    return frame.render("work.html", queue=progress(state), check=check)


@router.get("/queues/{queue_id}/items")
def show_items(frame: Ready, review: CurrentReview, queue_id: int, ids: ItemIds = ()) -> Response:
    state = queues.state_of(review, queue_id)
    return frame.render(
        "parts/items.html",
        queue=state.queue,
        items=claims.items_of(state, ids),
        usual_size=usual_size(state),
    )


@router.get("/questions")
def show_questions(frame: Ready, settled: bool = False, before: int | None = None) -> Response:
    found = questions(frame.snapshot, not settled, QUESTIONS + 1, before)
    more = len(found) > QUESTIONS
    return frame.render("questions.html", questions=found[:QUESTIONS], more=more, settled=settled)
