"""Edits to LabelMe's files."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pixsift.annotations import labelme
from pixsift.annotations.editing.edits import FileEdits, numbers, outline_numbers, pairs_of
from pixsift.annotations.json_patch import GONE, Patch
from pixsift.annotations.shapes import NOT_A_SHAPE, PIXELS, POLYGON, RECTANGLE, Shape


def edited(file: FileEdits, row: int, data: bytes) -> bytes:
    if (content := labelme.load(data)) is None:
        return data
    file.declare_size(row, content.image_width, content.image_height)
    patch = Patch()
    for at, entry in enumerate(content.shapes):
        old = Shape("")
        with suppress(*NOT_A_SHAPE):  # The scan has reported it.
            old = labelme.shape_of(entry)
        if (new := file.edited(row, old)) is None:
            patch["shapes", at] = GONE
        elif new != old:
            changed = {"label": new.label} if new.label != old.label else {}
            patch.replace(("shapes", at), entry, changed | {"points": _points(entry, old, new)})
    for shape in file.added(row, PIXELS):
        drawn = {"label": shape.label, "points": pairs_of(shape.corners), "group_id": None}
        patch.append(("shapes",), {**drawn, "shape_type": RECTANGLE, "flags": {}})
    return patch.on_file(data)


def empty(image: str, size: Sequence[float]) -> bytes:
    """`image` is the way to it from the file."""
    width, height = map(int, size)
    fields = {"imagePath": image, "imageData": None, "imageHeight": height, "imageWidth": width}
    return json.dumps({"version": "5.0.0", "flags": {}, "shapes": [], **fields}, indent=2).encode()


def _points(entry: dict[str, Any], old: Shape, new: Shape) -> list[list[Any]]:
    written = [number for point in entry["points"] for number in point]
    if new.kind == POLYGON:
        return pairs_of(outline_numbers(new.outline, written))
    if new.kind != RECTANGLE:
        return pairs_of(written)
    # Each point stays at its own corner. Of an empty box, the first is taken for the top left.
    sides = (at % 2 + 2 * (float(n) != old.corners[at % 2]) for at, n in enumerate(written))
    is_flat = len(written) == 4 and not all(old.corners[a] < old.corners[a + 2] for a in (0, 1))
    return pairs_of(numbers(new.corners if is_flat else [new.corners[s] for s in sides], written))
