"""Decoding a file that may crash the decoder, hang it or take all the memory.

A job's first attempt decodes in the worker, which is quickest. If that worker is lost, the next
attempt decodes in a process of its own, and so learns whether a file is to blame.
"""

import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, cast

import psutil

from pixsift.decoding import video
from pixsift.decoding.images import ImageFile, read_image
from pixsift.decoding.limits import MAX_BYTES
from pixsift.errors import PixsiftError, UnreadableImageError
from pixsift.picture import Picture
from pixsift.settings import Settings

Frame = tuple[int, Picture] | None

# What people, schedulers and the kernel's memory killer send. They say nothing about the file.
FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGALRM)
CRASHES_TO_BLAME, KILLS_TO_GIVE_UP = 2, 8
WATCH_SECONDS = 0.05
# The largest image that is allowed, with two copies on the way.
DEFAULT_MEGABYTES = 3 * MAX_BYTES // 10**6
# A container's share of the memory, in bytes, or "max".
MEMORY_QUOTA = Path("/sys/fs/cgroup/memory.max")
# A separate decoder that hangs after its worker has gone ends itself, at this many time limits.
ORPHAN_LIMITS = 30

# What a separate decoder sends before and after it waits for the network.
WAITING = "waiting"

# `is_timed` while this thread decodes, and in a separate decoder the `pipe` to its worker.
_here = threading.local()


class DecoderLostError(UnreadableImageError):
    """The file crashed or hung the decoder."""


class Decoder:
    """In this process, which ends when the time is up: nothing else stops a hang in C."""

    def __init__(self, seconds: int, megabytes: int) -> None:
        self._seconds, self._megabytes = seconds, megabytes
        self._player = video.Player()

    def decode(self, path: str, data: bytes, longest: int | None, white: float | None) -> ImageFile:
        return cast(ImageFile, self.call(path, "image", data, longest, white))

    def duration_ms(self, file: video.Openable) -> int:
        return cast(int, self.call(str(file), "probe", file))

    def frame_from(self, file: video.Openable, time: int, longest: int | None) -> Frame:
        return cast(Frame, self.call(str(file), "frame", file, time, longest))

    def call(self, path: str, task: str, *arguments: Any) -> object:
        tasks: dict[str, Callable[..., object]] = {
            "image": read_image,
            "probe": video.probe_video,
            "frame": self._player.frame_from,
        }
        before = _cap_memory(self._megabytes)
        signal.alarm(self._seconds)
        _here.is_timed = True
        try:
            return tasks[task](*arguments)
        except UnreadableImageError as error:
            if isinstance(error.__cause__, MemoryError):
                raise UnreadableImageError(
                    f"decoding it takes over {self._megabytes:,} MB"
                ) from None
            raise
        finally:
            signal.alarm(0)
            _here.is_timed = False
            resource.setrlimit(resource.RLIMIT_AS, before)

    def close(self) -> None:
        self._player.close()


class SeparateDecoder(Decoder):
    """In a child process, whose end is watched."""

    _child: "tuple[subprocess.Popen[bytes], Connection[Any, Any]] | None" = None

    def call(self, path: str, task: str, *arguments: Any) -> object:
        crashes = 0
        for _ in range(KILLS_TO_GIVE_UP):
            is_ready = False
            try:
                process, pipe = self._child or self._start()
                pipe.send((path, task, *arguments))
                is_ready = True
                answer = self._answer(process, pipe)
            except (EOFError, OSError):
                crashes += -self._stop() not in FROM_OUTSIDE and is_ready
            else:
                if isinstance(answer, Exception):
                    raise answer
                return answer
            if crashes == CRASHES_TO_BLAME:
                raise DecoderLostError("the decoder crashed on it")
        raise PixsiftError(
            f"The decoder keeps being killed while it reads {path}, most likely for lack of "
            "memory. Scan again with fewer workers, or with a lower PIXSIFT_DECODE_MEGABYTES."
        )

    def close(self) -> None:
        self._stop()

    def _answer(self, process: "subprocess.Popen[bytes]", pipe: "Connection[Any, Any]") -> object:
        while not _hangs(psutil.Process(process.pid), pipe, self._seconds):
            if not isinstance(answer := pipe.recv(), str):
                return answer
            pipe.recv()
        self._stop()
        raise DecoderLostError(f"the decoder hung on it for {self._seconds} s")

    def _start(self) -> "tuple[subprocess.Popen[bytes], Connection[Any, Any]]":
        pipe, far_end = Pipe()
        numbers = (far_end.fileno(), self._seconds * ORPHAN_LIMITS, self._megabytes)
        # Run with -m, this module would be another than the one that the sources import.
        program = f"from {__name__} import _serve; _serve{numbers}"
        command = [sys.executable, "-P", "-c", program]
        with far_end:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=numbers[:1])
        self._child = (process, pipe)
        # Loading its libraries is not part of any file's time.
        pipe.recv()
        return self._child

    def _stop(self) -> int:
        """Returns the child's exit code."""
        if self._child is None:
            return 0
        (process, pipe), self._child = self._child, None
        pipe.close()
        process.kill()
        return process.wait()


@contextmanager
def open_decoder(settings: Settings, separate: bool) -> Iterator[Decoder]:
    megabytes = settings.decode_megabytes or min(DEFAULT_MEGABYTES, _usable_bytes() // 2 // 10**6)
    decoder = (SeparateDecoder if separate else Decoder)(settings.decode_seconds, megabytes)
    try:
        yield decoder
    finally:
        decoder.close()


@contextmanager
def clock_stopped() -> Iterator[None]:
    """For a source that a decoder reads through: slow storage is no fault of the file."""
    if not getattr(_here, "is_timed", False):
        yield
        return
    left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    if pipe := getattr(_here, "pipe", None):
        pipe.send(WAITING)
    try:
        yield
    finally:
        if pipe:
            pipe.send(WAITING)
        signal.setitimer(signal.ITIMER_REAL, left)


@cache
def _usable_bytes() -> int:
    machine: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(machine, int(MEMORY_QUOTA.read_text()))
    return machine


def _hangs(process: psutil.Process, pipe: "Connection[Any, Any]", seconds: int) -> bool:
    """Only time spent computing or asleep counts, not time lost to a busy or suspended machine."""
    with suppress(psutil.Error):
        before, asleep = sum(process.cpu_times()[:2]), 0.0
        while not pipe.poll(WATCH_SECONDS):
            asleep += WATCH_SECONDS * (process.status() == psutil.STATUS_SLEEPING)
            if sum(process.cpu_times()[:2]) - before + asleep > seconds:
                return True
    return False


def _cap_memory(megabytes: int) -> tuple[int, int]:
    """Allow this much on top of what the process holds now. Returns the limits to restore."""
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    # Only Linux enforces the limit. psutil would take ten times as long to read this.
    if sys.platform == "linux":
        descriptor = os.open("/proc/self/statm", os.O_RDONLY)
        pages = int(os.read(descriptor, 32).split()[0])
        os.close(descriptor)
        cap = pages * resource.getpagesize() + megabytes * 10**6
        if soft == resource.RLIM_INFINITY or cap < soft:
            resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
    return soft, hard


def _serve(descriptor: int, seconds: int, megabytes: int) -> None:
    decoder = Decoder(seconds, megabytes)
    with Connection(descriptor) as pipe, suppress(EOFError, ConnectionError):
        pipe.send("ready")
        _here.pipe = pipe
        while True:
            request = pipe.recv()
            try:
                pipe.send(decoder.call(*request))
            except (PixsiftError, OSError) as error:
                pipe.send(error)
