"""The faults of boxes that no person has settled: their counts, their table and some examples."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from pixsift.analysis.boxes.faults import FAULTS, WRONG_CLASS
from pixsift.arrays import Array, Mask, Rows
from pixsift.errors import ConflictError
from pixsift.review.export_columns import Table, path_column
from pixsift.review.snapshot import Snapshot

NO_BOXES, NOT_CHECKED = "It needs boxes.", "Scan the dataset again to check its boxes."
_BITS = np.array([fault.bit for fault in FAULTS.values()], np.uint16)


@dataclass(frozen=True)
class BoxSummary:
    boxes: int
    faulty: int
    images: int  # that have a faulty box
    faults: dict[str, int]  # those that occur, the commonest first. A box can have several
    wrong_class_not_run: str | None  # why, if it did not


def summarise_boxes(snapshot: Snapshot) -> BoxSummary | None:
    if not snapshot.results.boxes.size:
        return None
    boxes = snapshot.boxes
    rows = np.flatnonzero(boxes.faults > 0)
    by_bits = np.bincount(boxes.faults[rows])
    counts = (by_bits @ _has(np.arange(len(by_bits)))).tolist()
    found = sorted(zip(FAULTS, counts, strict=True), key=lambda pair: -pair[1])
    return BoxSummary(
        boxes=boxes.size,
        faulty=len(rows),
        images=int(np.count_nonzero(boxes.images_of(rows))),
        faults={name: count for name, count in found if count},
        wrong_class_not_run=_why_not_judged(snapshot),
    )


def box_issues_table(snapshot: Snapshot, among: Mask | None = None) -> Table:
    """A row for each fault, on all images or on some. `box` counts an image's boxes from 0."""
    results, boxes = snapshot.results, snapshot.boxes
    if results.has_boxes and not results.boxes.size:
        raise ConflictError(NOT_CHECKED)
    # A box that a person added has no place in the dataset's files.
    rows = np.flatnonzero(boxes.faults[: results.boxes.size] > 0)
    rows = rows if among is None else rows[among[boxes.image_row[rows]]]
    at, kinds = np.nonzero(_has(boxes.faults[rows]))
    rows, classes = rows[at], np.array([*results.classes, ""], object)
    table: Table = {
        "path": path_column(snapshot, boxes.image_row[rows].astype(np.intp)),
        "box": results.boxes.place[rows],
        "label": classes[boxes.label[rows]],
        "issue": np.array(list(FAULTS), object)[kinds],
    }
    if results.boxes.class_score is not None:
        is_judged = _BITS[kinds] == WRONG_CLASS
        table["suggested_label"] = classes[np.where(is_judged, boxes.suggested[rows], -1)]
    return table


def examples(snapshot: Snapshot, summary: BoxSummary, count: int) -> list[tuple[int, str]]:
    """Boxes on readable images, each with its fault: one of each fault, and then more."""
    boxes = snapshot.boxes
    faulty = np.flatnonzero(boxes.faults > 0)
    faulty = faulty[snapshot.results.readable[boxes.image_row[faulty]]]

    def spread(name: str) -> list[tuple[int, str]]:
        own: Rows = faulty[boxes.faults[faulty] & FAULTS[name].bit > 0]
        return [(row, name) for row in own[:: max(1, len(own) // count)][:count].tolist()]

    in_turn = zip_longest(*map(spread, summary.faults))
    return [each for turn in in_turn for each in turn if each][:count]


def _has(bits: Array) -> Mask:
    """A column for each fault."""
    return np.asarray(bits[:, None] & _BITS > 0)


def _why_not_judged(snapshot: Snapshot) -> str | None:
    if snapshot.results.boxes.class_score is not None:
        return None
    findings = snapshot.results.layers.findings
    return (findings and findings.boxes_not_run) or "It needs the deep pass (--deep)."
