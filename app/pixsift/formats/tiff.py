"""TIFF files that Pillow reads badly or not at all: deep colour, floats and many bands."""

import io
from functools import partial
from typing import Any

import cv2
import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from pixsift.errors import UnreadableImageError
from pixsift.formats.depth import DeepSamples, Samples
from pixsift.formats.limits import check_bytes, check_pixels
from pixsift.formats.raster import Raster

COLOUR_CHANNELS = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


def read_tiff(data: bytes, white: float | None) -> Raster:
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page: Any = tiff.pages.first
        width, height = page.imagewidth, page.imagelength
        check_pixels(width, height)
        check_bytes(page.nbytes)
        if page.photometric not in COLOUR_CHANNELS:
            raise UnreadableImageError("a kind of TIFF file that is not supported")
        rows = partial(_shown_rows, page, _samples(page, data))
        orientation, frames = page.tags.valueof("Orientation", 1), len(tiff.pages)
    deep = DeepSamples(width, height, rows, page.photometric == PHOTOMETRIC.MINISWHITE)
    own = 0 if page.dtype == np.uint8 else deep.own_white()
    return Raster(
        width, height, partial(deep.band, (white or own) if own else 255), orientation, frames, own
    )


def _samples(page: Any, data: bytes) -> Samples:
    """Rows, columns and channels. tifffile knows every layout, and OpenCV has LZW."""
    if page.compression in tifffile.TIFF.DECOMPRESSORS and page.predictor in (1, 2):
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        return np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    decoded = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None or decoded.nbytes != page.nbytes:
        raise UnreadableImageError("a damaged TIFF file, or a kind that is not supported")
    samples = np.atleast_3d(decoded)
    if samples.shape[2] >= 3:
        samples[..., [0, 2]] = samples[..., [2, 0]]
    return samples


def _shown_rows(page: Any, samples: Samples, top: int, bottom: int) -> Samples:
    """Gray or RGB, and alpha if the file has it. Further bands are left out."""
    rows = samples[top:bottom]
    channels = COLOUR_CHANNELS[page.photometric]
    colour = rows[..., :channels]
    full = 1 if rows.dtype.kind == "f" else np.iinfo(rows.dtype).max
    if page.photometric == PHOTOMETRIC.SEPARATED:
        colour = ((full - colour[..., :3]) * (1 - colour[..., 3:] / full)).astype(rows.dtype)
    if not page.extrasamples or page.extrasamples[0] == EXTRASAMPLE.UNSPECIFIED:
        return colour
    return np.dstack([colour, rows[..., channels]])
