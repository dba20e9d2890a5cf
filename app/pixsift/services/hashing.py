"""The content hashes of many files, for telling whether they are still those that were scanned."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pixsift.services.videos import video_hash
from pixsift.sources.extensions import is_video
from pixsift.sources.originals import opening

# Reading and hashing let go of the GIL, and a network disk needs several requests under way.
THREADS, FILES_A_TURN = 4, 32


def hashes_of(root: Path, paths: Sequence[str]) -> Iterator[bytes | None]:
    """In the order of `paths`. None for a file that cannot be read."""
    turns = (paths[start : start + FILES_A_TURN] for start in range(0, len(paths), FILES_A_TURN))
    pool = ThreadPoolExecutor(THREADS)
    try:
        for hashes in pool.map(lambda some: [_hash_of(root, path) for path in some], turns):
            yield from hashes
    finally:
        pool.shutdown(cancel_futures=True)


def _hash_of(root: Path, path: str) -> bytes | None:
    file = root / path
    try:
        with opening(root, path):
            if not file.is_file():  # A pipe in its place would never end.
                raise FileNotFoundError
            if is_video(path):
                return video_hash(root, path)
            with file.open("rb", 0) as content:
                return hashlib.file_digest(content, "sha256").digest()
    except OSError:
        return None
