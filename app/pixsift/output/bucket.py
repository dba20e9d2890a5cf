"""An output folder in a bucket, where pixsift too replaces its own objects and no others.

A bucket cannot move finished output into place. So the earlier tables go first and the new ones
come last, and a manifest means that all the rest is there.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import Self

from pixsift.errors import InvalidInputError
from pixsift.locations import CONTROLS, Location, Url
from pixsift.output.folder import FolderSink
from pixsift.output.ownership import checked, exists_already, in_the_way, top_of, would_replace
from pixsift.output.sinks import CheckHash, Originals, by_name, checked_chunks
from pixsift.sources.buckets.client import Bucket, start_of
from pixsift.sources.buckets.read_ahead import IN_FLIGHT
from pixsift.sources.buckets.source import bucket_of
from pixsift.sources.buckets.storage import storage
from pixsift.sources.folders import ListedFile
from pixsift.sources.marker import MARKER, Stamps, is_litter, marker_bytes, parse_marker
from pixsift.sources.source import Source

# In the marker, for an object that a run has set out to write or delete.
UNDER_WAY = "under way"
# Objects up to this size are held in memory, and sent many at once.
SMALL_BYTES = 4 * 2**20


class OutputBucket:
    """As an OutputFolder. It holds only copies, and nothing is sent before the block ends."""

    def __init__(self, url: Url, source: Location | None, check_hash: CheckHash) -> None:
        self._url, self._source, self._check_hash = url, source, check_hash
        self._bucket, key = _writable(url, source)
        self._prefix = key and f"{key}/"
        self._written: dict[str, Iterable[bytes]] = {}
        self._placed: list[tuple[Source, dict[str, str]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self._publish()

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self._written[_key_name(name)] = chunks

    def mirror(self, name: str, source: Source, paths: Originals, copy: bool) -> None:
        self._placed.append((source, {_key_name(f"{name}/{n}"): p for n, p in by_name(paths)}))

    def sink(self, name: str, copy: bool = False) -> FolderSink:
        return FolderSink(self, name, copy)

    def replaceable(self, names: Iterable[str]) -> list[str]:
        """What has to go for `names`: all of the earlier output, if it is unchanged."""
        stamps = self._own_objects()
        tops = set(map(top_of, chain(names, stamps)))
        if self._source and any(self._source.is_relative_to(self._url / top) for top in tops):
            raise would_replace(self._url, self._source)
        earlier = []
        for file in chain.from_iterable(map(self._objects_at, sorted(tops))):
            if (name := file.path.removeprefix(self._prefix)) in stamps:
                if stamps[name] not in (UNDER_WAY, str(file.inode)):
                    raise in_the_way(self._url / name, "has changed since pixsift wrote it")
                earlier.append(name)
            elif file.size and not is_litter(name.rpartition("/")[2]):
                raise in_the_way(self._url / name, "was not written by pixsift")
        return earlier

    def _publish(self) -> None:
        """The marker is right at every step, so the next run can clear up after a kill."""
        names = dict.fromkeys(chain(self._written, *(own for _, own in self._placed)), UNDER_WAY)
        earlier = self.replaceable(names)
        self._put(MARKER, [marker_bytes(dict.fromkeys(earlier, UNDER_WAY) | names)])
        for going in ([n for n in earlier if "/" not in n], [n for n in earlier if n not in names]):
            self._bucket.delete([self._prefix + name for name in going])
        tables = {name: chunks for name, chunks in self._written.items() if "/" not in name}
        below = (each for each in self._written.items() if each[0] not in tables)
        stamps = self._put_all(chain(self._originals(), below))
        stamps |= {name: self._put(name, chunks) for name, chunks in tables.items()}
        self._put(MARKER, [marker_bytes(stamps)])

    def _originals(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        for source, paths in self._placed:
            source.expect([*paths.values()])
            for name, path in paths.items():
                if not _has_nothing_to_copy(source, path):
                    yield name, checked_chunks(source, path, self._check_hash)

    def _put_all(self, files: Iterable[tuple[str, Iterable[bytes]]]) -> Stamps:
        """The chunks are taken in order, as the frames of a video need."""
        stamps: Stamps = {}
        sending: deque[tuple[str, Future[str]]] = deque()

        def wait(most: int) -> None:
            while len(sending) > most:
                name, stamp = sending.popleft()
                stamps[name] = stamp.result()

        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            for name, chunks in files:
                if len(start := start_of(rest := iter(chunks), SMALL_BYTES)) > SMALL_BYTES:
                    stamps[name] = self._put(name, chain([start], rest))
                else:
                    sending.append((name, pool.submit(self._put, name, [start])))
                wait(IN_FLIGHT - 1)
            wait(0)
        return stamps

    def _put(self, name: str, chunks: Iterable[bytes]) -> str:
        return str(self._bucket.put(self._prefix + name, chunks))

    def _own_objects(self) -> Mapping[str, str]:
        try:
            stamps = parse_marker(self._bucket.get(self._prefix + MARKER)[0] or b"")
        except FileNotFoundError:
            return {}
        except ValueError:
            stamps = None
        if stamps is None:
            raise in_the_way(self._url / MARKER, "is damaged")
        return stamps

    def _objects_at(self, top: str) -> Iterator[ListedFile]:
        with suppress(FileNotFoundError):
            yield self._bucket.head(self._prefix + top)
        yield from chain.from_iterable(self._bucket.pages(self._prefix + top))


def write_new_object(url: Url, chunks: Iterable[bytes], source: Location | None) -> None:
    """It appears whole or not at all, and never in the place of another."""
    bucket, key = _writable(url, source)

    def require_free() -> None:
        with suppress(FileNotFoundError):
            bucket.head(key)
            raise exists_already(url)

    def then_checked() -> Iterator[bytes]:
        yield from chunks
        require_free()

    if not key:
        raise InvalidInputError(f"{url} is a bucket. Name a file in it.")
    require_free()
    bucket.put(key, then_checked())


def _writable(url: Url, source: Location | None) -> tuple[Bucket, str]:
    if url.scheme == "hf":
        raise InvalidInputError("The Hub is only read. Export to a folder, and upload that.")
    if source and url.is_relative_to(source):
        raise InvalidInputError(f"{source} is only read. Write the output outside it.")
    return bucket_of(url, storage().seconds)


def _has_nothing_to_copy(source: Source, path: str) -> bool:
    """A broken link is there to be reviewed, but a bucket holds no links."""
    local = source.local_path(path)
    return bool(local and local.is_symlink() and not local.exists())


def _key_name(name: str) -> str:
    if CONTROLS.search(name):
        raise InvalidInputError(
            f"A bucket cannot hold the name {name!r}. Rename the file, or export to a folder."
        )
    return checked(name)
