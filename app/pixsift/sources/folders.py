"""Which files of a folder are the dataset's images, and where its links may lead."""

import fnmatch
import os
import re
import stat
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from heapq import heappop, heappush
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from pixsift.errors import UnavailableError
from pixsift.locations import Location, Url
from pixsift.sources.extensions import (
    IMAGE_EXTENSIONS,
    MEDIA_EXTENSIONS,
    SHARD_EXTENSIONS,
    extension_of,
)
from pixsift.sources.marker import MARKER, STAGE, is_litter, read_marker

# They must not travel with an upload or an export. Nor must names that start with ".env.".
CREDENTIALS = frozenset(
    {".env", ".env.local", ".envrc", ".aws", ".ssh", ".netrc", ".git-credentials", ".kaggle"}
)
# What version control, Python, archivers, file servers and desktops keep beside the data.
PASSED_OVER = CREDENTIALS.union(
    {".git", ".hg", ".svn", ".dvc", ".cache", ".ipynb_checkpoints", "__pycache__", ".venv"}
    | {"__MACOSX", ".AppleDouble", "@eaDir", ".thumbnails", ".snapshot", ".zfs", "#recycle"}
    | {".Trash", ".Trashes", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
    | {MARKER, STAGE}
)
PASSED_OVER_PREFIX = (".Trash-", ".env.", f"{STAGE}-")
# Names such as "scan.0001" would each get a count of their own.
PLAIN_EXTENSION = re.compile(r"\.\d?[a-z][a-z0-9]{0,10}", re.ASCII)
# What a scan can write into its output folder, besides tables.
SCAN_FOLDERS = ("auto_cleaned/", "to_review/")
LINK_OUTSIDE = "link outside the allowed folders"


class ListedFile(NamedTuple):
    """`path` is relative, with "/". `is_link` also holds for a file inside a linked folder."""

    path: str
    size: int
    mtime_ns: int
    is_link: bool
    ctime_ns: int = 0
    inode: int = 0


@dataclass(frozen=True)
class Listing:
    """`skipped` counts by extension or reason. `unlisted` are folders that could not be opened.

    `files` are the images. `others` are neither those nor videos, and also count as skipped.
    `shard_problems` name the shards that were not read whole.
    """

    files: list[ListedFile]
    skipped: dict[str, int]
    unlisted: list[str]
    videos: list[ListedFile] = field(default_factory=list)
    others: list[ListedFile] = field(default_factory=list)
    shard_problems: list[str] = field(default_factory=list)


def list_folder(
    root: Path,
    allowed: Sequence[Location] | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Listing:
    """The images under `root`, sorted by path. With `allowed`, no link leads outside those.

    An export that is itself the root is a dataset like any other. So are the folders that a scan
    wrote there, unless they lie beside other images.
    """
    require_folder(root)
    rules = real_folder(root), None if allowed is None else _Fence(allowed)
    globs = Globs(include), Globs(exclude)
    listing = _Walk(*rules, *globs, hides_scan_output=True).run()
    if _may_have_images(listing) or not (root / MARKER).exists():
        return listing
    return _Walk(*rules, *globs, hides_scan_output=False).run()


def listing_of(
    files: Iterable[ListedFile], include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Listing:
    """What `list_folder` would give for a folder of these files, such as a bucket's objects."""
    wanted, unwanted = Globs(include), Globs(exclude)
    listing, skipped = Listing([], {}, []), Counter[str]()

    @cache
    def is_included(folder: str) -> bool | None:
        """None for a folder that is not entered."""
        if not folder:
            return not wanted
        parent, _, name = folder.rpartition("/")
        if (above := is_included(parent)) is None or is_passed_over(name):
            return None
        if unwanted.match(folder, name):
            skipped["excluded folder"] += 1
            return None
        return above or wanted.match(folder, name)

    for file in sorted(files):
        folder, _, name = file.path.rpartition("/")
        if (included := is_included(folder)) is None or is_passed_over(name):
            continue
        extension, is_excluded = extension_of(name), unwanted.match(file.path, name)
        if extension not in MEDIA_EXTENSIONS:
            skipped[_kind_of(extension)] += 1
            if not is_excluded:
                listing.others.append(file)
        elif is_excluded or not (included or wanted.match(file.path, name)):
            skipped["excluded file"] += 1
        else:
            (listing.files if extension in IMAGE_EXTENSIONS else listing.videos).append(file)
    listing.skipped.update(skipped.most_common())
    return listing


def without_output(
    files: Collection[ListedFile],
    written: Mapping[str, Collection[str] | None],
    include: Sequence[str],
    exclude: Sequence[str],
) -> Listing:
    """`listing_of`, less pixsift's output. `written` has each marker's files, by its prefix."""
    claimed = tuple(prefix for prefix, own in written.items() if own is None)
    below = {prefix + path for prefix, own in written.items() if prefix for path in own or ()}
    rest = [file for file in files if not (file.path in below or file.path.startswith(claimed))]
    if (top := written.get("")) and not _is_export(top):
        listing = listing_of((file for file in rest if file.path not in top), include, exclude)
        if _may_have_images(listing):
            return listing
    return listing_of(rest, include, exclude)


def _may_have_images(listing: Listing) -> bool:
    shards = (file for file in listing.others if extension_of(file.path) in SHARD_EXTENSIONS)
    return bool(listing.files or listing.videos or any(shards))


def _kind_of(extension: str) -> str:
    return extension if PLAIN_EXTENSION.fullmatch(extension) else "no known extension"


def is_passed_over(name: str) -> bool:
    return name in PASSED_OVER or is_litter(name) or name.startswith(PASSED_OVER_PREFIX)


def holds_credentials(path: str) -> bool:
    return any(name in CREDENTIALS or name.startswith(".env.") for name in path.split("/"))


def require_folder(root: Path) -> None:
    """Refuse now a folder that `list_folder` would refuse."""
    try:
        os.scandir(root).close()
    except OSError as error:
        raise UnavailableError(_root_problem(root, error)) from None


def real_folder(path: Path | str) -> str:
    """The path without links, ending in a separator so that a prefix is a parent."""
    return os.path.realpath(path).rstrip(os.sep) + os.sep


def is_inside(path: Location, roots: Sequence[Location]) -> bool:
    """Whether the path, with its links resolved, is one of the roots or below one."""
    if isinstance(path, Url):
        return any(map(path.is_relative_to, roots))
    return real_folder(path).startswith(_real_folders(roots))


def _real_folders(roots: Sequence[Location]) -> tuple[str, ...]:
    return tuple(real_folder(root) for root in roots if isinstance(root, Path))


class _Fence:
    """`is_inside` for many links. They mostly point into a few folders, each resolved once."""

    def __init__(self, roots: Sequence[Location]) -> None:
        self._roots = _real_folders(roots)
        self._real_parent = cache(real_folder)

    def is_crossed_by(self, link: str) -> bool:
        target = os.path.join(os.path.dirname(link), os.readlink(link))  # noqa: PTH115, PTH118, PTH120
        parent, name = os.path.split(target)
        if name in ("", ".", "..") or os.path.islink(target):  # noqa: PTH114
            return not real_folder(target).startswith(self._roots)
        return not f"{self._real_parent(parent)}{name}{os.sep}".startswith(self._roots)


class Globs:
    """Shell patterns, each tried on a file's or folder's name and on its relative path."""

    def __init__(self, patterns: Sequence[str]) -> None:
        bare = [pattern.removeprefix("./").strip("/") for pattern in patterns]
        forms = {form for pattern in bare for form in (pattern, pattern.replace("**/", ""))}
        self._pattern = re.compile("|".join(map(fnmatch.translate, forms))) if forms else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def match(self, path: str, name: str) -> bool:
        if self._pattern is None:
            return False
        return bool(self._pattern.match(path) or self._pattern.match(name))


class _Folder(NamedTuple):
    """In this order, every real folder is read before any link can claim it."""

    is_link: bool
    prefix: str
    real: str
    is_included: bool
    own_output: Collection[str]


@dataclass
class _Walk:
    root: str
    fence: _Fence | None
    include: Globs
    exclude: Globs
    hides_scan_output: bool

    def __post_init__(self) -> None:
        self._files: list[ListedFile] = []
        self._videos: list[ListedFile] = []
        self._others: list[ListedFile] = []
        self._skipped: Counter[str] = Counter()
        self._pending = [_Folder(False, "", self.root, not self.include, frozenset())]
        self._seen: set[str] = set()

    def run(self) -> Listing:
        unlisted = []
        while self._pending:
            folder = heappop(self._pending)
            try:
                self._read(folder)
            except OSError:
                unlisted.append(folder.prefix.removesuffix("/"))
        for files in (self._files, self._videos, self._others):
            files.sort(key=itemgetter(0))
        skipped = dict(self._skipped.most_common())
        return Listing(self._files, skipped, sorted(unlisted), self._videos, self._others)

    def _read(self, folder: _Folder) -> None:
        if folder.real in self._seen:
            self._skipped["folder that is already listed"] += 1
            return
        self._seen.add(folder.real)
        with os.scandir(folder.real) as scan:
            entries = {entry.name: entry for entry in scan}
        if MARKER in entries:
            if (written := _written_by_pixsift(folder)) is None:
                return
            if folder.prefix or (self.hides_scan_output and not _is_export(written)):
                folder = folder._replace(own_output=written.union(folder.own_output))
        for name, entry in entries.items():
            path = folder.prefix + name
            if is_passed_over(name) or path in folder.own_output:
                continue
            add = self._add_folder if _is_folder(entry) else self._add_file
            if reason := add(folder, entry, path):
                self._skipped[reason] += 1

    def _add_folder(self, parent: _Folder, entry: os.DirEntry[str], path: str) -> str | None:
        """Returns the reason if the folder is skipped."""
        if self.exclude.match(path, entry.name):
            return "excluded folder"
        is_link = entry.is_symlink()
        real = real_folder(entry.path) if is_link else entry.path + os.sep
        if is_link and (parent.real.startswith(real) or self.root.startswith(real)):
            return "link loop"
        if is_link and self.fence and self.fence.is_crossed_by(entry.path):
            return LINK_OUTSIDE
        is_included = parent.is_included or self.include.match(path, entry.name)
        is_link = is_link or parent.is_link
        heappush(self._pending, _Folder(is_link, f"{path}/", real, is_included, parent.own_output))
        return None

    def _add_file(self, parent: _Folder, entry: os.DirEntry[str], path: str) -> str | None:
        """Returns the extension or the reason if the file is skipped."""
        name = entry.name
        extension = extension_of(name)
        if extension not in MEDIA_EXTENSIONS:
            is_wanted = not self.exclude.match(path, name)
            if is_wanted and (reason := self._list(self._others, parent, entry, path)):
                return reason
            return _kind_of(extension)
        is_included = parent.is_included or self.include.match(path, name)
        if not is_included or self.exclude.match(path, name):
            return "excluded file"
        files = self._files if extension in IMAGE_EXTENSIONS else self._videos
        return self._list(files, parent, entry, path)

    def _list(
        self, files: list[ListedFile], parent: _Folder, entry: os.DirEntry[str], path: str
    ) -> str | None:
        is_link = entry.is_symlink()
        if is_link and self.fence and self.fence.is_crossed_by(entry.path):
            return LINK_OUTSIDE
        is_link = is_link or parent.is_link
        try:
            status = entry.stat()
        except OSError:
            # A broken link, for one. Reading it will give the cause.
            files.append(ListedFile(path, 0, 0, is_link))
            return None
        if not stat.S_ISREG(status.st_mode):
            return "not a regular file"
        size, modified, changed = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        files.append(ListedFile(path, size, modified, is_link, changed, status.st_ino))
        return None


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _written_by_pixsift(folder: _Folder) -> set[str] | None:
    """None for the whole folder. A marker that cannot be understood hides nothing."""
    try:
        stamps = read_marker(Path(folder.real))
    except (OSError, ValueError):
        return set()
    return None if stamps is None else {folder.prefix + path for path in stamps}


def _is_export(written: Collection[str]) -> bool:
    return any(
        extension_of(path) in MEDIA_EXTENSIONS and not path.startswith(SCAN_FOLDERS)
        for path in written
    )


def _root_problem(root: Path, error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return f"The folder {root} does not exist. Check the path, and that its disk is mounted."
    if isinstance(error, NotADirectoryError):
        return f"{root} is not a folder. Name the folder that holds the images."
    return f"The folder {root} cannot be read: {error.strerror}. Check its permissions."
