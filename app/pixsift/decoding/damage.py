"""Why a file did not decode, by what its bytes show.

A decoder fails alike on a broken file and on a sound one of a kind that it does not know. So a file
is only called damaged where its own structure says so. `pixsift.unreadable` sorts the causes.
"""

import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

from pixsift.decoding.decoders import SIGNATURE
from pixsift.decoding.jpeg import ordinary_header
from pixsift.errors import UnreadableImageError
from pixsift.unreadable import PLAIN_WORDS, ZEROS, is_damage

# Raise it when a file would get another cause, so that unreadable files are tried again.
VERSION = "2"

# The causes in which a decoder only guesses. The others name a limit, a crash or what the file is.
GUESS = re.compile(r"a (damaged|truncated) \w+ file|the image has no pixels|not an image in")
# What a server sends instead of a file. A pointer or a link that git wrote as text has a path.
REPLY = re.compile(
    rb"\s*(\w+:? [\w\s.,:!'-]{0,999}\Z|\{\s*\"(error|message)|(<\?xml.*\s*)?<Error>)"
)
# Any marker but a restart. In a JPEG's pixel data, FF is followed by 00.
JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
START_OF_IMAGE, END_OF_IMAGE, START_OF_SCAN = 0xD8, 0xD9, 0xDA
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# By colour type, from table 11.1 of the PNG standard.
PNG_DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
BMP_RUN_LENGTHS, BMP_UNCOMPRESSED = (1, 2), (0, 3, 6)


class _DamageError(Exception):
    """Data that ends early is an EOFError or a struct.error instead."""


def diagnose(data: bytes, cause: str, decode: Callable[[bytes], object]) -> str:
    """The decoder's cause, or a surer one. `decode` is the decoder that failed."""
    if not GUESS.match(cause):
        return cause
    if not (signature := SIGNATURE.match(data)):
        return ZEROS if not data.strip(b"\0") else PLAIN_WORDS if REPLY.match(data) else cause
    format = str(signature.lastgroup)
    if format == "JPEG" and _lacks_only_its_end(data, decode):
        return "a JPEG that lacks only its end marker, which Pillow requires"
    if is_damage(cause):
        return cause
    try:
        kind = CHECKS[format](data) if format in CHECKS else None
    except (EOFError, struct.error):
        return f"a truncated {format} file: it ends before its data does"
    except _DamageError as flaw:
        return f"a damaged {format} file: {flaw}"
    if kind:
        return f"{kind}, which pixsift does not decode"
    return f"a kind of {format} file that is not supported, or a damaged one"


def _lacks_only_its_end(data: bytes, decode: Callable[[bytes], object]) -> bool:
    """As some cameras write it. Only in a single scan does the decoder notice missing rows."""
    header = ordinary_header(data)
    if header and header.single_scan and not JPEG_MARKER.search(data, header.single_scan):
        with suppress(UnreadableImageError):
            return bool(decode(data.rstrip(b"\0") + bytes([0xFF, END_OF_IMAGE])))
    return False


def _require(data: bytes, end: int) -> None:
    if end > len(data):
        raise EOFError


def _jpeg(data: bytes) -> str | None:
    at, bits, has_pixels = 2, 0, False
    while (found := JPEG_MARKER.search(data, at)) and (marker := found[0][1]) != END_OF_IMAGE:
        at = found.end()
        if marker in JPEG_FRAMES:
            (bits,) = struct.unpack_from(">2xB", data, at)
        has_pixels |= bool(bits) and marker == START_OF_SCAN
        if marker != START_OF_IMAGE:
            at += struct.unpack_from(">H", data, at)[0]
    if not found:
        raise EOFError
    if not has_pixels:
        raise _DamageError("it holds no pixels")
    return f"a {bits}-bit JPEG" if bits in (12, 16) else None


def _png(data: bytes) -> str | None:
    if not data.startswith(PNG_SIGNATURE):
        raise _DamageError("its signature is wrong")
    chunks = dict(_png_chunks(data))
    if b"CgBI" in chunks:
        return "a PNG in Apple's own form"
    if b"IHDR" not in chunks or b"IDAT" not in chunks:
        raise _DamageError("it holds no pixels")
    width, height, depth, colour = struct.unpack_from(">IIBB", data, chunks[b"IHDR"])
    if not (width and height and depth in PNG_DEPTHS.get(colour, ())):
        raise _DamageError("its header is not valid")
    return None


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, int]]:
    at, name = len(PNG_SIGNATURE), b""
    while name != b"IEND":
        length, name = struct.unpack_from(">I4s", data, at)
        body, end = at + 8, at + 8 + length
        is_right = struct.unpack_from(">I", data, end)[0] == zlib.crc32(data[at + 4 : end])
        # Viewers pass over a chunk in lower case, such as a comment, and show the picture.
        if not (is_right or name[:1].islower()):
            raise _DamageError("a checksum is wrong")
        yield name, body
        at = end + 4


def _webp(data: bytes) -> None:
    _require(data, 8 + int.from_bytes(data[4:8], "little"))


def _gif(data: bytes) -> None:
    if b"\0;" not in data:  # The end of the last block, and the trailer.
        raise EOFError


def _bmp(data: bytes) -> None:
    start, header_size = struct.unpack_from("<10xII", data)
    if header_size < 40:  # OS/2's short headers.
        return
    width, height, bits, compression, packed = struct.unpack_from("<18xii2xHII", data)
    if compression in BMP_UNCOMPRESSED and header_size != 64:  # For OS/2, 3 means Huffman.
        _require(data, start + width * bits // 8 * abs(height))
    elif compression in BMP_RUN_LENGTHS:
        _require(data, start + packed)


def _ico(data: bytes) -> None:
    for entry in range(struct.unpack_from("<4xH", data)[0]):
        _require(data, sum(struct.unpack_from("<8xII", data, 6 + 16 * entry)))


def _tiff(data: bytes) -> None:
    import tifffile

    order, is_big = "<" if data.startswith(b"II") else ">", b"+" in data[2:4]
    _require(data, struct.unpack_from(order + ("8xQ" if is_big else "4xI"), data)[0] + 2)
    try:
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            page = tiff.pages.first
            end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    except Exception:  # Another decoder's failure proves nothing either.
        return
    _require(data, end)


def _boxes(data: bytes) -> None:
    """AVIF, HEIF and JP2 are a row of boxes. A size of 0 runs to the end, and 1 has 64 bits."""
    at = 0
    while at + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, at)
        if not size or not name.replace(b" ", b"").isalnum():  # Phones append data of their own.
            return
        at += max(8, struct.unpack_from(">8xQ", data, at)[0] if size == 1 else size)
        _require(data, at)


def _jpeg_2000(data: bytes) -> None:
    _boxes(data)
    if b"\xff\xd9" not in data[data.rfind(b"\xff\x90") :]:  # The end marker, after the last tile.
        raise EOFError


# Each raises at a flaw, and names the kind of a whole file if that explains the failure.
CHECKS: dict[str, Callable[[bytes], str | None]] = {
    "JPEG": _jpeg,
    "PNG": _png,
    "WEBP": _webp,
    "GIF": _gif,
    "BMP": _bmp,
    "ICO": _ico,
    "TIFF": _tiff,
    "AVIF": _boxes,
    "HEIF": _boxes,
    "JPEG2000": _jpeg_2000,
}
