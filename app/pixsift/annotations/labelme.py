"""LabelMe: a JSON file for each image, with its shapes and flags."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from pixsift.annotations.companions import spread
from pixsift.annotations.json_patch import Patch
from pixsift.annotations.lenient_json import parse, standard
from pixsift.annotations.list_columns import text_of
from pixsift.annotations.lookup import Finder, joined, relative
from pixsift.annotations.names import folder_of
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.shapes import (
    NOT_A_SHAPE,
    POLYGON,
    RECTANGLE,
    ROTATED,
    Shape,
    add_shape,
    bounds,
    ellipse,
    polygon,
)
from pixsift.annotations.text import MB, BrokenFileError, read_bytes
from pixsift.sources.extensions import extension_of

# This many files tell whether a dataset's JSON is LabelMe's.
SAMPLED_FILES = 20
HAS_SHAPES = re.compile(rb'"shapes"\s*:\s*\[')
# The other types are points and lines. X-AnyLabeling writes the same files, with "rotation".
AREAS = {"polygon": POLYGON, "oriented_rectangle": ROTATED, "rotation": ROTATED, "mask": "mask"}


class File(msgspec.Struct, rename="camel"):
    """The picture itself, which it may hold as imageData, is passed over."""

    shapes: list[Any]
    image_path: str | None = None
    flags: dict[str, Any] | None = None
    image_width: Any = None
    image_height: Any = None


def read(parsed: Parsed, texts: Sequence[str]) -> None:
    paths = [path for path in texts if extension_of(path) == ".json"]
    if parsed.is_chosen or any(_has_shapes(parsed, p) for p in spread(paths, SAMPLED_FILES)):
        for path in paths:
            with parsed.reading(path):
                if file := load(data := read_bytes(parsed.source, path)):
                    _add(parsed, path, file)
                elif not data and parsed.images.paired(path):
                    raise BrokenFileError("it is empty. Save it again in LabelMe.")


def load(data: bytes) -> File | None:
    """None for JSON about something else."""
    data = standard(data)
    if not (HAS_SHAPES.search(data) and (b'"imagePath"' in data or b'"points"' in data)):
        return None
    is_own = not data.lstrip().startswith(b"[") and "shapes" in parse(data, dict[str, msgspec.Raw])
    return parse(data, File) if is_own else None


def shape_of(entry: dict[str, Any]) -> Shape:
    label, kind = text_of(entry["label"]) or "object", entry.get("shape_type") or "polygon"
    points = [float(number) for x, y in entry["points"] for number in (x, y)]
    if kind == RECTANGLE:  # Its points are where the drag began and ended.
        return Shape(label, bounds(points))
    if kind == "circle":
        radius = math.dist(points[:2], points[2:])
        return ellipse(label, [*points[:2], radius, radius, 0])
    if kind in AREAS:
        return polygon(label, points, kind=AREAS[kind])
    return Shape(label, outline=points)


def rearranged(data: bytes, old: tuple[str, str], new: tuple[str, str], label: str) -> bytes:
    """`old` and `new` are the paths of the file and of its image. `label` is a new class, or ""."""
    if (file := load(data)) is None:
        return data
    patch, written = Patch(), file.image_path or ""
    if (
        joined(folder_of(old[0]), written) == old[1]
        and joined(folder_of(new[0]), written) != new[1]
    ):
        patch["imagePath",] = relative(new[1], new[0])
    if label and file.flags:
        patch.replace(("flags",), file.flags, dict.fromkeys(file.flags, False) | {label: True})
    return patch.on_file(data)


def _has_shapes(parsed: Parsed, path: str) -> bool:
    with suppress(BrokenFileError):
        head = read_bytes(parsed.source, path, head=MB).replace(b"\0", b"")
        return bool(HAS_SHAPES.search(head)) or b'"imageData"' in head
    return False


def _add(parsed: Parsed, path: str, file: File) -> None:
    """Files are often renamed together, so imagePath counts only after the file's own name."""
    if not (rows := parsed.images.paired(path)):
        row = Finder(parsed.images, path).find(file.image_path or "")
        rows = [] if row is None or parsed.annotated[row] else [row]
    if not rows:
        parsed.orphans.add(path)
    for row in rows:
        parsed.companions.append((row, path))
        parsed.add_labels({row: [name for name, is_set in (file.flags or {}).items() if is_set]})
        with suppress(*NOT_A_SHAPE):  # The image's header has the size too.
            parsed.declare_size(row, float(file.image_width), float(file.image_height))
        for position, entry in enumerate(file.shapes, start=1):
            try:
                add_shape(parsed, row, shape := shape_of(entry))
                if shape.outline:
                    parsed.partly_read.add(path)
            except NOT_A_SHAPE:
                parsed.problems.add(f"{path}: shape {position} lacks a label or points. Repair it.")
                parsed.partly_read.add(path)
