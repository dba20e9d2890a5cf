"""The files of exported images: originals with their labels and masks, and files that are made."""

import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from pixsift.errors import ConflictError, ForbiddenError, UnreadableImageError
from pixsift.output.sinks import Sink
from pixsift.review.results import Rows, shown
from pixsift.review.tables import paths_of
from pixsift.services.exports.selection import Export
from pixsift.services.pictures import Pictures
from pixsift.sources.extensions import is_video
from pixsift.sources.originals import require_present
from pixsift.sources.real_paths import is_inside

Made = dict[str, Iterable[bytes]]


def made_files(export: Export, rows: Rows) -> Made:
    """By name in the export, the images whose bytes are made, and not linked or copied.

    An entry under an original's path takes its place, and its labels still come along. The bytes
    are asked for late, once, and in this order.
    """
    return _frames(export, rows) | _repaired(export, rows)


def put_dataset(sink: Sink, export: Export, with_images: bool = True) -> None:
    """The exported images in the dataset's own layout, with all its other files."""
    from pixsift.annotations import write_dataset

    kept = paths_of(export.snapshot, export.rows)
    made = made_files(export, export.rows) if with_images else {}
    # A video is exported as its frames, but its labels come along.
    originals = _Without(sink, frozenset([*made, *filter(is_video, kept)] if with_images else kept))
    root, exclude = export.dataset.root, export.scan.options["exclude"]
    write_dataset(originals, root, export.annotations, kept, export.allowed, exclude)
    _write(sink, made)


def put_images(sink: Sink, export: Export, rows: Rows) -> None:
    """Only the images, as they were scanned."""
    sink.place(export.dataset.root, paths_of(export.snapshot, _stills(export, rows)))
    _write(sink, _frames(export, rows))


def require_unchanged(export: Export) -> None:
    """Refuse if a file that `put_dataset` reads is not the one that was reviewed.

    Any write, swap or relinking moves a file's status time. Only then is an image read, to see
    whether its content is still the same.
    """
    root, annotations = export.dataset.root, export.annotations
    require_present(root)
    rows = dict(zip(paths_of(export.snapshot, export.rows), export.rows.tolist(), strict=True))
    allowed = export.allowed
    is_allowed = cache(lambda path: allowed is None or is_inside(root / path, allowed))
    for path in (*rows, *annotations.companions_of(rows), *annotations.documents):
        try:
            entry = os.lstat(f"{root}/{path}")
            # Few files are links, so most are settled by their folder.
            is_link = stat.S_ISLNK(entry.st_mode)
            if not is_allowed(path if is_link else path.rpartition("/")[0]):
                raise ForbiddenError(
                    f"{shown(path)} leads outside the allowed folders. Scan again."
                )
            if not _is_as_scanned(export, path, rows.get(path), entry):
                raise _changed(path)
        except OSError:
            raise _changed(path) from None


def _is_as_scanned(export: Export, path: str, row: int | None, entry: os.stat_result) -> bool:
    status = (export.dataset.root / path).stat() if stat.S_ISLNK(entry.st_mode) else entry
    is_untouched = max(entry.st_ctime, status.st_ctime) <= export.listed_at
    if row is None or export.is_frame(row):
        return is_untouched
    if is_untouched and status.st_size == export.snapshot.results.arrays["image.size"][row]:
        return True
    return _sha256(export.dataset.root / path) == export.content_hash(row)


@dataclass(frozen=True)
class _Without:
    """A sink that passes over some originals."""

    sink: Sink
    paths: frozenset[str]

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self.sink.write(name, chunks)

    def place(self, source: Path, paths: Iterable[str]) -> None:
        self.sink.place(source, (path for path in paths if path not in self.paths))


def _write(sink: Sink, made: Mapping[str, Iterable[bytes]]) -> None:
    for name, chunks in made.items():
        sink.write(name, chunks)


def _stills(export: Export, rows: Rows) -> Rows:
    return rows.compress(export.snapshot.results.frame_ms[rows] < 0)


def _frames(export: Export, rows: Rows) -> Made:
    results = export.snapshot.results
    by_video = defaultdict(list)
    for row in rows.compress(results.frame_ms[rows] >= 0).tolist():
        by_video[results.paths[row]].append(row)
    made: Made = {}
    for path, own in by_video.items():
        # One pass over the video, from which each file takes the next frame.
        files = _extracted(export.dataset.root, path, results.frame_ms[own].tolist())
        names = export.names(np.array(own))
        made |= {name: islice(files, 1) for name in names}
        made[names[-1]] = files  # The last runs on to the end, which closes the video.
    return made


def _repaired(export: Export, rows: Rows) -> Made:
    from pixsift.services.repairs import repaired_file

    results, codes = export.snapshot.results, export.snapshot.decisions.repair
    pictures = Pictures(export.workspace, export.dataset, results, export.allowed)
    return {
        results.paths[row]: repaired_file(pictures, row, int(codes[row]))
        for row in rows.compress(codes[rows]).tolist()
    }


def _extracted(root: Path, path: str, timestamps: list[int]) -> Iterator[bytes]:
    from pixsift.decoding.video import frame_files

    try:
        yield from frame_files(root / path, timestamps)
    except (OSError, UnreadableImageError):
        raise _changed(path) from None


def _sha256(path: Path) -> bytes | None:
    if not path.is_file():  # A pipe in its place would never end.
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _changed(path: str) -> ConflictError:
    return ConflictError(
        f"{shown(path)} has changed or gone since the last scan. Scan again, then export."
    )
