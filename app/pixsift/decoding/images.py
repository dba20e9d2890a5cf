"""The one image reader, for scoring, thumbnails and the large view."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pixsift.decoding.decoders import identify, load_late_exif, open_image, orientation
from pixsift.decoding.jpeg import ordinary_header, read_jpeg
from pixsift.decoding.limits import TOO_MANY_PIXELS
from pixsift.decoding.one_frame import read_frame
from pixsift.decoding.raster import TURNS, Raster, render, swaps_sides
from pixsift.errors import UnreadableImageError
from pixsift.picture import WORKING_SIDE, Picture

# Raise it when a file would give other pixels, so that stored measurements are made again.
VERSION = "3"

# A first frame with less deviation, in gray levels, may not stand for its file. An animation is
# decoded up to the frame that is taken instead, so that is no later than this.
FAINT_OPENING, LATEST_FRAME = 32, 100
# How the decoders say that the data ran out.
RAN_OUT = re.compile(r"truncated|not enough|end of file|buffer is smaller", re.IGNORECASE)


@dataclass(frozen=True)
class ImageFile:
    """`picture` is one of `frames`. `white` is deep data's own level, and 0 for 8 bits."""

    picture: Picture
    format: str
    frames: int
    white: float
    more_channels: bool = False  # than the picture shows
    camera: bool = False  # its EXIF data names one
    orientation: int = 1  # by which the picture was turned upright
    ends_oddly: bool = False  # a JPEG goes on after its end marker, or a PNG has none


def read_image(
    data: bytes, longest: int | None = WORKING_SIDE, white: float | None = None
) -> ImageFile:
    """Decode a file's bytes, reduced by 2, 4 or 8 but to no less than `longest`.

    `white` is the sample value that deep data shows as full white, by default its own level.
    """
    format = identify(data)
    try:
        if format == "JPEG":
            picture, header = read_jpeg(data, longest)
            turn, ends_oddly = _known(header.orientation), not data.endswith(b"\xff\xd9")
            return ImageFile(
                picture, format, header.frames, 0.0, False, header.camera, turn, ends_oddly
            )
        with np.errstate(all="ignore"):
            raster = _telling_frame(data, format, white)
            facts = raster.frames, raster.white, raster.more_channels, raster.camera
            turn, ends_oddly = (
                _known(raster.orientation),
                format == "PNG" and data.rfind(b"IEND") < 0,
            )
            return ImageFile(render(raster, longest), format, *facts, turn, ends_oddly)
    except UnreadableImageError:
        raise
    except Exception as error:  # Decoders meet damaged data with errors of every type.
        raise UnreadableImageError(_cause(error, format)) from error


def read_picture(
    data: bytes, longest: int | None = WORKING_SIDE, white: float | None = None
) -> Picture:
    return read_image(data, longest, white).picture


def read_shape(data: bytes) -> tuple[int, int, int]:
    """The stored width and height and the EXIF orientation (1 to 8), from the header alone."""
    format = identify(data)
    if format == "JPEG" and (header := ordinary_header(data)):
        width, height, turn = header.width, header.height, header.orientation
    else:
        try:
            image = open_image(data, format)
            load_late_exif(image, data)
        except UnreadableImageError:
            raise
        except Exception:  # Pillow does not open every file that `read_image` reads.
            picture = read_picture(data)
            return picture.width, picture.height, 1
        (width, height), turn = image.size, orientation(image)
        if format == "TIFF" and swaps_sides(turn):
            width, height = height, width  # Pillow gives a TIFF's upright size.
    return width, height, _known(turn)


def _known(turn: object) -> int:
    return turn if isinstance(turn, int) and turn in TURNS else 1


def _telling_frame(data: bytes, format: str, white: float | None) -> Raster:
    """The first, unless the file fades in or opens on a blank page: then the middle one."""
    first = read_frame(data, format, white)
    if first.frames > 1 and (contrast := _contrast(first)) < FAINT_OPENING:
        with suppress(Exception):  # A later frame that cannot be read does not spoil the first.
            middle = read_frame(data, format, white, min(first.frames // 2, LATEST_FRAME))
            if middle.width >= first.width and _contrast(middle) > 2 * contrast:
                return middle
    return first


def _contrast(raster: Raster) -> float:
    return float(render(raster, WORKING_SIDE).working.std(axis=(0, 1)).max())


def _cause(error: Exception, format: str) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return TOO_MANY_PIXELS
    if isinstance(error, MemoryError):
        return "too large for the memory that is free"
    if RAN_OUT.search(str(error)):
        return f"a truncated {format} file"
    return f"a damaged {format} file, or a kind that is not supported"
