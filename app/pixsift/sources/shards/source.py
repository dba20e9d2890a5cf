"""A source whose shards are folders: data/00000.tar/000017.jpg, or train.parquet/000017.jpg."""

import errno
import io
import os
import re
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, MutableSequence, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, cast

import msgspec
from cachetools import LRUCache

from pixsift.decoding.limits import check_bytes
from pixsift.errors import InvalidInputError, StorageError, UnavailableError
from pixsift.sources.archive_entries import is_zip
from pixsift.sources.archives import STREAMS, is_archive
from pixsift.sources.extensions import MEDIA_EXTENSIONS, SHARD_EXTENSIONS, extension_of
from pixsift.sources.folders import ListedFile, Listing, listing_of
from pixsift.sources.shards import zip as zips
from pixsift.sources.shards.expected import Expected, Following, Span
from pixsift.sources.shards.index import LIST, VERSION, Index, Place, Store
from pixsift.sources.shards.pieces import Pieces
from pixsift.sources.shards.tar import index_tar
from pixsift.sources.shards.window import AHEAD_IN_MEMBER, Fetch, Window, whole
from pixsift.sources.source import Allowed, Source, Version, with_images

IN_A_SHARD = re.compile(rf"\.(?:{'|'.join(e[1:] for e in SHARD_EXTENSIONS)})(?=/)", re.IGNORECASE)
# A dataset of shards may have a few loose pictures for its README. An archive beside loose images
# is else a backup, and is left alone.
FEW_LOOSE, FIRST_OF_A_SERIES = 20, re.compile(r"(?<!\d)0{3,}[01](-of-.*)?\.(tar|parquet)$")
COMPRESSED = "a compressed tar cannot be read in place. Decompress it to a plain .tar, or unpack it"
LFS_POINTER = b"version https://git-lfs"
# Shards that are read from a bucket at once.
THREADS = 4
# The indexes that a process holds on to, which is about a million members.
HELD_BYTES = 2**26

# Takes how many shards have been read, and of how many.
Progress = Callable[[int, int], None]

_held: LRUCache[tuple[Any, ...], Index] = LRUCache(
    HELD_BYTES, lambda i: min(i.weight + 1, HELD_BYTES)
)
_holding = threading.Lock()


