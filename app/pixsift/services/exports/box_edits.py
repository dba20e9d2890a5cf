"""Decisions about boxes on their way into an export's files, and into its record."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pixsift.errors import ConflictError
from pixsift.jobs.scan_options import ScanOptions
from pixsift.output.sinks import Originals, Sink, by_name
from pixsift.review.actions import Change
from pixsift.review.box_changes import Addition, BoxEdit, Move, box_change, edits_by_image
from pixsift.review.results import Mask, Results, shown
from pixsift.review.snapshot import Snapshot
from pixsift.services.exports.selection import Export
from pixsift.services.pictures import as_scanned
from pixsift.sources.source import Source

if TYPE_CHECKING:
    from pixsift.annotations import Annotations, Choice
    from pixsift.annotations.editing.edits import Edits

# The orientation that undoes each of these. The others undo themselves.
TURNED_BACK = {6: 8, 8: 6}


def with_box_edits(
    sink: Sink, export: Export, kept: list[str]
) -> tuple[Sink, Source, "Annotations"]:
    """The dataset as people have left its boxes, and a sink that writes its edited files anew."""
    if not (by_image := _of_images(export.snapshot, export.exported)):
        return sink, export.dataset.source, export.annotations
    from pixsift.annotations.editing.dataset import edited_dataset

    edits, exclude = _in_files(export, by_image), export.scan.options["exclude"]
    source, annotations = edited_dataset(
        edits, kept, layout_choice(export), export.allowed, exclude
    )
    return _Rewriting(sink, source.original, source.files), source, annotations


def unwritable(export: Export) -> dict[str, str]:
    """By image, why an export could not hold the decisions about its boxes."""
    from pixsift.annotations.editing.dataset import edited_files

    edits = _in_files(export, edits_by_image(export.snapshot.boxes))
    edited_files(edits, layout_choice(export))
    return {export.annotations.paths[row]: cause for row, cause in edits.refusals.items()}


def layout_choice(export: Export) -> "Choice":
    """What the scan was told of the layout."""
    from pixsift.services.labels import choice_of

    options = {name: said for name, said in export.scan.options.items() if name != "allowed"}
    return choice_of(ScanOptions(**options))


def _of_images(snapshot: Snapshot, images: Mask) -> dict[int, list[BoxEdit]]:
    return {row: own for row, own in edits_by_image(snapshot.boxes).items() if images[row]}


def _in_files(export: Export, by_image: Mapping[int, list[BoxEdit]]) -> "Edits":
    """Decisions are about the upright picture, and some formats about its stored pixels."""
    from pixsift.annotations.boxes import turn_of, turned
    from pixsift.annotations.editing.edits import Edit, Edits
    from pixsift.decoding.images import read_shape

    annotations, source, by_row = export.annotations, export.dataset.source, {}
    for image, own in by_image.items():
        path, turn = export.snapshot.results.paths[image], 1
        if (row := annotations.row(path)) is None or export.is_frame(image):
            raise ConflictError(f"No annotation file has room for the boxes of {shown(path)}.")
        if any(each.corners and not each.clipped for each in own):
            with as_scanned(source, path, export.allowed):
                turn = turn_of(annotations, row, read_shape(source.read(path)))
        corners = np.array([each.corners or (0, 0, 0, 0) for each in own], float)
        written = turned(corners, np.full(len(own), TURNED_BACK.get(turn, turn))).tolist()
        by_row[row] = [
            Edit(each.place, each.removed, each.label, each.corners and new, each.clipped)
            for each, new in zip(own, written, strict=True)
        ]
    return Edits(source, annotations, by_row)


@dataclass(frozen=True)
class _Rewriting:
    """An edited file is never placed, which could make it a link to its original."""

    sink: Sink
    original: Source
    files: Mapping[str, bytes]

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self.sink.write(name, chunks)

    def place(self, source: Source, paths: Originals) -> None:
        named = dict(by_name(paths))
        self.sink.place(self.original, {n: p for n, p in named.items() if p not in self.files})
        for name, path in named.items():
            if path in self.files:
                self.sink.write(name, [self.files[path]])


@dataclass(frozen=True)
class RecordedEdit(BoxEdit):
    """`was` is the class and the corners of the box that it is about."""

    was: tuple[str, float, float, float, float] | None


def recorded_edits(export: Export) -> dict[str, list[RecordedEdit]]:
    results = export.snapshot.results
    return {
        results.paths[row]: [
            RecordedEdit(**vars(each), was=_scanned_box(results, row, each.place)) for each in own
        ]
        for row, own in sorted(_of_images(export.snapshot, export.exported).items())
    }


def repeated_edits(snapshot: Snapshot, recorded: Mapping[str, list[RecordedEdit]]) -> list[Change]:
    """The decisions that give these edits in a dataset that has none."""
    results, steps = snapshot.results, defaultdict[tuple[str, str], list[int]](list)
    moves, additions, removed = list[Move](), list[Addition](), list[int]()
    rows = {path: row for row, path in enumerate(results.paths)} if recorded else {}
    for path, each in ((path, each) for path, own in recorded.items() for each in own):
        row = rows.get(path, -1)
        is_known = each.label is None or each.label in results.class_places
        if row < 0 or not is_known or _scanned_box(results, row, each.place) != each.was:
            raise ConflictError(
                f"The same export cannot be made: the boxes of {shown(path)} have changed."
            )
        box = int(results.boxes.starts[row]) + (each.place or 0)
        if each.place is None and each.label and each.corners:
            additions.append(Addition(row, each.label, each.corners))
        elif each.place is not None:
            moves += [Move(box, each.corners)] if each.corners and not each.clipped else []
            steps["clip", ""] += [box] * each.clipped
            steps["relabel", each.label or ""] += [box] * bool(each.label)
            removed += [box] * each.removed
    # A removal comes last, since any other decision takes it back.
    change = box_change(snapshot.boxes, steps | {("remove", ""): removed}, moves, additions)
    return [change] if change else []


def _scanned_box(results: Results, row: int, place: int | None) -> tuple[Any, ...] | None:
    start, end = results.boxes.starts[row : row + 2].tolist()
    if place is None or not 0 <= place < end - start:
        return None
    label, corners = results.boxes.label[start + place], results.boxes.corners[start + place]
    return results.classes[label], *corners.tolist()
