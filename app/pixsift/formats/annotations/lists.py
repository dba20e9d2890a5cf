"""A CSV or JSON Lines list of images with labels and splits, such as metadata.csv."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from pixsift.formats.annotations.draft import Draft
from pixsift.formats.annotations.lookup import ELSEWHERE, Finder, Images, relative
from pixsift.formats.annotations.names import extension_of, split_named, split_of_file, stem_of
from pixsift.formats.annotations.sheets import PATH_COLUMNS, Record, records
from pixsift.formats.annotations.text import (
    BrokenFileError,
    decoded,
    encoding_of,
    glimpse,
    lines_of,
    read_bytes,
    read_lines,
    shown,
)

EXTENSIONS = (".csv", ".tsv", ".jsonl", ".ndjson")
LABEL_COLUMNS = (
    *("label", "labels", "classname", "class", "classes", "category", "categories", "labelname"),
    *("target", "classid", "labelid", "categoryid", "species", "breed", "diagnosis", "tags"),
)
SPLIT_COLUMNS = ("split", "subset", "set", "partition", "dataset", "usage")
CORNERS = ("xmin", "ymin", "xmax", "ymax")
USUAL_NAME = re.compile(r"metadata|labels?|_?annotations?|train|val|valid|validation|test")
# The column of paths is the one that names the most images in this many records.
SAMPLED_RECORDS = 1000


def read(draft: Draft, texts: Sequence[str]) -> None:
    for path in texts:
        if extension_of(path) in EXTENSIONS and not draft.images.paired(path):
            with draft.reading(path):
                _read_list(draft, path)


def rewrite(root: Path, path: str, images: Images, stays: Sequence[bool]) -> Iterator[bytes]:
    """Lines are only taken out, except that a path to elsewhere becomes one in the export."""
    data = read_bytes(root, path)
    lines, finder = lines_of(decoded(data)), Finder(images, path)
    if (column := _path_column(path, lines, finder)) is None:
        raise BrokenFileError("it has changed since the scan.")
    kept = list(lines)
    for record in records(path, lines):
        name, text = _text(record.fields.get(column)), "".join(lines[record.start : record.end])
        if (row := finder.find(name)) is None or not stays[row]:
            text = ""
        elif ELSEWHERE.match(name):
            text = _repointed(text, name, relative(images.paths[row], path))
        kept[record.start : record.end] = [text] + [""] * (record.end - record.start - 1)
    yield "".join(kept).encode(encoding_of(data))


def _repointed(text: str, old: str, new: str) -> str:
    if json.dumps(old) in text:
        return text.replace(json.dumps(old), json.dumps(new, ensure_ascii=False), 1)
    return text.replace(old, new, 1)


def _read_list(draft: Draft, path: str) -> None:
    finder = Finder(draft.images, path)
    is_expected = draft.is_chosen or USUAL_NAME.fullmatch(stem_of(path).lower())
    if not is_expected and not _path_column(path, lines_of(glimpse(draft.root, path)), finder):
        return
    lines = read_lines(draft.root, path)
    if (column := _path_column(path, lines, finder)) is None:
        if (first := next(records(path, lines), None)) and first.fault:
            raise BrokenFileError(first.fault, first.start + 1)
        raise BrokenFileError(
            'no column names images of this dataset. Call the column of paths "file_name".'
        )
    split = split_of_file(path)
    for record in records(path, lines):
        name = _text(record.fields.get(column))
        if record.fault or not name:
            cause = record.fault or "it names no image. Fill in the path."
            draft.problems.add(f"{path}, line {record.start + 1}: {cause}")
        elif (row := finder.find(name)) is None:
            draft.orphans.add(f"{path}, line {record.start + 1}: {name}")
        else:
            _add(draft, path, record, row, split)
    draft.documents[path] = "list"


def _path_column(path: str, lines: list[str], finder: Finder) -> str | None:
    sample: list[dict[str, Any]] = []
    with suppress(BrokenFileError):  # It is met again if the file proves to be a list.
        sample.extend(record.fields for record in islice(records(path, lines), SAMPLED_RECORDS))
    found = {
        column: sum(finder.find(_text(f[column])) is not None for f in sample if column in f)
        for column in PATH_COLUMNS
    }
    best = max(found, key=lambda column: found[column])
    return best if found[best] else None


def _add(draft: Draft, path: str, record: Record, row: int, split: int) -> None:
    fields = record.fields
    named = next((_text(fields[column]) for column in SPLIT_COLUMNS if column in fields), "")
    draft.add_split(row, split_named(named) or split)
    value = next((fields[column] for column in LABEL_COLUMNS if column in fields), None)
    labels = [name for v in (value if isinstance(value, list) else [value]) if (name := _text(v))]
    for name in labels:
        draft.add_label(row, name)
    if "objects" not in fields and not _text(fields.get("xmin")):
        return
    try:
        _add_boxes(draft, row, fields, labels[0] if labels else "object")
    except (ValueError, TypeError, KeyError, OverflowError):
        boxes = fields.get("objects") or [fields.get(corner) for corner in CORNERS]
        cause = f"{shown(boxes)} are not boxes of 4 numbers each. Repair the line."
        draft.problems.add(f"{path}, line {record.start + 1}: {cause}")


def _add_boxes(draft: Draft, row: int, fields: dict[str, Any], label: str) -> None:
    """Corners in columns, or Hugging Face's `objects` with COCO's boxes."""
    draft.set_size(row, float(fields.get("width") or 0), float(fields.get("height") or 0))
    if isinstance(objects := fields.get("objects"), dict):
        draft.annotated[row] = True
        boxes = objects["bbox"]
        names = next((objects[c] for c in LABEL_COLUMNS if c in objects), [label] * len(boxes))
        for name, (left, top, width, height) in zip(names, boxes, strict=True):
            draft.add_pixel_box(row, _text(name), (left, top, left + width, top + height))
    elif "xmin" in fields:
        draft.add_pixel_box(row, label, [float(fields[corner]) for corner in CORNERS])


def _text(value: object) -> str:
    return "" if value is None or isinstance(value, dict) else str(value).strip()
