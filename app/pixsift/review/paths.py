"""Finding images by their paths, in a folder or by a text, and the folders themselves."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from pixsift.arrays import Array
from pixsift.review.results import Mask, Results, shown

# Paging and tagging repeat a search. Each that is kept costs a byte for every image.
RECENT_SEARCHES = 16
# So many paths are searched as one text, and one by one only if it has a match.
PIECE_ROWS = 2048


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


def paths_with(results: Results, text: str) -> Mask:
    search = results.remember("recent path searches", _remembering_search)
    return search(results, _folded(text))


def _remembering_search() -> Callable[[Results, str], Mask]:
    """The results are no part of the key, since a cycle would keep them after a rescan."""
    return cached(LRUCache(RECENT_SEARCHES), key=lambda _, text: text, lock=Lock())(_search)


def _search(results: Results, text: str) -> Mask:
    """The folded paths wait as arrays, which a server can page out, and not as a list."""
    folded = results.remember("folded paths", lambda: _folded_paths(results))
    pieces = results.remember("pieces of folded paths", lambda: _piece_ends(folded))
    found = np.zeros(results.size, bool)
    for number, (start, end) in enumerate(pairwise([0, *pieces.tolist()])):
        if text in (piece := str(folded[start:end].data, "utf-8")):
            hits = bytes([text in path for path in piece.split("\0")[:-1]])
            found[number * PIECE_ROWS :][:PIECE_ROWS] = np.frombuffer(hits, bool)
    return found


def _folded_paths(results: Results) -> Array:
    as_shown = shown("\0".join([*results.paths, ""]))
    return np.frombuffer(_folded(as_shown).encode(), np.uint8)


def _piece_ends(joined: Array) -> Array:
    ends = np.flatnonzero(joined == 0) + 1
    return np.union1d(ends[PIECE_ROWS - 1 :: PIECE_ROWS], ends[-1:])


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
