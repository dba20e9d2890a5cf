"""The source of a location. Nothing else decides which kind that is."""

import os
from contextlib import suppress
from pathlib import Path

from pixsift.locations import Location
from pixsift.sources.archives import is_archive
from pixsift.sources.shards.index import Store
from pixsift.sources.shards.recognition import is_parquet
from pixsift.sources.shards.source import ShardedSource
from pixsift.sources.source import FolderSource, Source


def source_at(location: Location, store: Store | None = None) -> ShardedSource:
    """A dataset's files, with the members of its shards. `store` keeps where those lie."""
    if _is_shard(location, store):
        return ShardedSource(files_at(location.parent), location.name, store)
    return ShardedSource(files_at(location), "", store)


def _is_shard(location: Location, store: Store | None) -> bool:
    """A folder or a prefix may be called like one, as Spark's output is."""
    if not (is_archive(location.name) or is_parquet(location.name)):
        return False
    if isinstance(location, Path):
        return not os.path.isdir(location)  # noqa: PTH112
    if store and store.stamp(location.name):
        return True
    with suppress(OSError):
        return bool(location.key and files_at(location.parent).version(location.name))
    return False


def files_at(folder: Location) -> Source:
    """The files of a folder, or the objects under a prefix, just as they are."""
    if isinstance(folder, Path):
        return FolderSource(folder)
    from pixsift.sources.buckets.source import BucketSource

    return BucketSource(folder)
