"""The deep pass with its imports, and the page of wrong labels."""

from fastapi import APIRouter, Response

from pixsift.jobs.scans import latest_scan
from pixsift.pages.frame import Ready, polled
from pixsift.pages.listing import View, sheet
from pixsift.pages.tasks import show_progress
from pixsift.review.labels import confusions
from pixsift.review.layers import WRONG_LABEL
from pixsift.review.summary import summarise_check

router = APIRouter(prefix="/datasets/{dataset_id}")

CONFUSIONS = 50


@router.get("/deep")
def show_deep_pass(frame: Ready) -> Response:
    return frame.render("deep.html")


@router.get("/deep/started")
def ask_whether_started(frame: Ready) -> Response:
    """A page that offers a short pass is drawn again once the server has started it."""
    task = latest_scan(frame.site.workspace, frame.state.dataset.id, "deep")
    return polled(Response(status_code=204), not task or task.id < frame.snapshot.results.scan_id)


@router.get("/deep/progress")
def show_deep_progress(frame: Ready) -> Response:
    return show_progress(frame, "deep")


@router.get("/wrong-labels")
def show_wrong_labels(
    frame: Ready, label: str | None = None, suggested: str | None = None
) -> Response:
    snapshot = frame.snapshot
    check = summarise_check(snapshot, WRONG_LABEL)
    if check.not_run:
        return frame.render("wrong_labels.html", check=check)
    pair = {"label": label, "suggested": suggested} if label and suggested else {}
    view = View.model_validate({"flagged": WRONG_LABEL, "sort": WRONG_LABEL} | pair)
    return frame.render(
        "wrong_labels.html",
        check=check,
        pair=pair,
        confusions=confusions(snapshot, CONFUSIONS),
        sheet=sheet(snapshot, view),
    )
