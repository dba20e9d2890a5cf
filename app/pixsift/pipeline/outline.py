"""How a dataset's layout was read, folder by folder and with examples, for the Labels page."""

import numpy as np

from pixsift.annotations import SPLITS, Annotations
from pixsift.annotations.lookup import Images
from pixsift.review.results import shown
from pixsift.review.scan_facts import Folder, LabelFile, Layout

# The largest folders and the first files stand for the rest.
LISTED = 40
NAMED_CLASSES, NAMED_FILES = 3, 4
KINDS = {
    "coco": "COCO JSON",
    "cvat": "CVAT XML",
    "labelme": "LabelMe",
    "list": "A list",
    "split list": "An image on each line",
    "yolo list": "An image on each line",
    "yolo config": "YOLO's classes and splits",
    "plain": "Names of classes",
}
UNREAD = "Not read. It may name images, and is exported as it is."


def outline(annotations: Annotations) -> Layout:
    images, masks = Images(annotations.paths), Images(annotations.masks)
    groups = [(_images, *item) for item in images.in_folder.items()]
    groups += [(_masks, *item) for item in masks.in_folder.items()]
    largest = sorted(groups, key=lambda group: -len(group[2]))[:LISTED]
    kinds, readings = annotations.documents, annotations.readings
    files = [
        LabelFile(shown(p), ": ".join(filter(None, [KINDS[kind], readings.get(p)])), kind == "list")
        for p, kind in list(kinds.items())[:LISTED]
    ]
    return Layout(
        format=annotations.format,
        folders_are_classes=annotations.folders_are_classes,
        summary=annotations.summary,
        classes=annotations.classes,
        unused_classes=annotations.unused_classes,
        box_count=len(annotations.box_classes),
        mask_count=len(annotations.masks),
        has_sidecars=bool(annotations.is_sidecar.any() or annotations.captions.any()),
        orphans=annotations.orphans,
        orphan_count=annotations.orphan_count,
        problems=annotations.problems,
        problem_count=annotations.problem_count,
        pair_count=len(annotations.pairs),
        doubts=annotations.doubts,
        folders=[
            describe(annotations, shown(folder) or ".", rows)
            for describe, folder, rows in sorted(largest, key=lambda group: group[1])
        ],
        folder_count=len(groups),
        files=files + [LabelFile(shown(path), UNREAD) for path in annotations.unread[:LISTED]],
        file_count=len(kinds) + len(annotations.unread),
        unread=list(map(shown, annotations.unread)),
    )


def _images(annotations: Annotations, folder: str, rows: list[int]) -> Folder:
    firsts, partners = annotations.pairs.T
    is_partner = np.isin(rows, np.setdiff1d(partners, firsts))
    some = rows[:: max(1, len(rows) // 1000)]
    row = max(some, key=lambda row: (len(annotations.companions(row)), annotations.annotated[row]))
    others = {*partners[firsts == row].tolist(), *firsts[partners == row].tolist()} - {row}
    own = [*(annotations.paths[other] for other in sorted(others)), *annotations.companions(row)]
    classes = sorted({name for row in some for name in annotations.labels(row)})
    return Folder(
        folder=folder,
        count=len(rows),
        role="partner" if is_partner.all() else "image",
        splits=[SPLITS[split] for split in np.unique(annotations.split[rows]) if split],
        classes=classes[:NAMED_CLASSES] + ["…"] * (len(classes) > NAMED_CLASSES),
        example=shown(annotations.paths[row]),
        goes_with=list(map(shown, own[:NAMED_FILES])),
    )


def _masks(annotations: Annotations, folder: str, rows: list[int]) -> Folder:
    mask, paths = annotations.masks[rows[0]], annotations.companion_paths
    at = [paths.index(mask)] if mask in paths else []
    owners = annotations.companion_starts.searchsorted(at, side="right") - 1
    named = [shown(annotations.paths[row]) for row in owners]
    return Folder(folder, len(rows), "mask", [], [], shown(mask), named)
