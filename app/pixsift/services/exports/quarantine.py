"""A script that moves excluded files away and back. pixsift writes it and never runs it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path

import numpy as np

from pixsift.db import images
from pixsift.errors import InvalidInputError
from pixsift.review.actions import DUPLICATE
from pixsift.review.export_columns import paths_of
from pixsift.review.layout import pair_rows
from pixsift.review.modes import LEAK
from pixsift.review.results import Mask, Rows
from pixsift.review.verdict import COPY, TAG_REASON
from pixsift.services.estimates import require_complete
from pixsift.services.exports.selection import Export
from pixsift.sources.extensions import is_video
from pixsift.unreadable import DAMAGED, NOT_READ, is_damage

# The plan takes the place of this line in the template.
PLACEHOLDER = "    # PLAN\n"
# A server hands each chunk from thread to thread, which takes far longer than making a line.
LINES_AT_ONCE = 4096


@dataclass(frozen=True)
class Removal:
    """An excluded file. Hashes are SHA-256.

    `keeper` is given for a file that goes because it is a duplicate. `companions` are the label
    files and masks that no image that stays has too.
    """

    path: str
    content_hash: bytes
    keeper: str = ""
    keeper_hash: bytes = b""
    companions: tuple[str, ...] = ()


def quarantine_chunks(export: Export) -> Iterator[bytes]:
    if not isinstance(root := export.dataset.root, Path):
        raise InvalidInputError(
            "The quarantine script moves files on a disk, and this dataset is in object storage. "
            "Export the list of what is left out, or the cleaned dataset."
        )
    if export.shards:
        raise InvalidInputError(
            "The quarantine script moves files, and these images lie in shards. "
            "Export the cleaned dataset, which is shards again, or the list of what is left out."
        )
    require_complete(export.snapshot)
    scanned_ns = int(export.listed_at * 10**9)
    # Now, so that a wrong filter is refused before the first chunk.
    excluded = export.among & ~export.snapshot.verdict.stays & ~export.snapshot.verdict.outdated
    not_read = excluded & export.snapshot.results.unreadable[NOT_READ]
    removals = _removals(export, excluded & ~_not_read_or_paired(export))
    return quarantine_script(root, scanned_ns, removals, int(not_read.sum()))


def _not_read_or_paired(export: Export) -> Mask:
    """A file that may be sound keeps the other images of its example with it."""
    results = export.snapshot.results
    alone, (firsts, partners) = results.unreadable[NOT_READ].copy(), pair_rows(results)
    alone[firsts[alone[partners]]] = True
    alone[partners[alone[firsts]]] = True
    return alone


def _removals(export: Export, excluded: Mask) -> Iterator[Removal]:
    """A video never goes. Nor can the script see that a frame is still there as a keeper."""
    snapshot, annotations = export.snapshot, export.annotations
    paths, is_frame = snapshot.results.paths, snapshot.results.frame_ms >= 0
    going, keepers = excluded.copy(), _keepers(export)
    going[going] = [not is_video(paths[row]) for row in np.flatnonzero(going).tolist()]
    going &= ~((keepers >= 0) & is_frame[keepers])
    damaged = _damaged_contents(export, going)
    going &= snapshot.results.readable | np.isin(snapshot.results.ids, list(damaged))
    needed = annotations.companions_of(paths_of(snapshot, np.flatnonzero(~going)))
    for row in np.flatnonzero(going).tolist():
        own = tuple(sorted(annotations.companions_of([paths[row]]) - needed))
        keeper = int(keepers[row])
        kept = (paths[keeper], export.content_hash(keeper)) if keeper >= 0 else ("", b"")
        content = export.content_hash(row) or damaged[int(snapshot.results.ids[row])]
        yield Removal(paths[row], content, *kept, own)


def _damaged_contents(export: Export, among: Mask) -> dict[int, bytes]:
    """By id, the hashes of the broken bytes, so that a mended file is never taken for them."""
    results, found = export.snapshot.results, {}
    ids = results.ids[among & results.unreadable[DAMAGED]].tolist()
    with export.workspace.database.read() as connection:
        for piece in images.pieces(ids):
            for row in images.with_ids(connection, piece):
                # A scan that is under way may have found other content.
                if row.content_hash and is_damage(row.error or ""):
                    found[row.id] = row.content_hash
    return found


def _keepers(export: Export) -> Rows:
    """For each image, the one that must still be there before it goes, or -1."""
    snapshot = export.snapshot
    verdict, results = snapshot.verdict, snapshot.results
    keepers = np.full(results.size, -1, np.intp)
    tagged = verdict.reasons[TAG_REASON + DUPLICATE]
    keepers[tagged] = results.rows_of(snapshot.decisions.original[tagged])
    keepers[verdict.copies.is_copy] = verdict.copies.keepers[
        snapshot.groups.of_row[verdict.copies.is_copy]
    ]
    # Two dark copies of one picture both go for being dark.
    keepers[~verdict.stays[keepers] & _goes_for_itself(export)] = -1
    return keepers


def _goes_for_itself(export: Export) -> Mask:
    as_copy = [COPY, TAG_REASON + DUPLICATE]
    if export.snapshot.fallbacks[LEAK] == "review":
        as_copy.append(LEAK)
    reasons = export.snapshot.verdict.reasons
    return np.asarray(np.any([mask for why, mask in reasons.items() if why not in as_copy], axis=0))


def quarantine_script(
    root: Path, scanned_ns: int, removals: Iterable[Removal], not_read: int = 0
) -> Iterator[bytes]:
    """The script's text. A companion counts as changed if it is newer than `scanned_ns`.

    `not_read` counts the excluded files that are left alone because they may be sound.
    """
    template = files("pixsift.output").joinpath("quarantine_script.py").read_text("utf-8")
    before, after = template.split(PLACEHOLDER)
    yield before.encode()
    yield _line([str(root.absolute()), scanned_ns, not_read])
    lines = map(_removal_line, removals)
    while chunk := b"".join(islice(lines, LINES_AT_ONCE)):
        yield chunk
    yield after.encode()


def _removal_line(one: Removal) -> bytes:
    hashes = one.content_hash.hex(), one.keeper_hash.hex()
    return _line([one.path, hashes[0], one.keeper, hashes[1], one.companions])


def _line(values: list[object]) -> bytes:
    """JSON inside a string literal: whatever a name holds, it is never code."""
    return f"    {json.dumps(values)!a},\n".encode()
