"""Large columns as mapped files, so that a machine's workers hold one copy between them."""

import fcntl
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from pixsift.arrays import Array
from pixsift.db.blocks import Allocate
from pixsift.db.database import DiskFullError
from pixsift.db.scans import Scan
from pixsift.workspace.paging import reserve

# A smaller column is loaded again in less time than a file would save.
SHARED_FROM_BYTES = 16 * 2**20


def folder_of(home: Path, scan: Scan) -> Path:
    """A database that is made anew counts its scans from 1 again, so the id is not enough."""
    return home / "scratch" / f"{scan.id}-{scan.started_at:.3f}"


def shared(folder: Path, name: str, load: Callable[[Allocate], Array | None]) -> Array | None:
    """The column that `load` fills. If it is large, only the first worker to ask loads it."""
    path, partial = folder / f"{name}.npy", folder / f"{name}.partial"

    def allocate(shape: tuple[int, ...], dtype: np.dtype) -> Array:
        if np.prod(shape) * dtype.itemsize < SHARED_FROM_BYTES:
            return np.empty(shape, dtype)
        column = np.lib.format.open_memmap(partial, "w+", dtype, shape)
        with partial.open("r+b") as file:
            reserve(file.fileno())
        return column

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                if not isinstance(column := load(allocate), np.memmap):
                    return column
                # After a power cut, a file that has its name must also have its contents.
                column.flush()
                partial.replace(path)
        return np.asarray(np.load(path, mmap_mode="c"))
    except FileNotFoundError:
        # The scan has ended, and another worker has cleared its folder.
        return load(np.empty)
    except OSError as error:
        raise DiskFullError(
            f"Cannot write to {folder.parent} ({error.strerror}). "
            "Make room: the scan then carries on from what it has measured."
        ) from error


def folders(home: Path) -> list[Path]:
    with suppress(OSError):
        return list((home / "scratch").iterdir())
    return []


def clear(ended: Collection[Path]) -> None:
    for folder in ended:
        shutil.rmtree(folder, ignore_errors=True)
