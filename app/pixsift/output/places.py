"""Writing to a location, which is on a disk or in a bucket."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from pixsift.locations import Location
from pixsift.output.folder import OutputFolder, check_output
from pixsift.output.sinks import CheckHash, Tree, unchecked
from pixsift.output.writing import write_new_file


def check_place(place: Location, names: Iterable[str], source: Location) -> None:
    """Refuse now what writing `names` there would refuse. `source` is the dataset."""
    if isinstance(place, Path):
        check_output(place, names, source)
    else:
        from pixsift.output.bucket import OutputBucket

        OutputBucket(place, source, unchecked).replaceable(names)


def output_at(
    place: Location, source: Location, check_hash: CheckHash
) -> AbstractContextManager[Tree]:
    if isinstance(place, Path):
        return OutputFolder(place, source, check_hash)
    from pixsift.output.bucket import OutputBucket

    return OutputBucket(place, source, check_hash)


def write_new(place: Location, chunks: Iterable[bytes], source: Location) -> None:
    if isinstance(place, Path):
        write_new_file(place, chunks)
    else:
        from pixsift.output.bucket import write_new_object

        write_new_object(place, chunks, source)
