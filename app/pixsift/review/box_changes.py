"""Decisions about boxes on their way into the log, and out of it into an export."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixsift.analysis.boxes.identity import ID_BITS
from pixsift.arrays import Rows
from pixsift.review.actions import Change
from pixsift.review.box_decisions import CLIPPED, MOVED, REMOVED, Boxes

Corners = tuple[float, float, float, float]
# By a verb of `box_decisions.VERBS`, and with "relabel" the class's name: the boxes' rows.
Steps = Mapping[tuple[str, str], Rows | Sequence[int]]


@dataclass(frozen=True)
class Move:
    """New corners, as shares of the upright picture, for the box in this row."""

    row: int
    corners: Corners


@dataclass(frozen=True)
class Addition:
    """A new box, on the image in this row of the results."""

    image_row: int
    label: str
    corners: Corners


@dataclass(frozen=True)
class BoxEdit:
    """`place` is among its image's scanned boxes, or None for an added one.

    `label` and `corners` are None where they stay as annotated. With `clipped`, the new corners
    are only the annotated ones, cut at the image's edges.
    """

    place: int | None
    removed: bool
    label: str | None
    corners: Corners | None
    clipped: bool


def edits_by_image(boxes: Boxes) -> dict[int, list[BoxEdit]]:
    """By row of the results, what an export has to change. Corners are of the upright picture."""
    rows, scanned, edits = np.flatnonzero(boxes.is_edited), boxes.scanned, defaultdict(list)
    for row, corners in zip(rows.tolist(), boxes.corners(rows).tolist(), strict=True):
        marks, label, is_added = int(boxes.marks[row]), boxes.label[row], row >= scanned.size
        is_new_label = is_added or label != scanned.label[row]
        edits[int(boxes.image_row[row])].append(
            BoxEdit(
                place=None if is_added else int(scanned.place[row]),
                removed=bool(marks & REMOVED),
                label=boxes.results.classes[label] if is_new_label else None,
                corners=tuple(corners) if is_added or marks & (CLIPPED | MOVED) else None,
                clipped=not is_added and marks & (CLIPPED | MOVED) == CLIPPED,
            )
        )
    return dict(edits)


def box_change(
    boxes: Boxes,
    steps: Steps,
    moves: Sequence[Move] = (),
    additions: Sequence[Addition] = (),
    **detail: Any,
) -> Change | None:
    """None if there is nothing to do. A box may be in several steps, which are taken in order."""
    results, moved = boxes.results, np.array([move.row for move in moves], np.intp)
    images = results.mask_at(np.array([each.image_row for each in additions], np.intp))
    ids = {
        ("add", ""): np.array([secrets.randbits(ID_BITS) for _ in additions], np.int64),
        ("move", ""): boxes.ids[moved],
    }
    images[boxes.image_row[moved]] = True
    for step, some in steps.items():
        rows = np.asarray(some, np.intp)
        # In order, they are found several times sooner.
        ids[step], images[boxes.image_row[rows]] = np.sort(boxes.ids[rows]), True
    if not images.any():
        return None
    detail["steps"] = [[*step, len(some)] for step, some in ids.items() if len(some)]
    if moves or additions:
        drawn: list[Addition | Move] = [*additions, *moves]
        detail["corners"] = [list(map(float, each.corners)) for each in drawn]
        detail["added"] = [
            [int(results.ids[each.image_row]), boxes.image_stamp(each.image_row), each.label]
            for each in additions
        ]
    return Change("boxes", detail, results.ids[images], np.concatenate(list(ids.values())))


def relabelling_steps(boxes: Boxes, rows: Rows, labels: Rows) -> Steps:
    """Gives each of these boxes the class at that place."""
    steps = defaultdict(list)
    for row, label in zip(rows.tolist(), labels.tolist(), strict=True):
        steps["relabel", boxes.results.classes[label]].append(row)
    return steps
