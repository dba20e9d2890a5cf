"""Which of several links to one picture to keep, where one may lead through another."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from pixsift.arrays import Array, Columns
from pixsift.review.results import split_texts

# Linux follows no longer chain.
MOST_HOPS = 40


def removable_links(root: Path, columns: Columns) -> Array:
    """Where a picture is there only as links, those nearest to its file count as the file."""
    is_link, content = columns["image.is_link"].copy(), columns["image.content"] + 1
    links, copies = np.bincount(content, is_link)[content], np.bincount(content)[content]
    rows = np.flatnonzero((links == copies) & (copies > 1) & (content > 0))
    if len(rows):
        paths = split_texts(columns["image.path"])
        lengths = np.array([hops(root / paths[row]) for row in rows.tolist()])
        fewest = np.full(content.max() + 1, MOST_HOPS)
        np.minimum.at(fewest, content[rows], lengths)
        is_link[rows] = lengths > fewest[content[rows]]
    # A link that leads to none of the dataset's own files puts none of them at risk.
    if len(mixed := np.flatnonzero((links > 0) & (links < copies) & (content > 0)).tolist()):
        paths = split_texts(columns["image.path"])
        real = {row: os.path.realpath(root / paths[row]) for row in mixed}
        files = {real[row] for row in mixed if not is_link[row]}
        is_link[mixed] &= np.array([real[row] in files for row in mixed])
    return is_link


def hops(path: Path) -> int:
    count = 0
    with suppress(OSError):  # It is no link.
        while count < MOST_HOPS:
            path, count = path.parent / path.readlink(), count + 1
    return count
