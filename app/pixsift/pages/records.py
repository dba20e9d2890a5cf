"""What people have decided, and what they take away: tags, history and exports."""

from fastapi import APIRouter, Response

from pixsift.pages.frame import Ready
from pixsift.review import history
from pixsift.review.actions import BUILT_IN_TAGS
from pixsift.review.summary import summarise

router = APIRouter(prefix="/datasets/{dataset_id}")

ENTRIES = 50


@router.get("/tags")
def show_tags(frame: Ready) -> Response:
    return frame.render("tags.html", counts=summarise(frame.snapshot).tags, built_in=BUILT_IN_TAGS)


@router.get("/history")
def show_history(frame: Ready, before: int | None = None) -> Response:
    log = frame.snapshot.log
    entries = history.entries(log, ENTRIES, before)
    more = bool(entries) and entries[-1].id != log[0].id
    return frame.render("history.html", entries=entries, more=more, before=before)


@router.get("/export")
def show_export(frame: Ready) -> Response:
    return frame.render("export.html", summary=summarise(frame.snapshot))
