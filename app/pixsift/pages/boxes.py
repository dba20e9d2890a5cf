"""The gallery of boxes, and their counts."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from fastapi import APIRouter, Query, Response

from pixsift.analysis.boxes.faults import FAULTS
from pixsift.arrays import Array
from pixsift.pages.frame import Ready
from pixsift.pages.gallery import Facets, NextQuery, SheetQuery, next_item, show_tiles
from pixsift.pages.listing import Sheet, View, sheet
from pixsift.review import box_views, views
from pixsift.review.box_counts import box_counts, box_histogram, count_decisions, count_faults
from pixsift.review.box_decisions import Boxes
from pixsift.review.box_filters import (
    BOX_METRICS,
    CLASS_SCORE,
    SIZES,
    WORST,
    BoxFilter,
    box_matches,
    box_order,
    image_filter,
    size_classes,
    staying,
)
from pixsift.review.filters import ImageFilter
from pixsift.review.results import Mask, Rows, Values
from pixsift.review.snapshot import Snapshot

router = APIRouter(prefix="/datasets/{dataset_id}")

# More than anyone reads down. The REST API lists them all.
COUNTED_CLASSES = 200


class BoxView(View, BoxFilter):
    filter_type: ClassVar[type[ImageFilter]] = BoxFilter
    of_boxes: ClassVar[bool] = True
    sort: str = WORST

    def matches(self, snapshot: Snapshot) -> Mask:
        return box_matches(snapshot, self)

    def items(self, snapshot: Snapshot) -> Boxes:
        return snapshot.boxes

    def values(self, snapshot: Snapshot) -> Values | None:
        return box_order(snapshot.boxes, self.sort)

    def sheet_of(self, snapshot: Snapshot, rows: Rows) -> Sheet:
        images = views.images(snapshot, snapshot.boxes.image_row[rows].astype(np.intp))
        return Sheet(self, images, boxes=box_views.described(snapshot, rows))

    def of_images(self) -> View:
        return View.model_validate(image_filter(self).model_dump(exclude_defaults=True))


class BoxSheetQuery(BoxView, SheetQuery):
    pass


class BoxNextQuery(BoxView, NextQuery):
    pass


@dataclass(frozen=True)
class BoxFacets(Facets):
    def faults(self) -> dict[str, int]:
        """Those that the scan found, also once they are all settled."""
        boxes = self.snapshot.boxes
        found = np.bitwise_or.reduce(boxes.scanned.faults) | np.bitwise_or.reduce(boxes.faults)
        counts = count_faults(boxes, self._among("fault"))
        return {name: count for name, count in counts.items() if found & FAULTS[name].bit}

    def decisions(self) -> dict[str, int]:
        return count_decisions(self.snapshot.boxes, self._among("decision"))

    def sizes(self) -> dict[str, int]:
        sizes = size_classes(self.snapshot.boxes)
        return self._counts("size", {name: sizes == at for at, name in enumerate(SIZES)})

    def _stays(self) -> Mask:
        return staying(self.snapshot)

    def _splits(self) -> Array:
        return self.snapshot.results.split.take(self.snapshot.boxes.image_row)

    def _count_by_class(self, among: Mask) -> Array:
        return np.bincount(self.snapshot.boxes.label[among])


@router.get("/boxes")
def show_boxes(frame: Ready, view: Annotated[BoxView, Query()]) -> Response:
    snapshot, boxes = frame.snapshot, frame.snapshot.boxes
    if not boxes.size:
        return frame.render("no_boxes.html", section="Boxes")
    mask, histogram = view.matches(snapshot), None
    if view.sort in BOX_METRICS:
        others = [term for term in view.range if not term.startswith(f"{view.sort}:")]
        among = mask if others == view.range else view.but(range=others).matches(snapshot)
        histogram = box_histogram(boxes, view.sort, among)
    return frame.render(
        "boxes.html",
        view=view,
        sheet=sheet(snapshot, view, mask=mask),
        histogram=histogram,
        facets=BoxFacets(snapshot, view, mask),
        metrics=BOX_METRICS,
        unjudged=[CLASS_SCORE] * (boxes.scanned.class_score is None),
    )


@router.get("/boxes/tiles")
def show_box_tiles(frame: Ready, query: Annotated[BoxSheetQuery, Query()]) -> Response:
    return show_tiles(frame, query)


@router.get("/boxes/{box_id}/next")
def show_next_box(frame: Ready, box_id: int, query: Annotated[BoxNextQuery, Query()]) -> Response:
    return next_item(frame, box_id, query)


@router.get("/box-counts")
def show_box_counts(frame: Ready, view: Annotated[BoxView, Query()]) -> Response:
    snapshot = frame.snapshot
    if not snapshot.boxes.size:
        return frame.render("no_boxes.html", section="Box counts")
    mask, spread = view.matches(snapshot), ("box_size", "box_aspect_ratio")
    return frame.render(
        "box_counts.html",
        view=view,
        counts=box_counts(snapshot, view),
        most_classes=COUNTED_CLASSES,
        histograms=[(BOX_METRICS[n], box_histogram(snapshot.boxes, n, mask)) for n in spread],
    )
