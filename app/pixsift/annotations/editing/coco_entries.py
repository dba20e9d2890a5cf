"""Edits to COCO's annotations. An outline stays as it is when its box changes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from math import isclose
from typing import Any
from unicodedata import normalize

import msgspec

from pixsift.annotations import coco
from pixsift.annotations.editing.edits import FileEdits, numbers, sized
from pixsift.annotations.json_patch import GONE, Patch, Pointer
from pixsift.annotations.lenient_json import parse, standard
from pixsift.annotations.shapes import NOT_A_SHAPE, PIXELS, Shape

Entry = dict[str, Any]
# Tools round an area to whole pixels.
AREA_TOLERANCE = 0.01


class _Ids(msgspec.Struct, gc=False):
    id: Any = None
    image_id: coco.Id | None = None


class _Annotations(msgspec.Struct):
    annotations: list[msgspec.Raw] | None = None


def edited(file: FileEdits, data: bytes) -> bytes:
    whole = parse(plain := standard(data), coco.Header)
    found = {coco.key_of(each.id): (each, file.finder.find(each.name)) for each in whole.images}
    images = {key: (each, row) for key, (each, row) in found.items() if row is not None}
    images = {key: pair for key, pair in images.items() if file.wants(pair[1])}
    if not images or (entries := parse(plain, _Annotations).annotations) is None:
        return data
    for image, row in images.values():
        file.declare_size(row, image.width, image.height)
    editor, ids = _Editor(file, whole), [parse(entry, _Ids) for entry in entries]
    for at, each in enumerate(ids):
        if pair := images.get(coco.key_of(each.image_id)):
            editor.edit(pair[1], ("annotations", at), parse(entries[at], Entry))
    taken = (coco.key_of(each.id) for each in ids)
    unused = count(max((int(key) for key in taken if key.isdecimal()), default=0) + 1)
    example = parse(entries[0], Entry) if entries else {"area": 0, "iscrowd": 0}
    for image, row in images.values():
        editor.add(row, image.id, example, unused)
    return editor.patch.on_file(data)


class _Editor:
    def __init__(self, file: FileEdits, header: coco.Header) -> None:
        self.patch, self._file, self._names = Patch(), file, header.names()
        ids = {coco.key_of(each.id): each.id for each in header.categories or ()}
        self._ids = {normalize("NFC", self._names[key] or key): ids[key] for key in reversed(ids)}

    def edit(self, row: int, place: Pointer, entry: Entry) -> None:
        for at, segment in enumerate(entry.get("segments_info") or ()):
            self.edit(row, (*place, "segments_info", at), segment)
        old = Shape("")
        with suppress(*NOT_A_SHAPE):  # It has no box.
            x, y, width, height = map(float, entry["bbox"])
            key = coco.key_of(entry["category_id"])
            old = Shape(self._names.get(key) or key, (x, y, x + width, y + height))
        if (new := self._file.edited(row, old)) == old:
            return
        # A file of keypoints is about some classes only.
        if new is None or (
            "keypoints" in entry and not self._knows(new.label) and new.label != old.label
        ):
            if "segments_info" in place:
                self._file.refuse(
                    row, "the box is a panoptic segment's, which its mask would keep."
                )
            self.patch[place] = GONE
            return
        changed = box_fields(entry, new) if new.corners != old.corners else {}
        if new.label != old.label:
            changed["category_id"] = self._id(row, new.label)
        self.patch.replace(place, entry, changed)

    def add(self, row: int, image_id: coco.Id, example: Entry, unused: Iterator[int]) -> None:
        """A later file may have the classes, where this one has captions or keypoints."""
        labels = (box.label for box in self._file.edits.additions(row))
        if example.keys() & {"segments_info", "caption"} or not all(map(self._knows, labels)):
            return
        for shape in self._file.added(row, PIXELS):
            number = str(next(unused)) if isinstance(example.get("id"), str) else next(unused)
            entry: Entry = {"id": number, "image_id": image_id}
            entry["category_id"] = self._id(row, shape.label)
            entry |= box_fields({"bbox": [0, 0, 0, 0], "area": 0}, shape) | {"iscrowd": 0}
            entry |= {"segmentation": []} if "segmentation" in example else {}
            if isinstance(points := example.get("keypoints"), list):
                entry |= {"keypoints": [0] * len(points), "num_keypoints": 0}
            self.patch.append(("annotations",), entry)

    def _knows(self, label: str) -> bool:
        return label in self._ids or (not self._ids and label.isdecimal())

    def _id(self, row: int, label: str) -> coco.Id:
        if not self._knows(label):
            self._file.refuse(row, f"the categories lack {label!r}. Add it to them.")
        return self._ids.get(label, int(label) if label.isdecimal() else 0)


def box_fields(entry: Entry, shape: Shape) -> Entry:
    """A new bbox, and a new area where that was the box's and not an outline's."""
    old, new = entry["bbox"], sized(shape.corners)
    fields: Entry = {"bbox": numbers(new, old)}
    with suppress(*NOT_A_SHAPE):
        area = float(old[2]) * float(old[3])
        if isclose(entry["area"], area, rel_tol=AREA_TOLERANCE, abs_tol=1):
            is_whole = isinstance(entry["area"], int)
            fields["area"] = round(new[2] * new[3], None if is_whole else 2)
    return fields
