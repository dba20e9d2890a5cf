"""Reading a dataset's files. Nothing else opens them, and nothing ever writes them."""

import hashlib
import os
from pathlib import Path

from pixsift.errors import UnavailableError
from pixsift.formats.images import read_file


def read_original(root: Path, path: str) -> bytes:
    """A file's own trouble is an OSError. That of the whole folder is an UnavailableError."""
    try:
        return read_file(root / path)
    except OSError:
        if not _has_entries(root):
            raise UnavailableError(
                f"The folder {root} is gone, or cannot be seen from here. "
                "Nothing has been lost: scan again once it is back."
            ) from None
        raise


def content_hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _has_entries(folder: Path) -> bool:
    """An unmounted disk leaves an empty folder behind."""
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError:
        return False
