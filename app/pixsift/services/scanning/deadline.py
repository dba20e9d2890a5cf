"""A limit on the time that one file may take."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deadline(seconds: int) -> Iterator[None]:
    """End this process when the time is up: nothing else stops a decoder that hangs in C.

    The job is then handled like any whose worker died.
    """
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
