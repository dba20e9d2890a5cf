"""What is known about a dataset's labels, splits and boxes, as columns with a row per image."""

import io
import json
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pixsift.splits import SPLITS

Format = Literal["coco", "yolo", "voc", "cvat", "labelme", "list", "none"]


@dataclass(frozen=True)
class Choice:
    """A user's corrections. None leaves the question to recognition.

    `splits`, `class_names` and `roles` are by pattern. A key of `splits` may also be a list's
    path, or a value in a column of splits.
    """

    format: Format | None = None
    folders_are_classes: bool | None = None
    label_column: str | None = None
    splits: Mapping[str, str] = field(default_factory=dict)
    class_names: Mapping[str, str] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    trust_layout: bool = False

    def split_of(self, key: str, otherwise: int) -> int:
        if (said := self.splits.get(key)) is None:
            return otherwise
        return SPLITS.index(said) if said in SPLITS else 0


class Box(NamedTuple):
    """Corners as shares of the image's width and height."""

    label: str
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, eq=False)
class Annotations:
    """A row per entry of `paths`: the listing's images, sorted, without the masks.

    Row r has the labels `label_ids[label_starts[r]:label_starts[r + 1]]`, which index `classes`
    and include the classes of its boxes. Boxes and companions are cut in the same way.
    """

    format: Format
    folders_are_classes: bool
    summary: str
    paths: list[str]
    classes: list[str]
    # Indexes SPLITS.
    split: NDArray[np.int8]
    # True also for a background: an empty label file, or a COCO image with no annotation.
    annotated: NDArray[np.bool_]
    label_starts: NDArray[np.int64]
    label_ids: NDArray[np.int32]
    box_starts: NDArray[np.int64]
    box_classes: NDArray[np.int32]
    box_corners: NDArray[np.float32]
    # Whether the format's tools read boxes on the upright picture or on the stored pixels.
    boxes_are_upright: bool
    # The width and height that the annotations give for an image, or zeros.
    declared_size: NDArray[np.float32]
    companion_starts: NDArray[np.int64]
    companion_paths: list[str]
    # Listed as images, but companions of another image.
    masks: list[str]
    # Files about many images, each with the kind that says how an export rewrites it.
    documents: dict[str, str]
    # Annotations without an image, and what could not be read: the first thousand of each.
    orphans: list[str]
    orphan_count: int
    problems: list[str]
    problem_count: int
    # What follows has a default because older stores lack it.
    # For each box: the faults that its reader saw, a digest of the polygon or the keypoints that it
    # bounds or else 0, and whether it is one of COCO's crowds.
    box_faults: NDArray[np.uint16] = field(default_factory=lambda: np.zeros(0, np.uint16))
    box_outlines: NDArray[np.uint32] = field(default_factory=lambda: np.zeros(0, np.uint32))
    box_is_crowd: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, np.bool_))
    # The classes that the dataset lists, and that no image has.
    unused_classes: list[str] = field(default_factory=list)
    # For each companion, whether it annotates its image in a way that is not read, as a mask does.
    is_sidecar: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, np.bool_))
    # A digest of the captions that documents give an image, or 0.
    captions: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    # Rows of an image and of its partner. An image that is also an example is its own partner.
    pairs: NDArray[np.int32] = field(default_factory=lambda: np.zeros((0, 2), np.int32))
    # Files that name images but cannot be rewritten, and pairs of a place there and a row, or -1
    # where any image may be named.
    unread: list[str] = field(default_factory=list)
    mentions: NDArray[np.int32] = field(default_factory=lambda: np.zeros((0, 2), np.int32))
    # Why labels or splits may be wrong or missing.
    doubts: list[str] = field(default_factory=list)
    # How each document was read, in words.
    readings: dict[str, str] = field(default_factory=dict)

    def row(self, path: str) -> int | None:
        return _place(self.paths, path)

    def labels(self, row: int) -> list[str]:
        ids = self.label_ids[self.label_starts[row] : self.label_starts[row + 1]]
        return [self.classes[label] for label in ids.tolist()]

    def boxes(self, row: int) -> list[Box]:
        """As the annotation gives them. To draw them, use `upright_boxes`."""
        span = slice(self.box_starts[row], self.box_starts[row + 1])
        pairs = zip(self.box_classes[span].tolist(), self.box_corners[span].tolist(), strict=True)
        return [Box(self.classes[label], *corners) for label, corners in pairs]

    def companions(self, row: int) -> list[str]:
        """The image's own label files, masks and captions. Two images can share one."""
        return self.companion_paths[self.companion_starts[row] : self.companion_starts[row + 1]]

    def sidecars(self, row: int) -> list[str]:
        span = slice(self.companion_starts[row], self.companion_starts[row + 1])
        return list(compress(self.companion_paths[span], self.is_sidecar[span]))

    def masks_of(self, row: int) -> list[str]:
        return [path for path in self.companions(row) if _place(self.masks, path) is not None]

    def companions_of(self, paths: Iterable[str]) -> set[str]:
        rows = map(self.row, paths) if self.companion_paths else ()
        return {path for row in rows if row is not None for path in self.companions(row)}

    def takes_label(self, path: str, label: str) -> bool:
        """Whether the format has a place for a new class of this image."""
        if self.folders_are_classes:
            return "/" not in label and label not in (".", "..")
        row = self.row(path)
        return (
            self.format in ("list", "cvat", "labelme")
            and row is not None
            and bool(self.labels(row))
        )

    def unannotated(self) -> list[str]:
        """The images without annotations, in a dataset in which some have them."""
        rows = np.flatnonzero(~self.annotated).tolist() if self.annotated.any() else []
        return [self.paths[row] for row in rows]

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        rest = json.dumps({k: v for k, v in vars(self).items() if k not in arrays}).encode()
        file = io.BytesIO()
        np.savez(file, rest=np.frombuffer(rest, np.uint8), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as file:
            arrays = dict(file)
        return cls(**json.loads(arrays.pop("rest").tobytes()), **arrays)


def _place(ordered: list[str], path: str) -> int | None:
    at = bisect_left(ordered, path)
    return at if ordered[at : at + 1] == [path] else None
