"""Boxes as plain records, which the pages render and the API returns."""

from colorsys import hls_to_rgb
from dataclasses import dataclass
from functools import lru_cache
from math import isnan

import numpy as np

from pixsift.analysis.boxes.faults import REPEATED, TWO_CLASSES, WRONG_UNITS, fault_names
from pixsift.arrays import Array, Rows
from pixsift.review.box_decisions import REMOVED, Boxes, mark_names
from pixsift.review.results import shown
from pixsift.review.snapshot import Snapshot
from pixsift.splits import SPLITS

# A crop shows this many times its box's longer side, and no fewer pixels, so that the surroundings
# tell what a speck is and whether a box fits.
CONTEXT, LEAST_WINDOW = 1.3, 48
# Of what lies past an edge of the image, a crop shows up to this share of the image's side.
MOST_OUTSIDE = 0.5
# As a share of the circle. It keeps the hues of any number of classes apart.
GOLDEN_ANGLE = 0.381966


@dataclass(frozen=True)
class Rival:
    """The other box on the same object."""

    id: int
    label: str
    colour: str
    corners: list[float]


@dataclass(frozen=True)
class Box:
    """Corners are shares of the upright picture's sides. `width` and `height` are in pixels."""

    id: int
    image_id: int
    path: str
    split: str | None
    place: int | None  # among its image's annotated boxes, from 0. An added box has none
    label: str
    colour: str  # in which the pages draw its class
    left: float
    top: float
    right: float
    bottom: float
    width: float
    height: float
    stays: bool  # it is not removed, and its image stays
    faults: list[str]  # those that are still open
    settled_faults: list[str]
    decisions: list[str]
    relabelled_from: str | None
    rival: Rival | None  # where it is repeated, or one of two classes
    suggested_label: str | None
    class_score: float | None
    crop: list[int] | None  # the corners of its crop, in the image's pixels


def described(snapshot: Snapshot, rows: Rows) -> list[Box]:
    boxes, results = snapshot.boxes, snapshot.results
    scanned, classes = boxes.scanned, results.classes
    found = []
    columns = boxes.corners(rows), boxes.pixels[rows], crop_windows(boxes, rows)
    for row, corners, pixels, window in zip(
        rows.tolist(), *(column.tolist() for column in columns), strict=True
    ):
        image, label = int(boxes.image_row[row]), int(boxes.label[row])
        marks, faults, is_added = int(boxes.marks[row]), int(boxes.faults[row]), row >= scanned.size
        was = label if is_added else scanned.label[row]
        score = np.nan if is_added or scanned.class_score is None else scanned.class_score[row]
        suggested = boxes.suggested[row] if faults else -1
        found.append(
            Box(
                id=int(boxes.ids[row]),
                image_id=int(results.ids[image]),
                path=shown(results.paths[image]),
                split=SPLITS[results.split[image]] or None,
                place=None if is_added else int(row - scanned.starts[image]),
                label=shown(classes[label]),
                colour=colour_of(label),
                left=corners[0],
                top=corners[1],
                right=corners[2],
                bottom=corners[3],
                width=round(pixels[0], 2),
                height=round(pixels[1], 2),
                stays=bool(snapshot.verdict.stays[image]) and not marks & REMOVED,
                faults=fault_names(faults),
                settled_faults=[] if is_added else fault_names(int(scanned.faults[row]) & ~faults),
                decisions=mark_names(marks),
                relabelled_from=shown(classes[was]) if was != label else None,
                rival=_rival(boxes, row) if faults & (REPEATED | TWO_CLASSES) else None,
                suggested_label=shown(classes[suggested]) if suggested >= 0 else None,
                class_score=None if isnan(score) else float(score),
                crop=window if results.readable[image] else None,
            )
        )
    return found


@lru_cache(maxsize=4096)
def colour_of(place: int) -> str:
    """Of the class at this place. All are light enough for black text."""
    channels = hls_to_rgb((0.14 + place * GOLDEN_ANGLE) % 1, 0.72, 1)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def crop_windows(boxes: Boxes, rows: Rows) -> Array:
    """In pixels, about a square around each box. It passes an edge only where its box does.

    A clip does not move it. For a box that lies nowhere on its image, it is the whole image.
    """
    sides = np.nan_to_num(boxes.sides_of(rows), nan=1)
    corners = np.sort(boxes.drawn[rows].reshape(-1, 2, 2), axis=1)
    is_lost = ((corners[:, 0] > 1) | (corners[:, 1] < 0)).any(axis=1)
    is_lost |= boxes.extended(boxes.scanned.faults, 0)[rows] & WRONG_UNITS > 0
    corners[is_lost] = [[0, 0], [1, 1]]
    low, high = corners.clip(-MOST_OUTSIDE, 1 + MOST_OUTSIDE).swapaxes(0, 1) * sides
    side = np.maximum(CONTEXT * (high - low).max(axis=1, keepdims=True), LEAST_WINDOW)
    margin = side * (CONTEXT - 1) / 6
    first = np.where(low < -1, low - margin, 0)
    last = np.where(high > sides + 1, high + margin, sides)
    length = np.minimum(side, last - first)
    start = ((low + high - length) / 2).clip(first, last - length)
    return np.hstack([np.floor(start + 0.001), np.ceil(start + length - 0.001)]).astype(int)


def _rival(boxes: Boxes, row: int) -> Rival | None:
    others = boxes.on_images(boxes.image_row[[row]].astype(np.intp))
    is_alike = boxes.label[others] == boxes.label[row]
    fits = ~is_alike if boxes.faults[row] & TWO_CLASSES else is_alike & (others != row)
    if not len(others := others[fits & (boxes.marks[others] & REMOVED == 0)]):
        return None
    corners = boxes.corners(others)
    at = np.abs(corners - boxes.corners(np.array([row]))).sum(axis=1).argmin()
    label = int(boxes.label[others[at]])
    name = shown(boxes.results.classes[label])
    return Rival(int(boxes.ids[others[at]]), name, colour_of(label), corners[at].tolist())
