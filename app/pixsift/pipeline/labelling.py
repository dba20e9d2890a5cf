"""A dataset's annotations: read with the listing, and lined up with the images at the end."""

import json
from dataclasses import replace
from typing import Any, cast

import numpy as np

from pixsift.annotations import (
    Annotations,
    Choice,
    Format,
    annotations_stamp,
    read_annotations,
    still_skipped,
)
from pixsift.arrays import Columns
from pixsift.jobs.scan_options import ScanOptions
from pixsift.jobs.work import Work
from pixsift.pipeline.backups import backup_classes, without_classes
from pixsift.pipeline.label_columns import label_columns, link_columns
from pixsift.pipeline.outline import outline
from pixsift.review.results import ANNOTATIONS, shown
from pixsift.sources.folders import Listing

NAMED_BACKUPS = 5


def annotate(work: Work, listing: Listing) -> tuple[Listing, dict[str, Any]]:
    """The listing without masks, and notes for the scan. Unchanged files are not read again."""
    choice = _choice(work.options)
    # A video's frames take the class and the split of its folder.
    pictured = replace(listing, files=sorted([*listing.files, *listing.videos]))
    stamp = annotations_stamp(pictured, choice)
    if not work.job.payload.get("reread") and (stored := _published(work, stamp)):
        annotations = Annotations.from_bytes(stored)
    else:
        annotations = read_annotations(work.dataset.root, pictured, choice)
        stored = annotations.to_bytes()
    work.save_whole("stage", 0, {ANNOTATIONS: np.frombuffer(stored, np.uint8)})
    masks = set(annotations.masks)
    images = replace(
        listing,
        files=[file for file in listing.files if file.path not in masks],
        skipped=still_skipped(listing, annotations),
    )
    return images, {"labels_stamp": stamp, "classes": len(annotations.classes) or None}


def lined_up(work: Work, arrays: Columns) -> tuple[Columns, dict[str, Any]]:
    """The columns and the notes that the annotations add to these results."""
    with work.workspace.database.read() as connection:
        stored = dict(work.blocks(connection, "stage").named(ANNOTATIONS))
    if not stored:
        return {}, {}
    annotations = Annotations.from_bytes(stored[0].tobytes())
    noted = ("format", "folders_are_classes", "summary", "classes", "orphans", "problems")
    notes = {name: getattr(annotations, name) for name in (*noted, "orphan_count", "problem_count")}
    notes |= {"box_count": len(annotations.box_classes), "mask_count": len(annotations.masks)}
    notes["has_sidecars"] = bool(annotations.is_sidecar.any() or annotations.captions.any())
    notes["pair_count"] = len(annotations.pairs)
    columns = label_columns(annotations, arrays, work.dataset.root)
    is_guess = annotations.folders_are_classes and work.options.folders_are_classes is None
    is_guess = is_guess and not work.options.class_names
    if is_guess and not annotations.split.any() and (backups := backup_classes(arrays, columns)):
        annotations = without_classes(annotations, backups)
        columns = label_columns(annotations, arrays, work.dataset.root)
        names = [annotations.classes[at] for at in backups]
        notes |= _about_backups(names, bool(annotations.annotated.any()))
    notes |= outline(annotations) | {"doubts": annotations.doubts}
    notes["unread"] = list(map(shown, annotations.unread))
    columns |= link_columns(annotations, arrays) | {ANNOTATIONS: stored[0]}
    return columns, {"labels": notes, "labels_stamp": work.scan.notes.get("labels_stamp")}


def _choice(options: ScanOptions) -> Choice:
    return Choice(
        cast(Format | None, options.labels),
        options.folders_are_classes,
        options.label_column,
        options.splits,
        options.class_names,
        options.roles,
        options.trust_layout,
    )


def _about_backups(names: list[str], has_classes: bool) -> dict[str, Any]:
    listed = ", ".join(names[:NAMED_BACKUPS]) + (" and more" if names[NAMED_BACKUPS:] else "")
    lead = "Class folders, apart from those that" if has_classes else "No labels: some folders"
    summary = f"{lead} only hold copies from the others: {listed}."
    return {"summary": summary, "folders_are_classes": has_classes}


def _published(work: Work, stamp: str) -> bytes | None:
    """The annotations of the last results, if they were read from these same files."""
    last = work.dataset.results_scan_id or 0
    with work.workspace.database.read() as connection:
        blocks = work.blocks(connection, "result")
        notes = dict(blocks.named("notes")).get(last)
        if notes is None or json.loads(notes.tobytes()).get("labels_stamp") != stamp:
            return None
        return dict(blocks.named(ANNOTATIONS))[last].tobytes()
