"""What each column of a list is for: by what it holds, and where that leaves a choice by title."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from pixsift.annotations.label_studio import ignored_columns
from pixsift.annotations.lookup import URL, Finder
from pixsift.annotations.names import SPLIT_WORDS, has_image_extension, split_named
from pixsift.annotations.sheets import PATH_COLUMNS, Sheet, column_key
from pixsift.annotations.text import BrokenFileError

LABEL_COLUMNS = (
    *("label", "labels", "classname", "class", "classes", "category", "categories", "labelname"),
    *("target", "classid", "labelid", "categoryid", "species", "breed", "diagnosis", "tags"),
    *("choice", "classlabel"),
)
SPLIT_COLUMNS = ("split", "subset", "set", "partition", "dataset", "usage")
SPLIT_FLAGS = ("isvalid", "istrain", "istest", "istraining", "isval")
FOLDER_COLUMNS = ("folder", "dir", "directory", "sequence", "video", "scene", "subject", "patient")
CORNERS = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"))
# What annotates an image without being a class. Copies that differ in it are in conflict.
DESCRIPTION = re.compile(
    r"caption|text$|prompt|description|sentence|question|answer|transcri|conversation|groundtruth"
    r"|encodedpixels|^rle|segmentation|polygon|keypoint|landmark|^b?box(es)?$|^region|^annotations?$"
    r"|^b?box[xywh]|^[xywh]\d*$|^[xy](min|max|cent)"
)
SAMPLED_RECORDS = 1000
# Of a second column's names, this share must be files of the dataset.
FOUND_SHARE = 0.8
# A column of ids without a usual title is one of the first few.
LEADING_COLUMNS = 3
# The cells of a column for one class, and whether each says that the image is of it.
ONE_HOT = {"": False, "0": False, "0.0": False, "1": True, "1.0": True}


@dataclass
class Columns:
    sheet: Sheet
    finder: Finder
    chosen_label: str | None = None

    @cached_property
    def sample(self) -> dict[str, list[Any]]:
        """By column, the cells of the first records."""
        cells: dict[str, list[Any]] = {}
        with suppress(BrokenFileError):  # It is met again if the file proves to be a list.
            for record in islice(self.sheet.records(), SAMPLED_RECORDS):
                for column, cell in record.fields.items():
                    cells.setdefault(column, []).append(cell)
        ignored = ignored_columns(cells)
        return {column: own for column, own in cells.items() if column not in ignored}

    @cached_property
    def images(self) -> list[str]:
        """First the column that names each record's image, then those of its masks and partners."""
        titled = [column for column in PATH_COLUMNS if column in self.sample]
        with_files = [column for column in self.sample if self._files(column)]
        untitled = [column for column in with_files if column not in titled]
        # Names with extensions are surer than ids, which a mere count can match.
        first = self._most_found([column for column in titled if column in with_files])
        if not set(titled) & set(with_files):
            first = self._most_found(untitled)
        first = first or self._most_found(titled if with_files else titled + self._ids())
        if first is None:
            return []
        return [first, *(c for c in with_files if c != first and self._is_second(c))]

    @cached_property
    def split(self) -> str | None:
        worded = [
            column
            for column, cells in self.sample.items()
            if column not in LABEL_COLUMNS and all(text_of(c).lower() in SPLIT_WORDS for c in cells)
        ]
        titled = [column for column in (*SPLIT_COLUMNS, *SPLIT_FLAGS) if column in self.sample]
        return next(iter([column for column in titled if column in worded] + titled + worded), None)

    @cached_property
    def label(self) -> str | None:
        chosen = [column_key(self.chosen_label)] if self.chosen_label else []
        titled = (c for c in (*chosen, *LABEL_COLUMNS) if c in self.sample and c not in self.images)
        return next(titled, None)

    @cached_property
    def likely_label(self) -> str | None:
        """Without a usual title: the only column left that is no id, if its values repeat."""
        left = [column for column in self.others if not re.search("id$|index$|^unnamed", column)]
        if self.label or len(left) != 1:
            return None
        cells = list(map(text_of, self.sample[left[0]]))
        return left[0] if 1 < len(set(cells)) <= max(2, len(cells) / 2) else None

    @cached_property
    def box_label(self) -> str | None:
        """Beside corners, a column that may hold classes does."""
        return self.label or (self.likely_label if self.corners else None)

    def labels_of(self, fields: dict[str, Any]) -> list[str]:
        return names_in(nested(fields.get(self.box_label))) if self.box_label else []

    @cached_property
    def classes(self) -> dict[str, str]:
        """Where all other columns hold only 0 and 1, each is for the class that its title names."""
        if len(self.others) < 2 or self.label or any(map(split_named, self.others)):
            return {}
        cells = {ONE_HOT.get(text_of(cell)) for c in self.others for cell in self.sample[c]}
        return {c: self.sheet.title(c) for c in self.others} if cells == {False, True} else {}

    @cached_property
    def objects(self) -> list[str]:
        """Any column that holds objects annotates the image."""
        return [
            column
            for column, cells in self.sample.items()
            if column == "objects" or any(_holds_objects(nested(cell)) for cell in cells)
        ]

    @cached_property
    def descriptions(self) -> list[str]:
        read = {*self.images, *self.corners}
        return [c for c in self.sample if DESCRIPTION.search(c) and c not in read]

    @cached_property
    def others(self) -> list[str]:
        known = {*self.images, self.split, "", "width", "height", *self.corners, *self.descriptions}
        return [column for column in self.sample if column not in known]

    def names_of(self, fields: dict[str, Any]) -> list[str]:
        """The files that a record names. Its split, class or folder tells like names apart."""
        hints = (text_of(fields.get(column)) for column in self._hints)
        names = [name for column in self.images for name in names_in(fields.get(column))]
        return [self.finder.told_apart(name, hints) for name in names[:1]] + names[1:]

    @cached_property
    def _hints(self) -> list[str]:
        wanted = (self.split, *LABEL_COLUMNS, *FOLDER_COLUMNS)
        return [column for column in self.sample if column in wanted]

    @cached_property
    def corners(self) -> tuple[str, ...]:
        return next((each for each in CORNERS if self.sample.keys() >= set(each)), ())

    def _names(self, column: str) -> list[str]:
        return [name for cell in self.sample[column] for name in names_in(cell)]

    def _files(self, column: str) -> list[str]:
        return list(filter(has_image_extension, self._names(column)))

    def _found(self, column: str) -> int:
        finder, names = self.finder, map(self.finder.padded, self._names(column))
        return sum(finder.find(name) is not None or finder.is_repeated(name) for name in names)

    def _most_found(self, columns: list[str]) -> str | None:
        """Of those that name nearly the most images, the first."""
        found = {column: self._found(column) for column in columns}
        least = max(1, FOUND_SHARE * max(found.values(), default=0))
        return next((column for column in columns if found[column] >= least), None)

    def _ids(self) -> list[str]:
        """A column of counts or of classes can hold an image's name by chance."""
        return [
            column
            for column in islice(self.sample, LEADING_COLUMNS)
            if column not in LABEL_COLUMNS
            and (column.endswith("id") or not any(map(str.isdigit, self._names(column))))
            and 2 * self._found(column) > len(self._names(column))
        ]

    def _is_second(self, column: str) -> bool:
        names = self._files(column)
        found = sum(not URL.match(name) and self.finder.file(name) is not None for name in names)
        return found >= FOUND_SHARE * len(names)


def is_absent(fields: dict[str, Any]) -> bool:
    """Open Images lists the classes that were seen to be absent, too."""
    return text_of(fields.get("confidence")) in ("0", "0.0")


def names_in(cell: object) -> list[str]:
    return list(filter(None, map(text_of, cell if isinstance(cell, list) else [cell])))


def text_of(value: object) -> str:
    is_missing = value is None or isinstance(value, dict | list | bytes) or value != value
    return "" if is_missing else str(value).strip()


def nested(cell: Any) -> Any:
    """A CSV cell that holds JSON, as what it stands for."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _holds_objects(cell: object) -> bool:
    """A flat object is as likely to be a camera's settings."""
    if isinstance(cell, dict):
        return any(isinstance(value, list) for value in cell.values())
    return isinstance(cell, list) and any(isinstance(each, dict) for each in cell)
