"""What a finished scan found, as columns with one row per image, in order of path."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from pixsift.analysis import thresholds
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import Metric
from pixsift.arrays import Array
from pixsift.arrays import Mask as Mask
from pixsift.arrays import Rows as Rows
from pixsift.errors import NotFoundError
from pixsift.review.actions import Ids
from pixsift.review.layers import Layers
from pixsift.review.scan_facts import ResultFacts
from pixsift.review.scanned_boxes import ScannedBoxes
from pixsift.splits import SPLITS, VAL
from pixsift.unreadable import DAMAGED, NOT_READ, is_damage

Values = NDArray[np.float32]
T = TypeVar("T")

ANNOTATIONS = "annotations"
# For files that were edited and then restored, a line for each other content that they held: the
# image's id, the scan that found it, and the scan that no longer did.
OTHER_CONTENT_SPANS = "image.interludes"
# Enough for every column's sorted copy, histogram and cuts, and as much again.
REMEMBERED = 256


class Results:
    """Of `arrays`, those named "image.*" are per image. All others are per distinct content, which
    identical files share, per verified pair, per label on an image, or per box."""

    def __init__(
        self,
        scan_id: int,
        arrays: Mapping[str, Array],
        facts: ResultFacts,
        layers: Layers | None = None,
    ) -> None:
        self.scan_id = scan_id
        self.arrays = arrays
        self.facts = facts
        self.layers = layers or Layers()
        self.ids: Ids = arrays["image.id"]
        self.content: NDArray[np.int32] = arrays["image.content"]
        self.changed_in_scan: Ids = arrays["image.changed_in_scan"]
        self.readable: Mask = self.content >= 0
        self.size = len(self.ids)
        self.content_count = len(arrays["content_hash"])
        self.frame_ms: NDArray[np.int64] = self._or_all("image.frame_ms", np.int64(-1))
        self.split: NDArray[np.int8] = self._or_all("image.split", np.int8(0))  # indexes SPLITS
        self.variant: NDArray[np.int32] = self._or_all("image.variant", np.int32(-1))
        self.annotated: Mask = self.variant >= 0
        self.in_evaluation: Mask = self.split >= VAL
        self.has_frames = bool((self.frame_ms >= 0).any())
        self.has_splits, self.has_labels = bool(self.split.any()), bool(self.annotated.any())
        self.has_boxes = facts.labels.box_count > 0
        # A box may be given a class that no other has.
        self.classes = facts.labels.classes + facts.labels.unused_classes * self.has_boxes
        self._label_rows = arrays.get("label_row", np.zeros(0, np.int32))
        self._label_ids = arrays.get("label_id", np.zeros(0, np.int32))
        self._columns: dict[str, Array] = dict(self.layers.columns)
        self._remembered: LRUCache[Hashable, Any] = LRUCache(REMEMBERED)
        self._lock = Lock()

    @cached_property
    def paths(self) -> list[str]:
        """As the file system spells them, which is not always valid text: see `shown`."""
        return split_texts(self.arrays["image.path"])

    @cached_property
    def boxes(self) -> ScannedBoxes:
        """Empty for results of an older version, even if it `has_boxes`, until the next scan."""
        return ScannedBoxes(self.arrays, self.layers.columns)

    @cached_property
    def errors(self) -> dict[int, str]:
        """Why each unreadable row could not be read."""
        causes = split_texts(self.arrays["image.error"])
        return dict(zip(np.flatnonzero(~self.readable).tolist(), causes, strict=True))

    @cached_property
    def unreadable(self) -> dict[str, Mask]:
        """By kind: the damaged files, and those that were only not read."""
        damaged = np.zeros(self.size, bool)
        proven = set(filter(is_damage, set(self.errors.values())))
        damaged[~self.readable] = [cause in proven for cause in self.errors.values()]
        return {DAMAGED: damaged, NOT_READ: ~self.readable & ~damaged}

    @cached_property
    def label(self) -> NDArray[np.int32]:
        """Each image's place in `classes`, or -1. Of several labels, the first by name."""
        label = np.full(self.size, -1, np.int32)
        first = np.diff(self._label_rows, prepend=-1) > 0
        label[self._label_rows[first]] = self._label_ids[first]
        return label

    @cached_property
    def label_counts(self) -> NDArray[np.int32]:
        return np.bincount(self._label_rows, minlength=self.size).astype(np.int32)

    @cached_property
    def has_one_class(self) -> Mask:
        """The images whose label can be judged and changed. Boxes give no class to the whole."""
        boxed = np.diff(self.boxes.starts) > 0 if self.boxes.size else np.bool_(self.has_boxes)
        return np.asarray(self.readable & (self.label_counts == 1) & ~boxed)

    @cached_property
    def has_class_labels(self) -> bool:
        return len(self.classes) > 1 and bool(self.has_one_class.any())

    @cached_property
    def class_places(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.classes)}

    @cached_property
    def imported_metrics(self) -> dict[str, Metric]:
        return {
            name: Metric(name, each.title, "Imported from a table.")
            for name, each in self.layers.imports.items()
            if each.kind == "metrics"
        }

    def with_labels(self, rows: Rows, labels: Array) -> "Results":
        """A view in which these images, of one class each, have other classes."""
        view, places = copy(self), self._label_rows.searchsorted(rows.astype(np.int32))
        view._label_ids, view.label = self._label_ids.copy(), self.label.copy()
        view._label_ids[places] = view.label[rows] = labels
        view.label_counts, view._remembered = self.label_counts, LRUCache(REMEMBERED)
        vars(view).pop("class_sizes", None)
        return view

    def with_label_pairs(self, rows: Array, labels: Array) -> "Results":
        """A view with these in place of `label_pairs`."""
        view = copy(self)
        view._label_rows, view._label_ids, view._remembered = rows, labels, LRUCache(REMEMBERED)
        for name in ("label", "label_counts", "class_sizes"):
            vars(view).pop(name, None)
        return view

    def variants_with(self, rows: Rows, labels: Array) -> Array:
        """`variant` once these images have other classes. Sidecars that differ still do."""

        def of_classes() -> Array:
            plain, one = np.full(len(self.classes), np.iinfo(np.int32).max), self.has_one_class
            np.minimum.at(plain, self.label[one], self.variant[one])
            return plain

        plain, variant = self.remember("variants of classes", of_classes), self.variant.copy()
        is_plain = variant[rows] == plain[self.label[rows]]
        variant[rows[is_plain]] = plain[labels[is_plain]]
        return variant

    @property
    def label_pairs(self) -> tuple[Array, Array]:
        """For each label on an image, its row and its place in `classes`."""
        return self._label_rows, self._label_ids

    def labels_of(self, rows: Rows) -> list[list[str]]:
        wanted = rows.astype(self._label_rows.dtype)
        starts, ends = (self._label_rows.searchsorted(at).tolist() for at in (wanted, wanted + 1))
        return [
            [self.classes[at] for at in self._label_ids[start:end].tolist()]
            for start, end in zip(starts, ends, strict=True)
        ]

    def in_classes(self, chosen: Mask) -> Mask:
        """For each image, whether one of its labels is among the chosen."""
        mask = np.zeros(self.size, bool)
        mask[self._label_rows.compress(chosen.take(self._label_ids))] = True
        return mask

    def count_by_class(self, mask: Mask) -> Array:
        labels = self._label_ids.compress(mask.take(self._label_rows))
        return np.bincount(labels, minlength=len(self.classes))

    def count_by_split(self, mask: Mask) -> list[int]:
        return [int(np.count_nonzero(mask & (self.split == at))) for at in range(len(SPLITS))]

    @cached_property
    def class_sizes(self) -> Array:
        return np.bincount(self._label_ids, minlength=len(self.classes))

    @cached_property
    def split_sizes(self) -> list[int]:
        return self.count_by_split(np.ones(self.size, bool))

    def _or_all(self, name: str, value: np.generic) -> Array:
        return self.arrays[name] if name in self.arrays else np.full(self.size, value)

    def has(self, name: str) -> bool:
        return name in self.arrays or name in self.layers.columns

    def column(self, name: str) -> Array:
        """A measurement of each image. An unreadable one has NaN, or 0 in whole numbers."""
        if name not in self._columns:
            values = self.arrays[name]
            self._columns[name] = self.spread(values, np.nan if values.dtype.kind == "f" else 0)
        return self._columns[name]

    def spread(self, per_content: Array, unreadable: float) -> Array:
        # An unreadable image's content is -1, which picks the value added at the end.
        return np.append(per_content, np.array(unreadable, per_content.dtype)).take(self.content)

    def cut(self, check: str, method: str) -> thresholds.Cut:
        """Identical files count once, so that 50,000 copies of one cannot move a threshold."""
        measured = f"{check}.measured"
        name = measured if method == "auto" and self.has(measured) else check
        scores = self.layers.columns[name] if name in self.layers.columns else self.arrays[name]
        return self.remember(
            ("cut", check, method), lambda: thresholds.cut(CHECKS[check], scores, method)
        )

    def confirmed(self, check: str) -> Mask:
        """Where there is strong evidence of the defect. Results that lack any are sure of none."""
        name = f"{check}.confirmed"
        return self.column(name) if self.has(name) else np.zeros(self.size, bool)

    def rows_of(self, ids: Ids) -> Rows:
        """The row of each id, or -1 where these results do not hold it."""
        first, table = self._row_table
        return table.take(ids - first, mode="clip")

    def row_of(self, image_id: int) -> int:
        first, table = self._row_table
        row = int(table[image_id - first]) if 0 <= image_id - first < len(table) else -1
        if row < 0:
            raise NotFoundError(f"This dataset has no image {image_id}. Its file may be missing.")
        return row

    def mask_of(self, image_ids: Sequence[int]) -> Mask:
        mask, ids = np.zeros(self.size, bool), np.array(image_ids)
        rows = self.rows_of(ids) if ids.dtype == np.int64 else None
        known = rows is not None and rows.min(initial=0) >= 0
        # One by one, an id that is unknown is named in the error.
        mask[rows if known else [self.row_of(image_id) for image_id in image_ids]] = True
        return mask

    def showed_other_content(self, rows: Rows, scans: Array | int) -> Mask:
        """For each row, whether that scan showed an edit of its file which was later taken back."""
        spans = self.arrays.get(OTHER_CONTENT_SPANS)
        if spans is None or not len(spans):
            return np.zeros(len(rows), bool)
        ends = self.remember(
            OTHER_CONTENT_SPANS,
            lambda: np.sort(self.rows_of(spans[:, :1]) << 32 | spans[:, 1:], axis=None),
        )
        return np.asarray(ends.searchsorted(rows << 32 | scans, "right") % 2 == 1)

    def is_as_seen(self, rows: Rows, scan: int) -> Mask:
        """For each row or -1, whether its file is there with the content that this scan showed."""
        same = (rows >= 0) & (self.changed_in_scan[rows] <= scan)
        return same & ~self.showed_other_content(rows, scan)

    def mask_at(self, rows: Rows) -> Mask:
        mask = np.zeros(self.size, bool)
        mask[rows] = True
        return mask

    @cached_property
    def first_row_of_content(self) -> Rows:
        rows, first = np.flatnonzero(self.readable), np.full(self.content_count, self.size)
        np.minimum.at(first, self.content[rows], rows)
        return first

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep what follows from these results alone, for as long as it is asked for."""
        with self._lock:
            if key in self._remembered:
                return cast(T, self._remembered[key])
        value = compute()
        with self._lock:
            self._remembered[key] = value
        return value

    def page_out(self, moved: Callable[[dict[Any, Array]], dict[Any, Array]]) -> None:
        """Swap the arrays that have been worked out so far for the copies that `moved` makes."""
        self._columns.update(moved(dict(self._columns)))
        with self._lock:
            arrays = {k: v for k, v in self._remembered.items() if isinstance(v, np.ndarray)}
        arrays = moved({key: array for key, array in arrays.items() if not array.dtype.hasobject})
        with self._lock:
            self._remembered.update(arrays)

    @cached_property
    def _row_table(self) -> tuple[int, Rows]:
        """Rows by id, with a spare -1 at each end for the ids that lie outside."""
        first = int(self.ids.min()) - 1
        table = np.full(int(self.ids.max()) - first + 2, -1, np.intp)
        table[self.ids - first] = np.arange(self.size)
        return first, table


def join_texts(texts: Iterable[bytes]) -> Array:
    """Many texts as one array, each ended by the one byte that no path can hold."""
    return np.frombuffer(b"\0".join([*texts, b""]), np.uint8)


def split_texts(joined: Array) -> list[str]:
    return os.fsdecode(joined.tobytes()).split("\0")[:-1]


def shown(path: str) -> str:
    """A path as valid text, for a page or JSON: a byte that is not UTF-8 becomes \\xNN."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
