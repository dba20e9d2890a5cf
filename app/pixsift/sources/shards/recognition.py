"""Which of a folder's files are shards."""

import re
from collections.abc import Sequence

from pixsift.sources.archives import is_archive
from pixsift.sources.extensions import SHARD_EXTENSIONS, extension_of
from pixsift.sources.folders import ListedFile

# A dataset of shards may have a few loose pictures for its README.
FEW_LOOSE, FIRST_OF_A_SERIES = 20, re.compile(r"(?<!\d)0{3,}[01](-of-.*)?\.(tar|parquet)$")
# Archives of this many times the loose pictures' bytes are more than a backup of them.
DWARFING = 10


def shard_files(others: Sequence[ListedFile], pictures: Sequence[ListedFile]) -> list[ListedFile]:
    """Those of a folder's other files that are read as shards, beside these loose pictures."""
    found = [file for file in others if is_archive(file.path) or is_parquet(file.path)]
    if pictures and found:
        found = _more_than_a_backup(found, pictures)
    sides = {side for file in found for side in side_files(file.path)}
    return [file for file in found if file.path not in sides]


def _more_than_a_backup(
    archives: list[ListedFile], pictures: Sequence[ListedFile]
) -> list[ListedFile]:
    def larger(kinds: Sequence[str], times: int) -> list[ListedFile]:
        found = [file for file in archives if extension_of(file.path) in kinds]
        return found if sum(f.size for f in found) > times * sum(f.size for f in pictures) else []

    is_series = any(FIRST_OF_A_SERIES.search(file.path) for file in archives)
    usual = (".tar", ".parquet") if is_series else (".parquet",)
    if len(pictures) > FEW_LOOSE:
        return larger(usual, DWARFING)
    # A table that only repeats the loose pictures is about as large as they are.
    return larger(SHARD_EXTENSIONS, DWARFING) or larger(usual, 1 if is_series else 2)


def is_parquet(path: str) -> bool:
    return extension_of(path) == ".parquet"


def side_files(shard: str) -> tuple[str, ...]:
    """Where img2dataset puts a shard's counts, and a tar's table."""
    stem, _, kind = shard.rpartition(".")
    counts = f"{stem}_stats.json"
    return {"tar": (counts, f"{stem}.parquet"), "parquet": (counts,)}.get(kind, ())
