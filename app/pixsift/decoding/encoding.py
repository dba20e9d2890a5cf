"""Pictures as files: thumbnails, the large view, and an original again with other pixels."""

import io
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from pixsift.decoding.decoders import identify, open_image, orientation
from pixsift.decoding.images import ImageFile, read_image, read_picture
from pixsift.decoding.jpeg import ordinary_header
from pixsift.picture import Picture, Pixels, shrunk

THUMBNAIL_SIDE = 256
# A gallery enlarges a picture below this side, and its compression artefacts with it.
ENLARGED_SIDE = 128
THUMBNAIL_QUALITY, FINE_QUALITY = 85, 96
# Above this, a PNG takes seconds to make and to send through a tunnel.
LOSSLESS_PIXELS = 4_000_000
JPEG_MAX_SIDE = 65_500
BROWSER_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")
# Browsers apply a PNG's own gamma, and scoring does not. They agree at sRGB's.
SRGB_GAMMA = 0.45
# How each is saved. Other formats carry more than Pillow writes back, such as a TIFF's map tags.
SAVING: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {},
    "WEBP": {"lossless": True},
    "BMP": {},
}
METADATA = ("exif", "icc_profile", "xmp", "dpi", "comment")
# A PNG stores its gamma as a whole number of these parts.
GAMMA_UNIT = 100_000


def thumbnail(picture: Picture) -> bytes:
    pixels = shrunk(picture.working, THUMBNAIL_SIDE)
    is_enlarged = max(pixels.shape[:2]) < ENLARGED_SIDE
    return _jpeg(pixels, FINE_QUALITY if is_enlarged else THUMBNAIL_QUALITY)


def viewable(data: bytes, white: float | None = None) -> tuple[bytes, str]:
    """Bytes and their media type: the file itself if browsers show it as it is scored."""
    if format := _browser_format(data):
        return data, f"image/{format.lower()}"
    picture = read_picture(data, None, white)
    size = (picture.width, picture.height)
    if picture.width * picture.height > LOSSLESS_PIXELS and max(size) <= JPEG_MAX_SIDE:
        return encoded_picture(picture, "JPEG"), "image/jpeg"
    return encoded_picture(picture, "PNG"), "image/png"


def encoded_picture(picture: Picture, format: str) -> bytes:
    """A JPEG of fine quality, or a PNG."""
    if format == "JPEG":
        return _jpeg(picture.decoded, FINE_QUALITY)
    return _encoded(picture.decoded, "PNG", compress_level=1)


def _browser_format(data: bytes) -> str | None:
    format = identify(data)
    if format not in BROWSER_FORMATS:
        return None
    file = read_image(data)  # A damaged file is refused here as it is in a scan.
    if format == "JPEG":
        return format if ordinary_header(data) else None
    image = open_image(data, format)
    is_plain = (
        file.frames == 1
        and not file.white
        and not image.has_transparency_data
        and round(image.info.get("gamma", SRGB_GAMMA), 2) == SRGB_GAMMA
        and orientation(image) == 1
    )
    return format if is_plain else None


def _jpeg(pixels: Pixels, quality: int) -> bytes:
    subsampling = 0 if quality == FINE_QUALITY else 2
    return _encoded(pixels, "JPEG", quality=quality, subsampling=subsampling)


def _encoded(pixels: Pixels, format: str, **options: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def can_rewrite(data: bytes, file: ImageFile) -> bool:
    """One opaque picture, gray or RGB, with 8 bits a sample."""
    if file.format not in SAVING or file.frames != 1 or file.white:
        return False
    try:
        image = open_image(data, file.format)
    except Exception:  # Pillow does not open every file that `read_image` reads.
        return False
    return image.mode in ("L", "RGB") and not image.has_transparency_data


def rewritten(data: bytes, change: Callable[[Pixels], Pixels]) -> bytes:
    """`change` gets the pixels as they are stored, so it must not care which way is up."""
    format = identify(data)
    image = open_image(data, format)
    changed = Image.fromarray(change(np.asarray(image)))
    options = SAVING[format] | {name: image.info[name] for name in METADATA if name in image.info}
    if format == "PNG":
        options["pnginfo"] = _chunks(image)
    changed.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def _chunks(image: Any) -> PngInfo:
    """Text, where a PNG's orientation may stand too, and gamma."""
    chunks = PngInfo()
    for key, text in image.text.items():
        chunks.add_text(key, text)
    if gamma := image.info.get("gamma"):
        chunks.add(b"gAMA", struct.pack(">I", round(gamma * GAMMA_UNIT)))
    return chunks
