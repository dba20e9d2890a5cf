"""Checking against another dataset: choosing it, and the pairs side by side."""

from fastapi import APIRouter, Response

from pixsift.pages.frame import Ready
from pixsift.review.summary import summarise_reference
from pixsift.services import references
from pixsift.services.references import Which
from pixsift.web.site import CurrentPerson

router = APIRouter(prefix="/datasets/{dataset_id}")

PAIRS = 24


@router.get("/reference")
def show_reference(
    frame: Ready, person: CurrentPerson, which: Which | None = None, cursor: str | None = None
) -> Response:
    workspace, snapshot = frame.site.workspace, frame.snapshot
    seen = references.visible_reference(workspace, snapshot, person)
    page = references.match_page(snapshot, which, PAIRS, cursor)
    return frame.render(
        "reference.html",
        found=summarise_reference(snapshot),
        other=seen and seen[0],
        choices=references.possible_references(workspace, person, frame.state.dataset),
        page=page,
        pairs=references.pairs_of(snapshot, seen[1], page.rows) if seen else [],
        which=which,
        cursor=cursor,
    )
