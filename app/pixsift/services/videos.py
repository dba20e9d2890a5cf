"""A video's frames as images: how they are named by content, and found again."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from pixsift.arrays import Array
from pixsift.db import images
from pixsift.db.database import Database
from pixsift.db.datasets import Dataset
from pixsift.sources.originals import opening, storable

# A frame's hash starts with this much of its video's, and goes on with its time. So in the order
# of their hashes a video's frames are in order of time, and comparing them seldom has to seek.
_VIDEO_PART, _TIME_PART = slice(12), slice(12, 16)


def video_hash(root: Path, path: str) -> bytes:
    """Never that of a still, so that a renamed file does not take over a row of the other kind."""
    with opening(root, path), (root / path).open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(b"video")).digest()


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


def still_holds(database: Database, dataset: Dataset, path: str, of_frame: bytes) -> bool:
    """Whether the file is the one that was measured. Hashing it for each frame takes too long."""
    with database.read() as connection:
        video = images.video_at(connection, dataset.id, os.fsencode(path))
    with opening(dataset.root, path):
        status = (dataset.root / path).stat()
    now = tuple(map(storable, (status.st_mtime_ns, status.st_ctime_ns, status.st_ino)))
    if video and now == (video.mtime_ns, video.ctime_ns, video.inode):
        return is_from(of_frame, video.content_hash)
    return is_from(of_frame, _hash_while(now, dataset.root, path))


@lru_cache(maxsize=1024)
def _hash_while(_status: tuple[int, ...], root: Path, path: str) -> bytes:
    return video_hash(root, path)
