"""Which of a folder's files are shards."""

import re
from collections.abc import Sequence

from pixsift.sources.archives import is_archive
from pixsift.sources.extensions import extension_of
from pixsift.sources.folders import ListedFile

# A dataset of shards may have a few loose pictures for its README. An archive beside loose images
# is else a backup, and is left alone.
FEW_LOOSE, FIRST_OF_A_SERIES = 20, re.compile(r"(?<!\d)0{3,}[01](-of-.*)?\.(tar|parquet)$")


def shard_files(others: Sequence[ListedFile], pictures: Sequence[ListedFile]) -> list[ListedFile]:
    """Those of a folder's other files that are read as shards, beside these loose pictures."""
    if len(pictures) > FEW_LOOSE:
        return []
    found = [file for file in others if is_archive(file.path) or is_parquet(file.path)]
    if pictures:
        is_series = any(FIRST_OF_A_SERIES.search(file.path) for file in found)
        kinds = (".tar", ".parquet") if is_series else (".parquet",)
        found = [file for file in found if extension_of(file.path) in kinds]
        # A table that only repeats the loose pictures is about as large as they are.
        least = sum(file.size for file in pictures) * (1 if is_series else 2)
        found = found if sum(file.size for file in found) > least else []
    sides = {side for file in found for side in side_files(file.path)}
    return [file for file in found if file.path not in sides]


def is_parquet(path: str) -> bool:
    return extension_of(path) == ".parquet"


def side_files(shard: str) -> tuple[str, ...]:
    """Where img2dataset puts a shard's counts, and a tar's table."""
    stem, _, kind = shard.rpartition(".")
    counts = f"{stem}_stats.json"
    return {"tar": (counts, f"{stem}.parquet"), "parquet": (counts,)}.get(kind, ())
