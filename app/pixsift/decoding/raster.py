"""From decoded pixels of any kind to upright RGB on an opaque ground."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from pixsift.picture import CLOSEUP_REDUCTION, CLOSEUP_ROWS, Picture, Pixels

# Images are converted in bands of about this many pixels, so no second full-size copy is made.
BAND_PIXELS = 1 << 20
# JPEG's decoder reduces by these. Other formats follow it, so that every form scores alike.
REDUCTIONS = (8, 4, 2, 1)

WHITE_GROUND = 255
# White ink shows on it, and it does not make the picture dark.
GRAY_GROUND = 112
# Visible pixels that are lighter than this on average would be lost on white.
LIGHT_INK = 216

# EXIF orientation: whether to swap rows and columns, and then which axes to reverse.
TURNS: dict[object, tuple[bool, tuple[int, ...]]] = {
    2: (False, (1,)),
    3: (False, (0, 1)),
    4: (False, (0,)),
    5: (True, ()),
    6: (True, (1,)),
    7: (True, (0, 1)),
    8: (True, (0,)),
}
SWAPPING = (5, 6, 7, 8)


@dataclass(frozen=True)
class Raster:
    """A decoded frame. `band(top, bottom)` gives those rows with 8 bits a sample."""

    width: int
    height: int
    band: Callable[[int, int], Image.Image]
    orientation: object = 1
    frames: int = 1
    white: float = 0
    more_channels: bool = False  # than it shows
    camera: bool = False


def bands(width: int, height: int) -> Iterator[tuple[int, int]]:
    """The top and bottom of each band. All but the last hold whole blocks of any reduction."""
    rows = max(1, BAND_PIXELS // width // REDUCTIONS[0]) * REDUCTIONS[0]
    return ((top, min(top + rows, height)) for top in range(0, height, rows))


def reduction(width: int, height: int, longest: int | None) -> int:
    """The largest factor that leaves the longer side at `longest` or more."""
    if not longest or (scale := longest / max(width, height)) >= 1:
        return 1
    room = min(width // max(1, int(width * scale)), height // max(1, int(height * scale)))
    return next(factor for factor in REDUCTIONS if factor <= room)


def swaps_sides(orientation: object) -> bool:
    return orientation in SWAPPING


def upright(
    pixels: Pixels, width: int, height: int, orientation: object, closeup: Pixels | None = None
) -> Picture:
    if orientation not in TURNS:
        return Picture(pixels, width, height, closeup)
    swap, reversed_axes = TURNS[orientation]
    if swap:
        pixels, width, height = np.asarray(cv2.transpose(pixels)), height, width
    for axis in reversed_axes:
        pixels = np.asarray(cv2.flip(pixels, axis))
    return Picture(pixels, width, height, closeup)


def render(raster: Raster, longest: int | None) -> Picture:
    factor = reduction(raster.width, raster.height, longest)
    pixels = _joined(raster, factor)
    if pixels.shape[2] == 4:
        pixels = _on_ground(pixels)
    closeup = _closeup(raster) if factor > CLOSEUP_REDUCTION else None
    return upright(pixels, raster.width, raster.height, raster.orientation, closeup)


def _joined(raster: Raster, factor: int) -> Pixels:
    first, *others = bands(raster.width, raster.height)
    band = _reduced(raster.band(*first), factor)
    if not others:
        return band
    pixels = np.empty((-(-raster.height // factor), *band.shape[1:]), np.uint8)
    pixels[: len(band)] = band
    for top, bottom in others:
        pixels[top // factor : -(-bottom // factor)] = _reduced(raster.band(top, bottom), factor)
    return pixels


def _closeup(raster: Raster) -> Pixels:
    top = max(0, raster.height - CLOSEUP_ROWS) // 2
    strip = _reduced(raster.band(top, min(top + CLOSEUP_ROWS, raster.height)), CLOSEUP_REDUCTION)
    return np.asarray(cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY))


def as_rgb(image: Image.Image) -> Image.Image:
    """Ink goes through the file's colour profile, without which it looks far too strong."""
    if image.mode == "CMYK" and (to_screen := _ink_to_screen(image.info.get("icc_profile"))):
        return to_screen(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=4)
def _ink_to_screen(profile: bytes | None) -> Callable[[Image.Image], Image.Image] | None:
    if not profile:
        return None
    from PIL import ImageCms

    screen = ImageCms.createProfile("sRGB")
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), screen, "CMYK", "RGB").apply
    except ImageCms.PyCMSError:
        return None


def _reduced(band: Image.Image, factor: int) -> Pixels:
    """RGB, or RGB multiplied by alpha and then alpha, which leaves nothing of hidden pixels."""
    if band.has_transparency_data:
        band = band.convert("RGBA").convert("RGBa")
    elif band.mode not in ("L", "RGB"):
        band = as_rgb(band)
    if factor > 1:
        band = band.reduce(factor)
    return np.asarray(band if band.mode == "RGBa" else as_rgb(band))


def _on_ground(premultiplied: Pixels) -> Pixels:
    """Laid on white, as on a page, or on gray where what is visible is itself nearly white."""
    *colour, alpha = cv2.mean(premultiplied)
    is_light = sum(colour) / 3 * 255 > LIGHT_INK * alpha
    ground = (GRAY_GROUND if is_light else WHITE_GROUND) / 255
    over = np.column_stack([np.eye(3), np.full(3, -ground), np.full(3, ground * 255)])
    return np.asarray(cv2.transform(premultiplied, over))
