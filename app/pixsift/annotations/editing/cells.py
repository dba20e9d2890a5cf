"""Edits to the objects in one cell of a list."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pixsift.annotations import label_studio
from pixsift.annotations.cell_boxes import Entry
from pixsift.annotations.editing.coco_entries import box_fields
from pixsift.annotations.editing.edits import FileEdits, numbers, outline_numbers, pairs_of, sized
from pixsift.annotations.editing.yolo_lines import edited_line, new_line
from pixsift.annotations.json_patch import GONE, Patch, Pointer
from pixsift.annotations.label_studio import PLACE
from pixsift.annotations.list_columns import LABEL_COLUMNS
from pixsift.annotations.shapes import POLYGON, Shape


@dataclass
class Example:
    """A box of the list, after which new ones are made."""

    column: str
    cell: Any
    is_text: bool
    entry: Entry
    shape: Shape


@dataclass
class CellEditor:
    """`names` are those of class numbers. By class, `spellings` has the fields that say it."""

    file: FileEdits
    row: int
    cell: Any
    names: Mapping[str, Any]
    spellings: Mapping[str, Mapping[str, Any]]
    patch: Patch = field(default_factory=Patch)

    def edit(self, entry: Entry, shapes: list[Shape]) -> None:
        """Only a region of Label Studio's can have several classes, and so several shapes."""
        edited = [self.file.edited(self.row, shape) for shape in shapes]
        if edited == shapes:
            return
        if not (kept := [shape for shape in edited if shape]):
            self._remove(entry)
        elif entry.form == "line":
            line = edited_line(self.file, self.row, entry.value, (shapes[0], kept[0]), self.names)
            self.patch.replace(entry.pointer, entry.value, line)
        elif entry.form == "region":
            place = _place_of(entry, kept[0]) if kept[0][1:] != shapes[0][1:] else {}
            self._edit_region(entry, place, [shape.label for shape in kept])
        else:
            self._edit_object(entry, shapes[0], kept[0])

    def add(self, shape: Shape, example: Example) -> None:
        if example.entry.form == "line":
            self._add_line(shape, example)
        elif example.entry.form == "region":
            self._add_region(shape, example)
        else:
            self._add_object(shape, example.entry)

    def _edit_object(self, entry: Entry, old: Shape, new: Shape) -> None:
        fields = _place_of(entry, new) if new.corners != old.corners else {}
        fields |= self._class_of(entry.value, new.label) if new.label != old.label else {}
        for key, each in fields.items():
            place = (key, *entry.pointer) if entry.form == "fields" else (*entry.pointer, key)
            self.patch.replace(place, entry.value.get(key), each)

    def _add_object(self, shape: Shape, example: Entry) -> None:
        blank: dict[str, Any] = {"coordinates": dict.fromkeys(PLACE, 0), "bbox": [0] * 4}
        blank |= {"area": 0} if "area" in example.value else {}
        fields = _place_of(example._replace(value=blank), shape)
        fields |= self._class_of(example.value, shape.label)
        if example.form == "fields":
            for key in self._parallel():
                self.patch.append((key,), fields.get(key))
        elif isinstance(self.cell, list):
            self.patch.append((), fields)
        else:
            self.file.refuse(self.row, "a cell has room for only one box.")

    def _add_line(self, shape: Shape, example: Example) -> None:
        key = str(example.entry.pointer[0])
        keypoints, lines = (0, 0) if key == "pose" else None, example.cell[key]
        line = new_line(self.file, self.row, shape, lines, self.names, keypoints)
        if key in self.cell:
            self.patch.append((key,), line)
        else:
            self.patch.setdefault((key,), []).append(line)

    def _remove(self, entry: Entry) -> None:
        if entry.form == "fields":
            self.patch.update({(key, *entry.pointer): GONE for key in self._parallel()})
        elif entry.form == "region" and "result" in entry.pointer:
            self.patch.update(dict.fromkeys(self._about(entry, "id", "from_id", "to_id"), GONE))
        elif entry.pointer:
            self.patch[entry.pointer] = GONE
        else:
            self.patch[()] = []

    def _parallel(self) -> list[str]:
        """The fields that have a value for each box."""
        count = len(self.cell["bbox"])
        return [
            key for key, own in self.cell.items() if isinstance(own, list) and len(own) == count
        ]

    def _class_of(self, fields: Mapping[str, Any], label: str) -> dict[str, Any]:
        """As another object of that class has it, since a name may have a number beside it."""
        keys = [key for key in LABEL_COLUMNS if key in fields]
        if not keys and label != "object":
            self.file.refuse(self.row, "the boxes of an image share one class.")
        return dict(self.spellings.get(label) or class_cells(fields, keys, label))

    def _about(self, entry: Entry, *keys: str) -> dict[Pointer, dict[str, Any]]:
        """The region's own result, and those that name it: its text, its choices, a relation."""
        *annotation, _, own, _ = entry.pointer
        results = _at(self.cell, annotation)["result"]
        id = results[own].get("id")
        return {
            (*annotation, "result", at): result
            for at, result in enumerate(results)
            if at == own or (id is not None and id in map(result.get, keys))
        }

    def _edit_region(self, entry: Entry, place: dict[str, Any], labels: list[str]) -> None:
        key = label_studio.class_key(entry.value) or ""
        said = labels[0] if isinstance(entry.value[key], str) else labels
        self.patch.replace(entry.pointer, entry.value, place | {key: said})
        others = self._about(entry, "id") if "result" in entry.pointer else {}
        for pointer, result in others.items():
            if place.keys() <= result["value"].keys():
                self.patch.replace((*pointer, "value"), result["value"], place)

    def _add_region(self, shape: Shape, example: Example) -> None:
        entry, key = example.entry, label_studio.class_key(example.entry.value) or ""
        if "height" not in entry.value:
            self.file.refuse(self.row, "the objects are not rectangles, as a new box would be.")
        value = dict(zip(PLACE, numbers(sized(shape.corners)), strict=True))
        value |= {"rotation": 0, key: [shape.label]}
        size = dict(zip(label_studio.SIZE, numbers(self.file.size(self.row)), strict=True))
        if "result" not in entry.pointer:
            self.patch.append((), value | size)
            return
        model = _at(example.cell, entry.pointer[:-1])
        result = size | {"image_rotation": 0, "value": value, "id": _id_of(value, len(self.patch))}
        result |= {key: model[key] for key in ("from_name", "to_name", "type") if key in model}
        if submitted := [
            at for at, each in enumerate(self.cell) if label_studio.is_submitted(each)
        ]:
            self.patch.append((submitted[-1], "result"), result)
        else:
            self.patch.setdefault(("new",), {"result": []})["result"].append(result)


def class_cells(fields: Mapping[str, Any], keys: list[str], label: str) -> dict[str, Any]:
    """The first of the keys gives the class. A number stays one."""
    is_number = label.isdecimal() and keys and isinstance(fields[keys[0]], int)
    return dict.fromkeys(keys[:1], int(label) if is_number else label)


def _place_of(entry: Entry, shape: Shape) -> dict[str, Any]:
    """The fields that say where it lies."""
    value = entry.value
    if entry.form in ("bbox", "fields"):
        return box_fields(value, shape)
    if shape.kind == POLYGON:
        written = [number for point in value["points"] for number in point]
        return {"points": pairs_of(outline_numbers(shape.outline, written))}
    is_centred = entry.form == "coordinates"
    old = [(value["coordinates"] if is_centred else value)[key] for key in PLACE]
    place = dict(zip(PLACE, numbers(sized(shape.corners, is_centred), old), strict=True))
    return {"coordinates": place} if is_centred else place


def _at(cell: Any, pointer: Any) -> Any:
    for key in pointer:
        cell = cell[key]
    return cell


def _id_of(value: dict[str, Any], number: int) -> str:
    """The same in every export."""
    return f"{zlib.crc32(json.dumps([value, number]).encode()):08x}"
