"""Folders that looked like classes, but hold little except copies from the other folders."""

from dataclasses import replace

import numpy as np

from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, group
from pixsift.annotations import Annotations
from pixsift.arrays import Columns

# One image that is also in another folder is a label conflict, and no sign of a backup.
FEWEST_IMAGES = 2
# The share of a backup's pictures that may be its own, or copies that were not found.
STRAYS = 0.05


def backup_classes(arrays: Columns, labels: Columns) -> list[int]:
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


def without_classes(annotations: Annotations, dropped: list[int]) -> Annotations:
    """A single class that is left over is no class either."""
    kept = ~np.isin(annotations.label_ids, dropped)
    kept &= len(np.unique(annotations.label_ids[kept])) > 1
    starts = np.append(0, np.cumsum(kept))[annotations.label_starts]
    ids = annotations.label_ids[kept]
    return replace(annotations, annotated=np.diff(starts) > 0, label_starts=starts, label_ids=ids)
