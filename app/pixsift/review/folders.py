"""The folders inside a dataset, found without a walk over its paths."""

from dataclasses import dataclass

import numpy as np

from pixsift.arrays import Array
from pixsift.review.paths import folder_rows
from pixsift.review.results import Results


@dataclass(frozen=True)
class Folder:
    path: str
    image_count: int


def subfolders(results: Results, folder: str, limit: int) -> list[Folder]:
    """The first folders directly inside this one, each with the images in it and below it."""
    parents = [name for name in folder.split("/") if name]
    rows = folder_rows(results, folder)
    depths = results.remember("path depths", lambda: _depths(results))
    nested = rows.start + np.flatnonzero(depths[rows.start : rows.stop] > len(parents))
    found: list[Folder] = []
    place = 0
    while place < len(nested) and len(found) < limit:
        path = "/".join(results.paths[int(nested[place])].split("/")[: len(parents) + 1])
        count = len(folder_rows(results, path))
        found.append(Folder(path, count))
        place += max(count, 1)
    return found


def _depths(results: Results) -> Array:
    """How many slashes each path has."""
    joined = results.arrays["image.path"]
    slashes, ends = np.flatnonzero(joined == ord("/")), np.flatnonzero(joined == 0)
    return np.diff(np.searchsorted(slashes, ends), prepend=0).astype(np.uint16)
