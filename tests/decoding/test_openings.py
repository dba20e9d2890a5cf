"""Which frame stands for a file that has several, and what else the reader notes of a file."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from copy_edits import changed, file
from duplicate_cases import ASTRONAUT
from pixsift.decoding.images import read_image

PHOTO = ASTRONAUT.resize((64, 64))


def gain_shown(gains, format="TIFF"):
    """Of frames that show one photograph at these gains, that of the frame which is read."""
    first, *others = (changed(PHOTO, gain) for gain in gains)
    read = read_image(file(first, format, save_all=True, append_images=others))
    assert read.frames == len(gains)
    return pytest.approx(read.picture.decoded.mean() / np.mean(PHOTO), abs=0.03)


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "AVIF"])
def test_a_file_that_fades_in_from_black_is_read_at_its_middle(format):
    assert gain_shown([0, 0.4, 0.8, 0.9, 1], format) == 0.8


@pytest.mark.parametrize(("gains", "shown"), [([0.3, 1], 1), ([0.45, 1], 0.45), ([0.2, 0.3], 0.2)])
def test_the_first_frame_gives_way_only_if_it_is_faint_and_the_middle_one_is_not(gains, shown):
    assert gain_shown(gains) == shown


def test_a_long_file_is_not_decoded_as_far_as_its_middle():
    assert gain_shown(np.arange(300) / 300) == 1 / 3


def test_a_deep_stack_that_opens_on_black_is_read_at_its_middle(tmp_path):
    gray = np.asarray(PHOTO.convert("L"), np.uint16) * 257
    tifffile.imwrite(tmp_path / "a.tif", np.stack([0 * gray, gray]), photometric="minisblack")
    picture = read_image((tmp_path / "a.tif").read_bytes()).picture
    assert np.allclose(picture.decoded[..., 0], PHOTO.convert("L"), atol=2)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(("tag", "is_camera"), [(0x010F, True), (0x0110, True), (0x0131, False)])
def test_a_make_or_model_is_camera_data_and_an_editors_name_is_not(format, tag, is_camera):
    exif = Image.Exif()
    exif[tag] = "Name"
    assert read_image(file(PHOTO, format, exif=exif)).camera == is_camera
