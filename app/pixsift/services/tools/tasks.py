"""The images that a filter matches, with their labels and findings, as a zip for a tool."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

import numpy as np

from pixsift.analysis.boxes.faults import FAULTS, fault_names
from pixsift.annotations.shapes import Shape
from pixsift.annotations.tools import task_files
from pixsift.annotations.tools.task_files import IMAGES, Scheme, TaskImage
from pixsift.decoding.encoding import LOSSLESS_PIXELS, encoded_picture
from pixsift.errors import InvalidInputError
from pixsift.output.sinks import ZipSink
from pixsift.review import views
from pixsift.review.results import Mask, Rows, shown
from pixsift.review.snapshot import Snapshot
from pixsift.review.wording import listed, title
from pixsift.services.exports.files import content_check, require_unchanged
from pixsift.services.exports.selection import Export
from pixsift.services.pictures import Pictures
from pixsift.services.tools.states import (
    IMAGES_AT_ONCE,
    State,
    require_boxes_known,
    states_of,
    stems_of,
)

Tool = Literal["cvat", "label-studio"]
# What CVAT imports, and every browser shows. Other files become one of these.
EXTENSIONS = {b"JPEG": ".jpg", b"PNG": ".png"}
NOTED_BOXES = 10
NOT_IN_XML = re.compile(r"[\0-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class _Task(Export):
    """Its images need not stay: often they are sent for having been left out."""

    @cached_property
    def exported(self) -> Mask:
        return self.among & self.snapshot.results.readable


def task_size(export: Export) -> int:
    return len(_task_of(export).rows)


def task_chunks(export: Export, tool: Tool, image_url: str | None = None) -> Iterator[bytes]:
    """A refusal comes before the first chunk, but for a file that changes on the way."""
    task, results = _task_of(export), export.snapshot.results
    if image_url and (tool == "cvat" or not re.match(r"\w+://|/", image_url)):
        raise InvalidInputError("An address for the images is a URL, and only for Label Studio.")
    require_boxes_known(results)
    if not len(task.rows):
        raise InvalidInputError("No readable image matches the filter, so the task would be empty.")
    require_unchanged(task)
    archive = ZipSink(task.allowed, lambda: require_unchanged(task), content_check(task))
    names = _put_images(archive.sink(IMAGES), task)
    # In the order of their names, in which CVAT numbers them.
    rows = np.array(sorted(names, key=names.__getitem__))
    images, scheme = _described(task.snapshot, rows, names), _scheme(task.snapshot)
    if tool == "cvat":
        files = task_files.cvat_files(images, scheme)
    else:
        files = task_files.label_studio_files(images, scheme, image_url)
    for name, chunks in files.items():
        archive.write(name, chunks)
    return iter(archive)


def _task_of(export: Export) -> _Task:
    return _Task(**{field.name: getattr(export, field.name) for field in fields(export)})


def _put_images(sink: ZipSink, task: _Task) -> dict[int, str]:
    """By row, the name that each has got."""
    results, names, originals = task.snapshot.results, {}, {}
    pictures = Pictures(task.workspace, task.dataset, results, task.allowed)

    def converted(row: int, format: str) -> Iterator[bytes]:
        yield encoded_picture(pictures.picture(row, None), format)

    for row, stem in zip(task.rows.tolist(), stems_of(results, task.rows), strict=True):
        format, frames, white, width, height = (
            results.arrays[name][results.content[row]]
            for name in ("format", "frames", "white", "width", "height")
        )
        if format in EXTENSIONS and frames == 1 and not (white or task.is_frame(row)):
            names[row] = stem + EXTENSIONS[format]
            originals[names[row]] = results.paths[row]
        else:
            is_large = task.is_frame(row) or int(width) * int(height) > LOSSLESS_PIXELS
            format = b"JPEG" if is_large else b"PNG"
            names[row] = stem + EXTENSIONS[format]
            sink.write(names[row], converted(row, format.decode()))
    sink.place(task.dataset.source, originals)
    return names


def _scheme(snapshot: Snapshot) -> Scheme:
    results = snapshot.results
    if not results.has_boxes:
        return Scheme([], results.classes, is_single=results.label_counts.max() <= 1)
    is_boxed = np.bincount(results.boxes.label, minlength=len(results.classes)) > 0
    # A class of boxes may also be the label of an image that has no such box.
    pairs = np.unique(results.boxes.row.astype(np.int64) * len(is_boxed) + results.boxes.label)
    in_boxes = np.bincount(pairs % len(is_boxed), minlength=len(is_boxed))
    classes = np.array(results.classes, object)
    return Scheme(
        list(classes[is_boxed | (results.class_sizes == 0)]),
        list(classes[results.class_sizes > in_boxes]),
        False,
    )


def _described(snapshot: Snapshot, rows: Rows, names: dict[int, str]) -> Iterator[TaskImage]:
    for start in range(0, len(rows), IMAGES_AT_ONCE):
        some = rows[start : start + IMAGES_AT_ONCE]
        for image, state in zip(
            views.images(snapshot, some), states_of(snapshot, some), strict=True
        ):
            faults = _box_notes(snapshot, state)
            boxes = [(Shape(*box), note) for box, note in zip(state.boxes, faults, strict=True)]
            note = " ".join(_findings(snapshot, image, state, faults)) or "No finding."
            note, path = (NOT_IN_XML.sub(" ", text) for text in (note, image.path))
            yield TaskImage(
                names[state.row], path, state.size, note, state.stamp, state.labels, boxes
            )


def _box_notes(snapshot: Snapshot, state: State) -> list[str]:
    boxes, notes = snapshot.boxes, []
    for row in state.box_rows:
        said = [FAULTS[name].title.lower() for name in fault_names(int(boxes.faults[row]))]
        if (suggested := boxes.suggested[row]) >= 0:
            said.append(f"looks like {snapshot.results.classes[suggested]}")
        notes.append(", ".join(said))
    return notes


def _findings(
    snapshot: Snapshot, image: views.Image, state: State, faults: list[str]
) -> Iterator[str]:
    if snapshot.results.has_labels and not image.annotated:
        yield "It has no annotation."
    if image.suggested_label:
        yield f"Labelled {shown(image.labels[0])}, but looks like {shown(image.suggested_label)}."
    if flags := [title(name).lower() for name in image.flags if name not in image.reasons]:
        yield f"Flagged: {listed(flags)}."
    if image.reasons:
        yield f"Left out: {listed(title(name).lower() for name in image.reasons)}."
    if image.duplicate and not image.duplicate.is_keeper:
        keeper = snapshot.results.paths[snapshot.results.row_of(image.duplicate.keeper_id)]
        yield f"A copy of {shown(keeper)}."
    if image.label_conflict:
        yield "A copy of it is annotated otherwise."
    if image.leaked:
        yield "Its source is also in another split."
    if image.reference_match:
        yield "It is in the other dataset."
    faulty = [(at, box) for at, box in enumerate(state.boxes) if faults[at]]
    for at, (label, (left, top, *_)) in faulty[:NOTED_BOXES]:
        yield f"Box {at + 1} ({shown(label)} at {left:.0f}, {top:.0f}): {faults[at]}."
    if faulty[NOTED_BOXES:]:
        yield f"More boxes with faults: {len(faulty) - NOTED_BOXES:,}."
    if tags := [tag for tag in image.tags if f"tag:{tag}" not in image.reasons]:
        yield f"Tagged {listed(tags)}."
