"""Review queues and spot checks: the list, one's progress, working one, and open questions."""

from fastapi import APIRouter, Response

from pixsift.pages.frame import Ready
from pixsift.review.history import questions
from pixsift.review.queues import progress
from pixsift.review.spot_checks import usual_size
from pixsift.services import claims, queues
from pixsift.web.site import CurrentReview

router = APIRouter(prefix="/datasets/{dataset_id}")

QUESTIONS = 30


class Wanted(claims.Claim):
    """Without `claim`, the items of `first` are only drawn again, and nothing is written."""

    claim: bool = True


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


@router.post("/queues/{queue_id}/items")
def show_items(
    frame: Ready, review: CurrentReview, queue_id: int, body: Wanted, tab: claims.Tab = ""
) -> Response:
    held = claims.claim(review, queue_id, body, tab) if body.claim else None
    state = queues.state_of(review, queue_id)
    return frame.render(
        "parts/items.html",
        queue=state.queue,
        held=held,
        items=held.items if held else claims.items_of(state, body.first[: body.count]),
        usual_size=usual_size(state),
    )


@router.get("/questions")
def show_questions(frame: Ready, settled: bool = False, before: int | None = None) -> Response:
    found = questions(frame.snapshot, not settled, QUESTIONS + 1, before)
    more = len(found) > QUESTIONS
    return frame.render("questions.html", questions=found[:QUESTIONS], more=more, settled=settled)
