"""An image as an annotation tool gets it, and the stamp that tells later whether it has changed."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pixsift.annotations.names import stem_of
from pixsift.errors import ConflictError
from pixsift.review.box_decisions import REMOVED
from pixsift.review.results import Results, Rows
from pixsift.review.snapshot import Snapshot

# CVAT keeps two decimals of a pixel.
DIGITS = 2
IMAGES_AT_ONCE = 2000
LONGEST_STEM = 80
KEY_IN_NAME = re.compile(r"-([\da-f]{12})(?:\.\w+)?(?:[?&#].*)?$")


class PixelBox(NamedTuple):
    """On the upright picture, with its corners in order."""

    label: str
    corners: tuple[float, ...]

    @classmethod
    def of(cls, label: str, shares: Iterable[float], size: tuple[int, int]) -> "PixelBox":
        a, b, c, d = (round(share * size[at % 2], DIGITS) + 0 for at, share in enumerate(shares))
        return cls(label, (min(a, c), min(b, d), max(a, c), max(b, d)))


@dataclass(frozen=True)
class State:
    """`labels` are those of the whole image, less the classes that are or were `boxed` in it.

    `box_rows` are of `Snapshot.boxes`.
    """

    row: int
    size: tuple[int, int]
    picture: str
    labels: list[str]
    boxes: list[PixelBox]
    box_rows: list[int]
    boxed: set[str]

    @property
    def stamp(self) -> str:
        """Of the picture, and of what annotates it. A spreadsheet takes it for no number."""
        said = json.dumps([sorted(self.labels), sorted(self.boxes)]).encode()
        return f"p{self.picture}-{hashlib.blake2b(said, digest_size=6).hexdigest()}"


def require_boxes_known(results: Results) -> None:
    if results.has_boxes and not results.boxes.size:
        raise ConflictError("The last scan did not record the boxes. Scan the dataset again.")


def states_of(snapshot: Snapshot, rows: Rows) -> Iterator[State]:
    """Of readable images, as people have left them."""
    results, boxes = snapshot.results, snapshot.boxes
    for start in range(0, len(rows), IMAGES_AT_ONCE):
        some = rows[start : start + IMAGES_AT_ONCE]
        box_rows, own = boxes.on_images(some), {row: list[int]() for row in some.tolist()}
        box_rows = box_rows[boxes.marks[box_rows] & REMOVED == 0]
        for box, row in zip(box_rows.tolist(), boxes.image_row[box_rows].tolist(), strict=True):
            own[row].append(box)
        shares = dict(zip(box_rows.tolist(), boxes.corners(box_rows).tolist(), strict=True))
        for row, labels in zip(own, snapshot.labelled.labels_of(some), strict=True):
            content = results.content[row]
            size = int(results.arrays["width"][content]), int(results.arrays["height"][content])
            drawn = [
                PixelBox.of(results.classes[boxes.label[b]], shares[b], size) for b in own[row]
            ]
            scanned = results.boxes.label[slice(*results.boxes.starts[row : row + 2])]
            boxed = {results.classes[at] for at in scanned.tolist()} | {b.label for b in drawn}
            picture = hashlib.blake2b(
                results.arrays["content_hash"][content].tobytes(), digest_size=6
            )
            whole = [label for label in labels if label not in boxed]
            yield State(row, size, picture.hexdigest(), whole, drawn, own[row], boxed)


def keys_of(results: Results, rows: Rows) -> list[str]:
    """They tell images of one name apart, as a task has them all in one folder."""
    places = zip(rows.tolist(), results.frame_ms[rows].tolist(), strict=True)
    named = (os.fsencode(f"{results.paths[row]}\0{time}") for row, time in places)
    return [hashlib.blake2b(name, digest_size=6).hexdigest() for name in named]


def stems_of(results: Results, rows: Rows) -> list[str]:
    stems = (re.sub(r"[^\w-]", "_", stem_of(results.paths[row])) for row in rows.tolist())
    pairs = zip(stems, keys_of(results, rows), strict=True)
    return [f"{stem.encode()[:LONGEST_STEM].decode(errors='ignore')}-{key}" for stem, key in pairs]
