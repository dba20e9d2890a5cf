"""The annotations' boxes as columns of a scan's results, with their ids and their faults."""

import numpy as np

from pixsift.analysis.boxes.faults import WRONG_IMAGE_SIZE
from pixsift.analysis.boxes.geometry import Drawn, find_faults
from pixsift.analysis.boxes.identity import annotation_digests, box_ids, short_hashes
from pixsift.annotations import Annotations
from pixsift.annotations.boxes import is_drawn_upright, turned
from pixsift.arrays import Array, Columns, Rows
from pixsift.decoding.raster import SWAPPING


def box_columns(annotations: Annotations, rows: Rows, arrays: Columns, turns: Array) -> Columns:
    """`rows` has each image's row in the annotations, and `turns` each content's orientation."""
    counts = np.hstack([np.diff(annotations.box_starts), 0])[rows]
    images = np.repeat(np.arange(len(rows), dtype=np.int32), counts)
    if not len(images):
        return {}
    firsts = annotations.box_starts[rows] - (np.cumsum(counts) - counts)
    at = np.arange(len(images)) + firsts[images]

    def by_image(column: Array, unreadable: float | np.uint64) -> Array:
        return np.hstack([column, unreadable])[arrays["image.content"]]

    sides = np.column_stack([by_image(arrays[name], np.nan) for name in ("width", "height")])
    turn, declared = by_image(turns, 1), annotations.declared_size[rows]
    turn[is_drawn_upright(annotations, declared, sides, turn)] = 1
    declared = np.where(np.isin(turn, SWAPPING)[:, None], declared[:, ::-1], declared)
    is_other_size = declared.any(axis=1) & (np.abs(declared - sides) >= 1).any(axis=1)

    labels, written = annotations.box_classes[at], annotations.box_corners[at]
    corners, outlines = turned(written, turn[images]), annotations.box_outlines[at]
    is_crowd = annotations.box_is_crowd[at]
    drawn = Drawn(images, labels, corners, sides.astype(np.float32)[images], outlines, is_crowd)
    known = annotations.box_faults[at] | is_other_size[images] * np.uint16(WRONG_IMAGE_SIZE)
    contents = by_image(short_hashes(arrays["content_hash"]), np.uint64(0))
    digests = annotation_digests(annotations.classes, labels, written, outlines)
    return {
        "box.id": box_ids(arrays["image.id"][images], contents[images], digests),
        "box.row": images,
        "box.label": labels,
        "box.corners": corners,
        "box.faults": find_faults(drawn, known),
    }
