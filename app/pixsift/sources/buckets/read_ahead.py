"""Fetching what a reader will ask for next, so that it does not wait for each request in turn."""

import threading
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

# For each process. At 30 ms a request, that is 1,000 objects a second.
IN_FLIGHT = 32
# What is fetched and not yet asked for is held in memory.
MOST_AHEAD, MOST_BYTES_AHEAD = 256, 48 * 2**20
# A reader that skips more than this is not reading in order.
LONGEST_STEP = 8

POOL = ThreadPoolExecutor(IN_FLIGHT, "fetching")


class ReadAhead(Generic[K]):
    """`sizes` has the pieces in the order in which they are likely to be asked for.

    Unless that `is_certain`, it reaches further ahead the longer the reader keeps to it, as a
    kernel does.
    """

    def __init__(
        self, sizes: Mapping[K, int], fetch: Callable[[K], bytes], is_certain: bool = False
    ) -> None:
        self._sizes, self._fetch, self._is_certain = sizes, fetch, is_certain
        self._keys = list(sizes)
        self._started: dict[int, Future[bytes | None]] = {}
        self._at, self._end, self._held, self._steps = -1, 0, 0, 0
        self._has_failed = False
        self._lock = threading.Lock()
        if is_certain:
            self._start_more()

    def __contains__(self, key: K) -> bool:
        return key in self._sizes

    def take(self, key: K) -> bytes:
        at = self._positions[key]
        with self._lock:
            step, self._at = at - self._at, at
            is_in_order = 0 <= step <= LONGEST_STEP or at in self._started
            self._steps = self._steps + bool(step) if is_in_order else 0
            mine = self._release(at)
            while self._started and ((first := next(iter(self._started))) < at or not is_in_order):
                if passed := self._release(first):
                    passed.cancel()
            self._end = max(self._end, at + 1) if is_in_order else at + 1
            self._start_more()
        data = mine.result() if mine else None
        return self._fetch(key) if data is None else data

    @cached_property
    def _positions(self) -> dict[K, int]:
        return {key: at for at, key in enumerate(self._keys)}

    def _release(self, at: int) -> Future[bytes | None] | None:
        if future := self._started.pop(at, None):
            self._held -= self._sizes[self._keys[at]]
        return future

    def _start_more(self) -> None:
        reach = MOST_AHEAD if self._is_certain else min(MOST_AHEAD, max(0, self._steps - 1) ** 2)
        while self._end < min(len(self._keys), self._at + 1 + reach):
            if self._held + (size := self._sizes[key := self._keys[self._end]]) > MOST_BYTES_AHEAD:
                return
            self._started[self._end] = POOL.submit(self._fetch_early, key)
            self._end, self._held = self._end + 1, self._held + size

    def _fetch_early(self, key: K) -> bytes | None:
        """After an outage, the rest are left to the reader, who is about to give up."""
        if self._has_failed:
            return None
        try:
            return self._fetch(key)
        except Exception as error:
            self._has_failed |= not isinstance(error, OSError)
            raise
