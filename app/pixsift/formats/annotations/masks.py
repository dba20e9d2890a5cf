"""Segmentation masks: named like one, with an image to belong to, and flat like one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pixsift.errors import UnreadableImageError
from pixsift.formats.annotations.names import folder_of, pairing_of, stem_of
from pixsift.formats.extensions import extension_of
from pixsift.formats.folders import ListedFile
from pixsift.formats.images import read_file, read_picture
from pixsift.picture import Pixels

LOSSY = frozenset({".jpg", ".jpeg", ".webp"})
EXTENSIONS = LOSSY | {".png", ".bmp", ".tif", ".tiff", ".gif", ".pgm", ".pbm", ".ppm"}
MASK_AFFIX = re.compile(
    r"[-_. ](masks?|seg|segmentation|gt|labels?|labelids|trimap|matte|gt(fine|coarse)_\w+)"
    r"([-_]\d{1,3})?$|^(mask|seg|gt|label)[-_]"
)
IMAGE_AFFIX = re.compile(r"[-_.](leftimg8bit|image|img|rgb|sat|jpe?g|png)$|^(image|img)[-_]")
# A folder's largest candidates are opened until this many in a row are masks.
ENOUGH_IN_A_ROW = 8
# In a mask most pixels equal their neighbour. In a photograph's subject few do.
FLAT_SHARE = 0.8
# Thin shapes are all edge, but have no more colours than this.
FEW_COLOURS = 8
SAMPLED_ROWS = 128
# Lossy compression ripples along a mask's edges. This share of it stays this near black or white.
CLEAN_SHARE, RIPPLE = 0.9, 4
# Mid-tones, for each pixel of the rarer of black and white. Print and product shots have more.
MID_TONES = 0.1


def find_masks(root: Path, files: Sequence[ListedFile]) -> dict[str, list[str]]:
    """Each mask's path, with the paths of its images."""
    candidates = {file: key for file in files if (key := _mask_key(file.path))}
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
    masks = (file for group in groups.values() for file in _flat_ones(root, group))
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


def _flat_ones(root: Path, group: list[ListedFile]) -> list[ListedFile]:
    """A photograph compresses worse than a mask, so it would be among the largest files."""
    pending = sorted(group, key=lambda file: file.size)
    masks, in_a_row = [], 0
    if not any(_is_flat(root / file.path) for file in pending[:ENOUGH_IN_A_ROW]):
        return []
    is_uncompressed = pending[0].size == pending[-1].size
    while pending and (in_a_row < ENOUGH_IN_A_ROW or is_uncompressed):
        file = pending.pop()
        in_a_row = in_a_row + 1 if _is_flat(root / file.path) else 0
        if in_a_row:
            masks.append(file)
    return masks + pending


def _is_flat(path: Path) -> bool:
    try:
        pixels = read_picture(read_file(path), None).decoded
    except (OSError, UnreadableImageError):
        return False
    rows = pixels[:: max(1, len(pixels) // SAMPLED_ROWS)]
    if extension_of(path.name) in LOSSY:
        return _is_black_and_white(rows)
    colours = rows.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    values, counts = np.unique(colours, return_counts=True)
    is_same = colours[:, 1:] == colours[:, :-1]
    if len(values) <= FEW_COLOURS:
        return bool(is_same.sum() >= is_same.size / 2)
    subject = is_same[colours[:, 1:] != values[counts.argmax()]]
    return bool(subject.sum() >= FLAT_SHARE * subject.size)


def _is_black_and_white(pixels: Pixels) -> bool:
    dark, *middle, light = np.bincount(pixels.ravel() // 64, minlength=4).tolist()
    clean = np.mean((pixels <= RIPPLE) | (pixels >= 255 - RIPPLE))
    return bool(clean >= CLEAN_SHARE and sum(middle) <= MID_TONES * min(dark, light))
