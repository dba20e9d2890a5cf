"""The part of its image that a box's tile shows."""

from contextlib import suppress
from math import ceil
from pathlib import Path
from threading import Lock

import numpy as np

from pixsift.picture import Picture
from pixsift.review.box_decisions import Boxes
from pixsift.review.box_views import crop_windows
from pixsift.services.pictures import Pictures, save_thumbnail

# A photograph is decoded no finer than gives a crop this many pixels a side: a usual tile's.
SHARP_SIDE = 180
# Cutting a crop costs about as much as decoding this many pixels. So whoever has to decode a
# large photograph cuts the neighbouring boxes too, for no more than as much again.
PIXELS_A_CROP = 250_000
# What lies outside the image is chequered, with this many squares along the crop.
SQUARES, GRAYS = 24, np.array([112, 144], np.uint8)

# A page asks for an image's crops all at once, and only one request should decode it.
_decoding = [Lock() for _ in range(64)]


def crop(pictures: Pictures, boxes: Boxes, row: int) -> bytes:
    """A JPEG."""
    image = int(boxes.image_row[row])
    whole, own = pictures.thumbnail_path(image), np.array([row])

    def place(window: list[int]) -> Path:
        return whole.with_stem("_".join([whole.stem, *map(str, window)]))

    with _decoding[image % len(_decoding)]:
        with suppress(OSError):
            return place(crop_windows(boxes, own)[0].tolist()).read_bytes()
        sides, others = boxes.sides_of(own)[0], boxes.on_images(np.array([image]))
        nearest = others[np.argsort(np.abs(others - row), kind="stable")]
        windows = crop_windows(boxes, nearest[: 1 + int(sides.prod() // PIXELS_A_CROP)])
        extents = (windows[:, 2:] - windows[:, :2]).max(axis=1)
        picture = pictures.picture(image, ceil(SHARP_SIDE * sides.max() / extents[0]))
        scale = picture.decoded.shape[1] / picture.width
        wanted, is_sharp = windows[0].tolist(), (scale >= 1) | (extents * scale >= SHARP_SIDE)
        for window in windows[1:][is_sharp[1:]].tolist():
            if not place(window).exists():
                save_thumbnail(place(window), _cut(picture, window))
        return save_thumbnail(place(wanted), _cut(picture, wanted))


def _cut(picture: Picture, window: list[int]) -> Picture:
    rows, columns = picture.decoded.shape[:2]
    scale = np.tile([columns / picture.width, rows / picture.height], 2)
    left, top, right, bottom = np.round(window * scale).astype(int).tolist()
    width, height = max(1, right - left), max(1, bottom - top)
    inside = picture.decoded[max(top, 0) : top + height, max(left, 0) : left + width]
    if inside.shape[:2] == (height, width):
        return Picture(np.ascontiguousarray(inside), width, height)
    down, across = (np.arange(n) * SQUARES // max(width, height) % 2 for n in (height, width))
    pixels = GRAYS[down[:, None, None] ^ across[:, None]].repeat(3, axis=2)
    pixels[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return Picture(pixels, width, height)
