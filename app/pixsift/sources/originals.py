"""Reading a dataset's files. Nothing else opens them, and nothing ever writes them."""

import errno
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pixsift.errors import UnavailableError
from pixsift.sources.extensions import MEDIA_EXTENSIONS
from pixsift.sources.folders import PASSED_OVER, Listing, list_folder
from pixsift.sources.marker import is_litter
from pixsift.sources.source import FolderSource

# These say something about this machine or its mount, and nothing about the file.
NOT_THE_FILES_FAULT = frozenset(
    {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN}
    | {errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENODEV}
)


def read_original(root: Path, path: str) -> bytes:
    with opening(root, path):
        return FolderSource(root).read(path)


@contextmanager
def opening(root: Path, path: str) -> Iterator[None]:
    """A file's own trouble is an OSError. That of the whole folder is an UnavailableError."""
    try:
        yield
    except OSError as error:
        require_present(root)
        if error.errno in NOT_THE_FILES_FAULT:
            raise UnavailableError(
                f"Cannot read {root / path} for now: {error.strerror}. "
                "Nothing has been lost: scan again once that is put right."
            ) from None
        raise


def require_present(root: Path) -> None:
    if not _has_entries(root):
        raise UnavailableError(
            f"The folder {root} is gone, or cannot be seen from here. "
            "Nothing has been lost: scan again once it is back."
        )


def list_images(
    root: Path, allowed: Sequence[Path] | None, include: Sequence[str], exclude: Sequence[str]
) -> Listing:
    """An unmounted disk looks like an empty folder, or one of dead links, so those are refused."""
    listing = list_folder(root, allowed, include, exclude)
    files = [*listing.files, *listing.videos]
    if any(file.size or not file.is_link for file in files):
        return listing
    counts = {"link that leads nowhere": len(files)} | listing.skipped
    skipped = ", ".join([f"{count:,} x {why}" for why, count in counts.items() if count][:5])
    raise UnavailableError(
        f"There are no images in {root}{skipped and f' (skipped: {skipped})'}. "
        "Check the path, and that its disk is mounted."
    )


def require_images(root: Path, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
    """Refuse now a folder that a scan would find empty. Its first image usually settles that."""
    if include or exclude or not _shows_an_image(root):
        list_images(root, None, include, exclude)


def _shows_an_image(root: Path) -> bool:
    for folder, folders, names in os.walk(root):
        folders[:] = set(folders) - PASSED_OVER
        paths = (Path(folder, name) for name in names if not is_litter(name))
        if any(
            path.suffix.lower() in MEDIA_EXTENSIONS and os.access(path, os.F_OK) for path in paths
        ):
            return True
    return False


def content_hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def storable(number: int) -> int:
    """A signed 64-bit column holds neither every inode nor a wrong clock's date after 2262."""
    return number % 2**63


def _has_entries(folder: Path) -> bool:
    """An unmounted disk leaves an empty folder behind."""
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError:
        return False
