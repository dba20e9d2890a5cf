"""How a folder's files differ from the images that are known of it."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple, Self

from pixsift.db.images import FIRST_FRAME, STILL, VIDEO, ImageRow
from pixsift.sources.extensions import is_video
from pixsift.sources.folders import ListedFile, Listing
from pixsift.sources.source import storable

Values = dict[str, Any]
HashesOf = Callable[[Sequence[ListedFile]], Iterable[bytes | None]]


@dataclass(frozen=True)
class Differences:
    added: Iterable[Values]
    updated: list[Values]  # changed, moved or back again
    gone: list[Values]
    frames: dict[int, tuple[bytes, Values]]  # by video: where they are, and what changes
    compared: int  # files that were read only to see whether they had changed


class _Identity(NamedTuple):
    content: bytes
    inode: int | None
    folder: bytes
    name: bytes

    @classmethod
    def of(cls, content: bytes, inode: int | None, path: bytes) -> Self:
        folder, _, name = path.rpartition(b"/")
        return cls(content, inode, folder, name)


def differences(
    known: Iterable[ImageRow], listing: Listing, hashes_of: HashesOf, reread: bool = False
) -> Differences:
    """`known` is read once, and only the rows that differ are held.

    As in git, a file with its old size is compared by content if one of its times or its inode is
    new. With `reread`, every file is.
    """
    new = {os.fsencode(file.path): file for file in chain(listing.files, listing.videos)}
    unlisted = tuple(os.fsencode(f"{folder}/") for folder in listing.unlisted)
    absent, updated = [], []
    changed: dict[ImageRow, ListedFile] = {}
    touched: dict[ImageRow, ListedFile] = {}
    for row in known:
        if row.frame >= FIRST_FRAME:
            continue
        if (file := new.pop(row.path, None)) is None:
            if not row.path.startswith(unlisted):
                absent.append(row)
        elif row.size != file.size:
            changed[row] = file
        elif reread or (row.mtime_ns, row.ctime_ns, row.inode) != (
            storable(file.mtime_ns),
            storable(file.ctime_ns),
            storable(file.inode),
        ):
            # A video is hashed when it is cut again.
            (touched if row.content_hash and row.frame != VIDEO else changed)[row] = file
        elif row.missing or row.is_link != file.is_link:
            updated.append(_update(row, file))
    for (row, file), found in zip(touched.items(), hashes_of([*touched.values()]), strict=True):
        if found != row.content_hash:
            changed[row] = file
        else:  # What could not be read gets another try.
            updated.append(_update(row, file) | ({"batch": None} if row.error else {}))
    replaced = [row for row in changed if row.frame != VIDEO]
    rewritten = map(changed.__getitem__, replaced)
    moves = _moves([*absent, *replaced], chain(new.values(), rewritten), hashes_of)
    moved = set(moves.values())
    arrived = list(new.values())
    for row, file in changed.items():
        if row in moves or file in moved:
            updated.append(_set_aside(row, file))
            arrived.append(file)
            absent.append(row)
        else:
            updated.append(_update(row, file) | {"batch": None})
    gone = [row for row in absent if not row.missing and row not in moves]
    following: list[tuple[ImageRow, Values]] = [(row, {"missing": True}) for row in gone]
    following += [(row, {"path": os.fsencode(file.path)}) for row, file in moves.items()]
    return Differences(
        added=(_values(file) for file in arrived if file not in moved),
        updated=updated + [_update(row, file) for row, file in moves.items()],
        gone=[{"image_id": row.id, "missing": True} for row in gone],
        frames={row.id: (row.path, values) for row, values in following if row.frame == VIDEO},
        compared=len(touched),
    )


def _moves(
    absent: list[ImageRow], new: Iterable[ListedFile], hashes_of: HashesOf
) -> dict[ImageRow, ListedFile]:
    """A new or rewritten file takes over an image that has lost the same content.

    Identical files are told apart by inode, name or folder where that can be done, and are else
    paired in order, those that went missing last coming first.
    """
    rows = {
        row: _Identity.of(row.content_hash, row.inode, row.path)
        for row in sorted(absent, key=lambda row: (row.missing, row.path))
        if row.content_hash
    }
    sizes = {row.size for row in rows}
    alike = sorted((file for file in new if file.size in sizes), key=attrgetter("path"))
    files = {
        file: _Identity.of(found, storable(file.inode), os.fsencode(file.path))
        for file, found in zip(alike, hashes_of(alike), strict=True)
        if found
    }
    moves = {}
    for clues in (("inode", "name"), ("inode",), ("name",), ("folder",), ()):
        key = attrgetter("content", *clues)
        files_by_key = _by_key(files, key)
        for shared, same in _by_key(rows, key).items():
            for row, file in zip(same, files_by_key[shared], strict=False):
                moves[row] = file
                del rows[row], files[file]
    return moves


def _by_key(
    identities: Mapping[Any, _Identity], key: Callable[[_Identity], Hashable]
) -> defaultdict[Hashable, list[Any]]:
    found = defaultdict(list)
    for item, identity in identities.items():
        found[key(identity)].append(item)
    return found


def _values(file: ListedFile) -> Values:
    return file._asdict() | {
        "path": os.fsencode(file.path),
        "mtime_ns": storable(file.mtime_ns),
        "ctime_ns": storable(file.ctime_ns),
        "inode": storable(file.inode),
        "frame": VIDEO if is_video(file.path) else STILL,
    }


def _update(row: ImageRow, file: ListedFile) -> Values:
    """A video is cut again, which brings its frames in line and reads none that it need not."""
    batch = None if row.frame == VIDEO else row.batch
    return _values(file) | {"image_id": row.id, "missing": False, "batch": batch}


def _set_aside(row: ImageRow, file: ListedFile) -> Values:
    """Free the row's path for the picture that now has it, as when files are renumbered."""
    no_such_path = b"\0%d/%b" % (row.id, row.path)
    return _update(row, file) | {"path": no_such_path, "size": row.size, "missing": True}
