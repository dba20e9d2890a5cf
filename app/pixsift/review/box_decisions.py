"""Boxes as people have left them: a scan's boxes under the actions of the log."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.boxes import faults as fault
from pixsift.analysis.boxes.geometry import SMALLEST_SIDE, Drawn, with_overlaps
from pixsift.arrays import Array, Columns, Mask, Rows
from pixsift.errors import ConflictError, InvalidInputError, NotFoundError
from pixsift.review.actions import Action, Ids, Update, batched
from pixsift.review.results import Results

MARKS = ("removed", "kept", "clipped", "relabelled", "moved", "added")
REMOVED, KEPT, CLIPPED, RELABELLED, MOVED, ADDED = (1 << place for place in range(len(MARKS)))
# The mark that each decision sets, and those that it takes off.
VERBS = {
    "remove": (REMOVED, KEPT),
    "keep": (KEPT, REMOVED),
    "clip": (CLIPPED, REMOVED),
    "relabel": (RELABELLED, REMOVED),
    "move": (MOVED, REMOVED | CLIPPED),
    "add": (ADDED, 0),
    "reset": (0, REMOVED | KEPT | CLIPPED | RELABELLED | MOVED),
}
_ODD, _PAIRED = fault.ODD_SIZE | fault.ODD_SHAPE, fault.REPEATED | fault.TWO_CLASSES
_SETTLED_BY = {
    CLIPPED: fault.OUTSIDE,
    RELABELLED: fault.UNKNOWN_CLASS | fault.WRONG_CLASS | _ODD,
    MOVED: fault.OUTSIDE | fault.UNUSABLE | fault.TOO_SMALL | _ODD,
}
# What is copied before it is changed. The last two are large, and most actions leave them alone.
_COLUMNS = ("marks", "decided_at", "faults", "label", "drawn")
_CACHED = ("pixels", "suggested", "is_relabelled", "is_edited", "empty_images")


def mark_names(marks: int) -> list[str]:
    return [name for place, name in enumerate(MARKS) if marks >> place & 1]


class Boxes:
    """A row for each of `results.boxes`, in their order, and then for each box that was added.

    `faults` are those that are still open. `drawn` has the corners before any clip.
    It never changes, and shares with the scan every column that no decision has touched.
    """

    def __init__(self, results: Results) -> None:
        self.results, self.scanned = results, results.boxes
        self.ids: Ids = self.scanned.ids
        self.image_row: NDArray[np.int32] = self.scanned.row
        self.label: NDArray[np.int32] = self.scanned.label
        self.drawn: NDArray[np.float32] = self.scanned.corners
        self.faults: NDArray[np.uint16] = self.scanned.faults
        self.marks = np.zeros(self.size, np.uint8)
        self.decided_at = np.zeros(self.size, np.int32)  # the revision of the last decision

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        """So that the decisions which hold them compare by value."""
        return isinstance(other, Boxes) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in ("ids", *_COLUMNS)
        )

    @property
    def size(self) -> int:
        return len(self.ids)

    def marked(self, marks: int) -> Mask:
        return self.marks & marks > 0

    def require_current(self) -> Self:
        if self.results.has_boxes and not self.size:
            raise ConflictError("An older version read these boxes. Scan the dataset again.")
        return self

    def with_faults(self, names: Sequence[str]) -> Mask:
        """Where one of these is open. A name may also be "any" or "none"."""
        bits = {"any": 0xFFFF, "none": 0} | {n: each.bit for n, each in fault.FAULTS.items()}
        for name in set(names) - bits.keys():
            raise InvalidInputError(f"{name!r} is not a fault. Use one of: {', '.join(bits)}.")
        found = self.faults & np.uint16(np.bitwise_or.reduce([bits[name] for name in names])) > 0
        return np.asarray(found | (self.faults == 0) if "none" in names else found)

    def corners(self, rows: Rows) -> NDArray[np.float32]:
        """Left, top, right and bottom, as shares of the upright picture."""
        drawn = self.drawn[rows]
        return np.where(self.marks[rows, None] & CLIPPED > 0, drawn.clip(0, 1), drawn)

    def extended(self, column: Array, added: float) -> Array:
        """A column of the scanned boxes, with this value for the added ones."""
        more = self.size - self.scanned.size
        shape = (more, *column.shape[1:])
        return np.concatenate([column, np.full(shape, added, column.dtype)]) if more else column

    @cached_property
    def pixels(self) -> NDArray[np.float32]:
        """Width and height."""
        if not len(rows := np.flatnonzero(self.marked(CLIPPED | MOVED | ADDED))):
            return self.scanned.pixels
        pixels = self.extended(self.scanned.pixels, 0).copy()
        pixels[rows] = self._pixels_of(rows)
        return pixels

    @cached_property
    def suggested(self) -> Array:
        """The class that each box looks like, while that fault is open, and else -1."""
        is_open = self.faults & fault.WRONG_CLASS > 0
        return np.where(is_open, self.extended(self.scanned.suggested, -1), -1)

    @cached_property
    def is_relabelled(self) -> Mask:
        return np.asarray(
            self.marked(RELABELLED) & (self.label != self.extended(self.scanned.label, -1))
        )

    @cached_property
    def empty_images(self) -> Mask:
        """Those that are annotated as having no label and no box, or have had all removed."""
        if not self.size:
            return np.asarray(self.results.annotated & (self.results.label_counts == 0))
        return self.results.annotated & ~self.images_of(~self.marked(REMOVED))

    def label_pairs(self) -> tuple[Array, Array]:
        """`results.label_pairs`, now that an image may have lost a class or gained one."""
        (rows, labels), width = self.results.label_pairs, len(self.results.classes)
        touched = self.on_images(np.flatnonzero(self.images_of(self.is_edited)))
        old, new = touched[touched < self.scanned.size], touched[self.marks[touched] & REMOVED == 0]
        keys, stays = rows.astype(np.int64) * width + labels, np.ones(len(rows), bool)
        old_keys = self.image_row[old].astype(np.int64) * width + self.scanned.label[old]
        stays[keys.searchsorted(old_keys)] = False
        new_keys = np.sort(self.image_row[new].astype(np.int64) * width + self.label[new])
        keys = np.sort(np.append(keys[stays], new_keys), kind="stable")
        rows, labels = np.divmod(keys[np.diff(keys, prepend=-1) > 0], width)
        return rows.astype(np.int32), labels.astype(np.int32)

    @cached_property
    def is_edited(self) -> Mask:
        """Where an export differs from the dataset's files."""
        edited = self.is_relabelled | self.marked(REMOVED | CLIPPED | MOVED | ADDED)
        return np.asarray(edited & (self.marks & (ADDED | REMOVED) != ADDED | REMOVED))

    def on_images(self, images: Rows) -> Rows:
        """The boxes of these rows of the results, image by image, and then the added ones."""
        starts, ends = self.scanned.starts[images], self.scanned.starts[images + 1]
        counts, first_added = ends - starts, self.scanned.size
        rows = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
        added = np.flatnonzero(np.isin(self.image_row[first_added:], images))
        return np.append(rows, first_added + added)

    def images_of(self, boxes: Mask | Rows) -> Mask:
        return self.results.mask_at(self.image_row[boxes].astype(np.intp))

    def mask_at(self, rows: Rows) -> Mask:
        mask = np.zeros(self.size, bool)
        mask[rows] = True
        return mask

    def rows_of(self, ids: Ids) -> Rows:
        """The row of each id, or -1 for a box that is gone or whose annotation has changed."""
        rows, added = self.scanned.indexes_of(ids), self.ids[self.scanned.size :]
        if len(added):
            order = np.argsort(added)
            at = order[added.searchsorted(ids, sorter=order).clip(max=len(added) - 1)]
            rows = np.where(added[at] == ids, self.scanned.size + at, rows)
        return rows

    def row_of(self, box_id: int) -> int:
        return int(self.known_rows([box_id])[0])

    def known_rows(self, box_ids: Sequence[int]) -> Rows:
        rows = self.rows_of(np.array([each if 0 <= each < 2**63 else -1 for each in box_ids], int))
        if (rows < 0).any():
            raise NotFoundError(
                f"This dataset has no box {box_ids[int(rows.argmin())]}. Its annotation or its "
                "image may have changed."
            )
        return rows

    def image_stamp(self, image: int) -> int:
        """Changes with the picture and with its scanned boxes. An added box lapses when it does."""
        starts, content = self.scanned.starts, self.results.content[image]
        hashes = self.results.arrays["content_hash"]
        picture = hashes[content, :6].tobytes() if content >= 0 else b""
        boxes = np.bitwise_xor.reduce(self.scanned.ids[starts[image] : starts[image + 1]])
        return int.from_bytes(picture) ^ int(boxes)

    def after(self, actions: Sequence[Action]) -> "Boxes":
        """Under some more actions, none of which is an undo."""
        if not (actions := [action for action in actions if action.kind == "boxes"]):
            return self
        boxes, waiting, touched = self._copy_for(actions), list[Update](), []
        for action in actions:
            if "corners" in action.detail:
                touched += boxes._apply(waiting)
                waiting = []
                boxes._draw(action)
            waiting += action.box_updates
        boxes._judge(np.concatenate([*touched, *boxes._apply(waiting), np.zeros(0, np.intp)]))
        return boxes

    def replayed(self, undone: Action, standing: Sequence[Action]) -> "Boxes":
        """Once this action was undone or brought back. Only its images go through the log again."""
        images = self.results.rows_of(undone.image_ids)
        rows = self.on_images(images[images >= 0])
        log = [action for action in standing if action.kind == "boxes"]
        # An added box's row depends on all that were added before it.
        if not log or "corners" in undone.detail or (rows >= self.scanned.size).any():
            return Boxes(self.results).after(log)
        named = [action.image_ids for action in log]
        hits = np.flatnonzero(np.isin(np.concatenate(named), undone.image_ids))
        places = np.unique(np.cumsum(list(map(len, named))).searchsorted(hits, "right"))
        fresh = Boxes(self.results).after([log[at] for at in places.tolist()])
        boxes = self._copy_for([undone])
        for name in _COLUMNS:
            if (column := getattr(boxes, name)) is not getattr(self, name):
                column[rows] = getattr(fresh, name)[rows]
        return boxes

    def _copy_for(self, actions: Sequence[Action]) -> Self:
        """With its own copy of each column that these can change."""
        boxes = copy(self)
        for name in _CACHED:
            vars(boxes).pop(name, None)
        verbs = {step[0] for action in actions for step in action.detail["steps"]}
        changing = (True, True, True, verbs & {"relabel", "reset"}, verbs & {"move", "reset"})
        for name in compress(_COLUMNS, changing):
            setattr(boxes, name, getattr(self, name).copy())
        return boxes

    def _apply(self, updates: Sequence[Update]) -> list[Rows]:
        touched = []
        for update in batched(updates):
            (verb, name), rows = update.operation, self.rows_of(update.image_ids)
            holds = (rows >= 0) & (verb != "relabel" or name in self.results.class_places)
            holds &= (verb != "reset") | (rows < self.scanned.size)
            rows, (sets, clears) = rows[holds], VERBS[verb]
            self.marks[rows] = self.marks[rows] & ~np.uint8(clears) | sets
            self.decided_at[rows] = np.broadcast_to(update.revision, len(holds))[holds]
            if verb == "relabel":
                self.label[rows] = self.results.class_places.get(name, -1)
            elif verb == "reset":
                self.label[rows] = self.scanned.label[rows]
                self.drawn[rows] = self.scanned.corners[rows]
            touched.append(rows)
        return touched

    def _draw(self, action: Action) -> None:
        """Adds the action's new boxes, and sets the corners of those that it moved."""
        corners = np.array(action.detail["corners"], np.float32)
        ids, added = action.related_ids[: len(corners)], action.detail["added"]
        images = self.results.rows_of(np.array([each[0] for each in added], np.int64))
        labels = np.array([self.results.class_places.get(each[2], -1) for each in added], np.int32)
        stamps = [self.image_stamp(row) if row >= 0 else -1 for row in images.tolist()]
        holds = np.equal(stamps, [each[1] for each in added]) & (labels >= 0)
        new = np.flatnonzero(holds & (self.rows_of(ids[: len(added)]) < 0))
        columns: Columns = {"ids": ids, "image_row": images, "label": labels, "drawn": corners}
        for name in {*columns, *_COLUMNS}:
            old = getattr(self, name)
            more = columns[name][new] if name in columns else np.zeros(len(new))
            setattr(self, name, np.concatenate([old, more.astype(old.dtype)]))
        rows = self.rows_of(ids)
        self.drawn[rows[rows >= 0]] = corners[rows >= 0]

    def _judge(self, rows: Rows) -> None:
        """Works out the open faults of these boxes again, and of those that they lie on."""
        found = self.extended(self.scanned.faults, 0)
        paired = np.flatnonzero(found & _PAIRED > 0)
        paired = paired[self.images_of(rows)[self.image_row[paired]]]
        rows = np.append(rows, paired)
        marks, faults = self.marks[rows], found[rows] & ~np.uint16(_PAIRED)
        for mark, settled in _SETTLED_BY.items():
            faults[marks & mark > 0] &= ~np.uint16(settled)
        resized = np.flatnonzero(marks & (CLIPPED | MOVED | ADDED))
        is_small = self._pixels_of(rows[resized]).round(2).min(axis=1) < SMALLEST_SIDE
        faults[resized[is_small]] |= fault.TOO_SMALL
        self.faults[rows] = faults
        if len(paired):
            self.faults[paired] |= self._still_paired(paired)
        self.faults[rows[marks & (REMOVED | KEPT) > 0]] = 0

    def _still_paired(self, paired: Rows) -> Array:
        """Once one of two boxes on an object is removed, the other must not ask to be too."""
        rows = self.on_images(np.flatnonzero(self.images_of(paired)))
        rows = rows[self.marks[rows] & REMOVED == 0]
        rows = rows[np.argsort(self.image_row[rows], kind="stable")]
        zeros, found = np.zeros(len(rows), np.uint16), np.zeros(self.size, np.uint16)
        facts = self.image_row[rows], self.label[rows], self.corners(rows), self.sides_of(rows)
        found[rows] = with_overlaps(Drawn(*facts, zeros, zeros > 0), zeros)
        return found[paired] & np.uint16(_PAIRED)

    def sides_of(self, rows: Rows) -> NDArray[np.float32]:
        """The width and the height of each box's image, or NaN if it could not be read."""
        images = self.image_row[rows]
        sides = np.column_stack([self.results.column(name)[images] for name in ("width", "height")])
        return np.where(sides > 0, sides, np.nan).astype(np.float32)

    def _pixels_of(self, rows: Rows) -> NDArray[np.float32]:
        corners = self.corners(rows)
        pixels = np.abs(corners[:, 2:] - corners[:, :2]) * self.sides_of(rows)
        return np.asarray(np.nan_to_num(pixels))
