"""Segmentation masks: flat pictures that each have an image to belong to.

One that is named like a mask needs no more than that. Under any other name, its whole series must
be flat, and have the shape of images that are not.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from functools import cached_property

import numpy as np

from pixsift.annotations.appearance import LOSSY, Thumbnail, flat_ones, is_flat, thumbnail_of
from pixsift.annotations.companions import FEWEST_NUMBERED, Series, StemIndex, spread
from pixsift.annotations.lookup import Images
from pixsift.annotations.names import folder_of, pairing_of, stem_of
from pixsift.sources.extensions import extension_of
from pixsift.sources.folders import ListedFile
from pixsift.sources.source import Source

EXTENSIONS = LOSSY | {".png", ".bmp", ".tif", ".tiff", ".gif", ".pgm", ".pbm", ".ppm"}
MASK_AFFIX = re.compile(
    r"[-_. ](masks?|seg|segmentation|gt|labels?|labelids|trimap|matte|gt(fine|coarse)_\w+)"
    r"([-_]\d{1,3})?$|^(mask|seg|gt|label)[-_]"
)
IMAGE_AFFIX = re.compile(r"[-_.](leftimg8bit|image|img|rgb|sat|jpe?g|png)$|^(image|img)[-_]")
# After this many series in a row that are not flat, no more are opened.
MOST_MISSES = 48
SAMPLED_MASKS = 5
# A folder for each example is a layout from this many on.
FEWEST_EXAMPLES = 3
# In gray levels, on average. A drawing and its copy as JPEG differ by less.
SAME_PICTURE = 6

Masks = dict[str, list[str]]
Listed = dict[Series, list[ListedFile]]


def find_masks(
    source: Source,
    files: Sequence[ListedFile],
    every: Listed,
    images: Images,
    roles: Mapping[str, str],
) -> Masks:
    """Each mask's path, with those of its images. `roles` are what a person said of some."""
    said, barred = ({p for p in roles if roles[p] == role} for role in ("mask", "image"))
    named = _named(source, [file for file in files if file.path not in said], barred)
    flat, blank = _flat_series(source, every, images, named.keys() | said, barred)
    taken = {file.path for own in flat.values() for file in own}.union(named, said)
    if len(taken) == len(named):
        return named
    owners = _Owners([file.path for file in files if file.path not in taken], taken)
    masks = named | {path: owners.of(path) for path in said}
    for series, own in flat.items():
        by_number = len(own) >= FEWEST_NUMBERED
        found = {f.path: masks.get(f.path) or owners.of(f.path, by_number) for f in own}
        paired = [file for file in own if found[file.path]]
        is_known = 2 * sum(file.path in masks for file in own) >= len(own)
        if is_known or (2 * len(paired) >= len(own) and _fit(source, paired, found)):
            # One that has lost its image is still a mask, unless it lies among images.
            masks |= {p: its for p, its in found.items() if its or owners.is_apart(p, series)}
    kinds = {series[1:] for series, own in flat.items() if any(f.path in masks for f in own)}
    return masks | _blank_ones(images, [own for s, own in blank.items() if s[1:] in kinds], masks)


def _blank_ones(images: Images, blank: list[list[ListedFile]], masks: Masks) -> Masks:
    """A class without defects has only blank masks, which are named as the other classes' are."""
    owning = {path for own in masks.values() for path in own}
    paths = {f.path for own in blank if owning.isdisjoint(f.path for f in own) for f in own}
    if not paths:
        return {}
    owners = _Owners([p for p in images.paths if p not in paths and p not in masks], paths)
    found = {path: owners.of(path) for path in paths}
    return {p: own for p, own in found.items() if own and not owning.issuperset(own)}


def _named(source: Source, files: Sequence[ListedFile], barred: Collection[str]) -> Masks:
    candidates = {f: key for f in files if f.path not in barred and (key := _mask_key(f.path))}
    if not candidates:
        return {}
    owners = defaultdict(list)
    for file in files:
        if file not in candidates:
            owners[_key(file.path, IMAGE_AFFIX)].append(file.path)
    groups = defaultdict(list)
    for file, key in candidates.items():
        if key in owners:
            groups[folder_of(file.path), extension_of(file.path)].append(file)
    masks = (file for group in groups.values() for file in flat_ones(source, group))
    return {file.path: owners[candidates[file]] for file in masks}


def _mask_key(path: str) -> str | None:
    if extension_of(path) not in EXTENSIONS:
        return None
    if MASK_AFFIX.search(stem_of(path).lower()):
        return _key(path, MASK_AFFIX, IMAGE_AFFIX)
    folder = folder_of(path)
    is_for_labels = pairing_of(folder)[1] and "images" not in folder.rpartition("/")[2].lower()
    return _key(path, IMAGE_AFFIX) if is_for_labels else None


