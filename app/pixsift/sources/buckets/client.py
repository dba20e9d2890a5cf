"""The requests to one bucket. Each is tried until it works, or fails with its cause."""

import errno
import hashlib
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import chain, count, islice
from typing import Any, TypeVar

from pixsift.errors import PixsiftError, StorageError, UnavailableError
from pixsift.locations import Url
from pixsift.sources.buckets.faults import fault_of
from pixsift.sources.buckets.providers import PROVIDERS, Access
from pixsift.sources.folders import ListedFile

T = TypeVar("T")

# The most that S3, Google and the Hub give in one answer.
PAGE, LISTED_AGAIN = 1000, 16
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 15
# Throttling is waited out for this many times as long: the Hub counts requests by five minutes.
BUSY_PATIENCE = 6
# A request on which no byte comes for a third of the time, or for this long, is sent again.
SHORTEST_SILENCE_SECONDS = 5
# A part is given this many times as long to arrive.
UPLOAD_PATIENCE = 10
# An upload has at most 10,000 parts, so an object can have 335 GB.
PART_BYTES, PARTS_AT_ONCE = 32 * 2**20, 3
WRITE = "write to"


class Bucket:
    """Objects are ListedFiles whose paths are keys, and whose inodes stand for their ETags.

    A single object's trouble is an OSError, and all else a StorageError.
    """

    def __init__(self, url: Url, seconds: float) -> None:
        self.url, self._seconds = url, seconds
        self._silence = max(seconds / 3, SHORTEST_SILENCE_SECONDS)
        self._lock = threading.Lock()
        self._connections: dict[str, tuple[Any, bool]] = {}
        # After one request has given up, the others do not each wait as long again.
        self._down_until = 0.0

    def pages(self, prefix: str, is_urgent: bool = False) -> Iterator[list[ListedFile]]:
        """All objects under the prefix. A listing that breaks off carries on where it did.

        obstore takes any XML for an empty last page, even an error that has the status 200. So the
        end is believed only when another listing gives the last keys again, and none after them.
        """
        stream: Any = None
        seen: dict[str, None] = {}

        def next_page(store: Any) -> list[Any]:
            nonlocal stream
            current, stream = stream, None
            if current and (page := next(current, None)):
                stream = current
                return list(page)
            offset = next(islice(reversed(seen), LISTED_AGAIN, None), None)
            current = store.list(prefix or None, offset=offset, chunk_size=PAGE)
            first: list[Any] = next(current, [])
            if seen and not first:
                raise EOFError
            for page in chain([first], current):
                if any(meta["path"] not in seen for meta in page):
                    stream = current
                    return list(page)
            return []

        while page := self._tried(prefix, next_page, is_urgent, is_listing=True):
            new = [_listed(meta) for meta in page if meta["path"] not in seen]
            seen.update(dict.fromkeys(file.path for file in new))
            yield new

    def head(self, key: str) -> ListedFile:
        return self._tried(key, lambda store: _listed(store.head(key)))

    def get(
        self, key: str, span: tuple[int, int] | None = None, most: int | None = None
    ) -> tuple[bytes | None, ListedFile]:
        """The bytes, unless the object has more than `most`."""

        def fetch(store: Any) -> tuple[bytes | None, ListedFile]:
            answer = store.get(key, options={"range": span} if span else None)
            file = _listed(answer.meta)
            return (None if most and file.size > most else bytes(answer.bytes())), file

        return self._tried(key, fetch)

    def changed_ns(self) -> int:
        """When any object last changed, if they have no times of their own."""
        return 0

    def put(self, key: str, chunks: Iterable[bytes]) -> int:
        """The object appears whole or not at all. Returns its inode."""
        if len(data := start_of(rest := iter(chunks), PART_BYTES)) > PART_BYTES:
            return self._put_parts(key, chain([data], rest))
        answer = self._tried(
            key, lambda store: store.put(key, data, use_multipart=False), verb=WRITE
        )
        return inode_of(answer["e_tag"])

    def delete(self, keys: list[str]) -> None:
        for start in range(0, len(keys), PAGE):
            some = keys[start : start + PAGE]
            self._tried("", lambda store: _delete(store, some), verb=WRITE)  # noqa: B023

    def _put_parts(self, key: str, chunks: Iterator[bytes]) -> int:
        """obstore tries each part again. The whole cannot be, as its chunks are gone."""
        failures: list[BaseException] = []

        def noted() -> Iterator[bytes]:
            """On another thread, since the one that obstore runs on can make no request."""
            try:
                with ThreadPoolExecutor(1) as pool:
                    while part := pool.submit(start_of, chunks, PART_BYTES // 4).result():
                        yield part
            except BaseException as error:
                failures.append(error)
                raise

        store, is_anonymous = self._connect(WRITE, retries=100)
        try:
            answer = store.put(key, noted(), chunk_size=PART_BYTES, max_concurrency=PARTS_AT_ONCE)
        except Exception as error:
            cause = fault_of(error, is_anonymous).cause
            raise (failures or [StorageError(WRITE, self.url / key, cause)])[0] from None
        return inode_of(answer["e_tag"])

    def _tried(
        self,
        key: str,
        request: Callable[[Any], T],
        is_urgent: bool = False,
        is_listing: bool = False,
        verb: str = "read",
    ) -> T:
        """Somebody waits for one that `is_urgent`, and has more likely mistyped than bad luck."""
        failed_at, is_renewed = None, False
        for attempt in count():
            with self._lock:
                connection = self._connections.get(verb) or self._connect(verb)
                self._connections[verb] = connection
            try:
                answer, self._down_until = request(connection[0]), 0.0
                return answer
            except Exception as error:
                kind, cause = fault_of(error, is_anonymous=connection[1])
            if kind in ("absent", "archived") and not is_listing and verb != WRITE:
                raise OSError(errno.ENOENT if kind == "absent" else errno.EIO, cause)
            if kind == "refused" and not is_renewed:
                with self._lock:
                    if self._connections.get(verb) is connection:
                        del self._connections[verb]
                is_renewed = True
                continue
            factor = {"busy": BUSY_PATIENCE, "passing": 0.1 if is_urgent else 1}.get(kind, 0)
            failed_at = failed_at or time.monotonic()
            if not factor or (attempt and failed_at < self._down_until):
                break
            if time.monotonic() - failed_at >= factor * self._seconds:
                self._down_until = time.monotonic() + factor * self._seconds
                break
            longest = min(LONGEST_PAUSE_SECONDS, factor * self._seconds / 4)
            time.sleep(min(FIRST_PAUSE_SECONDS * 2**attempt, longest) * random.uniform(0.5, 1))
        raise StorageError(verb, self.url / key, cause)

    def _access(self) -> Access:
        return PROVIDERS[self.url.scheme](self.url)

    def _connect(self, verb: str, retries: int = 0) -> tuple[Any, bool]:
        """The store, and whether it has no credentials. These are read anew."""
        patience = timedelta(seconds=self._seconds)
        # A download may take any time, so long as bytes keep coming. None come during an upload.
        silence = patience * UPLOAD_PATIENCE if verb == WRITE else timedelta(seconds=self._silence)
        limits = {"timeout": timedelta(days=1), "read_timeout": silence, "allow_http": True}
        try:
            import obstore.store

            access = self._access()
            store = getattr(obstore.store, access.kind)(
                **access.arguments,
                client_options=limits | access.client_options,
                retry_config={"max_retries": retries, "retry_timeout": patience},
            )
        except ImportError:
            raise UnavailableError(
                f"{self.url.scheme}:// needs pixsift's {self.url.scheme} extra, also where the "
                f"workers run: in its clone, pip install '.[{self.url.scheme}]'."
            ) from None
        except PixsiftError:
            raise
        except Exception as error:
            cause = f"its settings are wrong, or signing in failed ({type(error).__name__})"
            raise StorageError("read", self.url, cause) from None
        return store, access.is_anonymous


def start_of(chunks: Iterator[bytes], size: int) -> bytes:
    """All of them, or as many as it takes to pass the size."""
    start = bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) > size:
            break
    return bytes(start)


def inode_of(tag: str | None) -> int:
    """Never 0, which stands for none. Azure quotes an ETag in a header, and not in a listing."""
    digest = hashlib.sha256((tag or "").removeprefix("W/").strip('"').encode()).digest()
    return int.from_bytes(digest[:8]) >> 1 | 1


def _listed(meta: Any) -> ListedFile:
    """Headers give the time in whole seconds, and some listings more finely."""
    changed = int(meta["last_modified"].timestamp()) * 10**9
    inode = inode_of(meta["e_tag"] or str(changed))
    return ListedFile(meta["path"], meta["size"], changed, False, changed, inode)


def _delete(store: Any, keys: list[str]) -> None:
    """Google and Azure object to deleting what an earlier try has deleted."""
    try:
        store.delete(keys)
    except FileNotFoundError:
        if middle := len(keys) // 2:
            _delete(store, keys[:middle])
            _delete(store, keys[middle:])
