"""Which files in an output folder are pixsift's own to replace."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pixsift.errors import InvalidInputError
from pixsift.locations import Location
from pixsift.sources.marker import MARKER, Stamps, is_litter, read_marker

Entry = os.DirEntry[str]


def replaceable(folder: Path, names: Iterable[str], sources: Iterable[Path]) -> dict[str, Entry]:
    """What has to go before `names` are written: all of the earlier output, if it is unchanged."""
    stamps = _own_files(folder)
    tops = {top_of(checked(name)) for name in names} | set(map(top_of, stamps))
    _check_sources(folder, tops, sources)
    if not folder.exists():
        return {}
    # Where letter case is ignored, a file can be in the way under another spelling.
    for top in tops - {path.name for path in folder.iterdir()}:
        if os.path.lexists(folder / top):
            raise in_the_way(folder / top, "was not written by pixsift")
    entries = {}
    for path, entry in _walk(folder, tops):
        if _is_file(entry) and path not in stamps:
            if is_litter(entry.name):
                continue
            raise in_the_way(folder / path, "was not written by pixsift")
        if _is_file(entry) and _stamp(entry) != stamps[path]:
            raise in_the_way(folder / path, "has changed since pixsift wrote it")
        entries[path] = entry
    return entries


def stamps_of(folder: Path, tops: set[str]) -> Stamps:
    """A folder at the top is on record too, since it may hold no file."""
    stamps = {path: _stamp(entry) for path, entry in _walk(folder, tops) if _is_file(entry)}
    return stamps | {f"{top}/": "folder" for top in tops if (folder / top).is_dir()}


def link_stamp(target: str) -> str:
    return f"link to {target}"


def remove(entries: list[Entry]) -> None:
    """The tables at the top go first, so that what a kill leaves does not look complete."""
    for entry in filter(_is_file, entries):
        os.unlink(entry)  # noqa: PTH108 - no Path for each of a million
    for entry in reversed(entries):
        if not _is_file(entry):
            with suppress(OSError):
                Path(entry).rmdir()


def top_of(path: str) -> str:
    return path.partition("/")[0]


def checked(path: str) -> str:
    if not {"", ".", ".."}.isdisjoint(path.replace(os.sep, "/").split("/")):
        raise InvalidInputError(f"{path!r} is not a path inside the folder. Give a relative path.")
    return path


def exists_already(path: Location) -> InvalidInputError:
    return InvalidInputError(f"{path} exists already. Remove it, or choose another name.")


def would_replace(folder: Location, source: Location) -> InvalidInputError:
    return InvalidInputError(
        f"Writing to {folder} would replace {source}, which is being read. "
        "Choose another output folder."
    )


def in_the_way(path: Location, reason: str) -> InvalidInputError:
    return InvalidInputError(f"{path} {reason}. Move it away, or choose another output folder.")


def _check_sources(folder: Path, tops: set[str], sources: Iterable[Path]) -> None:
    for source in set(sources):
        if any(source.resolve().is_relative_to(folder.resolve() / top) for top in tops):
            raise would_replace(folder, source)


def _stamp(entry: Entry) -> str:
    if entry.is_symlink():
        return link_stamp(os.readlink(entry))  # noqa: PTH115 - no Path for each of a million
    status = entry.stat()
    return f"{status.st_size} bytes at {status.st_mtime_ns}"


def _own_files(folder: Path) -> Stamps:
    try:
        stamps = read_marker(folder)
    except ValueError:
        raise in_the_way(folder / MARKER, "is damaged") from None
    if stamps is None:
        raise InvalidInputError(
            f"pixsift keeps its data in {folder}. Choose another output folder."
        )
    return stamps


def _walk(folder: Path, tops: set[str]) -> Iterator[tuple[str, Entry]]:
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


def _is_file(entry: Entry) -> bool:
    return not entry.is_dir(follow_symlinks=False)
