import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from pixsift.decoding.encoding import can_rewrite, rewritten
from pixsift.decoding.images import read_image, read_shape
from sample_sets import photos


def encoded(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def wide():
    return photos()[5].crop((0, 0, 120, 70))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
def test_only_the_tones_change(format, mode, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(wide().convert(mode), format, exif=exif)
    before = read_image(data, None)
    assert can_rewrite(data, before)
    again = rewritten(data, lambda pixels: pixels // 2)
    after = read_image(again, None)
    assert (after.format, read_shape(again)) == (format, read_shape(data))
    assert np.abs(after.picture.decoded - before.picture.decoded / 2).mean() < 2


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_the_colour_profile_is_kept(format):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    again = rewritten(encoded(wide(), format, icc_profile=profile), np.copy)
    assert Image.open(io.BytesIO(again)).info["icc_profile"] == profile


@pytest.mark.parametrize(
    "make",
    [
        lambda: encoded(wide().convert("RGBA"), "PNG"),
        lambda: encoded(wide().convert("P"), "PNG"),
        lambda: encoded(wide().convert("CMYK"), "JPEG"),
        lambda: encoded(wide(), "TIFF"),
        lambda: encoded(wide(), "PNG", save_all=True, append_images=[wide().rotate(180)]),
        lambda: encoded(Image.fromarray(np.asarray(wide())[..., 0] * np.uint16(200)), "PNG"),
    ],
)
def test_a_file_that_would_lose_something_is_not_rewritten(make):
    assert not can_rewrite(make(), read_image(make()))
