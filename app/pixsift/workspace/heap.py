"""Keeping glibc's allocator from holding on to a server's freed arrays. Others do not."""

import ctypes
import time
from collections.abc import Iterator

_LIBC = ctypes.CDLL(None)
M_ARENA_MAX = -8
# Getting memory back slows the next click, so a person at work must not cause a trim.
IDLE_SECONDS = 20
# A look at the database takes less processor time than this, and a click on a large set more.
BUSY_SECONDS = 0.02


def share_between_threads() -> None:
    """Before any starts. Each would keep a heap of its own, as large as its largest request."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.mallopt(M_ARENA_MAX, 1)


def trim() -> None:
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)


def trims_when_idle() -> Iterator[None]:
    """To be advanced every second or so. It trims once after each spell of work."""
    used, idle_from = time.process_time(), None
    while True:
        before, used = used, time.process_time()
        if used - before > BUSY_SECONDS:
            idle_from = time.monotonic()
        elif idle_from and time.monotonic() > idle_from + IDLE_SECONDS:
            trim()
            used, idle_from = time.process_time(), None
        yield
