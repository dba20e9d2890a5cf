"""Duplicate groups, the least certain first."""

from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Query, Response

from pixsift.pages.frame import Ready
from pixsift.review import group_lists, views
from pixsift.review.actions import DUPLICATES
from pixsift.review.group_lists import Tier
from pixsift.review.paths import subfolders
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import summarise_check, summarise_fallbacks
from pixsift.services.duplicates import acceptance_of

router = APIRouter(prefix="/datasets/{dataset_id}")

# A card shows this many members. The gallery and the comparison reach all of them.
GROUPS, MEMBERS = 10, 5
# Suggested to prefer. Any other can be typed.
FOLDERS = 50

Show = Literal["undecided", "decided", "all"]
Members = Annotated[tuple[int, ...], Query(max_length=MEMBERS)]
_REVIEWED: dict[Show, bool | None] = {"undecided": False, "decided": True, "all": None}


@router.get("/duplicates")
def show_duplicates(frame: Ready, tier: Tier | None = None, show: Show = "undecided") -> Response:
    snapshot = frame.snapshot
    keeps_copies = (snapshot.verdict.copies.extra & snapshot.results.in_evaluation).any()
    return frame.render(
        "duplicates.html",
        check=summarise_check(snapshot, DUPLICATES),
        fallbacks=[
            each for each in summarise_fallbacks(snapshot) if keeps_copies and not each.pile_ups
        ],
        folders=subfolders(snapshot.results, "", FOLDERS),
        tiers=group_lists.summarise_tiers(snapshot),
        acceptances={name: acceptance_of(snapshot, name) for name in group_lists.TIERS},
        **_duplicate_page(snapshot, tier, show, None),
    )


@router.get("/duplicates/more")
def show_more_duplicates(
    frame: Ready, cursor: str | None = None, tier: Tier | None = None, show: Show = "undecided"
) -> Response:
    return frame.render("parts/groups.html", **_duplicate_page(frame.snapshot, tier, show, cursor))


@router.get("/duplicates/{image_id}/card")
def show_card(frame: Ready, image_id: int, also: Members = ()) -> Response:
    """A card that is on screen already: the group of the first of its images that is in one."""
    snapshot, ids = frame.snapshot, [image_id, *also]
    rows = np.array([snapshot.results.row_of(each) for each in ids])
    groups = views.duplicate_groups(snapshot, rows[snapshot.groups.of_row[rows] >= 0][:1], MEMBERS)
    former = [] if groups else views.images(snapshot, rows)
    return frame.render("parts/group.html", group=next(iter(groups), None), former=former, ids=ids)


def _duplicate_page(
    snapshot: Snapshot, tier: Tier | None, show: Show, cursor: str | None
) -> dict[str, Any]:
    chosen = group_lists.chosen_groups(snapshot, tier, _REVIEWED[show])
    page = group_lists.duplicate_page(snapshot, chosen, GROUPS, cursor)
    groups = views.duplicate_groups(snapshot, page.rows, MEMBERS)
    return {"page": page, "groups": groups, "tier": tier, "show": show}
