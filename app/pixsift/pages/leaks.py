"""Source groups, and the leaks among them: the figure, the pairs and the two remedies."""

from typing import Any, Literal

from fastapi import APIRouter, Response

from pixsift.pages.frame import Ready
from pixsift.pages.listing import Sheet, View
from pixsift.review import leaks, views
from pixsift.review.group_lists import source_page
from pixsift.review.snapshot import Snapshot

router = APIRouter(prefix="/datasets/{dataset_id}")

PAIRS, CLASSES = 24, 100
# A card shows this many members. The gallery reaches all of them.
GROUPS, MEMBERS = 10, 12


@router.get("/leaks")
def show_leaks(
    frame: Ready, split: Literal["val", "test"] | None = None, cursor: str | None = None
) -> Response:
    snapshot = frame.snapshot
    page = leaks.leak_page(snapshot, split, PAIRS, cursor)
    return frame.render(
        "leaks.html",
        leaks=leaks.leaks(snapshot),
        shared=leaks.shared_by_val_and_test(snapshot),
        side=leaks.training_side(snapshot, CLASSES),
        page=page,
        pairs=leaks.leak_pairs(snapshot, page.rows),
        split=split,
        cursor=cursor,
    )


@router.get("/source-groups")
def show_source_groups(frame: Ready, across_splits: bool = False) -> Response:
    return frame.render("source_groups.html", **_groups(frame.snapshot, None, across_splits))


@router.get("/source-groups/more")
def show_more_source_groups(
    frame: Ready, cursor: str | None = None, across_splits: bool = False
) -> Response:
    return frame.render("parts/scenes.html", **_groups(frame.snapshot, cursor, across_splits))


def _groups(snapshot: Snapshot, cursor: str | None, across_splits: bool) -> dict[str, Any]:
    page = source_page(snapshot, GROUPS, cursor, across_splits)
    scenes = [
        (group, Sheet(View.model_validate({"source": group.members[0].id}), group.members))
        for group in views.groups_of(snapshot, snapshot.sources, page.rows, MEMBERS)
    ]
    return {"page": page, "scenes": scenes, "across_splits": across_splits}
