"""What the large views show: one image's facts, and a copy beside its keeper."""

import numpy as np
from fastapi import APIRouter, Response

from pixsift.analysis.duplicates.changes import CROPPED, TILTED
from pixsift.errors import NotFoundError
from pixsift.pages.frame import Ready
from pixsift.review import box_views, group_lists, views
from pixsift.services.overlays import warp_onto_keeper
from pixsift.services.pictures import pictures_of

router = APIRouter(prefix="/datasets/{dataset_id}/images/{image_id}")


@router.get("/facts")
def show_facts(frame: Ready, image_id: int, box: int | None = None) -> Response:
    snapshot, boxes = frame.snapshot, frame.snapshot.boxes
    row = snapshot.results.row_of(image_id)
    own = boxes.on_images(np.array([row]))
    return frame.render(
        "parts/facts.html",
        image=views.image(snapshot, row),
        nearest=views.nearest(snapshot, row),
        box=next(iter(box_views.described(snapshot, own[boxes.ids[own] == box])), None),
        box_count=len(own),
        faulty_boxes=np.count_nonzero(boxes.faults[own]),
    )


@router.get("/comparison")
def show_comparison(frame: Ready, image_id: int) -> Response:
    """This copy and its keeper. For the keeper itself, its first copy."""
    snapshot, groups = frame.snapshot, frame.snapshot.groups
    row = snapshot.results.row_of(image_id)
    if (number := int(groups.of_row[row])) < 0:
        raise NotFoundError("That image is not in a duplicate group, or no longer is.")
    members = group_lists.members_to_show(snapshot, groups, number, int(groups.sizes[number]))
    copies = members[1:]
    place = int(np.argmax(copies == row))
    pair = np.array([members[0], copies[place]])
    keeper, copy = views.images(snapshot, pair)
    warp = None
    boxes, contents = snapshot.results.arrays.get("box"), snapshot.results.content
    reframed = boxes is not None and np.ptp(boxes[contents[pair]], 0).any()
    moved = (groups.change[pair] & (CROPPED | TILTED)).any()
    if copy.sha256 != keeper.sha256 and (reframed or moved):
        pictures = pictures_of(frame.site.workspace, frame.site.roots, frame.state.dataset.id)
        warp = warp_onto_keeper(pictures, copy.id, keeper.id)
    return frame.render(
        "parts/comparison.html",
        keeper=keeper,
        copy=copy,
        warp=warp,
        place=place + 1,
        copies=len(copies),
        previous=snapshot.results.ids[copies[place - 1]],
        next=snapshot.results.ids[copies[(place + 1) % len(copies)]],
    )
