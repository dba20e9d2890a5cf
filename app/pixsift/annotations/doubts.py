"""Whether labels or splits may be wrong or missing, so that no copy can be chosen."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from pixsift.annotations.draft import Draft, Messages, merged
from pixsift.annotations.sources import Sources
from pixsift.annotations.text import (
    LEGACY_ENCODINGS,
    BrokenFileError,
    Text,
    read_bytes,
    shown,
)
from pixsift.sources.source import Source

# With this share of the images in a split, a file that was not understood is not needed for it.
SPLIT_SHARE = 0.9
NOT_ASCII = re.compile(r"\w{0,30}[^\0-\x7f]+\w*")


def find_doubts(
    sources: Sources, rest: Draft, columns: dict[str, Any], by_folder: bool, problems: Messages
) -> list[str]:
    """A file that was not understood counts only where nothing else gives what it may hold."""
    drafts = sources.trusted() + ([] if sources.choice.format else [rest])
    doubts = merged(draft.doubts for draft in drafts)
    described = np.diff(np.append(0, np.cumsum(columns["is_sidecar"]))[columns["companion_starts"]])
    known = (described > 0) | (columns["captions"] > 0) | (columns["annotated"] & (not by_folder))
    lacks_labels = 2 * known.sum() < len(known)
    lacks_splits = np.count_nonzero(columns["split"]) < SPLIT_SHARE * len(known)
    for draft in drafts:
        for path, cause, of_labels, of_splits, beyond_classes in draft.suspicions:
            needs_labels = lacks_labels and (beyond_classes or not by_folder)
            if (of_labels and needs_labels) or (of_splits and lacks_splits):
                problems.add(f"{path}: {cause}")
                doubts.add(f"{path}: {cause}")
    return [] if sources.choice.trust_layout else doubts.first


def report_encodings(
    source: Source,
    files: Iterable[str],
    columns: dict[str, Any],
    lost: list[str],
    problems: Messages,
) -> None:
    """Says so where a class, or a name that means no image, may have been given wrong letters."""
    odd = [at for at, name in enumerate(columns["classes"]) if not name.isascii()]
    if not odd and all(map(str.isascii, lost)):
        return
    labels, firsts = np.unique(columns["label_ids"], return_index=True)
    rows = columns["label_starts"].searchsorted(firsts[np.isin(labels, odd)], side="right") - 1
    starts, paths = columns["companion_starts"], columns["companion_paths"]
    own = (path for row in rows for path in paths[starts[row] : starts[row + 1]])
    for path in dict.fromkeys([*files, *own]):
        with suppress(BrokenFileError, UnicodeError, StopIteration):
            text = Text.of(data := read_bytes(source, path))
            if text.encoding in LEGACY_ENCODINGS:
                data.decode("cp932" if text.encoding == "cp1252" else "cp1252")  # Or it is clear.
                word = next(NOT_ASCII.finditer(text.text))[0]
                problems.add(
                    f"{path}: it is not UTF-8, and fits both Shift-JIS and Windows-1252. It was "
                    f"read as having {shown(word)}. If that is wrong, save it as UTF-8."
                )
