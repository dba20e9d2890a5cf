"""Image files made in memory, by other writers than the reader under test."""

import io
import struct
import zlib

import cv2
import numpy as np
import tifffile
from PIL import Image
from skimage import data as samples

PHOTO = np.ascontiguousarray(samples.chelsea()[::2, ::2])
GRAY = np.asarray(Image.fromarray(PHOTO).convert("L"))


def saved(pixels, format, mode=None, **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, format, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def by_opencv(pixels, extension, *options):
    """OpenCV writes deep colour, and compresses a TIFF with LZW."""
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return cv2.imencode(extension, pixels, options)[1].tobytes()


def png(width, height, bits, colour_type, rows, transparent=None, interlaced=False):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    header = struct.pack(">IIBB2x?", width, height, bits, colour_type, interlaced)
    stream = zlib.compress(b"".join(b"\0" + row for row in rows))
    key = chunk(b"tRNS", transparent) if transparent else b""
    chunks = chunk(b"IHDR", header) + key + chunk(b"IDAT", stream) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def interlaced_png(pixels):
    """The seven passes of Adam7, each by its first row and column and its two steps."""
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    height, width, channels = pixels.shape
    stored = pixels.astype(pixels.dtype.newbyteorder(">"))
    rows = [
        row.tobytes()
        for top, left, down, across in [*passes, (1, 0, 2, 1)]
        for row in stored[top::down, left::across]
    ]
    colour_type = (0, 4, 2, 6)[channels - 1]
    return png(width, height, 8 * pixels.itemsize, colour_type, rows, interlaced=True)


def deep(pixels, bits):
    return np.round(pixels / 255 * (2**bits - 1)).astype(np.uint16 if bits <= 16 else np.uint32)


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def difference(one, other):
    """The mean difference in levels, where gray counts as three equal channels."""
    assert one.shape[:2] == other.shape[:2]
    return np.abs(np.atleast_3d(one).astype(int) - np.atleast_3d(other)).mean()
