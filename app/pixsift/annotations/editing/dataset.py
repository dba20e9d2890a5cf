"""A dataset with its boxes edited, which can be exported like the dataset itself.

The edited files are held in memory, and read as a scan would read them before any is written.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pixsift.annotations.editing import coco_entries, labelme_shapes, records, xml_shapes
from pixsift.annotations.editing.edits import Edits, FileEdits, is_near
from pixsift.annotations.editing.yolo_lines import Lines
from pixsift.annotations.lookup import joined, relative
from pixsift.annotations.names import folder_of, stem_of
from pixsift.annotations.recognition import read_annotations
from pixsift.annotations.round_trip import EditedSource
from pixsift.annotations.text import BrokenFileError, read_bytes
from pixsift.annotations.types import Annotations, Choice, Format
from pixsift.errors import ConflictError, UnreadableImageError
from pixsift.sources.extensions import extension_of
from pixsift.sources.source import Allowed

# The formats with a file for each image.
BY_EXTENSION: dict[str, Format] = {".txt": "yolo", ".xml": "voc", ".json": "labelme"}
# A box in whole pixels is rounded.
ROUNDING_PIXELS = 0.51


def edited_dataset(
    edits: Edits, kept: Iterable[str], choice: Choice, allowed: Allowed, exclude: Sequence[str]
) -> tuple[EditedSource, Annotations]:
    """Refused unless each `kept` image then has the boxes that it should, and its split."""
    before = edits.annotations
    source = EditedSource(edits.source, edited_files(edits, choice))
    if edits.refusals:
        raise _refusal(before, edits.refusals)
    listing, scanned = source.list(allowed, exclude=exclude), {*before.paths, *before.masks}
    pictured = [file for file in sorted([*listing.files, *listing.videos]) if file.path in scanned]
    rows = np.array([row for path in kept if (row := before.row(path)) is not None], np.intp)
    # Recognition goes by counts, which change. So it is enough if naming the format helps.
    for each in (choice, replace(choice, format=before.format)):
        after = read_annotations(source, replace(listing, files=pictured), each)
        if not (differences := _differences(edits, after, rows)):
            return source, after
    raise _refusal(before, differences)


def edited_files(edits: Edits, choice: Choice) -> dict[str, bytes]:
    """Those that change. What cannot be written is left in the `refusals` of the edits."""
    annotations, lines = edits.annotations, Lines(edits)
    files: dict[str, bytes] = {}

    def edit(path: str, format: Format, row: int = -1, empty: bytes | None = None) -> None:
        file = FileEdits(edits, path, format)
        try:
            old = files.get(path) or (read_bytes(edits.source, path) if empty is None else empty)
            if (new := _edited(file, row, old, lines, choice)) != old:
                files[path] = new
        except BrokenFileError as error:
            if file.is_main and format != "labelme":  # Other JSON may be named for an image.
                raise ConflictError(
                    f"Cannot edit {error.message(path)} Then scan again."
                ) from error
        except (OSError, UnreadableImageError) as error:
            raise ConflictError(f"An image of {path} has changed or gone. Scan again.") from error

    for path, kind in annotations.documents.items():
        if kind in ("coco", "cvat", "list"):
            edit(path, kind)  # type: ignore[arg-type]
    for row in edits.by_row:
        for path in annotations.companions(row):
            if format := BY_EXTENSION.get(extension_of(path)):
                edit(path, format, row)
        if edits.additions(row) and (annotations.format, row) not in edits.extended:
            if new_file := _new_file(edits, row):
                edit(new_file[0], annotations.format, row, new_file[1])
            else:
                cause = "no annotation file lists it with room for a new box of that class."
                edits.refusals.setdefault(row, cause)
    return files


def _edited(file: FileEdits, row: int, data: bytes, lines: Lines, choice: Choice) -> bytes:
    match file.format:
        case "coco":
            return coco_entries.edited(file, data)
        case "cvat":
            return xml_shapes.edited_cvat(file, data)
        case "list":
            return records.edited(file, data, choice.label_column)
        case "voc":
            return xml_shapes.edited_voc(file, row, data)
        case "labelme":
            return labelme_shapes.edited(file, row, data)
    return lines.edited(file, row, data)


def _new_file(edits: Edits, row: int) -> tuple[str, bytes] | None:
    """An empty one for an image that has none, where its neighbours have theirs."""
    annotations, image = edits.annotations, edits.annotations.paths[row]
    extension = next((e for e, own in BY_EXTENSION.items() if own == annotations.format), "")
    beside = (annotations.companions(at) for at in edits.images.in_folder[folder_of(image)])
    theirs = (path for own in beside for path in own if extension_of(path) == extension)
    if not extension or (neighbour := next(theirs, None)) is None:
        return None
    path = joined(folder_of(neighbour), stem_of(image) + extension)
    if path in annotations.companion_paths or path in annotations.documents:
        return None
    if annotations.format == "yolo":
        return path, b""
    size = FileEdits(edits, path, annotations.format).size(row)
    if annotations.format == "voc":
        return path, xml_shapes.empty_voc(image, size)
    return path, labelme_shapes.empty(relative(image, path), size)


def _differences(edits: Edits, after: Annotations, rows: Collection[int]) -> dict[int, str]:
    before = edits.annotations
    if after.paths != before.paths:
        return {next(iter(edits.by_row)): "the dataset has changed since the scan. Scan again."}
    for row in map(int, rows):
        if after.split[row] != before.split[row]:
            return {row: "it would lose its split."}
        if not _are_alike(edits, after, row):
            return {row: "its annotation would be read as having other boxes than were decided."}
    return {}


def _are_alike(edits: Edits, after: Annotations, row: int) -> bool:
    expected, found = edits.expected(row), after.boxes(row)
    if expected == found or len(expected) != len(found) or row not in edits.by_row:
        return expected == found
    slack = [ROUNDING_PIXELS / side if side else 0 for side in after.declared_size[row].tolist()]
    for box in expected:
        alike = (b for b in found if b.label == box.label and is_near(b, box[1:], slack))
        if (same := next(alike, None)) is None:
            return False
        found.remove(same)
    return True


def _refusal(annotations: Annotations, causes: Mapping[int, str]) -> ConflictError:
    row, cause = next(iter(causes.items()))
    more = f" So it is with {len(causes) - 1:,} more images." if len(causes) > 1 else ""
    return ConflictError(
        f"The decisions about the boxes of {annotations.paths[row]} cannot be exported: "
        f"{cause}{more} Take them back or decide otherwise, and export again."
    )
