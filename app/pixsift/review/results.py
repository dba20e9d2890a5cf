"""What a finished scan found, as columns with one row per image, in order of path."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis import thresholds
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.corpus import Array
from pixsift.errors import NotFoundError
from pixsift.review.actions import Ids

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Values = NDArray[np.float32]
T = TypeVar("T")

IMAGE_COLUMNS = tuple(
    f"image.{name}"
    for name in ("id", "path", "size", "is_link", "changed_in_scan", "error", "content")
)
# Enough for every column's sorted copy, histogram and cuts, and as much again.
REMEMBERED = 256


class Results:
    """Of `arrays`, the IMAGE_COLUMNS are per image. All others are per distinct content, which
    identical files share, or per verified pair."""

    def __init__(self, scan_id: int, arrays: Mapping[str, Array], notes: Mapping[str, Any]) -> None:
        self.scan_id = scan_id
        self.arrays = arrays
        self.notes = notes
        self.ids: Ids = arrays["image.id"]
        self.content: NDArray[np.int32] = arrays["image.content"]
        self.changed_in_scan: Ids = arrays["image.changed_in_scan"]
        self.readable: Mask = self.content >= 0
        self.size = len(self.ids)
        self.content_count = len(arrays["content_hash"])
        self._columns: dict[str, Array] = {}
        self._remembered: dict[Hashable, Any] = {}
        self._lock = Lock()

    @cached_property
    def paths(self) -> list[str]:
        """As the file system spells them, which is not always valid text: see `shown`."""
        return split_texts(self.arrays["image.path"])

    @cached_property
    def errors(self) -> dict[int, str]:
        """Why each unreadable row could not be read."""
        causes = split_texts(self.arrays["image.error"])
        return dict(zip(np.flatnonzero(~self.readable).tolist(), causes, strict=True))

    def has(self, name: str) -> bool:
        return name in self.arrays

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
        return self.remember(
            ("cut", check, method),
            lambda: thresholds.cut(CHECKS[check], self.arrays[check], method),
        )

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

    @cached_property
    def first_row_of_content(self) -> Rows:
        rows, first = np.flatnonzero(self.readable), np.full(self.content_count, self.size)
        np.minimum.at(first, self.content[rows], rows)
        return first

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep what follows from these results alone, for as long as it is asked for."""
        with self._lock:
            if key in self._remembered:
                value: T = self._remembered.pop(key)
                self._remembered[key] = value
                return value
        value = compute()
        with self._lock:
            self._remembered[key] = value
            if len(self._remembered) > REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        return value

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
