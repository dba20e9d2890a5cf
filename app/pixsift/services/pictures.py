"""Thumbnails and large views, always by an image's id."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pixsift.db import datasets
from pixsift.db.datasets import Dataset
from pixsift.decoding.images import read_picture
from pixsift.decoding.previews import THUMBNAIL_SIDE, encoded_picture, viewable
from pixsift.decoding.video import read_frame
from pixsift.errors import ForbiddenError, NotFoundError, UnreadableImageError
from pixsift.picture import Picture
from pixsift.review.results import Results, shown
from pixsift.services import thumbnails
from pixsift.services.roots import DataRoots
from pixsift.services.videos import still_holds, time_of
from pixsift.sources.extensions import is_video
from pixsift.sources.originals import content_hash, read_original
from pixsift.sources.real_paths import is_inside
from pixsift.workspace import Workspace


@dataclass(frozen=True)
class Pictures:
    """The pictures of one dataset. With `allowed`, no file outside those folders is opened."""

    workspace: Workspace
    dataset: Dataset
    results: Results
    allowed: Sequence[Path] | None = None

    def thumbnail(self, row: int) -> bytes:
        """A JPEG."""
        place = self._thumbnail_path(row)
        with suppress(OSError):
            return place.read_bytes()
        if self._is_frame(row):
            return thumbnails.make(place, self._frame(row, THUMBNAIL_SIDE))
        with _unchanged(self.results.paths[row]):
            picture = read_picture(self.original(row), THUMBNAIL_SIDE, self._white(row) or None)
        return thumbnails.make(place, picture)

    def full_size(self, row: int) -> tuple[bytes, str]:
        """Bytes that a browser can show, and their media type."""
        if self._is_frame(row):
            return encoded_picture(self._frame(row, None), "JPEG"), "image/jpeg"
        with _unchanged(self.results.paths[row]):
            return viewable(self.original(row), self._white(row) or None)

    def original(self, row: int) -> bytes:
        path = self.results.paths[row]
        return scored_bytes(self.dataset.root, path, self._hash(row), self.allowed)

    def _is_frame(self, row: int) -> bool:
        return is_video(self.results.paths[row])

    def _frame(self, row: int, longest: int | None) -> Picture:
        path, expected = self.results.paths[row], self._hash(row)
        require_allowed(self.dataset.root, path, self.allowed)
        with _unchanged(path):
            if not still_holds(self.workspace.database, self.dataset, path, expected):
                raise UnreadableImageError
            return read_frame(self.dataset.root / path, time_of(expected), longest)

    def _thumbnail_path(self, row: int) -> Path:
        return thumbnails.place(self.workspace, self.dataset.id, self._hash(row), self._white(row))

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


def scored_bytes(
    root: Path, path: str, expected_hash: bytes | None, allowed: Sequence[Path] | None
) -> bytes:
    """Only ever the content that was scored: people decide about what they are shown."""
    require_allowed(root, path, allowed)
    with _unchanged(path):
        data = read_original(root, path)
        if content_hash(data) != expected_hash:
            raise UnreadableImageError
    return data


def require_allowed(root: Path, path: str, allowed: Sequence[Path] | None) -> None:
    if allowed is not None and not is_inside(root / path, allowed):
        raise ForbiddenError(f"{shown(path)} lies outside PIXSIFT_DATA_ROOTS.")


@contextmanager
def _unchanged(path: str) -> Iterator[None]:
    """The scan could read it, so a failure now means that it is another file."""
    try:
        yield
    except (OSError, UnreadableImageError):
        raise NotFoundError(
            f"{shown(path)} has changed or gone since the last scan. Scan the dataset again."
        ) from None
