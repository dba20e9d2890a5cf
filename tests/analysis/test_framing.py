"""The picture within its frame, and without its speckle: a case on each side of every limit."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from pixsift.analysis import content
from pixsift.analysis.framing import find_box
from pixsift.analysis.measure import measure
from pixsift.analysis.speckle import despeckled
from pixsift.picture import WHOLE
from scenes import (
    PHOTOGRAPHS,
    SUBJECTS,
    flags_of,
    photograph,
    picture,
    scores_of,
    through_jpeg,
    with_noise,
)

TEXT = "CAM 4  2024-05-17 03:41:09"


def photo(name="chelsea"):
    return ImageOps.fit(photograph(name), (400, 300))


def stamped(image, at=(12, 10), colour="white"):
    image = image.copy()
    ImageDraw.Draw(image).text(at, TEXT, colour, font_size=16, stroke_width=1, stroke_fill="black")
    return image


def with_strip(image, ground="white", ink="black"):
    image = ImageOps.expand(image, (0, 0, 0, 24), ground)
    ImageDraw.Draw(image).text((8, image.height - 21), TEXT, ink, font_size=16)
    return image


def speckled(image, share=0.02):
    pixels, draw = np.array(image), np.random.default_rng(0).random(image.size[::-1])
    pixels[draw < share / 2], pixels[draw > 1 - share / 2] = 0, 255
    return Image.fromarray(pixels)


@pytest.mark.parametrize("name", PHOTOGRAPHS[1:])
@pytest.mark.parametrize("colour", ["black", "white", (114, 114, 114), "yellow"])
@pytest.mark.parametrize(
    "border", [(0, 50, 0, 50), (70, 0, 70, 0), (20, 20, 20, 20), (0, 0, 0, 100), (0, 250, 0, 250)]
)
def test_the_box_is_the_picture_inside_its_padding(name, colour, border):
    padded = ImageOps.expand(photo(name), border, colour)
    left, top = border[:2]
    expected = np.array([left, top, left + 400, top + 300]) / (2 * padded.size)
    assert find_box(through_jpeg(padded)) == pytest.approx(expected, abs=0.01)


def plain(tone, size=(400, 300)):
    """A grainy wall."""
    return with_noise(Image.new("RGB", size, (tone,) * 3), 2)


def marked(image, text="03:41", tone=255):
    ImageDraw.Draw(image).text((12, 10), text, (tone,) * 3, font_size=16)
    return image


def with_post(tone):
    """On a wall of tone 20."""
    image = plain(20)
    image.paste((tone,) * 3, (150, 100, 200, 200))
    return image


NEAR_LIMITS = {
    "a thumbnail": (lambda: ImageOps.pad(photo(), (64, 64), color="white"), 92, True),
    "hard compression": (lambda: ImageOps.pad(photo(), (301, 301), color="white"), 70, True),
    "a dim picture between black bars": (lambda: ImageOps.expand(plain(15), (0, 50)), 92, True),
    "a gray picture between gray bars": (
        lambda: ImageOps.expand(with_noise(plain(128), 16), (0, 50), "gray"),
        92,
        True,
    ),
    "a short timestamp": (lambda: marked(plain(20)), 92, True),
    "a dim timestamp": (lambda: marked(plain(20), TEXT, 75), 92, True),
    "a timestamp over weaker edges": (lambda: marked(with_post(90), TEXT), 92, True),
    "a timestamp over edges of half its strength": (
        lambda: marked(with_post(140), TEXT),
        92,
        False,
    ),
    "a faint pattern": (
        lambda: marked(Image.new("RGB", (400, 300), (2,) * 3), TEXT, 28),
        92,
        False,
    ),
}


@pytest.mark.parametrize("name", NEAR_LIMITS)
def test_a_frame_near_a_limit(name):
    image, quality, is_framed = NEAR_LIMITS[name]
    assert (find_box(through_jpeg(image(), quality)) != WHOLE) == is_framed


def test_a_box_with_rounded_corners_on_white_is_no_picture_in_a_frame():
    image, mask = Image.new("RGB", (400, 400), "white"), Image.new("L", (400, 300))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, 399, 299), 55, 255)
    image.paste(photo(), (0, 50), mask)
    assert find_box(through_jpeg(image)) == WHOLE


def dotted(size, step, height, ground=0):
    pixels = np.array(with_noise(Image.new("RGB", size, "gray"), ground))
    pixels[step // 2 :: step, step // 2 :: step] += height
    return picture(pixels)


@pytest.mark.parametrize(
    ("speckle", "is_filtered"),
    [
        (dotted((256, 256), 20, 40), True),
        (dotted((256, 256), 40, 40), False),
        (dotted((256, 256), 20, 20), False),
        (dotted((256, 256), 20, 40, ground=3), True),
        (dotted((256, 256), 20, 40, ground=8), False),
    ],
    ids=["dots", "too few", "too faint", "dots on grain", "lost in texture"],
)
def test_only_dense_dots_that_stand_out_are_speckle(speckle, is_filtered):
    assert (despeckled(speckle) is not speckle) == is_filtered


def test_one_clear_edge_gives_the_other_where_a_white_sky_meets_white_padding():
    image = photo()
    image.paste("white", (0, 0, 300, 60))
    box = find_box(through_jpeg(ImageOps.expand(image, (0, 50), "white")))
    assert box == pytest.approx((0, 0.125, 1, 0.875), abs=0.01)


DAMAGE = {
    "dark": lambda image: with_noise(ImageEnhance.Brightness(image).enhance(0.04), 1.5),
    "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(7)),
    "low_contrast": lambda image: ImageEnhance.Contrast(image).enhance(0.1),
}
COVERS = {
    "white padding": lambda image: ImageOps.pad(image, (256, 256), color="white"),
    "resized frame": lambda image: ImageOps.expand(image, 15, "white").resize((701, 538)),
    "strip": with_strip,
    "black strip": lambda image: with_strip(image, "black", "white"),
    "timestamp": stamped,
    "orange timestamp at the foot": lambda image: stamped(image, (150, 270), "orange"),
    "timestamp and padding": lambda image: ImageOps.expand(stamped(image), (0, 50), "white"),
    "speckle": speckled,
}


@pytest.mark.parametrize("cover", COVERS)
@pytest.mark.parametrize("check", DAMAGE)
def test_a_defect_is_flagged_behind_what_is_sharp_and_bright(check, cover):
    assert check in flags_of([through_jpeg(COVERS[cover](DAMAGE[check](photo())))])[0]


@pytest.mark.parametrize("cover", COVERS)
def test_a_sound_picture_is_not_flagged_for_what_is_on_it(cover):
    assert flags_of([through_jpeg(COVERS[cover](photo("coffee")))]) == [set()]


def tricolour(*colours):
    stripes = np.array([Image.new("RGB", (1, 1), colour).getpixel((0, 0)) for colour in colours])
    return Image.fromarray(stripes[:, None].astype(np.uint8)).resize((300, 210), 0)


def slide():
    image = Image.new("RGB", (480, 270), (230, 230, 200))
    image.paste("navy", (0, 0, 480, 45))
    ImageDraw.Draw(image).text((12, 10), TEXT, "white", font_size=20)
    return image


def ruler():
    return ImageOps.expand(photo().resize((400, 30)), (0, 135), "white")


def two_lamps():
    image = DAMAGE["dark"](photo())
    for left in (80, 300):
        ImageDraw.Draw(image).ellipse((left, 20, left + 14, 34), "white")
    return image


UNFRAMED = {
    **{name: lambda name=name: photograph(name) for name in PHOTOGRAPHS},
    **{name: SUBJECTS[name] for name in ("product on white", "chart", "document", "line art")},
    "a flag": lambda: tricolour("blue", "white", "red"),
    "an empty slide": slide,
    "a clear sky": lambda: (
        Image.linear_gradient("L")
        .resize((300, 200))
        .point(lambda tone: 90 + tone // 3)
        .convert("RGB")
    ),
    "a thin subject": ruler,
    "lamps are no text": two_lamps,
    "text that outshines nothing": lambda: stamped(photo("coffee")),
    "too small for a frame": lambda: ImageOps.expand(photo().resize((32, 20)), (0, 6), "white"),
}


@pytest.mark.parametrize("name", UNFRAMED)
def test_a_subject_is_not_taken_for_a_frame(name):
    assert find_box(through_jpeg(UNFRAMED[name]())) == WHOLE


def test_sharp_texture_is_not_filtered_as_speckle():
    grain = with_noise(Image.new("RGB", (256, 256), "gray"), 20)
    assert scores_of([picture(grain)])["contrast"][0] == pytest.approx(20 / 255, rel=0.02)


def stars():
    sky = Image.new("RGB", (256, 256))
    return speckled(sky, 0.01)


def fine_weave():
    threads = np.indices((1200, 1200)).sum(axis=0) // 3 % 2
    return Image.fromarray((110 + 24 * threads).astype(np.uint8)).convert("RGB")


@pytest.mark.parametrize(
    ("image", "is_empty"),
    [
        (lambda: with_noise(Image.new("RGB", (200, 200), (2, 2, 2)), 1), True),
        (lambda: photo().filter(ImageFilter.GaussianBlur(40)), True),
        (lambda: ImageEnhance.Brightness(photo("coffee")).enhance(0.05), False),
        (lambda: with_noise(Image.new("RGB", (64, 64), "navy"), 1.2), False),
        (lambda: tricolour("blue", "black", "white"), False),
        (stars, False),
        (fine_weave, False),
    ],
    ids=["lens cap", "smear", "very dim", "open sea", "black stripe", "stars", "fine weave"],
)
def test_a_picture_is_empty_only_if_nothing_at_all_is_in_it(image, is_empty):
    pictures = [through_jpeg(each) for each in (image(), photo(), photo("coffee"))]
    assert content.is_empty(measure(pictures))[0] == is_empty


def test_a_smear_is_not_empty_among_pictures_that_are_all_soft():
    soft = [picture(photo().filter(ImageFilter.GaussianBlur(radius))) for radius in (3, 4, 4, 12)]
    assert not content.is_empty(measure(soft)).any()
    firmer = photo().filter(ImageFilter.GaussianBlur(1.2))
    assert content.is_empty(measure([picture(firmer), picture(firmer), soft[-1]]))[-1]
