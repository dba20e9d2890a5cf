"""How a dataset's layout was read, folder by folder and with examples, for the Labels page."""

from typing import Any

import numpy as np

from pixsift.annotations import SPLITS, Annotations
from pixsift.annotations.lookup import Images
from pixsift.review.results import shown

# The largest folders and the first files stand for the rest.
LISTED = 40
NAMED_CLASSES, NAMED_FILES = 3, 4
KINDS = {
    "coco": "COCO JSON",
    "cvat": "CVAT XML",
    "list": "A list",
    "split list": "An image on each line",
    "yolo list": "An image on each line",
    "yolo config": "YOLO's classes and splits",
    "plain": "Names of classes",
}


def outline(annotations: Annotations) -> dict[str, Any]:
    images, masks = Images(annotations.paths), Images(annotations.masks)
    groups = [("image", *item) for item in images.in_folder.items()]
    groups += [("mask", *item) for item in masks.in_folder.items()]
    largest = sorted(groups, key=lambda group: -len(group[2]))[:LISTED]
    folders = [
        {"folder": shown(folder) or ".", "count": len(rows)}
        | (_masks if role == "mask" else _images)(annotations, rows)
        for role, folder, rows in sorted(largest, key=lambda group: group[1])
    ]
    kinds, readings = annotations.documents, annotations.readings
    files = [
        {"path": shown(path), "read_as": ": ".join(filter(None, [KINDS[kind], readings.get(path)]))}
        | {"is_table": kind == "list"}
        for path, kind in list(kinds.items())[:LISTED]
    ]
    unread = "Not read. It may name images, and is exported as it is."
    files += [{"path": shown(path), "read_as": unread} for path in annotations.unread[:LISTED]]
    counts = {"folder_count": len(groups), "file_count": len(kinds) + len(annotations.unread)}
    return {"folders": folders, "files": files} | counts


def _images(annotations: Annotations, rows: list[int]) -> dict[str, Any]:
    firsts, partners = annotations.pairs.T
    is_partner = np.isin(rows, np.setdiff1d(partners, firsts))
    some = rows[:: max(1, len(rows) // 1000)]
    row = max(some, key=lambda row: (len(annotations.companions(row)), annotations.annotated[row]))
    others = {*partners[firsts == row].tolist(), *firsts[partners == row].tolist()} - {row}
    own = [*(annotations.paths[other] for other in sorted(others)), *annotations.companions(row)]
    classes = sorted({name for row in some for name in annotations.labels(row)})
    return {
        "role": "partner" if is_partner.all() else "image",
        "splits": [SPLITS[split] for split in np.unique(annotations.split[rows]) if split],
        "classes": classes[:NAMED_CLASSES] + ["…"] * (len(classes) > NAMED_CLASSES),
        "example": shown(annotations.paths[row]),
        "goes_with": list(map(shown, own[:NAMED_FILES])),
    }


def _masks(annotations: Annotations, places: list[int]) -> dict[str, Any]:
    mask, paths = annotations.masks[places[0]], annotations.companion_paths
    at = [paths.index(mask)] if mask in paths else []
    rows = annotations.companion_starts.searchsorted(at, side="right") - 1
    owners = [shown(annotations.paths[row]) for row in rows]
    return {
        "role": "mask",
        "splits": [],
        "classes": [],
        "example": shown(mask),
        "goes_with": owners,
    }
