"""Starting local worker processes. This module loads no library, so a command can use it first.

They are plain subprocesses: OpenCV and ONNX Runtime can hang in a fork, and multiprocessing's
spawn would run a user's script again.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pixsift.settings import Settings

Process = subprocess.Popen[bytes]

# The workers are the parallelism. Threads inside each would only compete with them.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# One lists the folder and one is spare. More would be wasted on a small or an unchanged set.
STARTED_EARLY = 2

_early: list[Process] = []


@contextmanager
def head_start(settings: Settings, workers: int) -> Iterator[None]:
    """Let the first workers load their libraries while this process loads its own."""
    try:
        if not settings.broker_url:
            _early.extend(_new_process(settings) for _ in range(min(workers, STARTED_EARLY)))
        yield
    finally:
        while _early:
            end(_early.pop())


def launch(settings: Settings, name: str, dataset_id: int | None) -> Process:
    """A process that works in this worker's name, on one dataset or on all."""
    process = _early.pop(0) if _early else _new_process(settings)
    assert process.stdin
    # One that has died already is buried like any other.
    with suppress(BrokenPipeError):
        process.stdin.write(f"{dataset_id or ''} {name}\n".encode())
    return process


def end(process: Process) -> None:
    """A worker commits whole jobs or nothing, so there is nothing to wait for."""
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def _new_process(settings: Settings) -> Process:
    return subprocess.Popen(
        # -P: a user's working folder may hold modules of any name.
        [sys.executable, "-P", "-m", "pixsift_workers.process"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD | settings.as_environment(),
        # Ctrl+C is for the parent, which knows what to do with the scan.
        process_group=0,
    )
