"""JPEG files, which most of a scan's time is spent on.

On a small file, `Image.open` takes longer over the header than the decoder takes over the
pixels. So an ordinary file's size and orientation are read here, and the decoder does the rest.
"""

import struct
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pixsift.decoding.decoders import CAMERA_TAGS, exif_facts, open_image
from pixsift.decoding.limits import check_pixels
from pixsift.decoding.raster import REDUCTIONS, as_rgb, reduction, upright
from pixsift.picture import CLOSEUP_REDUCTION, CLOSEUP_ROWS, Picture, Pixels

# Markers, from table B.1 of the JPEG standard.
BASELINE, EXTENDED, PROGRESSIVE = 0xC0, 0xC1, 0xC2
HUFFMAN_FRAMES = (BASELINE, EXTENDED, PROGRESSIVE)
END_OF_IMAGE = b"\xff\xd9"
START_OF_SCAN, APP1, APP2 = 0xDA, 0xE1, 0xE2
ORIENTATION_TAG, MULTI_PICTURE_TAG = 0x0112, 0xB002
MODES = {1: "L", 3: "RGB"}
# What the decoder fills in where the data ends early.
FILLER = [128, 128, 128]
# More than the decoder reads ahead of the last block.
READ_AHEAD = bytes(32)
# The top rows may take this many times their share of a file's bytes.
DENSEST = 4

SEGMENT = struct.Struct(">BBH")
FRAME = struct.Struct(">BHHB")


class JpegHeader(NamedTuple):
    width: int
    height: int
    mode: str
    orientation: object
    frames: int = 1
    profile: bytes | None = None
    # Where the pixel data starts, if it is all in one pass from top to bottom.
    single_scan: int | None = None
    # Where the two bytes of the height are.
    height_at: int = 0
    camera: bool = False


def read_jpeg(data: bytes, longest: int | None) -> tuple[Picture, JpegHeader]:
    """The first picture in the file."""
    header = ordinary_header(data) or _any_header(data)
    check_pixels(header.width, header.height)
    # An interrupted download leaves zeros, which would decode as pixels.
    data, factor = data.rstrip(b"\0"), reduction(header.width, header.height, longest)
    pixels = np.asarray(as_rgb(_decode(data, header, factor)))
    if header.single_scan and pixels[-1, -1].tolist() == FILLER:
        _check_complete(data, header)
    closeup = _closeup(data, header) if factor > CLOSEUP_REDUCTION else None
    return upright(pixels, header.width, header.height, header.orientation, closeup), header


def ordinary_header(data: bytes) -> JpegHeader | None:
    """The header of a well-formed gray or colour JPEG, as every browser shows. Else None."""
    try:
        return _walk_segments(data)
    except struct.error:
        return None


def _decode(data: bytes, header: JpegHeader, factor: int) -> Image.Image:
    size = (-(-header.width // factor), -(-header.height // factor))
    stored = "CMYK;I" if header.mode == "CMYK" else header.mode  # Adobe stores ink inverted.
    image = Image.frombytes(header.mode, size, data, "jpeg", stored, "", factor, 0)
    image.info["icc_profile"] = header.profile
    return image


def _closeup(data: bytes, header: JpegHeader) -> Pixels | None:
    """The top rows, decoded as a short file of their own. Any others would cost all above them."""
    if not header.single_scan:
        return None
    rows, at = min(CLOSEUP_ROWS, header.height), header.height_at
    end = header.single_scan + DENSEST * len(data) * rows // header.height
    short = b"".join([data[:at], rows.to_bytes(2), data[at + 2 : end], END_OF_IMAGE])
    return np.asarray(_decode(short, header._replace(height=rows, mode="L"), CLOSEUP_REDUCTION))


def _check_complete(data: bytes, header: JpegHeader) -> None:
    """An end marker makes the decoder fill in what is missing. Without it, the decoder fails."""
    if (end := data.find(END_OF_IMAGE, header.single_scan)) > 0:
        _decode(data[:end].rstrip(b"\xff") + READ_AHEAD, header, REDUCTIONS[0])


def _walk_segments(data: bytes) -> JpegHeader | None:
    position, marker, frame, turn, frames, camera = 2, 0, None, 0, 0, False
    while marker != START_OF_SCAN:
        lead, marker, length = SEGMENT.unpack_from(data, position)
        body = position + SEGMENT.size
        position += 2 + length
        if lead != 0xFF or not BASELINE <= marker < 0xFF:
            return None
        if marker in HUFFMAN_FRAMES:
            frame = frame or (marker, body + 1, *FRAME.unpack_from(data, body))
        elif marker == APP1 and data.startswith(b"Exif\0\0", body):
            found, named = _exif_facts(data[body + 6 : position])
            turn, camera = turn or found, camera or named
        elif marker == APP2 and data.startswith(b"MPF\0", body):
            frames = frames or _any_header(data).frames
    kind, height_at, bits, height, width, channels = frame or (0, 0, 0, 0, 0, 0)
    if bits != 8 or channels not in MODES:
        return None
    is_single = kind != PROGRESSIVE and data[body : body + 1] == bytes([channels])
    single_scan = position if is_single else None
    return JpegHeader(
        width, height, MODES[channels], turn, frames or 1, None, single_scan, height_at, camera
    )


def _exif_facts(exif: bytes) -> tuple[int, bool]:
    order = "<" if exif.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(order + "I", exif, 4)
    (count,) = struct.unpack_from(order + "H", exif, directory)
    entries = exif[directory + 2 :][: 12 * count]
    turn, camera = 0, False
    for tag, kind, _, value in struct.iter_unpack(order + "HHI4s", entries):
        camera |= tag in CAMERA_TAGS
        if tag == ORIENTATION_TAG:
            # The standard asks for a 16-bit value (kind 3). Some writers use 32 bits.
            turn = turn or struct.unpack_from(order + ("H" if kind == 3 else "I"), value)[0]
    return turn, camera


def _any_header(data: bytes) -> JpegHeader:
    image: Any = open_image(data, "JPEG")
    # Cameras append previews and gain maps in the same way as a stereo pair's other view.
    others = getattr(image, "mpinfo", {}).get(MULTI_PICTURE_TAG, [])[1:]
    frames = 1 + sum(other["Attribute"]["MPType"].startswith("Multi-Frame") for other in others)
    profile, (turn, camera) = image.info.get("icc_profile"), exif_facts(image)
    return JpegHeader(image.width, image.height, image.mode, turn, frames, profile, camera=camera)
