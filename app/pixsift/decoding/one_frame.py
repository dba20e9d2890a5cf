"""One frame of a file in any format but JPEG, with all the bits that it has."""

import struct
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from pixsift.decoding.decoders import decode_with_opencv, exif_facts, load_late_exif, open_image
from pixsift.decoding.depth import DeepSamples, Rows, Samples
from pixsift.decoding.limits import check_pixels
from pixsift.decoding.raster import BAND_PIXELS, Raster

DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")
# Pillow stretches 2-bit and 4-bit gray to 8 bits by these, and from 13 its transparent value.
GRAY_STRETCH = {"L;2": 85, "L;4": 17}
# A JPEG 2000 stream starts with these markers. This far on are its first channel's bits, less one.
CODESTREAM, DEPTH_OFFSET = b"\xff\x4f\xff\x51", 42
# A BMP's: where the pixels start, header size, width, height, bits a pixel, compression, 4 masks.
BMP_HEADER = struct.Struct("<10xIIii2xHI20x4I")
BIT_FIELDS = 3
# A shorter header has no alpha mask.
ALPHA_HEADER_SIZE = 56


def read_frame(data: bytes, format: str, white: float | None, index: int = 0) -> Raster:
    try:
        image: Any = open_image(data, format)
    except (OSError, ValueError):
        if format == "BMP":
            return _bit_fields(data)
        if format == "TIFF":
            return _scientific_tiff(data, white, index)
        raise
    if format == "TIFF" and max(image.tag_v2.get(ExifTags.Base.BitsPerSample, [1])) >= 16:
        return _scientific_tiff(data, white, index)
    try:
        frames = getattr(image, "n_frames", 1)
    except Exception:  # A later frame that cannot be read does not spoil the first.
        frames, image = 2, open_image(data, format)
    if index:
        image.seek(index)
    deep = _deep_samples(image, data)
    raster = deep.raster(white) if deep else _plain(image, data)
    load_late_exif(image, data)
    # TIFF's extra sample of kind 0 is no alpha, but a band such as infrared.
    more = format == "TIFF" and 0 in image.tag_v2.get(ExifTags.Base.ExtraSamples, ())
    turn, camera = exif_facts(image)
    return replace(raster, orientation=turn, frames=frames, more_channels=more, camera=camera)


def _scientific_tiff(data: bytes, white: float | None, index: int) -> Raster:
    from pixsift.decoding.tiff import read_tiff

    return read_tiff(data, white, index)


def _plain(image: Any, data: bytes) -> Raster:
    if image.format == "WEBP" and image.width * image.height > BAND_PIXELS and image.n_frames == 1:
        # Pillow would hold four copies of it at once.
        pixels = decode_with_opencv(data)
        return Raster(
            image.width, image.height, lambda *span: Image.fromarray(pixels[slice(*span)])
        )
    if image.format == "PNG" and image.mode == "L" and "transparency" in image.info:
        stretch = GRAY_STRETCH.get(_raw_mode(image), 1)
        if image.info["transparency"] * stretch <= 255:
            image.info["transparency"] *= stretch
    image.load()
    return Raster(image.width, image.height, partial(_band, image))


def _band(image: Image.Image, top: int, bottom: int) -> Image.Image:
    return image if bottom - top == image.height else image.crop((0, top, image.width, bottom))


def _rows(image: Image.Image, top: int, bottom: int) -> Samples:
    return np.atleast_3d(np.asarray(_band(image, top, bottom)))


def _deep_samples(image: Any, data: bytes) -> DeepSamples | None:
    """Pillow has deep modes for gray only. Of deep colour it would keep the top 8 bits."""
    if image.format == "PPM" and (samples := _deep_netpbm(image, data)) is not None:
        return DeepSamples.of(samples)
    if image.mode in DEEP_MODES:
        image.load()
        rows: Rows = partial(_rows, image)
    elif image.format == "PNG" and _raw_mode(image).endswith(";16B"):
        rows = _deep_png(image, data)
    elif image.format == "JPEG2000" and data[data.index(CODESTREAM) + DEPTH_OFFSET] == 15:
        return DeepSamples.of(decode_with_opencv(data))
    else:
        return None
    return DeepSamples(image.width, image.height, rows, image.info.get("transparency"))


def _deep_png(image: Any, data: bytes) -> Rows:
    """Pillow is asked for the high bytes, and then for the low ones."""
    if _raw_mode(image) == "LA;16B":
        _set_raw_mode(image, "RGBA")
        return lambda *span: _rows(image, *span).view(">u2")
    low = open_image(data, "PNG")
    _set_raw_mode(low, f"{image.mode};16L")
    return lambda *span: _rows(image, *span).astype(np.uint16) << 8 | _rows(low, *span)


def _raw_mode(png: Any) -> str:
    """How its samples are stored. From Pillow 13, an interlaced file has a tuple here."""
    args = png.tile[0].args
    return args if isinstance(args, str) else str(args[0])


def _set_raw_mode(png: Any, mode: str) -> None:
    (tile,) = png.tile
    png.tile = [tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:]))]


def _deep_netpbm(image: Any, data: bytes) -> Samples | None:
    """Binary samples of two bytes, as they are stored. Pillow would rescale them one by one."""
    (tile,) = image.tile
    if tile.codec_name != "ppm" or tile.args[-1] < 256:
        return None
    shape = (image.height, image.width, len(image.getbands()))
    return np.frombuffer(data, ">u2", int(np.prod(shape)), tile.offset).reshape(shape)


def _bit_fields(data: bytes) -> Raster:
    """A BMP whose channels lie at bit positions that Pillow does not know, such as 4-4-4-4."""
    start, header_size, width, signed_height, bits, compression, *masks = BMP_HEADER.unpack_from(
        data
    )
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
