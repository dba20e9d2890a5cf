"""Repairs on offer, each with a slider between before and after."""

from fastapi import APIRouter, Response

from pixsift.pages.frame import Ready
from pixsift.pages.tasks import progress
from pixsift.review.ranking import BY_PATH, ranked
from pixsift.services.repairs import repairs_of

router = APIRouter(prefix="/datasets/{dataset_id}/repairs")

OFFERS = 24


@router.get("")
def show_repairs(frame: Ready, cursor: str | None = None) -> Response:
    found = repairs_of(frame.site.workspace, frame.state.dataset.id, frame.snapshot)
    page = ranked(frame.snapshot, found.codes != 0, BY_PATH, False, OFFERS, cursor)
    return frame.render(
        "repairs.html",
        found=found,
        task=found.task,
        offers=found.described(page.rows),
        waiting=int(found.offered.sum()),
        accepted=int(found.accepted.sum()),
        cursor=cursor,
        next_cursor=page.next_cursor,
    )


@router.get("/progress")
def show_progress(frame: Ready) -> Response:
    return progress(frame, "repairs")
