"""A source whose shards are folders: data/00000.tar/000017.jpg, or train.parquet/000017.jpg."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from pixsift.decoding.limits import check_bytes
from pixsift.errors import InvalidInputError, StorageError, UnavailableError
from pixsift.sources.extensions import MEDIA_EXTENSIONS, SHARD_EXTENSIONS, extension_of
from pixsift.sources.folders import ListedFile, Listing, listing_of
from pixsift.sources.shards.index import LIST, Index, Store
from pixsift.sources.shards.indexes import COMPRESSED, Indexes
from pixsift.sources.shards.reader import Reader
from pixsift.sources.shards.recognition import shard_files, side_files
from pixsift.sources.source import Allowed, Source, Version, with_images

# Takes how many shards have been read, and of how many.
Progress = Callable[[int, int], None]


def _untold(done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class ShardedSource(Source):
    """With `only`, the dataset is that one file of `inner`. Without a `store`, no index is kept."""

    inner: Source
    only: str = ""
    store: Store | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return str(self.inner)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShardedSource, (self.inner, self.only)

    @cached_property
    def indexes(self) -> Indexes:
        return Indexes(self.inner, self.store)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.indexes)

    def shards_among(self, paths: Iterable[str]) -> Sequence[str]:
        """Those that hold any of these files."""
        folders = {path[: path.rfind("/") + 1] for path in paths}
        return sorted({self.indexes.shard_of(folder)[0] for folder in folders} - {""})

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
        for done, (file, index) in enumerate(self.indexes.of_each(shards), start=1):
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
        has_media = any(extension_of(member.path) in MEDIA_EXTENSIONS for member in members)
        if members and not (has_media or flaws):
            return listing  # Packed labels are read only beside packed images.
        inside = listing_of(members, include, exclude)
        # A shard whose images are all excluded has no list.
        shown = self.shards_among(file.path for file in inside.files) if lists else ()
        others = inside.others + [lists[shard] for shard in shown if shard in lists]
        others += (file for file in listing.others if file.path not in opened)
        skipped += inside.skipped
        skipped -= Counter(
            extension_of(file.path) for file in listing.others if file.path in opened
        )
        self._reader.expect(file.path for file in inside.others)  # The readers of labels come next.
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
        self.indexes.drop_unseen()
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
        elif not self.indexes.stamp(self.only):
            raise UnavailableError(
                f"{self}/{self.only} does not exist, or cannot be seen from here. "
                "Check the path, and that its disk is mounted."
            )

    def version(self, path: str) -> Version:
        return self._version(path, self.inner.version(self.indexes.shard_of(path)[0] or path))

    def versions(self, paths: Iterable[str]) -> Iterator[Version | None]:
        paths = [*paths]
        files = {path: self.indexes.shard_of(path)[0] or path for path in paths}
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
        return bool(self.indexes.shard_of(path)[0])

    def is_within(self, path: str, allowed: Allowed) -> bool:
        return self.inner.is_within(self.indexes.shard_of(path)[0] or path, allowed)

    def prefetch(self, files: Iterable[tuple[bytes, int, int]]) -> None:
        named = {os.fsdecode(file[0]): file for file in files}
        self.inner.prefetch(file for path, file in named.items() if not self.is_member(path))
        self._reader.expect(named)

    def expect(self, paths: Sequence[str]) -> None:
        if loose := [path for path in paths if not self.is_member(path)]:
            self.inner.expect(loose)
        self._reader.expect(paths)

    def read(self, path: str, check_size: Callable[[int], None] = check_bytes) -> bytes:
        shard, name = self.indexes.shard_of(path)
        if not shard:
            return self.inner.read(path, check_size)
        return self._reader.read(shard, name, check_size)

    def read_content(self, path: str, content: bytes | None) -> bytes | None:
        if self.is_member(path):
            return super().read_content(path, content)
        return self.inner.read_content(path, content)

    def read_range(self, path: str, start: int, length: int, keep: bool = False) -> bytes:
        if self.is_member(path):
            return super().read_range(path, start, length, keep)
        return self.inner.read_range(path, start, length, keep)

    def _open(self, path: str) -> tuple[IO[bytes], int]:
        shard, name = self.indexes.shard_of(path)
        return self._reader.open(shard, name) if shard else self.inner._open(path)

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

    def _version(self, path: str, outer: Version) -> Version:
        """A member has the times of its shard."""
        shard, name = self.indexes.shard_of(path)
        if not shard:
            return outer
        return outer._replace(size=self.indexes.of(shard).place_of(name).size, mode=0o100644)
