import io
import struct

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from image_files import GRAY, PHOTO, by_opencv, deep, difference, saved, turned
from pixsift.decoding.encoding import thumbnail, viewable
from pixsift.decoding.images import read_picture
from pixsift.errors import UnreadableImageError

LINEAR = PngImagePlugin.PngInfo()
LINEAR.add(b"gAMA", struct.pack(">I", 100_000))


def opened(data):
    return Image.open(io.BytesIO(data))


@pytest.mark.parametrize(
    ("size", "expected"), [((1024, 512), (256, 128)), ((32, 32), (32, 32)), ((1000, 1), (256, 1))]
)
def test_a_thumbnail_is_a_faithful_jpeg_that_is_never_enlarged(size, expected):
    picture = read_picture(saved(Image.fromarray(PHOTO).resize(size), "BMP"))
    image = opened(thumbnail(picture))
    assert (image.format, image.size) == ("JPEG", expected)
    assert difference(np.asarray(image), picture.working) < 3


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "WEBP"])
def test_what_every_browser_shows_is_sent_as_it_is(format):
    data = saved(PHOTO, format)
    assert viewable(data) == (data, Image.MIME[format])


def test_a_turned_jpeg_is_left_for_the_browser_to_turn():
    data = saved(PHOTO, "JPEG", exif=turned(6))
    assert viewable(data) == (data, "image/jpeg")


@pytest.mark.parametrize(
    "data",
    [
        saved(PHOTO, "TIFF"),
        saved(PHOTO, "JPEG", "CMYK"),
        saved(np.dstack([PHOTO, GRAY]), "PNG"),
        saved(PHOTO, "PNG", pnginfo=LINEAR),
        saved(PHOTO, "WEBP", exif=turned(6)),
        saved(PHOTO, "GIF", save_all=True, append_images=[Image.fromarray(~PHOTO)]),
        by_opencv(deep(PHOTO, 12), ".png"),
    ],
    ids=["tiff", "cmyk", "alpha", "gamma", "turned webp", "animation", "12-bit"],
)
def test_anything_else_is_converted_to_the_pixels_that_were_scored(data):
    body, media_type = viewable(data)
    assert (media_type, opened(body).format, opened(body).info) == ("image/png", "PNG", {})
    assert np.array_equal(opened(body), read_picture(data, None).decoded)


def test_deep_data_is_shown_at_the_sets_level():
    body, _ = viewable(by_opencv(deep(GRAY // 16, 12), ".png"), white=4095)
    assert difference(np.asarray(opened(body)), GRAY // 16) == 0


def test_a_large_image_becomes_a_jpeg_of_the_same_size():
    body, media_type = viewable(saved(Image.new("L", (2500, 2000)), "TIFF"))
    assert (media_type, opened(body).format, opened(body).size) == (
        "image/jpeg",
        "JPEG",
        (2500, 2000),
    )


@pytest.mark.parametrize(
    "data", [b"<svg><script>alert(1)</script></svg>", b"GIF89a<html>", b"\xff\xd8\xff<html>", b""]
)
def test_what_is_not_a_picture_is_never_sent(data):
    with pytest.raises(UnreadableImageError):
        viewable(data)
