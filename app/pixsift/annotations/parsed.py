"""What one format's reader has found so far."""

import hashlib
import unicodedata
import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pixsift.analysis.boxes.faults import WRONG_IMAGE_SIZE
from pixsift.annotations.lookup import Images
from pixsift.annotations.names import split_named, split_of_file, stem_of
from pixsift.annotations.text import ADDRESS, BrokenFileError
from pixsift.annotations.types import Choice
from pixsift.decoding.images import read_shape
from pixsift.decoding.raster import swaps_sides
from pixsift.errors import UnreadableImageError
from pixsift.sources.source import Source

# More messages than anyone reads. The rest are counted.
MAX_MESSAGES = 1000
# In image sizes, and in pixels. Both are far past any real value and well within a float32.
MAX_CORNERS, MAX_SIDE = 1e6, 1e9
# Their tools draw boxes on the picture as it is shown. The others' draw on the stored pixels.
UPRIGHT_FORMATS = ("yolo", "list", "cvat", "labelme")
# What a reader can mark a box with besides its faults: that it holds many objects, and that only
# its small numbers say that they are shares.
CROWD, SHARES_BY_GUESS = 1 << 16, 1 << 17
# A box's row, class, file, marks and the digest of its outline.
BOX_FIELDS = 5


class Suspicion(NamedTuple):
    """A file that was not understood. It raises a doubt unless others give what it may hold."""

    path: str
    cause: str
    of_labels: bool
    of_splits: bool
    beyond_classes: bool


class Messages:
    def __init__(self) -> None:
        self.first: list[str] = []
        self.count = 0

    def add(self, message: str) -> None:
        self.count += 1
        if len(self.first) < MAX_MESSAGES:
            self.first.append(message.encode(errors="backslashreplace").decode())


def merged(all_messages: Iterable[Messages]) -> Messages:
    whole = Messages()
    for messages in all_messages:
        whole.first = (whole.first + messages.first)[:MAX_MESSAGES]
        whole.count += messages.count
    return whole


def size_in_header(source: Source, path: str, is_upright: bool) -> tuple[int, int]:
    width, height, orientation = read_shape(source.read(path))
    return (height, width) if is_upright and swaps_sides(orientation) else (width, height)


