"""TIFF files that Pillow reads badly or not at all: deep samples, floats and many bands."""

import io
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, PREDICTOR

from pixsift.decoding.decoders import decode_with_opencv
from pixsift.decoding.depth import DeepSamples, Samples, full_scale
from pixsift.decoding.limits import check_bytes, check_pixels
from pixsift.decoding.raster import Raster

COLOUR_CHANNELS = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
PLAIN_PREDICTORS = (PREDICTOR.NONE, PREDICTOR.HORIZONTAL)


def read_tiff(data: bytes, white: float | None, index: int) -> Raster:
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page: Any = tiff.pages[index]
        _check(page, len(data))
        orientation, frames = page.tags.valueof("Orientation", 1), len(tiff.pages)
        if page.compression in tifffile.TIFF.DECOMPRESSORS and page.predictor in PLAIN_PREDICTORS:
            samples = _channels_last(page)
        else:
            samples, orientation = _upright_with_opencv(page, data), 1
    height, width = samples.shape[:2]
    rows = partial(_shown_rows, page, samples)
    deep = DeepSamples(
        width, height, rows, zero_is_white=page.photometric == PHOTOMETRIC.MINISWHITE
    )
    is_deep = samples.dtype != np.uint8
    raster = deep.raster(white) if is_deep else Raster(width, height, partial(deep.band, 255))
    more = samples.shape[2] > max(COLOUR_CHANNELS[page.photometric], rows(0, 1).shape[2])
    return replace(raster, orientation=orientation, frames=frames, more_channels=more)


def _check(page: Any, file_size: int) -> None:
    check_pixels(page.imagewidth, page.imagelength)
    check_bytes(page.nbytes)
    if page.photometric not in COLOUR_CHANNELS or page.dtype.kind not in "iuf":
        raise ValueError("samples that are not light or ink")
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > file_size:
        raise ValueError("truncated")


def _channels_last(page: Any) -> Samples:
    planes: Samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    return np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)


def _upright_with_opencv(page: Any, data: bytes) -> Samples:
    """For LZW and the float predictor, which tifffile has no code for."""
    if page.samplesperpixel > 1 and page.planarconfig == PLANARCONFIG.SEPARATE:
        raise ValueError("OpenCV would scramble the planes")
    if page.index:
        raise ValueError("OpenCV would give the first page")
    samples = decode_with_opencv(data)
    if samples.nbytes != page.nbytes:
        raise ValueError("OpenCV dropped bits or channels")
    return samples


def _shown_rows(page: Any, samples: Samples, top: int, bottom: int) -> Samples:
    """Gray or RGB, and alpha if the file has it. Further bands are left out."""
    rows = samples[top:bottom]
    channels, full = COLOUR_CHANNELS[page.photometric], full_scale(rows)
    colour = rows[..., :channels]
    if page.photometric == PHOTOMETRIC.SEPARATED:
        colour = ((full - colour[..., :3]) * (1 - colour[..., 3:] / full)).astype(rows.dtype)
    if not page.extrasamples or page.extrasamples[0] == EXTRASAMPLE.UNSPECIFIED:
        return colour
    alpha = rows[..., channels : channels + 1]
    if page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA:
        colour = np.fmin(colour / (alpha / full), full).astype(rows.dtype)
    return np.dstack([colour, alpha])
