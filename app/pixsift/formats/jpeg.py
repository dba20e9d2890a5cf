"""The short way through an ordinary JPEG file, which most of a scan's time is spent on.

On a small file, `Image.open` takes longer over the header than the decoder takes over the
pixels. So only the size and the orientation are read here, and Pillow's decoder does the rest.
"""

import struct
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pixsift.formats.limits import check_pixels
from pixsift.formats.raster import reduction, upright
from pixsift.picture import Picture

# Markers, from table B.1 of the JPEG standard.
HUFFMAN_FRAMES = (0xC0, 0xC1, 0xC2)
START_OF_SCAN, APP1, APP2 = 0xDA, 0xE1, 0xE2
ORIENTATION_TAG = 0x0112
MODES = {1: "L", 3: "RGB"}

SEGMENT = struct.Struct(">BBH")
FRAME = struct.Struct(">BHHB")


@dataclass(frozen=True)
class JpegHeader:
    width: int
    height: int
    mode: str
    orientation: int


def ordinary_header(data: bytes) -> JpegHeader | None:
    """The header of a single 8-bit gray or colour JPEG image. None for any other file."""
    if not data.startswith(b"\xff\xd8"):
        return None
    try:
        return _header(data)
    except struct.error:
        return None


def decode_ordinary(data: bytes, header: JpegHeader, longest: int | None) -> Picture:
    check_pixels(header.width, header.height)
    factor = reduction(header.width, header.height, longest)
    size = (-(-header.width // factor), -(-header.height // factor))
    image = Image.frombytes(header.mode, size, data, "jpeg", header.mode, "", factor, 0)
    pixels = np.asarray(image if header.mode == "RGB" else image.convert("RGB"))
    return upright(pixels, header.width, header.height, header.orientation)


def _header(data: bytes) -> JpegHeader | None:
    position, frame, orientation = 2, None, 0
    while True:
        lead, marker, length = SEGMENT.unpack_from(data, position)
        body = position + SEGMENT.size
        position += 2 + length
        if lead != 0xFF or marker < HUFFMAN_FRAMES[0] or marker == 0xFF:
            return None
        if marker == START_OF_SCAN:
            break
        if marker in HUFFMAN_FRAMES:
            frame = frame or FRAME.unpack_from(data, body)
        elif marker == APP1 and data.startswith(b"Exif\0\0", body):
            orientation = orientation or _orientation(data[body + 6 : position])
        elif marker == APP2 and data.startswith(b"MPF\0", body):
            return None
    if frame is None:
        return None
    bits, height, width, channels = frame
    if bits != 8 or channels not in MODES:
        return None
    return JpegHeader(width, height, MODES[channels], orientation)


def _orientation(exif: bytes) -> int:
    order = "<" if exif.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(order + "I", exif, 4)
    (count,) = struct.unpack_from(order + "H", exif, directory)
    entries = exif[directory + 2 :][: 12 * count]
    for tag, kind, _, value in struct.iter_unpack(order + "HHI4s", entries):
        if tag == ORIENTATION_TAG:
            # The standard asks for a 16-bit value (kind 3). Some writers use 32 bits.
            return int(struct.unpack_from(order + ("H" if kind == 3 else "I"), value)[0])
    return 0
