import csv
import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from pixsift.analysis.checks import CHECKS
from pixsift.decoding.images import read_picture
from scenes import (
    DEFECTS,
    PHOTOGRAPHS,
    SUBJECTS,
    flags_of,
    photograph,
    picture,
    product_on_white,
    scores_of,
    stretched,
    through_jpeg,
    with_noise,
)

EXCLUDING = {name for name, check in CHECKS.items() if check.default_mode == "auto"}


@pytest.fixture(scope="module")
def healthy():
    images = [photograph(name) for name in PHOTOGRAPHS]
    return [through_jpeg(image.transpose(turn)) for image in images for turn in (0, 1, 2)]


def test_healthy_photographs_are_left_alone(healthy):
    assert flags_of(healthy) == [set()] * len(healthy)


@pytest.mark.parametrize("defect", DEFECTS)
@pytest.mark.parametrize("name", PHOTOGRAPHS[:3])
def test_a_defect_is_flagged_alone_and_among_healthy_photographs(healthy, name, defect):
    check, damage = DEFECTS[defect]
    damaged = through_jpeg(damage(photograph(name)))
    *others, flags = flags_of([*healthy, damaged])
    assert check in flags
    assert check in flags_of([damaged])[0]
    assert not any(others)


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_subject_is_not_taken_for_a_defect(healthy, subject):
    sound = through_jpeg(SUBJECTS[subject]())
    assert not flags_of([sound])[0] & EXCLUDING
    assert not flags_of([*healthy, sound])[-1] & EXCLUDING


def test_a_product_on_white_stays_beside_a_few_burnt_photographs(healthy):
    burnt = [through_jpeg(DEFECTS["overexposed"][1](photograph(name))) for name in PHOTOGRAPHS[:3]]
    flags = flags_of([*burnt, through_jpeg(product_on_white()), *healthy])
    assert ["light" in each for each in flags[:4]] == [True, True, True, False]


@pytest.mark.parametrize(("tone", "check"), [(0, "dark"), (128, "low_contrast"), (255, "light")])
@pytest.mark.parametrize("count", [1, 50])
def test_a_blank_frame_is_a_defect_even_among_blank_frames(tone, check, count):
    frames = [picture(np.full((48, 64, 3), tone, np.uint8))] * count
    assert all(flags >= {check, "low_information"} for flags in flags_of(frames))


def test_sensor_noise_on_a_blank_frame_is_not_information(healthy):
    blank = through_jpeg(with_noise(Image.new("RGB", (640, 480), "gray"), 1.5))
    assert "low_information" in flags_of([*healthy, blank])[-1]


def test_a_hot_pixel_does_not_rescue_a_dark_frame():
    pixels = np.asarray(photograph("coffee").resize((200, 150))) // 8
    pixels[70, 70] = 255
    assert "dark" in flags_of([picture(pixels)])[0]


def test_more_blur_scores_lower():
    image = photograph("astronaut")
    pictures = [picture(image.filter(ImageFilter.GaussianBlur(radius))) for radius in (0, 1, 2, 4)]
    assert (np.diff(scores_of(pictures)["blurry"]) < 0).all()


def test_a_blocky_image_is_found_after_a_crop():
    blocky = stretched(photograph("astronaut"), 6, Image.Resampling.NEAREST)
    assert "low_resolution" in flags_of([picture(blocky.crop((5, 9, 470, 430)))])[0]


def read_back(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return read_picture(buffer.getvalue())


@pytest.mark.parametrize("format", ["JPEG", "BMP"])
@pytest.mark.parametrize("times", [6, 7])
def test_blocks_are_found_in_a_file_that_is_decoded_at_an_eighth(format, times):
    image = photograph("astronaut").resize((480, 480))
    blocky, smooth = (
        read_back(image.resize((480 * times,) * 2, how), format, quality=90)
        for how in (Image.Resampling.NEAREST, Image.Resampling.LANCZOS)
    )
    assert "low_resolution" in flags_of([blocky])[0]
    assert "low_resolution" not in flags_of([smooth])[0]


@pytest.mark.parametrize(
    "options", [{"quality": 30}, {"progressive": True}, {"restart_marker_blocks": 3}], ids=str
)
@pytest.mark.parametrize("size", [(1200, 900), (2400, 40), (40, 2400)])
def test_a_large_jpeg_is_not_blocky_however_it_is_encoded(size, options):
    large = read_back(photograph("coffee").resize(size), "JPEG", **options)
    assert "low_resolution" not in flags_of([large])[0]


def test_a_smoothly_stretched_image_ranks_low_and_is_flagged_under_one_name_or_the_other():
    image = photograph("astronaut")
    pictures = [picture(stretched(image, 6, Image.Resampling.BILINEAR)), picture(image)]
    smooth, original = scores_of(pictures)["low_resolution"]
    assert smooth < 0.8 * original
    assert flags_of(pictures)[0] & {"low_resolution", "blurry"}


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_jpeg_blocks_are_not_taken_for_enlargement(name):
    assert "low_resolution" not in flags_of([through_jpeg(photograph(name), quality=15)])[0]


def test_one_coloured_mark_makes_an_image_not_grayscale():
    marked = photograph("coffee").convert("L").convert("RGB")
    marked.paste("red", (100, 100, 110, 110))
    assert "grayscale" not in flags_of([through_jpeg(marked)])[0]


def test_size_is_odd_only_against_the_rest_of_the_set():
    small, large = (picture(photograph("astronaut").resize((side, side))) for side in (40, 400))
    for usual, odd in ((small, large), (large, small)):
        flags = flags_of([usual] * 9 + [odd])
        assert ["odd_size" in each for each in flags] == [False] * 9 + [True]


def test_strips_are_not_odd_in_a_set_of_strips():
    strips = [picture(photograph("coffee").resize((width, 32))) for width in range(200, 260, 6)]
    assert not any("odd_aspect_ratio" in flags for flags in flags_of(strips))


@pytest.mark.parametrize("name", ["night", "products", "receipts", "solar"])
def test_an_unusual_but_healthy_set_is_left_alone(image_set, name):
    files = [path for path in image_set(f"special/{name}").rglob("*") if path.is_file()]
    flags = flags_of([read_picture(path.read_bytes()) for path in files])
    assert np.mean([bool(each & EXCLUDING) for each in flags]) <= 0.03


def test_shake_and_defocus_are_found(image_set):
    folder = image_set("labelled/shaken")
    rows = list(csv.DictReader((folder / "truth.csv").read_text().splitlines()))
    flags = flags_of([read_picture((folder / "images" / row["path"]).read_bytes()) for row in rows])
    found = np.array(["blurry" in each for each in flags])
    wanted = np.array([row["defect"] == "blurry" for row in rows])
    assert 2 * (found & wanted).sum() / (found.sum() + wanted.sum()) >= 0.8
