"""Finding images by their paths, in a folder or by a text, and the folders themselves."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pixsift.arrays import Array
from pixsift.review.results import Mask, Results, shown

# Paging and tagging repeat a search. Each that is kept costs a byte for every image.
RECENT_SEARCHES = 16


def folder_rows(results: Results, folder: str) -> range:
    """Rows are sorted by the bytes of their paths, so a folder's lie together."""
    typed = os.fsencode(folder.strip("/"))
    # `shown` writes a byte that is not text as \xNN.
    odd = re.sub(rb"\\x([89a-f][0-9a-f])", lambda found: bytes([int(found[1], 16)]), typed)
    return _rows_below(results, typed) or _rows_below(results, odd)


def _rows_below(results: Results, prefix: bytes) -> range:
    if not prefix:
        return range(results.size)
    # "0" is the byte that follows "/".
    start, stop = (
        bisect_left(results.paths, prefix + end, key=os.fsencode) for end in (b"/", b"0")
    )
    return range(start, stop)


def row_at(results: Results, path: str) -> int | None:
    """The first row of that file, if the results have it."""
    row = bisect_left(results.paths, os.fsencode(path), key=os.fsencode)
    return row if results.paths[row : row + 1] == [path] else None


def in_folder(results: Results, folder: str) -> Mask:
    mask, rows = np.zeros(results.size, bool), folder_rows(results, folder)
    mask[rows.start : rows.stop] = True
    return mask


def path_search(results: Results) -> Callable[[str], Mask]:
    """Tells which paths hold a text."""

    def prepare() -> Callable[[str], Mask]:
        folded = _folded(shown("\0".join(results.paths))).split("\0")
        # A path that folding leaves as it was is not kept twice.
        paths = [own if own == new else new for own, new in zip(results.paths, folded, strict=True)]

        @lru_cache(RECENT_SEARCHES)
        def search(typed: str) -> Mask:
            text = _folded(typed)
            return np.frombuffer(bytes([text in path for path in paths]), bool)

        return search

    return results.remember("path search", prepare)


def _folded(text: str) -> str:
    """macOS stores an accent apart from its letter, and a keyboard types the two as one."""
    return unicodedata.normalize("NFC", text.casefold())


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
