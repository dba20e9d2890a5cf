"""Asking the disk for a batch's files at once, so that decoding does not wait for each in turn."""

import os
from collections.abc import Iterable
from pathlib import Path


def read_ahead(root: Path, files: Iterable[tuple[bytes, int]]) -> None:
    """By path and size. Only a hint. Whatever is wrong with a file shows when it is read."""
    if not hasattr(os, "posix_fadvise"):
        return
    folder = os.fsencode(root) + b"/"
    for path, size in files:
        try:
            descriptor = os.open(folder + path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                os.posix_fadvise(descriptor, 0, size, os.POSIX_FADV_WILLNEED)
            finally:
                os.close(descriptor)
        except OSError:
            return
