"""Which decoder a file gets, by its content, and the first frame that it gives."""

import io
import logging
import re
import warnings
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from pixsift.errors import UnreadableImageError
from pixsift.formats.depth import DeepSamples, Samples
from pixsift.formats.limits import MAX_PIXELS, check_pixels
from pixsift.formats.raster import Raster

# No other decoder is ever tried: some of Pillow's run outside programs.
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c-\x7c]\0",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}avi[fs])",
    "HEIF": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "ICO": rb"\0\0\x01\0",
    "PPM": rb"P[1-6f]\s",
}
SIGNATURE = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), start) for name, start in SIGNATURES.items()),
    re.DOTALL,
)
NOT_IMAGES = {
    rb"\Z": "the file is empty",
    rb"version https://git-lfs": "a Git LFS pointer, not the image: run `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html)": "a web page, not an image",
}
DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")

# Pillow refuses at twice its setting, also inside containers such as icons.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
# A file is read or refused. What the decoders remark on the way helps nobody.
warnings.filterwarnings("ignore", module=r"(PIL|pi_heif|tifffile)\b")
for library in ("PIL", "tifffile"):
    logging.getLogger(library).addHandler(logging.NullHandler())


def identify(data: bytes) -> str:
    if (match := SIGNATURE.match(data)) and match.lastgroup:
        return match.lastgroup
    causes = (cause for start, cause in NOT_IMAGES.items() if re.match(start, data))
    raise UnreadableImageError(next(causes, "not an image in a supported format"))


def open_image(data: bytes, format: str) -> ImageFile:
    """The file with its header read."""
    _load_plugin(format)
    image = Image.open(io.BytesIO(data), formats=[format])
    check_pixels(*image.size)
    return image


def first_frame(data: bytes, format: str, white: float | None) -> Raster:
    try:
        image = open_image(data, format)
    except UnidentifiedImageError:
        if format != "TIFF":
            raise
        image = None
    if image is None or _is_deep_colour_tiff(image):
        from pixsift.formats.tiff import read_tiff

        return read_tiff(data, white)
    frames = getattr(image, "n_frames", 1)
    deep = _deep_samples(image, data)
    image.load()
    if deep is None:
        return Raster(*image.size, partial(_band, image), orientation(image), frames)
    own = deep.own_white()
    return Raster(*image.size, partial(deep.band, white or own), orientation(image), frames, own)


def orientation(image: Image.Image) -> object:
    """Damaged EXIF data does not keep a viewer from showing the picture."""
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except Exception:
        return 1


@cache
def _load_plugin(format: str) -> None:
    if format == "HEIF":
        import_module("pi_heif").register_heif_opener(decode_threads=1)
    else:
        name = {"WEBP": "WebP", "JPEG2000": "Jpeg2K"}.get(format, format.title())
        import_module(f"PIL.{name}ImagePlugin")


def _band(image: Image.Image, top: int, bottom: int) -> Image.Image:
    return image if bottom - top == image.height else image.crop((0, top, image.width, bottom))


def _is_deep_colour_tiff(image: Any) -> bool:
    return (
        image.format == "TIFF"
        and image.mode not in DEEP_MODES
        and max(image.tag_v2.get(258, (1,))) > 8
    )


def _deep_samples(image: ImageFile, data: bytes) -> DeepSamples | None:
    if image.mode in DEEP_MODES:
        image.load()
        return DeepSamples(*image.size, partial(_rows, image))
    if image.format == "PNG" and str(image.tile[0].args).endswith(";16B"):
        return _deep_png(image, data)
    return None


def _rows(image: Image.Image, top: int, bottom: int) -> Samples:
    return np.atleast_3d(np.asarray(_band(image, top, bottom)))


def _deep_png(image: ImageFile, data: bytes) -> DeepSamples:
    """Pillow keeps one byte of each 16-bit colour sample, so it is asked for each in turn."""
    (tile,) = image.tile
    if tile.args == "LA;16B":
        image.tile = [tile._replace(args="RGBA")]
        return DeepSamples(*image.size, lambda *span: _rows(image, *span).view(">u2"))
    low = open_image(data, "PNG")
    low.tile = [tile._replace(args=f"{image.mode};16L")]
    return DeepSamples(
        *image.size, lambda *span: _rows(image, *span).astype(np.uint16) << 8 | _rows(low, *span)
    )
