"""Holding exported images to the content that was scanned, whatever their sizes and times say."""

from collections.abc import Callable

from pixsift.errors import ConflictError
from pixsift.review.results import shown
from pixsift.services.exports.selection import Export
from pixsift.services.hashing import hashes_of
from pixsift.services.videos import is_from
from pixsift.sources.extensions import is_video


def require_same_content(export: Export, only_videos: bool = False) -> None:
    """Read every image and video that the export is made from."""
    paths = [path for path in _rows_by_path(export) if is_video(path) or not only_videos]
    check = content_check(export)
    for path, found in zip(paths, hashes_of(export.dataset.root, paths), strict=True):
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
    paths = export.snapshot.results.paths
    return {paths[row]: row for row in export.rows.tolist()}