def _untold(done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class ShardedSource(Source):
    """With `only`, the dataset is that one file of `inner`. Without a `store`, no index is kept.

    It goes by the indexes that it first saw, so one serves for a job or a request.
    """

    inner: Source
    only: str = ""
    store: Store | None = field(default=None, compare=False)
    _stamps: dict[str, str] = field(default_factory=dict, compare=False)
    _last: dict[tuple[str, str], Index] = field(default_factory=dict, compare=False)
    _expected: MutableSequence[Expected | Following] = field(default_factory=list, compare=False)

    def __str__(self) -> str:
        return str(self.inner)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShardedSource, (self.inner, self.only)

    def shard_of(self, path: str) -> tuple[str, str]:
        """The shard and the name in it, or "" and the path of a loose file."""
        end = 0
        while found := IN_A_SHARD.search(path, end):
            if (shard := path[: (end := found.end())]) not in self._stamps:
                self._stamps[shard] = (self.store and self.store.stamp(shard)) or self._stamp(shard)
            if self._stamps[shard]:
                return shard, path[end + 1 :]
        return "", path

    def index(self, shard: str) -> Index:
        if (index := self._last.get((shard, self._stamps[shard]))) is not None:
            return index
        if (index := self._known(shard)) is None:
            self._stamps[shard] = self._stamp(shard)
        if (index := index or self._known(shard)) is None:
            index = _index_of(self.window(shard), shard)
            if self.store:
                self.store.save(shard, self._stamps[shard], msgspec.msgpack.encode(index))
            self._hold(shard, index)
        self._last.clear()
        self._last[shard, self._stamps[shard]] = index
        return index

    def forget(self) -> None:
        """So that every shard is read again."""
        with _holding:
            _held.clear()
        if self.store:
            self.store.keep_only(())

    def shards_among(self, paths: Iterable[str]) -> Sequence[str]:
        """Those that hold any of these files."""
        folders = {path[: path.rfind("/") + 1] for path in paths}
        return sorted({self.shard_of(folder)[0] for folder in folders} - {""})

    def window(self, shard: str) -> Window:
        return Window.onto(self.inner, shard, self.inner.version(shard).size)

    def list(
        self,
        allowed: Allowed = None,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        progress: Progress = _untold,
    ) -> Listing:
        listing, shards = self._loose(allowed, include, exclude)
        if not shards:
            return listing
        members: list[ListedFile] = []
        skipped, flaws, unlisted, opened, lists = Counter(listing.skipped), {}, [], set(), {}
        for done, (file, index) in enumerate(self._indexes(shards), start=1):
            progress(done, len(shards))
            if isinstance(index, OSError):
                unlisted.append(file.path)
                index = Index("tar", f"it cannot be opened: {index.strerror}")
            if index.flaw:
                flaws[file.path] = index.flaw
            if index.format:
                opened |= {file.path, *side_files(file.path)}
                times = file.mtime_ns, False, file.ctime_ns, file.inode
                members += (
                    ListedFile(f"{file.path}/{n}", size, *times) for n, size in index.sizes()
                )
                skipped += {f"in an archive: {why}": count for why, count in index.skipped.items()}
            if index.records:
                lists[file.path] = ListedFile(f"{file.path}/{LIST}", index.list_size, *times)
        inside = listing_of(members, include, exclude)
        # A shard whose images are all excluded has no list.
        shown = self.shards_among(file.path for file in inside.files) if lists else ()
        others = inside.others + [lists[shard] for shard in shown if shard in lists]
        others += (file for file in listing.others if file.path not in opened)
        skipped += inside.skipped
        skipped -= Counter(
            extension_of(file.path) for file in listing.others if file.path in opened
        )
        self._expect(file.path for file in inside.others)  # The readers of labels come next.
        return Listing(
            sorted(listing.files + inside.files),
            dict(skipped.most_common()),
            sorted(listing.unlisted + unlisted),
            sorted(listing.videos + inside.videos),
            sorted(others),
            [f"{shard} was not read whole: {flaw}." for shard, flaw in flaws.items()],
        )

    def list_images(
        self,
        allowed: Allowed,
        include: Sequence[str],
        exclude: Sequence[str],
        progress: Progress = _untold,
    ) -> Listing:
        """As a scan does, which also drops the indexes of shards that have gone."""
        listing = with_images(
            self.list(allowed, include, exclude, progress),
            f"{self}/{self.only}" if self.only else str(self),
        )
        if self.store:
            self.store.keep_only(self._stamps)
        return listing

    def require_images(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        """No shard is read for this."""
        try:
            if not self.only:
                self.inner.require_images(include, exclude)
        except UnavailableError as error:
            is_empty = not isinstance(error, StorageError)
            if not (shards := self._loose(None, include, exclude)[1] if is_empty else ()):
                raise
            if all(extension_of(file.path) not in SHARD_EXTENSIONS for file in shards):
                raise InvalidInputError(f"{self}/{shards[0].path}: {COMPRESSED}.") from None

    def require_readable(self) -> None:
        if not self.only:
            return self.inner.require_readable()
        self.require_present()
        if extension_of(self.only) not in SHARD_EXTENSIONS:
            raise InvalidInputError(f"{self}/{self.only}: {COMPRESSED}.")
        return None

    def require_present(self) -> None:
        if not self.only:
            self.inner.require_present()
        elif not self._stamp(self.only):
            raise UnavailableError(
                f"{self}/{self.only} does not exist, or cannot be seen from here. "
                "Check the path, and that its disk is mounted."
            )

    def version(self, path: str) -> Version:
        return self._version(path, self.inner.version(self.shard_of(path)[0] or path))

    def versions(self, paths: Iterable[str]) -> Iterator[Version | None]:
        paths = [*paths]
        files = {path: self.shard_of(path)[0] or path for path in paths}
        distinct = dict.fromkeys(files.values())
        # What lies beside a single shard is not listed. A copy of a source has forgotten all.
        versions = (
            Source.versions(copy(self.inner), distinct)
            if self.only
            else self.inner.versions(distinct)
        )
        found = dict(zip(distinct, versions, strict=True))
        for path in paths:
            version = None
            with suppress(OSError):
                version = (outer := found[files[path]]) and self._version(path, outer)
            yield version

    def local_path(self, path: str = "") -> Path | None:
        return None if self.is_member(path) else self.inner.local_path(path)

    def is_member(self, path: str) -> bool:
        return bool(self.shard_of(path)[0])

    def is_within(self, path: str, allowed: Allowed) -> bool:
        return self.inner.is_within(self.shard_of(path)[0] or path, allowed)

    def prefetch(self, files: Iterable[tuple[bytes, int, int]]) -> None:
        named = {os.fsdecode(file[0]): file for file in files}
        self.inner.prefetch(file for path, file in named.items() if not self.is_member(path))
        self._expect(named)

    def expect(self, paths: Sequence[str]) -> None:
        if loose := [path for path in paths if not self.is_member(path)]:
            self.inner.expect(loose)
        self._expect(paths)

    def read(self, path: str, check_size: Callable[[int], None] = check_bytes) -> bytes:
        """Without making a file of it, which takes longer than reading a small member."""
        shard, name = self.shard_of(path)
        if not shard:
            return self.inner.read(path, check_size)
        if name == LIST:
            return super().read(path, check_size)
        index = self.index(shard)
        check_size((place := _place_in(index, name)).size)
        fetch = self._fetcher(path, shard, index, place)
        if index.format == "zip":
            return zips.read_member(fetch, place, index.size)
        return whole(fetch(place.start, place.size), place.size)

    def read_content(self, path: str, content: bytes | None) -> bytes | None:
        if self.is_member(path):
            return super().read_content(path, content)
        return self.inner.read_content(path, content)

    def read_range(self, path: str, start: int, length: int, keep: bool = False) -> bytes:
        if self.is_member(path):
            return super().read_range(path, start, length, keep)
        return self.inner.read_range(path, start, length, keep)

    def _open(self, path: str) -> tuple[IO[bytes], int]:
        shard, name = self.shard_of(path)
        if not shard:
            return self.inner._open(path)
        index = self.index(shard)
        if name == LIST and index.records:
            return io.BytesIO(data := index.list_bytes()), len(data)
        fetch = self._fetcher(path, shard, index, place := _place_in(index, name))
        if index.format == "zip":
            return zips.open_member(fetch, place, index.size), place.size
        return cast(IO[bytes], Window(fetch, place.size, AHEAD_IN_MEMBER, place.start)), place.size

    def _expect(self, paths: Iterable[str]) -> None:
        if self._is_on_disk:
            self._expected[:] = [Following(self.inner)]
        else:
            members = [path for path in paths if self.is_member(path)]
            self._expected[:] = [Expected(self.inner, members, self._spans)]

    def _fetcher(self, path: str, shard: str, index: Index, place: Place) -> Fetch:
        for expected in self._expected:
            expected.reach(path)
        is_packed = index.format == "parquet" and place.method
        return self._pieces(shard).read if is_packed else partial(self._fetch, shard)

    def _fetch(self, shard: str, start: int, length: int) -> bytes:
        for expected in self._expected:
            if (data := expected.read(shard, start, length)) is not None:
                return data
        return self.inner.read_range(shard, start, length)

    @cached_property
    def _is_on_disk(self) -> bool:
        return self.inner.local_path() is not None

    def _loose(
        self, allowed: Allowed, include: Sequence[str], exclude: Sequence[str]
    ) -> tuple[Listing, Sequence[ListedFile]]:
        """The inner source's files, and those among them that may be the dataset's shards."""
        if self.only:
            self.require_present()
            size, modified, changed, inode, *_ = self.inner.version(self.only)
            named = [ListedFile(self.only, size, modified, False, changed, inode)]
            named = named if self.inner.is_within(self.only, allowed) else []
            return Listing([], {}, [], others=named), named
        listing = self.inner.list(allowed, include, exclude)
        is_narrowed = include and shard_files(listing.others, [])
        every = self.inner.list(allowed, (), exclude) if is_narrowed else listing
        return listing, shard_files(listing.others, [*every.files, *every.videos])

    def _indexes(
        self, shards: Sequence[ListedFile]
    ) -> Iterator[tuple[ListedFile, Index | OSError]]:
        def index_of(file: ListedFile) -> Index | OSError:
            if extension_of(file.path) not in SHARD_EXTENSIONS:
                return Index(flaw=COMPRESSED)
            self._stamps[file.path] = _stamp_of(file)
            try:
                return self.index(file.path)
            except OSError as error:
                return error

        pool = ThreadPoolExecutor(1 if self._is_on_disk else THREADS)
        try:
            yield from zip(shards, pool.map(index_of, shards), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)

    def _stamp(self, shard: str) -> str:
        """Empty if it is no file: a folder may be called like a shard."""
        with suppress(OSError):
            if stat.S_ISREG((version := self.inner.version(shard)).mode):
                return _stamp_of(version)
        return ""

    def _known(self, shard: str) -> Index | None:
        with _holding:
            index = _held.get(self._key(shard))
        if index is None and self.store and (data := self.store.load(shard, self._stamps[shard])):
            self._hold(shard, index := msgspec.msgpack.decode(data, type=Index))
        return index

    def _hold(self, shard: str, index: Index) -> None:
        with _holding:
            _held[self._key(shard)] = index

    def _key(self, shard: str) -> tuple[Any, ...]:
        return str(self.inner), self.store, shard, self._stamps[shard]

    def _pieces(self, shard: str) -> Pieces:
        return Pieces(self._key(shard), partial(self._fetch, shard), self.index(shard).pieces)

    def _spans(self, path: str) -> Sequence[Span]:
        """What is read for a member."""
        shard, name = self.shard_of(path)
        if (place := (index := self.index(shard)).find(name)) is None:
            return []
        if index.format == "zip":
            return [Span(shard, place.start, place.packed + zips.USUAL_HEADER)]
        if not place.method:
            return [Span(shard, place.start, place.size)]
        pieces = self._pieces(shard).holding(place.start, place.size)
        return [Span(shard, piece.start, piece.packed) for piece in pieces]

    def _version(self, path: str, outer: Version) -> Version:
        """A member has the times of its shard."""
        shard, name = self.shard_of(path)
        if not shard:
            return outer
        return outer._replace(size=_place_in(self.index(shard), name).size, mode=0o100644)


def shard_files(others: Sequence[ListedFile], pictures: Sequence[ListedFile]) -> list[ListedFile]:
    """Those of a folder's other files that are read as shards, beside these loose pictures."""
    if len(pictures) > FEW_LOOSE:
        return []
    found = [file for file in others if is_archive(file.path) or is_parquet(file.path)]
    if pictures:
        found = [file for file in found if not file.path.lower().endswith(".zip")]
        is_series = any(FIRST_OF_A_SERIES.search(file.path) for file in found)
        is_most = sum(file.size for file in found) > sum(file.size for file in pictures)
        found = found if is_series and is_most else []
    sides = {side for file in found for side in side_files(file.path)}
    return [file for file in found if file.path not in sides]


def is_parquet(path: str) -> bool:
    return extension_of(path) == ".parquet"


def side_files(shard: str) -> tuple[str, ...]:
    """Where img2dataset puts a shard's counts, and a tar's table."""
    stem, _, kind = shard.rpartition(".")
    counts = f"{stem}_stats.json"
    return {"tar": (counts, f"{stem}.parquet"), "parquet": (counts,)}.get(kind, ())


def _place_in(index: Index, name: str) -> Place:
    if name == LIST and index.records:
        return Place(0, index.list_size)
    if (place := index.find(name)) is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return place


def _stamp_of(file: ListedFile | Version) -> str:
    return f"{VERSION} {file.size} {file.mtime_ns} {file.ctime_ns} {file.inode}"


def _index_of(file: Window, shard: str) -> Index:
    """An archive without images, such as one of labels, stays a file like any other."""
    if file.take(0, len(LFS_POINTER)) == LFS_POINTER:
        return Index("tar", "it is only a pointer of Git LFS. Run `git lfs pull`")
    if is_parquet(shard):
        from pixsift.sources.shards.parquet import index_parquet

        return index_parquet(file)
    index = zips.index_zip(file) if is_zip(cast(IO[bytes], file)) else None
    index = index or index_tar(file, shard)
    if not index.names and file.take(0, 8).startswith(STREAMS):
        return Index(flaw=COMPRESSED)
    has_images = any(extension_of(name) in MEDIA_EXTENSIONS for name, _ in index.sizes())
    return msgspec.structs.replace(index, size=len(file)) if has_images or index.flaw else Index()
