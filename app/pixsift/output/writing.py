"""Writing to a user's disk: whole or not at all, one run at a time, and with clear errors."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pixsift.errors import ConflictError, InvalidInputError, UnavailableError
from pixsift.output.ownership import exists_already, in_the_way
from pixsift.sources.marker import STAGE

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
            raise exists_already(path)

    clear_litter(path.parent)
    require_free()
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        with _held_draft(path.parent) as draft:
            write_through(draft, chunks, mode="r+b")
            require_free()
            draft.rename(path)


def clear_litter(folder: Path) -> None:
    """Remove what killed runs left in the folder. A run that is under way holds its lock."""
    with suppress(OSError):
        for path in [folder / STAGE, *folder.glob(f"{STAGE}-{'[0-9a-f]' * 8}")]:
            with suppress(OSError):
                _remove_abandoned(path)


def _remove_abandoned(path: Path) -> None:
    is_stage = path.name == STAGE and (path / "new").is_dir()
    lock = path / "lock" if is_stage else path
    if path.is_symlink() or lock.is_symlink() or not lock.is_file():
        return
    with lock.open("r+b") as file:
        if _take_lock(file.fileno()):
            (shutil.rmtree if is_stage else os.unlink)(path)


@contextmanager
def _held_draft(folder: Path) -> Iterator[Path]:
    while True:
        draft = folder / f"{STAGE}-{os.urandom(4).hex()}"
        with draft.open("xb") as held:
            # Before it was locked, another run may have taken it for litter.
            if _take_lock(held.fileno()) is not False and draft.exists():
                try:
                    yield draft
                    return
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


def write_through(
    path: Path, chunks: Iterable[bytes], durable: bool = True, mode: str = "xb"
) -> None:
    with path.open(mode) as file:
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
    clear_litter(folder)
    stage.mkdir(parents=True, exist_ok=True)
    with (stage / "lock").open("a") as lock:
        if _take_lock(lock.fileno()) is False:
            raise ConflictError(
                f"Another run is writing to {folder}. Wait for it, or choose another folder."
            )
        try:
            yield
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _take_lock(lock: int) -> bool | None:
    """Whether it was free, or None on a file system without locks. It ends with the process."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if isinstance(error, BlockingIOError) else None
    return True
