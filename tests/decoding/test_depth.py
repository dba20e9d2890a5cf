import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from image_files import GRAY, PHOTO, by_opencv, deep, difference, saved, tiff
from pixsift.decoding.depth import common_white
from pixsift.decoding.images import read_image, read_picture


@pytest.mark.parametrize(
    ("peak", "level"),
    [(0, 255), (255, 255), (256, 511), (4095, 4095), (4096, 8191), (40_000, 65535)],
)
def test_an_integer_image_reports_its_peak_rounded_up_to_whole_bits(peak, level):
    data = saved(np.array([[0, peak]], np.uint16), "PNG")
    assert read_image(data).white == read_image(data, white=99).white == level


@pytest.mark.parametrize(
    ("peak", "level"),
    [(0, 1), (0.05, 1), (1, 1), (1.1, 1), (255, 256), (4095, 4096), (2e-4, 4**-6)],
)
def test_a_float_image_reports_a_level_near_its_peak(peak, level):
    assert read_image(tiff(np.array([[0, peak]], np.float32))).white == level


@pytest.mark.parametrize(("value", "rows"), [(65535, 1), (65535, 20), (50_000, 0)])
def test_missing_readings_and_hot_pixels_do_not_darken_a_depth_map(value, rows):
    millimetres = np.tile(np.linspace(800, 3900, 100).astype(np.uint16), (100, 1))
    millimetres[:rows] = millimetres[50, :3] = value
    assert read_image(saved(millimetres, "PNG")).white == 4095


def test_an_8_bit_image_reports_0_and_ignores_the_level():
    file = read_image(saved(PHOTO, "PNG"), white=4095)
    assert (file.white, difference(file.picture.decoded, PHOTO)) == (0, 0)


def test_a_dark_picture_that_was_widened_from_8_bits_stays_dark():
    dark = PHOTO // 16
    assert difference(read_picture(by_opencv(deep(dark, 16), ".png")).decoded, dark) == 0


def test_missing_and_negative_values_do_not_set_the_level():
    file = read_image(tiff(np.array([[np.nan, -np.inf, -9999, 0.5, np.inf, 3.4e38]], np.float32)))
    assert file.white == 1
    assert file.picture.decoded[0, :, 0].tolist() == [0, 0, 0, 128, 255, 255]


@pytest.mark.parametrize(
    "encode",
    [
        lambda pixels: by_opencv(deep(pixels, 12), ".png"),
        lambda pixels: tiff(deep(np.dstack([pixels] * 3), 12)),
        lambda pixels: tiff(pixels.astype(np.float32)),
    ],
    ids=["12-bit gray", "12-bit colour", "float"],
)
def test_a_deep_set_is_not_all_dark_and_its_dark_image_stays_dark(encode):
    originals = [GRAY, GRAY[::-1], GRAY // 20]
    files = [encode(pixels) for pixels in originals]
    levels = common_white(np.array([read_image(data).white for data in files]))
    for data, level, pixels in zip(files, levels, originals, strict=True):
        assert difference(read_picture(data, white=float(level)).decoded, pixels) < 1


@pytest.mark.parametrize(
    ("own", "shown"),
    [
        ([], []),
        ([0, 0], [0, 0]),
        ([255, 4095], [4095, 4095]),
        ([0, 0, 0, 4095, 1023], [0, 0, 0, 4095, 4095]),
        ([4095, 4095, 255, 65535], [4095, 4095, 4095, 65535]),
        ([65535, 65535, 4095, 255], [65535, 65535, 4095, 4095]),
        ([256, 256, 1], [256, 256, 1]),
        ([1, 1, 1, 4095, 255], [1, 1, 1, 4095, 4095]),
        ([256, 16, 65535, 65535, 65535], [256, 256, 65535, 65535, 65535]),
    ],
)
def test_the_level_is_taken_from_the_images_of_the_same_kind(own, shown):
    levels = common_white(np.array(own))
    assert (levels.dtype, levels.tolist()) == (np.float32, shown)


@given(st.lists(st.sampled_from([0, 255, 1023, 4095, 65535, 2**24 - 1, 1, 256, 4**-6])))
def test_no_image_is_burnt_out_by_the_sets_level(own):
    assert (common_white(np.array(own)) >= own).all()
