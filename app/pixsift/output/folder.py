"""An output folder, in which pixsift replaces its own files and never touches any other.

Everything is first written to a hidden stage inside the folder. Only when all of it is there
does the earlier output go and the new output move in.
"""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pixsift.errors import UnavailableError
from pixsift.locations import Location
from pixsift.output.ownership import checked, link_stamp, remove, replaceable, stamps_of, top_of
from pixsift.output.sinks import CheckHash, Originals, Tree, by_name, checked_chunks, unchecked
from pixsift.output.writing import check_writable, held_stage, write_through, writing_to
from pixsift.sources.extensions import TEXT_EXTENSIONS, extension_of
from pixsift.sources.marker import MARKER, STAGE, Stamps, write_marker
from pixsift.sources.source import Source


def check_output(folder: Path, names: Iterable[str], source: Location | None = None) -> None:
    """Refuse now what writing `names` to the folder would refuse. Nothing is changed.

    `source` is the scanned folder, which must not be among what is replaced.
    """
    with writing_to(folder):
        check_writable(folder)
        replaceable(folder, names, [source] if isinstance(source, Path) else [])


class OutputFolder:
    """What is written inside the `with` block appears when the block ends without an error."""

    def __init__(
        self, folder: Path, source: Location | None = None, check_hash: CheckHash = unchecked
    ) -> None:
        self.folder, self._check_hash = folder, check_hash
        self._new = folder / STAGE / "new"
        self._sources = [source] if isinstance(source, Path) else []
        self._names: list[str] = []
        self._links: dict[str, str] = {}  # made at the end, unless they are all there already

    def __enter__(self) -> Self:
        with writing_to(self.folder), ExitStack() as stack:
            check_writable(self.folder)
            stack.enter_context(held_stage(self.folder))
            shutil.rmtree(self._new, ignore_errors=True)
            self._new.mkdir()
            self._held = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with writing_to(self.folder), self._held:
            if error is None:
                self._publish()

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        """Only files at the top wait for the disk: below it, there may be a million frames."""
        with writing_to(self.folder):
            target = self._staged(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            write_through(target, chunks, durable="/" not in name)

    def mirror(self, name: str, source: Source, paths: Originals, copy: bool) -> None:
        """A folder of links to these files, or of copies. What is no file on a disk is copied."""
        with writing_to(self.folder):
            self._staged(name).mkdir(parents=True, exist_ok=True)
            if origin := (local := source.local_path()) and local.resolve():
                self._sources.append(origin)
            originals, pairs = {}, list(by_name(paths))
            source.expect([path for _, path in pairs])
            for new, path in pairs:
                if origin and not source.is_member(path):
                    originals[f"{name}/{checked(new)}"] = f"{origin}/{path}"
                else:
                    self.write(f"{name}/{new}", checked_chunks(source, path, self._check_hash))
            # Annotation files get edited, which through a link would change the original.
            links = {new: old for new, old in originals.items() if not (copy or _is_text(old))}
            self._place(_copy, {new: old for new, old in originals.items() if new not in links})
            self._links |= links

    def sink(self, name: str, copy: bool = False) -> "FolderSink":
        """One tree of written files and of links or copies: the subfolder `name`."""
        return FolderSink(self, name, copy)

    def _staged(self, name: str) -> Path:
        self._names.append(checked(name))
        return self._new / name

    def _place(self, make: Callable[[str, str], None], originals: Mapping[str, str]) -> None:
        for parent in {path.rpartition("/")[0] for path in originals}:
            (self._new / parent).mkdir(parents=True, exist_ok=True)
        for path, original in originals.items():
            make(original, f"{self._new}/{path}")

    def _standing_links(self) -> Stamps:
        """The earlier output's folders of links, if they are just those that are wanted now."""
        tops = set(map(top_of, self._links))
        links = {path: link_stamp(original) for path, original in self._links.items()}
        wanted = stamps_of(self._new, tops) | links
        return wanted if stamps_of(self.folder, tops) == wanted else {}

    def _publish(self) -> None:
        """The marker is right at every step, so the next run can clear up after a kill."""
        if not (standing := self._standing_links()):
            self._place(os.symlink, self._links)
        left_alone = set(map(top_of, standing))
        earlier = replaceable(self.folder, self._names, self._sources)
        tops = [top for top in dict.fromkeys(map(top_of, self._names)) if top not in left_alone]
        stamps = stamps_of(self._new, set(tops)) | standing
        remove([entry for path, entry in earlier.items() if top_of(path) not in left_alone])
        write_marker(self.folder, stamps, draft=self._new / MARKER)
        for top in sorted(tops, key=lambda top: (self._new / top).is_file()):
            _move(self._new / top, self.folder / top)


@dataclass(frozen=True)
class FolderSink:
    output: Tree
    name: str
    copy: bool

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self.output.write(f"{self.name}/{name}", chunks)

    def place(self, source: Source, paths: Originals) -> None:
        self.output.mirror(self.name, source, paths, self.copy)


def _is_text(path: str) -> bool:
    return (extension := extension_of(path)) in TEXT_EXTENSIONS and extension != ".parquet"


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
