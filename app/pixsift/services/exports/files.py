"""The files of exported images: originals with their labels and masks, and files that are made."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from pixsift.errors import ConflictError, ForbiddenError, UnreadableImageError
from pixsift.output.sinks import Originals, Sink, by_name
from pixsift.review.export_columns import paths_of
from pixsift.review.results import Rows, shown
from pixsift.services.exports.box_edits import layout_choice, with_box_edits
from pixsift.services.exports.selection import Export
from pixsift.services.pictures import Pictures
from pixsift.sources.extensions import is_video
from pixsift.sources.hashes import file_hash, hashes_of, is_from
from pixsift.sources.source import Source, SourceFile, Version

if TYPE_CHECKING:
    from pixsift.annotations.export import Contents

# By name, the files whose bytes are made. They are asked for late, once, and in this order.
Made = dict[str, Iterable[bytes]]


def put_dataset(sink: Sink, export: Export, with_images: bool = True) -> list[str] | None:
    """The exported images in the dataset's own layout, with all its other files.

    If some have another split or class, it returns where each of them lies.
    """
    from pixsift.output.shards.packing import packed

    if not with_images:  # A shard's labels then come as plain files.
        return _put_files(sink, export, with_images)
    shards = export.dataset.source, export.annotations.paths, export.allowed
    with packed(sink, *shards, export.resplit.is_asked) as files:
        return _put_files(files, export, with_images)


def _put_files(sink: Sink, export: Export, with_images: bool) -> list[str] | None:
    from pixsift.annotations import contents_of, write_dataset

    kept, names = paths_of(export.snapshot, export.rows), export.names(export.rows)
    # An original that is made anew takes its place. A video is exported as its frames.
    made = _frames(export, export.rows) | _repaired(export, export.rows) if with_images else {}
    edited, source, annotations = with_box_edits(sink, export, kept)
    originals = _Without(
        edited, frozenset([*made, *filter(is_video, kept)] if with_images else kept)
    )
    taken = source, annotations, kept, export.allowed, export.scan.options["exclude"]
    if not (kept and (export.resplit.is_asked or export.written_labels)):
        write_dataset(originals, *taken)
        _write(sink, made)
        return None
    moved = _put_rearranged(originals, export, contents_of(*taken), kept)
    files = [new + name[len(old) :] for old, new, name in zip(kept, moved, names, strict=True)]
    file_of = dict(zip(names, files, strict=True))
    _write(sink, {file_of[name]: chunks for name, chunks in made.items()})
    return files


def _put_rearranged(sink: Sink, export: Export, contents: "Contents", kept: list[str]) -> list[str]:
    from pixsift.annotations.placement import Placement
    from pixsift.annotations.rearranging import rearranged

    labels = (export.written_labels.get(row, "") for row in export.rows.tolist())
    placements = list(map(Placement, kept, export.splits.split[export.rows].tolist(), labels))
    distinct = list(dict.fromkeys(placements))
    found = rearranged(contents, distinct, layout_choice(export), export.resplit.is_asked)
    sink.place(contents.source, dict(sorted(found.placed.items())))
    _write(sink, {name: [data] for name, data in found.written.items()})
    return [found.targets[each][each.path] for each in placements]


def put_images(sink: Sink, export: Export, rows: Rows) -> None:
    """Only the images, as they were scanned."""
    sink.place(export.dataset.source, paths_of(export.snapshot, _stills(export, rows)))
    _write(sink, _frames(export, rows))


def require_unchanged(export: Export) -> None:
    """Refuse if a file that `put_dataset` reads is not the one that was reviewed.

    Any write, swap or relinking moves a file's status time. Only then is an image read, to see
    whether its content is still the same.
    """
    source, annotations, rows = export.dataset.source, export.annotations, _rows_by_path(export)
    source.require_present()
    is_allowed = cache(lambda path: source.is_within(path, export.allowed))
    paths = [*rows, *annotations.companions_of(rows), *annotations.documents]
    for path, version in zip(paths, source.versions(paths), strict=True):
        # Few files are links, so most are settled by their folder.
        if not is_allowed(path.rpartition("/")[0] if version and not version.linked_ns else path):
            raise ForbiddenError(f"{shown(path)} leads outside the allowed folders. Scan again.")
        if not (version and _is_as_scanned(export, path, rows.get(path), version)):
            raise _changed(path)


def require_same_content(export: Export, only_remade: bool = False) -> None:
    """Read every image and video that the export is made from, or only videos and members."""
    is_member = export.dataset.source.is_member
    paths = [p for p in _rows_by_path(export) if not only_remade or is_video(p) or is_member(p)]
    check = content_check(export)
    for path, found in zip(paths, hashes_of(export.dataset.source, paths), strict=True):
        check(path, found or b"")


def content_check(export: Export) -> Callable[[str, bytes], None]:
    """Takes a file's path and hash, and refuses an image that is not the one that was reviewed."""
    rows = _rows_by_path(export)

    def check(path: str, found: bytes) -> None:
        if (row := rows.get(path)) is None:
            return
        scanned = export.content_hash(row)
        if not (is_from(scanned, found) if export.is_frame(row) else scanned == found):
            raise ConflictError(
                f"{shown(path)} has changed or gone since it was read. Scan again with a full "
                "re-read, then export."
            )

    return check


def _rows_by_path(export: Export) -> dict[str, int]:
    return dict(zip(paths_of(export.snapshot, export.rows), export.rows.tolist(), strict=True))


def _is_as_scanned(export: Export, path: str, row: int | None, version: Version) -> bool:
    is_untouched = max(version.linked_ns, version.ctime_ns) / 10**9 <= export.listed_at
    if row is None or export.is_frame(row):
        return is_untouched
    if is_untouched and version.size == export.snapshot.results.arrays["image.size"][row]:
        return True
    with suppress(OSError):
        return file_hash(export.dataset.source, path) == export.content_hash(row)
    return False


@dataclass(frozen=True)
class _Without:
    """A sink that passes over some originals."""

    sink: Sink
    paths: frozenset[str]

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self.sink.write(name, chunks)

    def place(self, source: Source, paths: Originals) -> None:
        self.sink.place(source, {new: old for new, old in by_name(paths) if old not in self.paths})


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
        files = _extracted(export.dataset.source, path, results.frame_ms[own].tolist())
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


def _extracted(source: Source, path: str, timestamps: list[int]) -> Iterator[bytes]:
    from pixsift.decoding.video import frame_files

    try:
        yield from frame_files(SourceFile(source, path), timestamps)
    except (OSError, UnreadableImageError):
        raise _changed(path) from None


def _changed(path: str) -> ConflictError:
    return ConflictError(
        f"{shown(path)} has changed or gone since the last scan. Scan again, then export."
    )
