"""Which decoder a file gets, by its content, and how the decoders are set up."""

import ctypes
import io
import logging
import re
import warnings
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from pixsift.decoding.limits import MAX_PIXELS, check_pixels
from pixsift.decoding.raster import bands
from pixsift.errors import UnreadableImageError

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
CAMERA_TAGS = (ExifTags.Base.Make, ExifTags.Base.Model)
PLUGINS = {"WEBP": "WebP", "JPEG2000": "Jpeg2K"}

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


def decode_with_opencv(data: bytes) -> NDArray[Any]:
    """Rows, columns and channels (gray, RGB or RGBA) at full depth. Check the size first."""
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # Silent. OpenCV 4.11 has it at the top.
    decoded = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None:
        raise ValueError("OpenCV cannot decode it")
    samples = np.atleast_3d(decoded)
    if samples.shape[2] >= 3:
        for top, bottom in bands(samples.shape[1], samples.shape[0]):
            blue, red = samples[top:bottom, :, 0], samples[top:bottom, :, 2]
            blue[:], red[:] = red, blue.copy()
    return samples


def load_late_exif(image: ImageFile, data: bytes) -> None:
    """Some writers put a PNG's EXIF data after its pixels, where only decoding them finds it."""
    if image.format == "PNG" and image.tile and "exif" not in image.info and b"eXIf" in data:
        image.load()


def orientation(image: Image.Image) -> object:
    return exif_facts(image)[0]


def exif_facts(image: Image.Image) -> tuple[object, bool]:
    """The orientation, and whether a camera is named.

    From EXIF alone, as in a browser. Pillow would also believe XMP, which editors leave stale.
    Damaged EXIF data does not keep a viewer from showing the picture.
    """
    try:
        if image.format == "TIFF":
            exif = image.getexif()
        elif image.info.get("exif"):
            (exif := Image.Exif()).load(image.info["exif"])
        else:
            return 1, False
        return exif.get(ExifTags.Base.Orientation, 1), any(tag in exif for tag in CAMERA_TAGS)
    except Exception:
        return 1, False


@cache
def _load_plugin(format: str) -> None:
    if format == "HEIF":
        import_module("pi_heif").register_heif_opener(decode_threads=1)
    else:
        plugin: Any = import_module(f"PIL.{PLUGINS.get(format, format.title())}ImagePlugin")
    if format == "PNG":
        # Pillow would refuse a whole file for a profile or an editing history of over 1 MB.
        plugin.MAX_TEXT_CHUNK = plugin.MAX_TEXT_MEMORY
    if format == "TIFF":
        # Pillow silences libtiff's warnings, but lets it print its errors.
        with suppress(OSError, AttributeError):
            ctypes.CDLL(import_module("PIL._imaging").__file__).TIFFSetErrorHandler(None)
