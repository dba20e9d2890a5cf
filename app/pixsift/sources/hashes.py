"""The hashes by which a content is known: a still's, a video's, and that of each frame."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pixsift.arrays import Array
from pixsift.sources.extensions import is_video
from pixsift.sources.source import Source

# Reading and hashing let go of the GIL, and a network disk needs several requests under way.
THREADS, FILES_A_TURN, CHUNK_BYTES = 4, 32, 2**18
# A frame's hash starts with this much of its video's, and goes on with its time. So in the order
# of their hashes a video's frames are in order of time, and comparing them seldom has to seek.
_VIDEO_PART, _TIME_PART = slice(12), slice(12, 16)


def content_hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def file_hash(source: Source, path: str) -> bytes:
    """A video's is never a still's, so that a renamed file takes over no row of the other kind."""
    digest = hashlib.sha256(b"video" if is_video(path) else b"")
    with source.open(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.digest()


def hashes_of(source: Source, paths: Sequence[str]) -> Iterator[bytes | None]:
    """In the order of `paths`. None for a file that cannot be read."""

    def hash_of(path: str) -> bytes | None:
        try:
            return file_hash(source, path)
        except OSError:
            return None

    if source.local_path() is None:
        source.expect(paths)
        yield from map(hash_of, paths)
        return
    turns = (paths[start : start + FILES_A_TURN] for start in range(0, len(paths), FILES_A_TURN))
    pool = ThreadPoolExecutor(THREADS)
    try:
        for hashes in pool.map(lambda some: list(map(hash_of, some)), turns):
            yield from hashes
    finally:
        pool.shutdown(cancel_futures=True)


def frame_hash(of_video: bytes, time: int) -> bytes:
    start = of_video[_VIDEO_PART] + time.to_bytes(4)
    return start + hashlib.sha256(start).digest()[len(start) :]


def time_of(of_frame: bytes) -> int:
    return int.from_bytes(of_frame[_TIME_PART])


def is_from(of_frame: bytes | None, of_video: bytes | None) -> bool:
    return bool(of_frame and of_video and of_frame[_VIDEO_PART] == of_video[_VIDEO_PART])


def next_is_same_video(hashes: Array) -> Array:
    """For each but the last of these sorted hashes, given as rows of bytes."""
    return np.asarray((hashes[1:, _VIDEO_PART] == hashes[:-1, _VIDEO_PART]).all(axis=1))
