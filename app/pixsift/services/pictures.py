"""An image as the scan saw it: its picture, its thumbnail and its large view."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pixsift.db import datasets, images
from pixsift.db.database import Database
from pixsift.db.datasets import Dataset
from pixsift.decoding import video
from pixsift.decoding.encoding import THUMBNAIL_SIDE, encoded_picture, thumbnail, viewable
from pixsift.decoding.images import VERSION, read_picture
from pixsift.errors import ForbiddenError, NotFoundError, UnreadableImageError
from pixsift.picture import Picture
from pixsift.review.results import Results, shown
from pixsift.services.roots import DataRoots
from pixsift.sources.extensions import is_video
from pixsift.sources.hashes import file_hash, is_from, time_of
from pixsift.sources.source import Allowed, Source, SourceFile, storable
from pixsift.workspace import Workspace

if TYPE_CHECKING:
    from pixsift.decoding.isolation import Decoder


def scanned_picture(
    database: Database,
    dataset: Dataset,
    path: str,
    content: bytes,
    white: float,
    longest: int | None,
    decoder: "Decoder | None" = None,
) -> Picture | None:
    """A still at its white level, or a frame. None if the file no longer has that content hash.

    Raises OSError or UnreadableImageError. A worker passes its decoder, which has limits.
    """
    if not is_video(path):
        if (data := dataset.source.read_content(path, content)) is None:
            return None
        if decoder:
            return decoder.decode(path, data, longest, white or None).picture
        return read_picture(data, longest, white or None)
    if not is_from(content, _video_hash(database, dataset, path)):
        return None
    wanted = SourceFile(dataset.source, path), time_of(content), longest
    if not decoder:
        return video.read_frame(*wanted)
    if found := decoder.frame_from(*wanted):
        return found[1]
    raise UnreadableImageError("the video has no such frame")


@dataclass(frozen=True)
class Pictures:
    """The pictures of one dataset. With `allowed`, no file outside those folders is opened."""

    workspace: Workspace
    dataset: Dataset
    results: Results
    allowed: Allowed = None

    def picture(self, row: int, longest: int | None) -> Picture:
        path, database = self.results.paths[row], self.workspace.database
        scanned = path, self._hash(row), self._white(row)
        with as_scanned(self.dataset.source, path, self.allowed):
            if found := scanned_picture(database, self.dataset, *scanned, longest):
                return found
            raise UnreadableImageError

    def thumbnail(self, row: int) -> bytes:
        """A JPEG."""
        place = self.thumbnail_path(row)
        with suppress(OSError):
            return place.read_bytes()
        return save_thumbnail(place, self.picture(row, THUMBNAIL_SIDE))

    def thumbnail_path(self, row: int) -> Path:
        return thumbnail_path(self.workspace, self.dataset.id, self._hash(row), self._white(row))

    def full_size(self, row: int) -> tuple[bytes, str]:
        """Bytes that a browser can show, and their media type."""
        if is_video(path := self.results.paths[row]):
            return encoded_picture(self.picture(row, None), "JPEG"), "image/jpeg"
        with as_scanned(self.dataset.source, path):
            return viewable(self.original(row), self._white(row) or None)

    def original(self, row: int) -> bytes:
        path = self.results.paths[row]
        return scored_bytes(self.dataset.source, path, self._hash(row), self.allowed)

    def _hash(self, row: int) -> bytes:
        if not self.results.readable[row]:
            path = shown(self.results.paths[row])
            raise NotFoundError(f"{path} is unreadable: {self.results.errors[row]}.")
        return bytes(self.results.arrays["content_hash"][self.results.content[row]])

    def _white(self, row: int) -> float:
        return float(self.results.arrays["white"][self.results.content[row]])


def pictures_of(workspace: Workspace, roots: DataRoots, dataset_id: int) -> Pictures:
    """As a server may show them."""
    with workspace.database.read() as connection:
        dataset = datasets.get(connection, dataset_id)
        results = workspace.snapshots.of(connection, dataset).results
    return Pictures(workspace, dataset, results, roots.for_dataset(dataset))


def scored_bytes(source: Source, path: str, content: bytes | None, allowed: Allowed) -> bytes:
    """Only ever the content that was scored: people decide about what they are shown."""
    with as_scanned(source, path, allowed):
        if (data := source.read_content(path, content)) is None:
            raise UnreadableImageError
    return data


@contextmanager
def as_scanned(source: Source, path: str, allowed: Allowed = None) -> Iterator[None]:
    """The scan could read the file, so a failure now means that it is another."""
    if not source.is_within(path, allowed):
        raise ForbiddenError(f"{shown(path)} lies outside PIXSIFT_DATA_ROOTS.")
    try:
        yield
    except (OSError, UnreadableImageError):
        raise NotFoundError(
            f"{shown(path)} has changed or gone since the last scan. Scan the dataset again."
        ) from None


def thumbnail_path(workspace: Workspace, dataset_id: int, content: bytes, white: float) -> Path:
    """Named by the content and by what decodes it, so that it is never out of date."""
    name, reader = content.hex(), f"{VERSION}.{video.VERSION}"
    return workspace.thumbnails_of(dataset_id) / name[:2] / f"{name[2:32]}-{white:g}-{reader}.jpg"


def save_thumbnail(path: Path, picture: Picture) -> bytes:
    data = thumbnail(picture)
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError:
        # Only a cache: on a full disk the thumbnail is made again next time.
        with suppress(OSError):
            partial.unlink()
    return data


def _video_hash(database: Database, dataset: Dataset, path: str) -> bytes | None:
    """Hashing it for each frame would take too long."""
    with database.read() as connection:
        known = images.video_at(connection, dataset.id, os.fsencode(path))
    version = dataset.source.version(path)
    now = tuple(map(storable, (version.mtime_ns, version.ctime_ns, version.inode)))
    if known and now == (known.mtime_ns, known.ctime_ns, known.inode):
        return known.content_hash
    return _hash_while(now, dataset.source, path)


@lru_cache(maxsize=1024)
def _hash_while(_version: tuple[int, ...], source: Source, path: str) -> bytes:
    return file_hash(source, path)
