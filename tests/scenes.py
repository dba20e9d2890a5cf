"""Pictures for the tests of metrics and checks: real photographs, drawn subjects and defects."""

import io
from functools import cache

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.measure import measure, score
from pixsift.analysis.thresholds import cut
from pixsift.decoding.images import read_picture
from pixsift.picture import Picture

PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket")


@cache
def photograph(name):
    return Image.fromarray(getattr(skimage.data, name)()).convert("RGB")


def picture(pixels):
    """Pixels as they are, with no file between."""
    pixels = np.asarray(pixels)
    return Picture(pixels, pixels.shape[1], pixels.shape[0])


def through_jpeg(image, quality=92):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return read_picture(file.getvalue())


def scores_of(pictures):
    sizes = {side: np.array([getattr(p, side) for p in pictures]) for side in ("width", "height")}
    return score(measure(pictures) | sizes)


def flags_of(pictures):
    """For each picture, the names of the checks that flag it in this set."""
    scores = scores_of(pictures)
    flags = {
        name: scores[name] < cut(check, scores[name]).value
        for name, check in CHECKS.items()
        if name in scores
    }
    return [{name for name in flags if flags[name][row]} for row in range(len(pictures))]


def with_noise(image, deviation):
    pixels = np.asarray(image, float)
    noise = np.random.default_rng(0).normal(0, deviation, (*pixels.shape[:2], 1))
    return Image.fromarray(np.clip(pixels + noise, 0, 255).round().astype(np.uint8))


def shaken(image):
    pixels = np.asarray(image, float)
    trail = [np.roll(pixels, (step, step), axis=(0, 1)) for step in range(-6, 7)]
    return Image.fromarray(np.mean(trail, axis=0).astype(np.uint8)[8:-8, 8:-8])


def on_ground(image, tone, share):
    ground = Image.new("RGB", image.size, (tone,) * 3)
    small = image.resize((int(image.width * share), int(image.height * share)))
    ground.paste(small, ((image.width - small.width) // 2, (image.height - small.height) // 2))
    return ground


def stretched(image, factor, method):
    return image.resize((image.width // factor, image.height // factor)).resize(image.size, method)


DEFECTS = {
    "underexposed": ("dark", lambda image: ImageEnhance.Brightness(image).enhance(0.25)),
    "overexposed": ("light", lambda image: ImageEnhance.Brightness(image).enhance(5)),
    "washed out": ("low_contrast", lambda image: ImageEnhance.Contrast(image).enhance(0.15)),
    "out of focus": ("blurry", lambda image: image.filter(ImageFilter.GaussianBlur(4))),
    "far out of focus, with sensor noise": (
        "blurry",
        lambda image: with_noise(image.filter(ImageFilter.GaussianBlur(24)), 3),
    ),
    "shaken": ("blurry", shaken),
    "speck on black": ("low_information", lambda image: on_ground(image, 0, 0.2)),
    "speck on white": ("low_information", lambda image: on_ground(image, 255, 0.2)),
    "blocky": ("low_resolution", lambda image: stretched(image, 7, Image.Resampling.NEAREST)),
    "gray": ("grayscale", lambda image: image.convert("L").convert("RGB")),
    "strip": ("odd_aspect_ratio", lambda image: image.crop((0, 100, image.width, 160))),
}


def _drawn(ground):
    image = Image.new("RGB", (640, 480), ground)
    return image, ImageDraw.Draw(image)


def plain_wall():
    """Grainy plaster under uneven light, with one socket."""
    light = np.linspace(150, 215, 640)[None, :, None] * np.ones((480, 1, 1)) * (1, 0.97, 0.9)
    image = with_noise(light, 4)
    ImageDraw.Draw(image).ellipse((400, 300, 430, 330), fill=(50, 45, 40))
    return image


def soft_background():
    image = photograph("coffee").filter(ImageFilter.GaussianBlur(10))
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).ellipse((220, 110, 380, 290), fill=255)
    return Image.composite(photograph("astronaut").resize(image.size), image, mask)


def saturated_blue():
    pixels = np.zeros((512, 512, 3), np.uint8)
    pixels[..., 2] = np.clip(2.0 * np.asarray(photograph("astronaut").convert("L")), 0, 255)
    return Image.fromarray(pixels)


def product_on_white():
    image, _ = _drawn("white")
    mask = Image.new("L", (300, 380))
    ImageDraw.Draw(mask).ellipse((0, 0, 299, 379), fill=255)
    image.paste(photograph("chelsea").resize(mask.size), (170, 50), mask)
    return image


def pen_on_white():
    image, draw = _drawn("white")
    draw.line((90, 260, 560, 220), fill=(20, 40, 120), width=14)
    return image


def chart():
    image, draw = _drawn("white")
    draw.line((70, 40, 70, 420, 600, 420), fill="black", width=2)
    walks = np.random.default_rng(0).normal(0, 14, (2, 50)).cumsum(axis=1)
    for walk, colour in zip(walks, ("#1f77b4", "#d62728"), strict=True):
        draw.line([(80 + 10 * x, 230 + y) for x, y in enumerate(walk)], fill=colour, width=3)
    draw.text((250, 435), "Days since launch", fill="black", font_size=18)
    return image


def document(lines=17, size=18):
    image, draw = _drawn("white")
    words = [
        "The",
        "quick",
        "brown",
        "fox",
        "jumps",
        "over",
        "the",
        "lazy",
        "dog",
        "again",
        "and",
        "again",
    ]
    for line in range(lines):
        text = " ".join(np.random.default_rng(line).permutation(words)[: size // 2])
        draw.text((60, 40 + 1.3 * size * line), text, fill="black", font_size=size)
    return image


def line_art():
    image, draw = _drawn("white")
    draw.ellipse((160, 60, 480, 420), outline="black", width=3)
    draw.arc((230, 220, 410, 360), 20, 160, fill="black", width=3)
    draw.line((240, 170, 290, 190), fill="black", width=3)
    draw.line((350, 190, 400, 170), fill="black", width=3)
    return image


SUBJECTS = {
    "plain wall": plain_wall,
    "soft background": soft_background,
    "saturated blue": saturated_blue,
    "product on white": product_on_white,
    "pen on white": pen_on_white,
    "chart": chart,
    "document": document,
    "small receipt on a large page": lambda: document(lines=10, size=11),
    "line art": line_art,
}
