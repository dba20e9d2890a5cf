"""What the pixels say of a file: whether it is flat, as a mask is, and how like another."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixsift.decoding.images import read_picture, read_shape
from pixsift.errors import UnreadableImageError
from pixsift.picture import Pixels
from pixsift.sources.extensions import extension_of
from pixsift.sources.folders import ListedFile
from pixsift.sources.source import Source

SIDE = 64
# Edges are pooled over squares of this side, so that an outline may lie a little off.
POOLED = 4
LOSSY = frozenset({".jpg", ".jpeg", ".webp"})
# A folder's largest candidates are opened until this many in a row are masks.
ENOUGH_IN_A_ROW = 8
# In a mask most pixels equal their neighbour. In a photograph's subject few do.
FLAT_SHARE = 0.8
# Thin shapes are all edge, but have no more colours than this.
FEW_COLOURS = 8
# Pixels. So small a picture has no room for flat areas.
TOO_SMALL = 64
# A small defect with soft edges is all edge, on a ground that is exactly black.
SPECK_SHARE = 0.97
SAMPLED_ROWS = 128
# Lossy compression ripples along a mask's edges. This share of it stays this near black or white.
CLEAN_SHARE, RIPPLE = 0.9, 4
# Mid-tones, for each pixel of the rarer of black and white. Print and product shots have more.
MID_TONES = 0.1


@dataclass(frozen=True, eq=False)
class Thumbnail:
    digest: bytes
    size: tuple[int, int]  # the shorter side first, so that no orientation matters
    gray: NDArray[np.float32]

    @property
    def outline(self) -> NDArray[np.float32]:
        """Its tones and its edges, each scaled so that a dot product is a correlation."""
        both = np.stack([self.gray, np.hypot(*np.gradient(self.gray))])
        cells = SIDE // POOLED
        pooled = both.reshape(2, cells, POOLED, cells, POOLED).mean(axis=(2, 4)).reshape(2, -1)
        pooled -= pooled.mean(axis=1, keepdims=True)
        return np.asarray(pooled / (np.linalg.norm(pooled, axis=1, keepdims=True) + 1e-6))


def thumbnail_of(source: Source, path: str) -> Thumbnail | None:
    try:
        data = source.read(path)
        (width, height, _), pixels = read_shape(data), read_picture(data, SIDE).decoded
    except (OSError, UnreadableImageError):
        return None
    gray = Image.fromarray(pixels).convert("F").resize((SIDE, SIDE), Image.Resampling.BOX)
    size = min(width, height), max(width, height)
    return Thumbnail(hashlib.sha256(data).digest(), size, np.asarray(gray))


def flat_ones(source: Source, group: list[ListedFile]) -> list[ListedFile]:
    """A photograph compresses worse than a mask, so it would be among the largest files."""
    pending = sorted(group, key=lambda file: file.size)
    masks, in_a_row = [], 0
    if not any(is_flat(source, file.path) for file in pending[:ENOUGH_IN_A_ROW]):
        return []
    is_uncompressed = pending[0].size == pending[-1].size
    while pending and (in_a_row < ENOUGH_IN_A_ROW or is_uncompressed):
        file = pending.pop()
        in_a_row = in_a_row + 1 if is_flat(source, file.path) else 0
        if in_a_row:
            masks.append(file)
    return masks + pending


def is_flat(source: Source, path: str) -> bool:
    try:
        data = source.read(path)
        if extension_of(path) in LOSSY and not _is_stark(read_picture(data, 64).decoded):
            return False
        pixels = read_picture(data, None).decoded
    except (OSError, UnreadableImageError):
        return False
    rows = pixels[:: max(1, len(pixels) // SAMPLED_ROWS)]
    if extension_of(path) in LOSSY:
        return _is_black_and_white(rows)
    if np.mean(rows == 0) >= SPECK_SHARE or _is_black_and_white(rows):
        return True
    colours = rows.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    values, counts = np.unique(colours, return_counts=True)
    is_same = colours[:, 1:] == colours[:, :-1]
    if len(values) <= FEW_COLOURS:
        return bool(is_same.sum() >= is_same.size / 2) or colours.size <= TOO_SMALL
    subject = is_same[colours[:, 1:] != values[counts.argmax()]]
    return bool(subject.sum() >= FLAT_SHARE * subject.size)


def _is_stark(reduced: Pixels) -> bool:
    """This spares most photographs a decoding at full size."""
    return bool(np.mean((reduced < 32) | (reduced >= 224)) >= 0.5)


def _is_black_and_white(pixels: Pixels) -> bool:
    dark, *middle, light = np.bincount(pixels.ravel() // 64, minlength=4).tolist()
    clean = np.mean((pixels <= RIPPLE) | (pixels >= 255 - RIPPLE))
    return bool(clean >= CLEAN_SHARE and sum(middle) <= MID_TONES * min(dark, light))
