"""BMP files whose channels lie at bit positions that Pillow does not know, such as 4-4-4-4."""

import struct

import numpy as np
from PIL import Image

from pixsift.decoding.limits import check_pixels
from pixsift.decoding.raster import Raster

# Where the pixels start, header size, width, height, bits a pixel, compression, and four masks.
HEADER = struct.Struct("<10xIIii2xHI20x4I")
BIT_FIELDS = 3
# A shorter header has no alpha mask.
ALPHA_HEADER_SIZE = 56


def read_bit_fields(data: bytes) -> Raster:
    start, header_size, width, signed_height, bits, compression, *masks = HEADER.unpack_from(data)
    if compression != BIT_FIELDS or bits not in (16, 32):
        raise ValueError("no bit fields")
    if header_size < ALPHA_HEADER_SIZE or not masks[3]:
        del masks[3]
    height = abs(signed_height)
    check_pixels(width, height)
    padded_width = width + width % 2 if bits == 16 else width
    words = np.frombuffer(data, f"<u{bits // 8}", padded_width * height, start)
    rows = words.reshape(height, padded_width)[:: -1 if signed_height > 0 else 1, :width]

    def band(top: int, bottom: int) -> Image.Image:
        channels = [(rows[top:bottom] & mask) * (255 / max(mask, 1)) for mask in masks]
        return Image.fromarray(np.dstack(channels).round().astype(np.uint8))

    return Raster(width, height, band)
