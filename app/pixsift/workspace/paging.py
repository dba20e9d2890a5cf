"""Large arrays in mapped files, which the system caches while it has room and drops when not.

Of a million images' columns and vectors, a click reads only a few.
"""

import mmap
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from threading import Lock
from typing import TypeVar
from weakref import WeakSet

import numpy as np

from pixsift.arrays import Array

Key = TypeVar("Key")

# Less is not worth a file.
PAGED_FROM_BYTES = 16 * 2**20
# The database needs the disk more.
MOST_OF_FREE_DISK = 0.25
ALIGNMENT = 64


class Pager:
    """The files have no name, so they go with their arrays, even if the process is killed.

    Without a folder, or without room in it, arrays are in ordinary memory.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._lock = folder, Lock()
        self._maps: WeakSet[mmap.mmap] = WeakSet()

    def zeros(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        mapped = self._mapped(int(np.prod(shape)) * dtype.itemsize)
        return np.zeros(shape, dtype) if mapped is None else np.ndarray(shape, dtype, mapped)

    def moved(self, arrays: dict[Key, Array]) -> dict[Key, Array]:
        """Read-only copies. They share a file, since each map holds one open."""
        sizes = (-(-array.nbytes // ALIGNMENT) * ALIGNMENT for array in arrays.values())
        *starts, size = accumulate(sizes, initial=0)
        if not (mapped := self._mapped(size, zip(starts, arrays.values(), strict=True))):
            return arrays
        whole = np.frombuffer(memoryview(mapped).toreadonly(), np.uint8)
        return {
            key: np.ndarray(array.shape, array.dtype, whole, start)
            for start, (key, array) in zip(starts, arrays.items(), strict=True)
        }

    def release(self) -> None:
        """Hand all pages back to the system's cache. The next read maps those that it needs."""
        with self._lock:
            maps = list(self._maps)
        for mapped in maps:
            mapped.madvise(mmap.MADV_DONTNEED)

    def _mapped(self, size: int, contents: Iterable[tuple[int, Array]] = ()) -> mmap.mmap | None:
        if self._folder is None or size < PAGED_FROM_BYTES:
            return None
        with suppress(OSError), tempfile.TemporaryFile(dir=self._folder) as file:
            if size <= MOST_OF_FREE_DISK * shutil.disk_usage(self._folder).free:
                file.truncate(size)
                reserve(file.fileno())
                for start, array in contents:
                    file.seek(start)
                    file.write(np.ascontiguousarray(array).ravel().view(np.uint8).data)
                file.flush()
                mapped = mmap.mmap(file.fileno(), size)
                with self._lock:
                    self._maps.add(mapped)
                return mapped
        return None


def reserve(descriptor: int) -> None:
    """Writing to a mapped file on a full disk would kill the process."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, 0, os.fstat(descriptor).st_size)
