"""An output folder, in which pixsift replaces its own files and never touches any other.

Everything is first written to a hidden stage inside the folder. Only when all of it is there
does the earlier output go and the new output move in.
"""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from pixsift.errors import ConflictError, InvalidInputError, UnavailableError
from pixsift.formats.marker import (
    MARKER,
    STAGE,
    Stamps,
    is_litter,
    read_marker,
    stamp,
    write_marker,
)

__all__ = ["MARKER", "OutputFolder", "check_output"]


def check_output(folder: Path, names: Iterable[str], source: Path | None = None) -> None:
    """Refuse now what writing `names` to the folder would refuse. Nothing is changed.

    `source` is the scanned folder, which must not be among what is replaced.
    """
    with _writing_to(folder):
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InvalidInputError(f"{nearest} is not a folder. Choose another output folder.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise UnavailableError(f"{nearest} is not writable. Choose another output folder.")
        _replaceable(folder, names, [source] if source else [])


class OutputFolder:
    """What is written inside the `with` block appears when the block ends without an error."""

    def __init__(self, folder: Path, source: Path | None = None) -> None:
        self.folder = folder
        self._new = folder / STAGE / "new"
        self._sources = [source] if source else []
        self._names: list[str] = []

    def __enter__(self) -> Self:
        check_output(self.folder, [], *self._sources)
        with _writing_to(self.folder), ExitStack() as stack:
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
            with target.open("xb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())

    def mirror(self, name: str, source: Path, paths: Iterable[str], copy: bool) -> None:
        """A folder of links to `paths` under `source`, or of copies, in the same structure."""
        self._sources.append(source)
        place = _copy if copy else os.symlink
        with _writing_to(self.folder):
            origin, target = source.resolve(), self._staged(name)
            target.mkdir(parents=True, exist_ok=True)
            made = {""}
            for path in paths:
                parent = _checked(path).rpartition("/")[0]
                if parent not in made:
                    (target / parent).mkdir(parents=True, exist_ok=True)
                    made.add(parent)
                place(f"{origin}/{path}", f"{target}/{path}")

    def _staged(self, name: str) -> Path:
        self._names.append(_checked(name))
        return self._new / name

    def _publish(self) -> None:
        """The marker is right at every step, so the next run can clear up after a kill."""
        earlier = _replaceable(self.folder, self._names, self._sources)
        tops = list(dict.fromkeys(map(_top, self._names)))
        stamps = {
            path: stamp(entry) for path, entry in _walk(self._new, set(tops)) if _is_file(entry)
        }
        _remove(earlier)
        write_marker(self.folder, stamps)
        for top in sorted(tops, key=lambda top: (self._new / top).is_file()):
            _move(self._new / top, self.folder / top)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"Cannot write to {folder}: {error.strerror or error}. "
            "Put that right, or choose another output folder."
        ) from error


@contextmanager
def _stage(folder: Path) -> Iterator[None]:
    """Hold the stage against other runs, and remove it afterwards."""
    stage = folder / STAGE
    if stage.is_symlink():
        raise _in_the_way(stage, "was not written by pixsift")
    stage.mkdir(parents=True, exist_ok=True)
    with (stage / "lock").open("a") as lock:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConflictError(
                    f"Another run is writing to {folder}. Wait for it, or choose another folder."
                ) from None
            except OSError:
                pass  # Some cluster file systems have no locks.
        try:
            yield
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _replaceable(folder: Path, names: Iterable[str], sources: list[Path]) -> list[os.DirEntry[str]]:
    """What has to go before `names` are written, all of it pixsift's own and unchanged."""
    stamps = _own_files(folder)
    tops = {_top(_checked(name)) for name in names} | set(map(_top, stamps))
    for source in set(sources):
        if any(source.resolve().is_relative_to(folder.resolve() / top) for top in tops):
            raise InvalidInputError(
                f"Writing to {folder} would replace {source}, which is being read. "
                "Choose another output folder."
            )
    entries = []
    for path, entry in _walk(folder, tops) if folder.exists() else ():
        if _is_file(entry) and path not in stamps:
            if is_litter(entry.name):
                continue
            raise _in_the_way(folder / path, "was not written by pixsift")
        if _is_file(entry) and stamp(entry) != stamps[path]:
            raise _in_the_way(folder / path, "has changed since pixsift wrote it")
        entries.append(entry)
    return entries


def _own_files(folder: Path) -> Stamps:
    try:
        stamps = read_marker(folder)
    except ValueError:
        raise _in_the_way(folder / MARKER, "is damaged") from None
    if stamps is None:
        raise InvalidInputError(
            f"pixsift keeps its data in {folder}. Choose another output folder."
        )
    return stamps


def _walk(folder: Path, tops: set[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """These entries of the folder and all below them, parents first. No link is followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if prefix or entry.name in tops:
                    yield prefix + entry.name, entry
                    if not _is_file(entry):
                        pending.append(f"{prefix}{entry.name}/")


def _remove(entries: list[os.DirEntry[str]]) -> None:
    """The tables at the top go first, so that what a kill leaves does not look complete."""
    for entry in filter(_is_file, entries):
        os.unlink(entry)  # noqa: PTH108 - no Path for each of a million
    for entry in reversed(entries):
        if not _is_file(entry):
            with suppress(OSError):
                Path(entry).rmdir()


def _move(new: Path, place: Path) -> None:
    """A folder is still in place only where it holds a file manager's litter."""
    if new.is_dir() and not new.is_symlink() and place.is_dir():
        for child in list(new.iterdir()):
            _move(child, place / child.name)
    else:
        new.rename(place)


def _copy(original: str, target: str) -> None:
    try:
        shutil.copyfile(original, target)
    except OSError as error:
        if os.access(original, os.R_OK):
            raise
        raise UnavailableError(
            f"Cannot copy {original}: {error.strerror}. Scan the folder again."
        ) from error


def _is_file(entry: os.DirEntry[str]) -> bool:
    return not entry.is_dir(follow_symlinks=False)


def _top(path: str) -> str:
    return path.partition("/")[0]


def _checked(path: str) -> str:
    if not {"", ".", ".."}.isdisjoint(path.replace(os.sep, "/").split("/")):
        raise InvalidInputError(f"{path!r} is not a path inside the folder. Give a relative path.")
    return path


def _in_the_way(path: Path, reason: str) -> InvalidInputError:
    return InvalidInputError(f"{path} {reason}. Move it away, or choose another output folder.")
