"""The damage and the copies that benchmarks plant. Each edit draws its strength at random."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps


def resized(image, factor):
    size = [max(1, round(side * factor)) for side in image.size]
    return image.resize(size, Image.Resampling.LANCZOS)


def up_or_down(rng, low, high):
    return float(rng.uniform(low, high) ** rng.choice([-1, 1]))


def dark(image, rng):
    return ImageEnhance.Brightness(image).enhance(rng.uniform(0.05, 0.35))


def light(image, rng):
    return ImageEnhance.Brightness(image).enhance(rng.uniform(3, 5))


def low_contrast(image, rng):
    return ImageEnhance.Contrast(image).enhance(rng.uniform(0.05, 0.2))


def blurry(image, rng):
    """A radius of 0.4% to 1% of the longer side, and at least a pixel."""
    radius = max(1, max(image.size) / 250) * rng.uniform(1, 2.5)
    defocus = (ImageFilter.BoxBlur, ImageFilter.GaussianBlur, None)[rng.integers(3)]
    if defocus:
        return image.filter(defocus(radius))
    return _shaken(image, round(2 * radius), rng.uniform(0, np.pi))


def _shaken(image, reach, angle):
    margins = [(reach, reach)] * 2 + [(0, 0)]
    wide = np.pad(np.asarray(image, np.float32), margins, "edge")
    steps = np.arange(-reach, reach + 1)
    corners = reach + np.outer(steps, [np.sin(angle), np.cos(angle)]).round().astype(int)
    exposure = sum(wide[y : y + image.height, x : x + image.width] for y, x in corners)
    return Image.fromarray((exposure / len(steps)).round().astype(np.uint8))


def low_information(image, rng):
    ground = Image.new("L", image.size, int(rng.choice([0, 0, 128, 255]))).convert("RGB")
    speck = resized(image, rng.uniform(0.1, 0.35))
    ground.paste(speck, [int(rng.integers(room)) for room in np.subtract(image.size, speck.size)])
    return ground


def low_resolution(image, rng):
    stretch = int(rng.choice([Image.Resampling.NEAREST, Image.Resampling.BILINEAR]))
    return resized(image, rng.uniform(0.1, 0.25)).resize(image.size, stretch)


def grayscale(image, _rng):
    return ImageOps.grayscale(image).convert("RGB")


def odd_size(image, rng):
    return resized(image, rng.uniform(0.06, 0.15))


def odd_aspect_ratio(image, rng):
    band = int(np.clip(round(image.width / rng.uniform(5, 9)), 2, image.height))
    above = (image.height - band) // 2
    return image.crop((0, above, image.width, above + band))


def brightness(image, rng):
    return ImageEnhance.Brightness(image).enhance(up_or_down(rng, 1.1, 1.4))


def contrast(image, rng):
    return ImageEnhance.Contrast(image).enhance(up_or_down(rng, 1.1, 1.5))


def recompress(image, rng):
    image.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(25, 70)))
    return Image.open(file).convert("RGB")


def resize(image, rng):
    return resized(image, up_or_down(rng, 1.1, 2))


def watermark(image, rng):
    corner = rng.uniform(0.05, 0.4) * image.width, rng.uniform(0.1, 0.8) * image.height
    stamped = image.copy()
    ImageDraw.Draw(stamped).text(corner, "SAMPLE", "white", font_size=max(6, image.width // 9))
    return stamped


def crop(image, rng):
    size = [round(side * rng.uniform(0.75, 0.95)) for side in image.size]
    left, top = (int(rng.integers(room + 1)) for room in np.subtract(image.size, size))
    return image.crop((left, top, left + size[0], top + size[1]))


def mirror(image, _rng):
    return ImageOps.mirror(image)


def quarter_turn(image, rng):
    return image.rotate(int(rng.choice([90, 180, 270])), expand=True)


def tilt(image, rng):
    return image.rotate(rng.uniform(-8, 8), Image.Resampling.BICUBIC)


PIXEL_DEFECTS = (dark, light, low_contrast, blurry, low_information, low_resolution)
# Each is named after the check that should find it.
DEFECTS = {e.__name__: e for e in (*PIXEL_DEFECTS, grayscale, odd_size, odd_aspect_ratio)}
MILD_COPIES = (brightness, contrast, recompress, resize)
COPIES = {
    "copies_mild": MILD_COPIES,
    "copies_hard": (*MILD_COPIES, watermark, crop, mirror, quarter_turn, tilt),
}
