"""The boxes on a tile, as SVG. Its units are the image's pixels."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pixsift.review.box_decisions import REMOVED
from pixsift.review.box_views import colour_of
from pixsift.review.snapshot import Snapshot
from pixsift.review.views import Image

# More would cover a thumbnail. The large view draws them all.
MOST_OUTLINES = 300


def of_images(snapshot: Snapshot, images: list[Image]) -> dict[int, dict[str, str]]:
    """By image id, and then by colour, a path."""
    boxes, results = snapshot.boxes, snapshot.results
    if not boxes.size:
        return {}
    shown = np.array([image.id for image in images if image.sha256], np.int64)
    rows = boxes.on_images(results.rows_of(shown))
    place = rows - boxes.scanned.starts[boxes.image_row[rows]]
    rows = rows[(place < MOST_OUTLINES) | (rows >= boxes.scanned.size)]
    rows = rows[boxes.marks[rows] & REMOVED == 0]
    corners = boxes.corners(rows).clip(0, 1) * np.tile(boxes.sides_of(rows), 2)
    columns = results.ids[boxes.image_row[rows]], boxes.label[rows], corners.round().astype(int)
    paths: dict[int, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    for image_id, label, pixels in zip(*(column.tolist() for column in columns), strict=True):
        paths[image_id][colour_of(label)] += _path(*pixels)
    return paths


def of_box(corners: Sequence[float], colour: str, image: Image) -> dict[str, str]:
    # A renderer's numbers are not without bounds.
    pixels = np.clip(corners, -9, 9) * np.array([image.width, image.height] * 2)
    return {colour: _path(*pixels.round(1).tolist())}


def _path(left: float, top: float, right: float, bottom: float) -> str:
    return f"M{left} {top}H{right}V{bottom}H{left}z"
