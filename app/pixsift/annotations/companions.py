"""Files that are named for an image, whatever their folder is called.

A name alone proves little, since fold_1.csv is not about 1.jpg. So files are judged a series at a
time: those with the same kind of folder, the same extension and the same addition to their names.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeVar

from pixsift.annotations.lookup import LONG_NAME, Images, folded, grouped
from pixsift.annotations.names import FILE_NAME_END, folder_of, stem_of
from pixsift.annotations.text import MB, BrokenFileError, read_bytes
from pixsift.sources.extensions import extension_of
from pixsift.sources.folders import ListedFile
from pixsift.sources.source import Source

T = TypeVar("T")

SEPARATOR = re.compile(r"[-_. ]+")
# From the first digit on, without the words at the end: 21 in both 21_training and gt_21_manual1.
CORE = re.compile(r"\d.*?(?=(?:[-_. ]+[a-z][a-z\d]*|x\d)*$)")
SUFFIX = re.compile(r"[-_. ]([a-z]+)\d?$|\d\)?[-_. ]([a-z]+)[-_ ]\d\d?$|\d(x)\d$")
PREFIX = re.compile(r"[a-z]+")
NUMBER = re.compile(r"\b(?=[a-f]*\d)[\da-f-]{8,}\b|\d+")
# The most words that are added to an image's name, as in a_gtFine_labelIds or b_m0_0123.
ADDED_WORDS = 3
# One file can be about this many images, as KITTI's calibration is about each camera's.
MOST_OWNERS = 4
# With fewer files than this, sharing only a short number with an image is chance.
FEWEST_NUMBERED = 3


class Series(NamedTuple):
    folder: str  # with # for each number
    extension: str
    affix: str


def in_series(files: Iterable[ListedFile]) -> dict[Series, list[ListedFile]]:
    found = defaultdict(list)
    for file in files:
        folder, _, name = file.path.rpartition("/")
        stem, _, extension = name.lower().rpartition(".")
        if suffix := SUFFIX.search(stem):
            affix = f"*{suffix[suffix.lastindex or 0]}"
        else:
            affix = prefix[0] if (prefix := PREFIX.match(stem)) and not stem.isalnum() else ""
        found[_unnumbered(folder), extension, affix].append(file)
    return {Series(folder, f".{end}", affix): own for (folder, end, affix), own in found.items()}


def spread(items: Sequence[T], count: int) -> list[T]:
    """Up to `count` of them, from all over."""
    count = min(count, len(items))
    return [items[(2 * at + 1) * len(items) // (2 * count)] for at in range(count)]


class StemIndex:
    def __init__(self, images: Images) -> None:
        self._images = images

    def candidates(self, path: str, by_number: bool = True) -> Iterator[list[int]]:
        """The images of the same name, then of a part of it, then of the same number."""
        stem = folded(stem_of(path))
        cuts = list(SEPARATOR.finditer(stem))
        parts = [stem[: cut.start()] for cut in cuts[::-1][:ADDED_WORDS]]
        for name in (stem, *parts, *(stem[cut.end() :] for cut in cuts[:1])):
            yield self._images.ending_in([name])
        if (core := core_of(stem)) and (by_number or len(core) >= LONG_NAME):
            yield self._by_core.get(core, [])

    def of(
        self, path: str, is_wanted: Callable[[int], bool] | None = None, by_number: bool = True
    ) -> list[int]:
        """The nearest of the images that the file is named for."""
        for rows in self.candidates(path, by_number):
            wanted = list(filter(is_wanted, rows)) if is_wanted else rows
            if wanted and (near := self._images.nearest(folder_of(path), wanted)):
                return near if len(near) <= MOST_OWNERS else []
        return []

    @cached_property
    def _by_core(self) -> dict[str, list[int]]:
        return grouped([core_of(folded(stem_of(path))) for path in self._images.paths])


def owners_of(source: Source, files: Sequence[ListedFile], images: Images) -> dict[str, list[int]]:
    """For each of the files that is named for images, their rows."""
    owners = {file.path: rows for file in files if (rows := images.paired(file.path))}
    stems = StemIndex(images)
    for series in in_series(file for file in files if file.path not in owners).values():
        of = partial(stems.of, by_number=len(series) >= FEWEST_NUMBERED)
        found = {file.path: rows for file in series if (rows := of(file.path))}
        if found and _lists_images(source, next(iter(found))):
            continue
        is_whole = _is_for_each_image(len(series), found, images)
        owners |= {p: r for p, r in found.items() if is_whole or _is_telling(p, images.paths[r[0]])}
    return owners


def _is_for_each_image(count: int, found: dict[str, list[int]], images: Images) -> bool:
    rows = {row for own in found.values() for row in own}
    folders = {folder_of(images.paths[row]) for row in rows}
    around = sum(len(images.in_folder[folder]) for folder in folders)
    return 2 * len(found) >= count and 2 * len(rows) >= around and (len(found) > 1 or around == 1)


def _lists_images(source: Source, path: str) -> bool:
    """seq1.json is no companion of 1.jpg if it names many images."""
    with suppress(BrokenFileError):
        names = FILE_NAME_END.findall(read_bytes(source, path, head=MB).decode("latin-1"))
        return len(names) >= 3
    return False


def _is_telling(path: str, image: str) -> bool:
    """Whether the file's name holds an image's whole name that is too odd to be there by chance."""
    name, stem = folded(stem_of(image)), folded(stem_of(path))
    is_odd = len(name) >= 5 and bool(core_of(name))
    return name in stem and (is_odd or stem == name + extension_of(image))


def core_of(stem: str) -> str:
    return found[0] if (found := CORE.search(stem)) else ""


@lru_cache(maxsize=4096)
def _unnumbered(folder: str) -> str:
    return NUMBER.sub("#", folder)
