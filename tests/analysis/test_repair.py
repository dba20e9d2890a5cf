import cv2
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter
from skimage.metrics import structural_similarity

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.repair import PIXEL_CHECKS, Repair, apply, offer
from scenes import photograph, picture, scores_of, shaken

DAMAGE = {
    "dark": lambda image: ImageEnhance.Brightness(image).enhance(0.25),
    "low_contrast": lambda image: ImageEnhance.Contrast(image).enhance(0.22),
    "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(max(image.size) / 280)),
}
CASES = [(check, name) for check in DAMAGE for name in ("astronaut", "chelsea", "coffee")]


def just_over(image, *checks):
    """Thresholds that flag the image mildly, whatever the scores' scale."""
    scores = scores_of([picture(image)])
    return {check: 1.06 * float(scores[check][0]) for check in checks}


def mended(check, name):
    damaged = DAMAGE[check](photograph(name))
    return np.asarray(damaged), offer(picture(damaged), [check], just_over(damaged, check))


def likeness(pixels, name):
    pair = (picture(each).working for each in (pixels, photograph(name)))
    return structural_similarity(*pair, channel_axis=2)


@pytest.mark.parametrize(("check", "name"), CASES)
def test_a_repair_passes_and_comes_closer_to_the_undamaged_picture(check, name):
    damaged, repair = mended(check, name)
    repaired = apply(repair, damaged)
    assert likeness(repaired, name) > likeness(damaged, name)
    assert scores_of([picture(repaired)])[check][0] >= just_over(damaged, check)[check]


@pytest.mark.parametrize("check", DAMAGE)
@pytest.mark.parametrize("side", [256, 1536])
def test_a_repair_looks_the_same_at_any_size(check, side):
    damaged, repair = mended(check, "astronaut")

    def change(pixels):
        difference = apply(repair, pixels).astype(np.float32) - pixels
        return cv2.resize(difference, (128, 128), interpolation=cv2.INTER_AREA)

    other = np.asarray(Image.fromarray(damaged).resize((side, side), Image.Resampling.LANCZOS))
    assert np.abs(change(other) - change(damaged)).mean() < 0.2 * np.abs(change(damaged)).mean()


@pytest.mark.parametrize("check", DAMAGE)
def test_a_repair_survives_being_stored_and_moves_nothing(check):
    offered = mended(check, "astronaut")[1]
    repair = Repair.of_code(int(np.int64(offered.code)))
    assert (repair.name, repair.parameters) == (offered.name, pytest.approx(offered.parameters))
    pixels = np.full((601, 901, 3), 20, np.uint8)
    pixels[200:301, 400:501] = 140
    before = pixels.copy()
    repaired = apply(repair, pixels)
    assert (repaired.shape, repaired.dtype) == (before.shape, np.uint8)
    box = repaired[..., 0] > (int(repaired[0, 0, 0]) + int(repaired[250, 450, 0])) / 2
    assert cv2.boundingRect(box.astype(np.uint8)) == (400, 200, 101, 101)
    assert (pixels == before).all()


def test_one_repair_clears_both_dark_and_flat():
    dark = DAMAGE["dark"](photograph("astronaut"))
    thresholds = just_over(dark, "dark", "low_contrast")
    assert offer(picture(dark), thresholds, thresholds).name == "brighten"


def test_a_flat_night_scene_is_stretched_and_stays_dim():
    night = np.asarray(photograph("astronaut")) / 255
    night = Image.fromarray((200 * night**6).astype(np.uint8))
    flat = DAMAGE["low_contrast"](night)
    repair = offer(picture(flat), ["low_contrast"], just_over(flat, "low_contrast"))
    assert apply(repair, np.asarray(flat)).mean() == pytest.approx(np.mean(night), rel=0.25)


def test_a_repair_that_leaves_another_check_failing_is_not_offered():
    soft = DAMAGE["blurry"](photograph("astronaut"))
    dark = DAMAGE["dark"](soft)
    thresholds = just_over(dark, "dark") | {"blurry": 1.2 * just_over(soft, "blurry")["blurry"]}
    assert offer(picture(dark), ["dark"], thresholds) is None


def test_flags_on_size_subject_or_colour_do_not_stand_in_the_way():
    dark = DAMAGE["dark"](photograph("astronaut"))
    thresholds = just_over(dark, "dark") | {"outlier": 1, "odd_size": 1, "grayscale": 1.1}
    assert offer(picture(dark), thresholds, thresholds) is not None


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        ("dark", lambda image: ImageEnhance.Brightness(image).enhance(0.05)),
        ("light", lambda image: ImageEnhance.Brightness(image).enhance(3)),
        ("blurry", shaken),
        ("blurry", lambda image: image.filter(ImageFilter.GaussianBlur(8))),
    ],
)
def test_what_cannot_be_restored_is_not_repaired(check, damage):
    image = photograph("astronaut")
    scores = scores_of([picture(image), picture(damage(image))])[check]
    assert offer(picture(damage(image)), [check], {check: float(scores.mean())}) is None


def test_an_unflagged_picture_is_left_alone():
    assert offer(picture(photograph("coffee")), [], {"dark": 0.3}) is None


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 300, 3), (40, 40, 3)])
@pytest.mark.parametrize("check", DAMAGE)
def test_a_blank_frame_is_not_repaired(shape, check):
    thresholds = {name: CHECKS[name].limits.fixed for name in PIXEL_CHECKS}
    assert offer(picture(np.full(shape, 60, np.uint8)), [check], thresholds) is None
