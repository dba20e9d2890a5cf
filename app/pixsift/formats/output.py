"""An output folder, in which pixsift replaces its own files and never touches any other.

Everything is first written to a hidden stage inside the folder. Only when all of it is there
does the earlier output go and the new output move in.
"""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from pixsift.errors import ConflictError, InvalidInputError, UnavailableError
from pixsift.formats.marker import MARKER, STAGE, write_marker
from pixsift.formats.ownership import checked, in_the_way, remove, replaceable, stamps_of, top_of

__all__ = ["MARKER", "FolderSink", "OutputFolder", "check_output", "write_new_file"]

REMEDIES: dict[int | None, str] = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EPERM: "If its disk cannot hold links, ask for copies",
    errno.EOPNOTSUPP: "If its disk cannot hold links, ask for copies",
}


def check_output(folder: Path, names: Iterable[str], source: Path | None = None) -> None:
    """Refuse now what writing `names` to the folder would refuse. Nothing is changed.

    `source` is the scanned folder, which must not be among what is replaced.
    """
    with _writing_to(folder):
        _check_writable(folder)
        replaceable(folder, names, [source] if source else [])


def write_new_file(path: Path, chunks: Iterable[bytes]) -> None:
    """The file appears whole or not at all, and never in the place of another."""

    def require_free() -> None:
        if os.path.lexists(path):
            raise InvalidInputError(f"{path} exists already. Remove it, or choose another name.")

    require_free()
    draft = path.with_name(f"{STAGE}-{os.urandom(4).hex()}")
    with _writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            _write_through(draft, chunks)
            require_free()
            draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)


class OutputFolder:
    """What is written inside the `with` block appears when the block ends without an error."""

    def __init__(self, folder: Path, source: Path | None = None) -> None:
        self.folder = folder
        self._new = folder / STAGE / "new"
        self._sources = [source] if source else []
        self._names: list[str] = []

    def __enter__(self) -> Self:
        with _writing_to(self.folder), ExitStack() as stack:
            _check_writable(self.folder)
            stack.enter_context(_stage(self.folder))
            shutil.rmtree(self._new, ignore_errors=True)
            self._new.mkdir()
            self._held = stack.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with _writing_to(self.folder), self._held:
            if error is None:
                self._publish()

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        with _writing_to(self.folder):
            target = self._staged(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            _write_through(target, chunks)

    def mirror(self, name: str, source: Path, paths: Iterable[str], copy: bool) -> None:
        """A folder of links to `paths` under `source`, or of copies, in the same structure."""
        self._sources.append(source)
        place = _copy if copy else os.symlink
        with _writing_to(self.folder):
            origin, target = source.resolve(), self._staged(name) if name else self._new
            target.mkdir(parents=True, exist_ok=True)
            made = {""}
            for path in paths:
                parent = checked(path).rpartition("/")[0]
                if not name and (not parent or parent not in made):
                    self._names.append(top_of(path))
                if parent not in made:
                    (target / parent).mkdir(parents=True, exist_ok=True)
                    made.add(parent)
                place(f"{origin}/{path}", f"{target}/{path}")

    def sink(self, name: str = "", copy: bool = False) -> "FolderSink":
        """One tree of written files and of links or copies: the subfolder `name`, or the top."""
        return FolderSink(self, name, copy)

    def _staged(self, name: str) -> Path:
        self._names.append(checked(name))
        return self._new / name

    def _publish(self) -> None:
        """The marker is right at every step, so the next run can clear up after a kill."""
        earlier = replaceable(self.folder, self._names, self._sources)
        tops = list(dict.fromkeys(map(top_of, self._names)))
        stamps = stamps_of(self._new, set(tops))
        remove(earlier)
        write_marker(self.folder, stamps, draft=self._new / MARKER)
        for top in sorted(tops, key=lambda top: (self._new / top).is_file()):
            _move(self._new / top, self.folder / top)


@dataclass(frozen=True)
class FolderSink:
    output: OutputFolder
    name: str
    copy: bool

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self.output.write(f"{self.name}/{name}" if self.name else name, chunks)

    def place(self, source: Path, paths: Iterable[str]) -> None:
        self.output.mirror(self.name, source, paths, self.copy)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = REMEDIES.get(error.errno, "Check the folder and its disk")
        raise UnavailableError(
            f"Cannot write to {folder}: {error.strerror}. {remedy}, or choose another folder."
        ) from error


def _write_through(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("xb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InvalidInputError(f"{nearest} is not a folder. Choose another output folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UnavailableError(f"{nearest} is not writable. Choose another output folder.")


@contextmanager
def _stage(folder: Path) -> Iterator[None]:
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


def _move(new: Path, place: Path) -> None:
    """A folder is still in place only where it holds a file manager's litter."""
    if new.is_dir() and not new.is_symlink() and place.is_dir():
        for child in list(new.iterdir()):
            _move(child, place / child.name)
    else:
        new.rename(place)


def _copy(original: str, target: str) -> None:
    if os.path.lexists(target):  # Copying onto a link would write to the file behind it.
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
    try:
        shutil.copyfile(original, target)
    except OSError as error:
        if os.access(original, os.R_OK):
            raise
        if not os.path.lexists(original):
            raise UnavailableError(
                f"Cannot copy {original}: {error.strerror}. Scan the folder again."
            ) from error
        # A broken link or a locked file is there to be reviewed, but has nothing to copy.
        Path(target).symlink_to(original)
