"""A dataset's annotations: read with the listing, and lined up with the images."""

from dataclasses import replace

import numpy as np

from pixsift.analysis.corpus import HasColumns, required
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, group
from pixsift.annotations import (
    Annotations,
    annotations_stamp,
    read_annotations,
    still_skipped,
)
from pixsift.arrays import Columns
from pixsift.jobs.work import Work
from pixsift.pipeline.box_columns import box_columns
from pixsift.pipeline.label_columns import annotation_rows, label_columns, link_columns, variants
from pixsift.pipeline.outline import outline
from pixsift.pipeline.ultralytics_images import image_problems
from pixsift.review.results import ANNOTATIONS
from pixsift.review.scan_facts import Layout
from pixsift.services.labels import choice_of
from pixsift.sources.folders import Listing

NAMED_BACKUPS = 5
# A backup is a folder that looked like a class, but holds little except copies from the others.
# One image that is also in another folder is a label conflict, and no sign of a backup.
FEWEST_IMAGES = 2
# The share of a backup's pictures that may be its own, or copies that were not found.
STRAYS = 0.05


def annotate(work: Work, listing: Listing, reread: bool) -> tuple[Listing, str, int]:
    """The listing without masks, the annotations' stamp, and their number of classes."""
    choice = choice_of(work.options)
    # A video's frames take the class and the split of its folder.
    pictured = replace(listing, files=sorted([*listing.files, *listing.videos]))
    stamp = annotations_stamp(pictured, choice)
    if not reread and work.published_facts().labels_stamp == stamp:
        with work.workspace.database.read() as connection:
            block = work.published(connection, ANNOTATIONS)
        assert block is not None
        stored = block.tobytes()
        annotations = Annotations.from_bytes(stored)
    else:
        annotations = read_annotations(work.dataset.source, pictured, choice)
        stored = annotations.to_bytes()
    work.save_whole("stage", 0, {ANNOTATIONS: np.frombuffer(stored, np.uint8)})
    masks = set(annotations.masks)
    images = replace(
        listing,
        files=[file for file in listing.files if file.path not in masks],
        skipped=still_skipped(listing, annotations),
    )
    return images, stamp, len(annotations.classes)


def gathered(work: Work, columns: Columns) -> Columns:
    """The images' labels and splits, for the whole-set steps."""
    with work.workspace.database.read() as connection:
        ((_, stored),) = work.blocks(connection, "stage").named(ANNOTATIONS)
    annotations = Annotations.from_bytes(stored.tobytes())
    rows = annotation_rows(annotations, columns)
    return label_columns(annotations, rows) | {"annotation_row": rows}


def published(work: Work, corpus: HasColumns, arrays: Columns) -> tuple[Columns, Layout]:
    """What the annotations add to these results, now that the copies are known."""
    stored, rows = required(corpus, ANNOTATIONS), required(corpus, "annotation_row")
    annotations = Annotations.from_bytes(stored.tobytes())
    columns = label_columns(annotations, rows)
    is_guess = annotations.folders_are_classes and work.options.folders_are_classes is None
    is_guess = is_guess and not work.options.class_names
    if is_guess and not annotations.split.any() and (backups := _backup_classes(arrays, columns)):
        annotations = _without_classes(annotations, backups)
        columns = label_columns(annotations, rows)
    if columns:
        columns["image.variant"] = variants(annotations, rows, arrays, work.dataset.source)
    has_pictures = len(arrays["content_hash"]) > 0
    if len(annotations.box_classes):
        turns = required(corpus, "orientation") if has_pictures else np.zeros(0, np.int8)
        columns |= box_columns(annotations, rows, arrays, turns)
    columns |= link_columns(annotations, rows) | {ANNOTATIONS: stored}
    layout = outline(annotations)
    if has_pictures and "yolo config" in annotations.documents.values():
        more = list(image_problems(arrays, required(corpus, "ends_oddly")))
        problems, count = layout.problems + more, layout.problem_count + len(more)
        layout = replace(layout, problems=problems, problem_count=count)
    return columns, layout


def _backup_classes(arrays: Columns, labels: Columns) -> list[int]:
    """The largest go first, so that the classes which a backup repeats are still classes."""
    content = arrays["image.content"][labels["label_row"]]
    classes, content = labels["label_id"][content >= 0].astype(np.int64), content[content >= 0]
    if not len(content):
        return []
    count = len(arrays["content_hash"])
    anchor = group(arrays, count, DEFAULT_STRENGTH).anchor[content]
    sizes = np.bincount(classes)
    pairs = np.unique(classes * count + np.where(anchor >= 0, anchor, content))
    classes, pictures = np.divmod(pairs, count)
    holders, found = np.bincount(pictures), []
    mostly_copied = np.bincount(classes, holders[pictures] == 1) <= STRAYS * np.bincount(classes)
    suspects = np.flatnonzero(mostly_copied & (sizes >= FEWEST_IMAGES))
    for at in sorted(suspects.tolist(), key=lambda at: (-sizes[at], -at)):
        own = pictures[slice(*classes.searchsorted([at, at + 1]))]
        if (holders[own] == 1).mean() <= STRAYS:
            holders[own] -= 1
            found.append(at)
    return found


def _without_classes(annotations: Annotations, dropped: list[int]) -> Annotations:
    """A single class that is left over is no class either."""
    kept = ~np.isin(annotations.label_ids, dropped)
    kept &= len(np.unique(annotations.label_ids[kept])) > 1
    starts = np.append(0, np.cumsum(kept))[annotations.label_starts]
    ids = annotations.label_ids[kept]
    names = [annotations.classes[at] for at in dropped]
    listed = ", ".join(names[:NAMED_BACKUPS]) + (" and more" if names[NAMED_BACKUPS:] else "")
    lead = "Class folders, apart from those that" if len(ids) else "No labels: some folders"
    return replace(
        annotations,
        annotated=np.diff(starts) > 0,
        label_starts=starts,
        label_ids=ids,
        folders_are_classes=bool(len(ids)),
        summary=f"{lead} only hold copies from the others: {listed}.",
    )
