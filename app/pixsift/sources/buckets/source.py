"""The objects under a prefix, as a dataset's files."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import compress
from typing import IO, Any

from pixsift.decoding.isolation import clock_stopped
from pixsift.decoding.limits import check_bytes
from pixsift.errors import StorageError, UnavailableError
from pixsift.locations import Url
from pixsift.sources.buckets.client import Bucket
from pixsift.sources.buckets.hub import Hub, repository_of
from pixsift.sources.buckets.objects import BLOCK_BYTES, WHOLE_BYTES, ObjectFile, Objects
from pixsift.sources.buckets.read_ahead import POOL, ReadAhead
from pixsift.sources.buckets.storage import Storage, storage
from pixsift.sources.extensions import IMAGE_EXTENSIONS, TEXT_EXTENSIONS, extension_of
from pixsift.sources.folders import ListedFile, Listing, listing_of, without_output
from pixsift.sources.hashes import content_hash
from pixsift.sources.marker import MARKER, parse_marker
from pixsift.sources.source import Allowed, Source, Version

_FILES_EXTENSIONS = IMAGE_EXTENSIONS | TEXT_EXTENSIONS
_SETTINGS = ("AWS_", "GOOGLE_", "STORAGE_", "AZURE_", "HF_")


def bucket_of(url: Url, seconds: float) -> tuple[Bucket, str]:
    """The bucket or repository that holds it, and its key there."""
    top = repository_of(url) if url.scheme == "hf" else Url(f"{url.scheme}://{url.bucket}")
    # A program may change the providers' settings between two scans.
    settings = frozenset(item for item in os.environ.items() if item[0].startswith(_SETTINGS))
    return _bucket(top, seconds, settings), url[len(top) + 1 :]


@cache
def _bucket(top: Url, seconds: float, _settings: object) -> Bucket:
    return (Hub if top.scheme == "hf" else Bucket)(top, seconds)


@dataclass(frozen=True)
class BucketSource(Source):
    """It remembers the versions that it has seen, and takes what the cache has of those.

    So one serves a job, a request or an export, and the next gets another.
    """

    root: Url
    storage: Storage = field(default_factory=storage, compare=False)
    _known: dict[str, ListedFile] = field(default_factory=dict, compare=False, repr=False)
    _ahead: dict[str, ReadAhead[str]] = field(default_factory=dict, compare=False, repr=False)

    def __str__(self) -> str:
        return self.root

    def __reduce__(self) -> tuple[Any, ...]:
        return BucketSource, (self.root, self.storage)

    def list(
        self, allowed: Allowed = None, include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> Listing:
        files = self._list_all()
        markers = [path for path in files if path.rpartition("/")[2] == MARKER]
        written = {path.removesuffix(MARKER): self._written(path) for path in markers}
        listing = without_output(files.values(), written, include, exclude)
        # Readers of labels and masks go through their files in this order.
        texts = (file for file in listing.others if extension_of(file.path) in TEXT_EXTENSIONS)
        for kind, some in (("images", listing.files), ("texts", texts)):
            sizes = {file.path: file.size for file in some if file.size <= BLOCK_BYTES}
            self._ahead[kind] = ReadAhead(sizes, self._fetch)
        return listing

    def version(self, path: str) -> Version:
        with self._reading(path):
            return _version(self._file(path))

    def versions(self, paths: Iterable[str]) -> Iterator[Version | None]:
        files, changed = self._list_all(), self._objects.bucket.changed_ns()
        return (_version(files[path], changed) if path in files else None for path in paths)

    def require_present(self) -> None:
        """As with a disk that is not mounted, it is not believed that all has gone."""
        if not any(self._pages()):
            raise StorageError("read", self.root, "it holds no objects")

    def require_readable(self) -> None:
        if not any(self._pages(is_urgent=True)):
            raise UnavailableError(f"There is nothing under {self}/. Check the URL.")

    def require_images(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        """The first page usually settles it."""
        pages = (listing_of(map(self._own, page), include, exclude) for page in self._pages(True))
        if not any(listing.files or listing.videos for listing in pages):
            super().require_images(include, exclude)

    def prefetch(self, files: Iterable[tuple[bytes, int, int]]) -> None:
        paths = []
        for name, size, inode in files:
            paths.append(path := os.fsdecode(name))
            self._known.setdefault(path, ListedFile(self._key(path), size, 0, False, 0, inode))
        self.expect(paths)

    def expect(self, paths: Sequence[str]) -> None:
        if not all(map(self._known.__contains__, paths)):
            self._list_all()
        files = ((path, self._known.get(path)) for path in paths)
        sizes = {path: file.size for path, file in files if file and _is_small(file)}
        self._ahead["expected"] = ReadAhead(sizes, self._fetch, is_certain=True)

    def read(self, path: str, check_size: Callable[[int], None] = check_bytes) -> bytes:
        with self._reading(path):
            if (file := self._known.get(path)) is None:
                return self._objects.fresh(self._key(path), check_size)
            check_size(file.size)
            return self._take(path)

    def read_content(self, path: str, content: bytes | None) -> bytes | None:
        kept = self._objects.last_kept(self._key(path))
        if kept is not None and content_hash(kept) == content:
            return kept
        return super().read_content(path, content)

    def read_range(self, path: str, start: int, length: int, keep: bool = False) -> bytes:
        with self._reading(path), clock_stopped():
            return self._objects.range(self._file(path), start, start + length, keep)

    def _open(self, path: str) -> tuple[IO[bytes], int]:
        with clock_stopped():
            if _is_small(file := self._file(path)):
                return io.BytesIO(data := self._take(path)), len(data)
        return io.BufferedReader(ObjectFile(self._objects, file)), file.size

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self._place[0], self.storage.cache)

    @cached_property
    def _place(self) -> tuple[Bucket, str]:
        bucket, key = bucket_of(self.root, self.storage.seconds)
        return bucket, key and f"{key}/"

    def _key(self, path: str) -> str:
        return self._place[1] + path

    def _own(self, file: ListedFile) -> ListedFile:
        return ListedFile(file[0][len(self._place[1]) :], *file[1:])

    def _pages(self, is_urgent: bool = False) -> Iterator[Sequence[ListedFile]]:
        bucket, prefix = self._place
        for page in bucket.pages(prefix.removesuffix("/"), is_urgent):
            yield [file for file in page if file.path.startswith(prefix)]

    def _list_all(self) -> dict[str, ListedFile]:
        """Without the empty objects by which consoles and file systems mark their folders."""
        known = {file.path[len(self._place[1]) :]: file for page in self._pages() for file in page}
        folders = {path.rpartition("/")[0] for path in known}
        folders |= {path[:at] for path in folders for at, each in enumerate(path) if each == "/"}
        empty = (path for path, file in known.items() if not file.size and path not in folders)
        unsure = [path for path in empty if extension_of(path) not in _FILES_EXTENSIONS]
        folders.update(compress(unsure, POOL.map(self._is_folder, unsure)))
        self._ahead.clear()
        self._known.clear()
        self._known.update(known)
        return {p: self._own(file) for p, file in known.items() if file.size or p not in folders}

    def _is_folder(self, path: str) -> bool:
        """obstore drops the "/" that ends its key. It then lists itself, or on Azure is gone."""
        if self.root.scheme == "hf":
            return False
        bucket, key = self._place[0], self._key(path)
        try:
            bucket.head(key)
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return any(bucket.pages(key))

    def _written(self, marker: str) -> set[str] | None:
        with suppress(OSError, ValueError):
            stamps = parse_marker(self.read(marker, lambda size: None))
            return None if stamps is None else set(stamps)
        return set()

    def _file(self, path: str) -> ListedFile:
        if path not in self._known:
            self._known[path] = self._objects.bucket.head(self._key(path))
        return self._known[path]

    def _take(self, path: str) -> bytes:
        for kind in ("expected", "images", "texts"):
            if (ahead := self._ahead.get(kind)) and path in ahead:
                return ahead.take(path)
        return self._fetch(path)

    def _fetch(self, path: str) -> bytes:
        return self._objects.whole(self._file(path))


def _is_small(file: ListedFile) -> bool:
    """An image is always read whole."""
    is_image = extension_of(file.path) in IMAGE_EXTENSIONS
    return file.size <= (WHOLE_BYTES if is_image else BLOCK_BYTES)


def _version(file: ListedFile, linked_ns: int = 0) -> Version:
    return Version(file.size, file.mtime_ns, file.ctime_ns, file.inode, linked_ns)