def _key(path: str, *affixes: re.Pattern[str]) -> str:
    stem = stem_of(path).lower()
    for affix in affixes:
        stem = affix.sub("", stem)
    return f"{pairing_of(folder_of(path))[0]}/{stem}"


def _flat_series(
    source: Source, every: Listed, images: Images, known: Set[str], barred: Set[str]
) -> tuple[Listed, Listed]:
    """The flat files of each series that is mostly flat, and apart those of the blank series.

    Only a series that could have images is opened.
    """
    if len(every) < 2:
        return {}, {}
    stems, misses = StemIndex(images), 0
    flat: Listed = {}
    blank: Listed = {}
    has_examples = any(map(_is_one_in_each_folder, every.values()))
    for series in sorted(every, key=lambda each: (each.extension in LOSSY, -len(every[each]))):
        own = [file for file in every[series] if file.path not in barred]
        unknown = sorted((f for f in own if f.path not in known), key=lambda file: file.size)
        if series.extension not in EXTENSIONS or not unknown or misses >= MOST_MISSES:
            continue
        rows = {images.rows[file.path] for file in own}
        others = (near for f in spread(own, SAMPLED_MASKS) for near in stems.candidates(f.path))
        if not (has_examples or any(not rows.issuperset(near) for near in others)):
            continue
        is_likely = is_flat(source, unknown[len(unknown) // 2].path)
        found = [file for file in own if file.path in known]
        found += flat_ones(source, unknown) if is_likely else []
        misses = 0 if is_likely else misses + 1
        if 2 * len(found) > len(own):
            is_drawn = len(unknown) < len(own) or any(_drawn(source, unknown))
            (flat if is_drawn else blank)[series] = found
    return flat, blank


def _is_one_in_each_folder(files: list[ListedFile]) -> bool:
    folders = [folder_of(file.path) for file in files[: 10 * FEWEST_EXAMPLES]]
    return len(set(folders)) == len(folders) >= FEWEST_EXAMPLES


def _drawn(source: Source, files: list[ListedFile]) -> Iterator[tuple[str, Thumbnail]]:
    """Some of the fullest files, unless they are blank."""
    fullest = sorted(files, key=lambda file: -file.size)[: max(SAMPLED_MASKS, len(files) // 10)]
    for file in spread(fullest, SAMPLED_MASKS):
        if (thumbnail := thumbnail_of(source, file.path)) and np.ptp(thumbnail.gray):
            yield file.path, thumbnail


def _fit(source: Source, masks: list[ListedFile], owners: Masks) -> bool:
    """Whether they have their image's shape, but not its looks."""
    verdicts = []
    for path, mask in _drawn(source, masks):
        if image := thumbnail_of(source, owners[path][0]):
            contrast = np.abs(mask.gray - np.median(mask.gray)).mean()
            is_other = np.abs(mask.gray - image.gray).mean() > min(SAME_PICTURE, contrast / 2)
            is_shaped = np.isclose(np.divide(*mask.size), np.divide(*image.size), rtol=0.02)
            verdicts.append(bool(is_other and is_shaped))
    return 2 * sum(verdicts) > len(verdicts)


class _Owners:
    """The image that a mask is named for or, in a folder for each example, the only one there."""

    def __init__(self, paths: list[str], masks: Collection[str]) -> None:
        self._images, self._masks = Images(paths), masks
        self._stems = StemIndex(self._images)

    def of(self, mask: str, by_number: bool = True) -> list[str]:
        folder = folder_of(mask)
        alone = self._alone.get(folder) or self._alone.get(folder_of(folder), [])
        named = self._stems.of(mask, by_number=by_number)
        return [self._images.paths[row] for row in named or alone]

    def is_apart(self, mask: str, series: Series) -> bool:
        return series.affix.startswith("*") or folder_of(mask) not in self._images.in_folder

    @cached_property
    def _alone(self) -> dict[str, list[int]]:
        """By folder, the one image that is in it or in a folder just below it, if that is usual."""
        in_folder = self._images.in_folder
        counts = Counter(folder_of(folder) for folder in in_folder)
        alone = {folder: rows for folder, rows in in_folder.items() if len(rows) == 1}
        above = {folder_of(f): rows for f, rows in alone.items() if counts[folder_of(f)] == 1}
        alone, folders = above | alone, set(map(folder_of, self._masks))
        met = {rows[0] for f in folders if (rows := alone.get(f) or alone.get(folder_of(f)))}
        return alone if len(met) >= max(FEWEST_EXAMPLES, len(in_folder) / 4) else {}
