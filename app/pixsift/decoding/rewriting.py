"""A file again with other pixels, in its own format, size and stored orientation."""

import io
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from pixsift.decoding.decoders import identify, open_image
from pixsift.decoding.images import ImageFile
from pixsift.picture import Pixels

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
