"""What people have decided: tags and history."""

from fastapi import APIRouter, Response

from pixsift.pages.frame import Ready
from pixsift.review import history
from pixsift.review.actions import BUILT_IN_TAGS, UNSURE
from pixsift.review.summary import summarise

router = APIRouter(prefix="/datasets/{dataset_id}")

ENTRIES = 50


@router.get("/tags")
def show_tags(frame: Ready) -> Response:
    return frame.render(
        "tags.html", counts=summarise(frame.snapshot).tags, built_in=[*BUILT_IN_TAGS, UNSURE]
    )


@router.get("/history")
def show_history(frame: Ready, before: int | None = None, user: str | None = None) -> Response:
    entries = history.entries(frame.snapshot, ENTRIES + 1, before, user)
    more = len(entries) > ENTRIES
    return frame.render(
        "history.html",
        entries=history.illustrated(frame.snapshot, entries[:ENTRIES]),
        more=more,
        before=before,
        user=user,
    )
