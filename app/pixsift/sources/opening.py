"""The source of a location. Nothing else decides which kind that is."""

from pathlib import Path

from pixsift.locations import Location
from pixsift.sources.source import FolderSource, Source


def source_at(location: Location) -> Source:
    """A dataset's files. Nothing is read yet."""
    return files_at(location)


def files_at(folder: Location) -> Source:
    """The files of a folder, or the objects under a prefix, just as they are."""
    if isinstance(folder, Path):
        return FolderSource(folder)
    from pixsift.sources.buckets.source import BucketSource

    return BucketSource(folder)