class Parsed:
    """`is_chosen` is set when the user named this format. For `is_upright`, see `Annotations`."""

    def __init__(self, source: Source, images: Images, choice: Choice, format: str = "") -> None:
        self.source, self.images, self.choice = source, images, choice
        self.is_chosen, self.is_upright = format == choice.format, format in UPRIGHT_FORMATS
        count = len(images.paths)
        self.classes: dict[str, int] = {}
        self.listed_classes: set[str] = set()
        self.annotated = bytearray(count)
        # A bit for each split that lists the image: as a file states it, as its name says, and as
        # is only hinted by the file's folder or by the name of a file that lists all images.
        self.splits, self.named_splits, self.hinted_splits = (bytearray(count) for _ in range(3))
        self.sizes = array("f", bytes(8 * count))
        # Pairs of a row and a class.
        self.labels = array("i")
        self.boxes, self.corners = array("I"), array("f")
        self._file_number = 0
        # The rows whose annotation gives a size that no image has, such as 0 by 0.
        self.sizeless: set[int] = set()
        # By row, the titles of its columns of 0 and 1 that hold a 1. They may be classes, or notes.
        self.possible_labels: dict[int, list[str]] = {}
        # Pairs of a row and the digest of a caption.
        self.captions: set[tuple[int, int]] = set()
        self.companions: list[tuple[int, str]] = []
        self.documents: dict[str, str] = {}
        # How each document was read, in words.
        self.readings: dict[str, str] = {}
        # Label files with something in them that was not understood, and those not read at all.
        self.partly_read: set[str] = set()
        self.failed: set[str] = set()
        # An image with another of its record, and the images that come first in a record.
        self.pairs: set[tuple[int, int]] = set()
        self.firsts = bytearray(count)
        self.orphans, self.problems, self.doubts = Messages(), Messages(), Messages()
        self.split_values: set[str] = set()
        self.suspicions: list[Suspicion] = []

    def class_id(self, name: str) -> int:
        composed = name if name.isascii() else unicodedata.normalize("NFC", name)
        return self.classes.setdefault(composed, len(self.classes))

    def add_label(self, row: int, name: str) -> None:
        self.annotated[row] = True
        self.labels.extend((row, self.class_id(name)))

    def add_labels(self, labels: Mapping[int, list[str]]) -> None:
        for row, names in labels.items():
            self.annotated[row] = True
            for name in names:
                self.add_label(row, name)

    def named_labels(self) -> Iterator[tuple[int, str]]:
        names = map(list(self.classes).__getitem__, self.labels[1::2])
        return zip(self.labels[::2], names, strict=True)

    def relabel(self, names: Mapping[int, str]) -> None:
        """Each of these rows gets that class alone, also for its boxes. With "" it gets none."""
        if not names:
            return
        known = list(self.classes)
        old = [(row, name) for row, name in self.named_labels() if row not in names]
        boxes, corners = self.boxes, self.corners
        self.classes, self.labels, self.boxes, self.corners = {}, array("i"), array("I"), array("f")
        for row in names:
            self.annotated[row] = False
        for row, name in (*old, *names.items()):
            if name:
                self.add_label(row, name)
        for at in range(len(corners) // 4):
            row, label, *rest = boxes[BOX_FIELDS * at : BOX_FIELDS * (at + 1)]
            if name := names.get(row, known[label]):
                self.boxes.extend((row, self.class_id(name), *rest))
                self.corners.extend(corners[4 * at : 4 * at + 4])

    def add_caption(self, row: int, text: str) -> None:
        if words := " ".join(ADDRESS.sub("", text).split()):
            digest = hashlib.blake2b(words.encode(errors="backslashreplace"), digest_size=8)
            self.captions.add((row, int.from_bytes(digest.digest())))

    def add_split(self, row: int, split: int) -> None:
        if split:
            self.splits[row] |= 1 << split

    def add_document(self, path: str, kind: str, rows: Sequence[int] = (), how: str = "") -> None:
        """The `rows` take the split that the file is called after."""
        self.documents[path], self.readings[path] = kind, how
        split = self.choice.split_of(path, split_of_file(path))
        is_named = split_named(stem_of(path)) and len(set(rows)) < len(self.annotated)
        bits = self.named_splits if is_named else self.hinted_splits
        bits = self.splits if path in self.choice.splits else bits
        for row in rows if split else ():
            bits[row] |= 1 << split

    def add_row(self, files: Sequence[str | None]) -> list[int]:
        """The images among the files that one record names. They belong together."""
        known = self.images.rows
        rows = [known[file] for file in files if file in known]
        if rows:
            self.firsts[rows[0]] = True
            self.pairs.update((rows[0], row) for row in rows[1:] if row != rows[0])
        return rows

    def suspect(
        self, path: str, cause: str, labels: bool, splits: bool, more: bool = False
    ) -> None:
        """Whether the file may hold labels, splits, and more than class folders can say."""
        self.suspicions.append(Suspicion(path, cause, labels, splits, more))

    def add_doubt(self, message: str) -> None:
        self.problems.add(message)
        self.doubts.add(message)

    def add_box(
        self,
        row: int,
        name: str,
        corners: Sequence[float],
        marks: int = 0,
        outline: Sequence[float] = (),
    ) -> None:
        """`corners` are shares, as written: neither clipped nor put in order.

        `marks` are the faults that only the reader can see. `outline` has the numbers of a polygon,
        a rotation or keypoints, of which the corners are only the bounds.
        """
        if not sum(map(abs, corners)) < MAX_CORNERS:  # Also true of NaN.
            raise ValueError("not a number")
        self.annotated[row] = True
        digest = zlib.crc32(array("d", outline)) | 1 if outline else 0
        self.boxes.extend((row, self.class_id(name), self._file_number, marks, digest))
        self.corners.extend(corners)

    def set_size(self, row: int, width: float, height: float) -> None:
        if 0 < width < MAX_SIDE and 0 < height < MAX_SIDE:
            self.sizes[2 * row], self.sizes[2 * row + 1] = width, height

    def declare_size(self, row: int, width: float, height: float) -> None:
        """As `set_size`, where the file does state one, so that a zero is a fault."""
        self.set_size(row, width, height)
        if width <= 0 or height <= 0:
            self.sizeless.add(row)

    def add_pixel_box(
        self,
        row: int,
        name: str,
        corners: Sequence[float],
        marks: int = 0,
        outline: Sequence[float] = (),
    ) -> None:
        """Where no size was declared, it comes from the image's header."""
        if not self.sizes[2 * row]:
            try:
                self.set_size(
                    row, *size_in_header(self.source, self.images.paths[row], self.is_upright)
                )
            except (OSError, UnreadableImageError):
                return self.add_label(row, name)
        width, height = self.sizes[2 * row] or 1, self.sizes[2 * row + 1] or 1
        left, top, right, bottom = corners
        shares = (left / width, top / height, right / width, bottom / height)
        marks |= WRONG_IMAGE_SIZE if row in self.sizeless else 0
        return self.add_box(row, name, shares, marks, outline)

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """A file that cannot be read raises a doubt, and the scan goes on."""
        self._file_number += 1
        try:
            yield
        except BrokenFileError as error:
            self.add_doubt(error.message(path))
            self.failed.add(path)
