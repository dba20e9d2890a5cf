"""Writing to a user's disk: whole or not at all, one run at a time, and with clear errors."""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pixsift.errors import ConflictError, InvalidInputError, UnavailableError
from pixsift.formats.marker import STAGE
from pixsift.formats.ownership import in_the_way

REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EPERM: "If its disk cannot hold links, ask for copies",
    errno.EOPNOTSUPP: "If its disk cannot hold links, ask for copies",
}


def write_new_file(path: Path, chunks: Iterable[bytes]) -> None:
    """The file appears whole or not at all, and never in the place of another."""

    def require_free() -> None:
        if os.path.lexists(path):
            raise InvalidInputError(f"{path} exists already. Remove it, or choose another name.")

    require_free()
    draft = path.with_name(f"{STAGE}-{os.urandom(4).hex()}")
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_through(draft, chunks)
            require_free()
            draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = REMEDIES.get(error.errno, "Check the folder and its disk")
        raise UnavailableError(
            f"Cannot write to {folder}: {error.strerror}. {remedy}, or choose another folder."
        ) from error


def write_through(path: Path, chunks: Iterable[bytes], durable: bool = True) -> None:
    with path.open("xb") as file:
        file.writelines(chunks)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InvalidInputError(f"{nearest} is not a folder. Choose another output folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UnavailableError(f"{nearest} is not writable. Choose another output folder.")


@contextmanager
def held_stage(folder: Path) -> Iterator[None]:
    """Hold the stage against other runs, and remove it afterwards."""
    stage = folder / STAGE
    if stage.is_symlink() or (stage / "lock").is_symlink():
        raise in_the_way(stage, "was not written by pixsift")
    stage.mkdir(parents=True, exist_ok=True)
    with (stage / "lock").open("a") as lock:
        if _is_held_elsewhere(lock.fileno()):
            raise ConflictError(
                f"Another run is writing to {folder}. Wait for it, or choose another folder."
            )
        try:
            yield
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _is_held_elsewhere(lock: int) -> bool:
    """Take the lock if it is free. It ends with the process, however that ends."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Any other error means a file system that has no locks.
            return isinstance(error, BlockingIOError)
    return False
