"""Labels, splits and boxes, as the last scan read them."""

from typing import Literal

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field

from pixsift.api.datasets import Dataset, described
from pixsift.api.schemas import Body
from pixsift.jobs import scans
from pixsift.review import box_views
from pixsift.review.box_decisions import REMOVED
from pixsift.review.box_views import colour_of
from pixsift.review.classes import Balance, before_and_after
from pixsift.services.labels import Recognised, boxes_of, corrected, recognised
from pixsift.services.references import require_may_check
from pixsift.web.site import (
    CurrentDataset,
    CurrentPerson,
    CurrentPictures,
    CurrentSite,
    CurrentSnapshot,
)

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Labels"])


class Box(BaseModel):
    label: str
    left: float
    top: float
    right: float
    bottom: float
    id: int | None = Field(None, description="Null until the scan of an older version is redone.")
    colour: str
    decisions: list[str] = []


class Boxes(BaseModel):
    items: list[Box] = Field(description="Corners are shares of the upright picture's sides.")


class Correction(Body):
    """With only a pattern, what was said about it is taken back."""

    pattern: str = Field(description="A folder, a glob, a list's path or a value of its splits.")
    split: Literal["train", "val", "test", "none"] | None = None
    class_name: str | None = Field(None, description='"" or "-" says that they have no class.')
    role: Literal["mask", "image"] | None = Field(None, description="`image` also parts pairs.")


@router.get("/labels")
def get_labels(snapshot: CurrentSnapshot) -> Recognised:
    """What was recognised. `POST /labels/corrections` and the options of a scan correct it."""
    return recognised(snapshot.results)


@router.post("/labels/corrections", status_code=202)
def correct_labels(
    site: CurrentSite, person: CurrentPerson, state: CurrentDataset, said: Correction
) -> Dataset:
    """Adds to the dataset's corrections, and starts a scan that reads the labels again."""
    dataset = state.dataset
    options = corrected(
        dataset.options,
        said.pattern,
        splits=said.split,
        class_names=said.class_name,
        roles=said.role,
    )
    require_may_check(site.workspace, site.roots, person, dataset.root, options.against)
    scans.start_scan(site.workspace, dataset.id, options, site.roots.for_dataset(dataset))
    return described(site, person, dataset.id)


@router.get("/classes")
def get_classes(snapshot: CurrentSnapshot) -> Balance:
    """Each class and split before and after cleaning. Gutted classes come first."""
    return before_and_after(snapshot)


@router.get("/images/{image_id}/boxes")
def get_boxes(
    snapshot: CurrentSnapshot, pictures: CurrentPictures, image_id: int, removed: bool = False
) -> Boxes:
    """As people have left them. With `removed`, those that were removed too."""
    results = snapshot.results
    if not snapshot.boxes.size:
        older = boxes_of(pictures, pictures.results.row_of(image_id))
        colours = (colour_of(results.class_places.get(box.label, 0)) for box in older)
        return Boxes(items=[Box(**box._asdict(), colour=next(colours)) for box in older])
    rows = snapshot.boxes.on_images(np.array([results.row_of(image_id)]))
    found = box_views.described(
        snapshot, rows[removed | (snapshot.boxes.marks[rows] & REMOVED == 0)]
    )
    return Boxes(items=[Box(**vars(box)) for box in found])
