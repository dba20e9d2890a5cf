"""Photographs, ways to copy them, and a whole duplicate scan in memory."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from skimage import data

from memory_corpus import MemoryCorpus, picture_of, run_stages
from pixsift.analysis.corpus import CorpusOptions
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, group
from pixsift.analysis.duplicates.stages import DUPLICATE_STAGES
from pixsift.decoding.images import ImageFile, read_image, read_picture
from pixsift.pipeline.steps import Decoded, measurements, run_measurements

ASTRONAUT, COFFEE, CAT, ROCKET = PHOTOS = [
    ImageOps.contain(Image.fromarray(pixels), (400, 400))
    for pixels in (data.astronaut(), data.coffee(), data.chelsea(), data.rocket())
]


def saved(image, quality=90):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer).convert("RGB")


def drawn(image, shape, *args, **options):
    copy = image.copy()
    getattr(ImageDraw.Draw(copy), shape)(*args, **options)
    return copy


def noisy(image, rng):
    pixels = np.asarray(image)
    return (pixels + rng.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8)


def matted(photo):
    """On a grainy mat, which passes for a frame only once a smaller copy has smoothed it."""
    grain = np.random.default_rng(0).normal(128, 5, (480, 480)).astype(np.uint8)
    mat = Image.fromarray(grain).convert("RGB")
    mat.paste(photo.resize((480, 160)), (0, 160))
    return mat


# name: (the edit, the words for it)
EDITS = {
    "recompress": (lambda image: saved(image, 30), []),
    "halve": (lambda image: image.reduce(2), ["resized"]),
    "enlarge": (lambda image: ImageOps.scale(image, 1.5), ["resized"]),
    "brighten": (lambda image: ImageEnhance.Brightness(image).enhance(1.3), ["brighter or darker"]),
    "gamma": (lambda image: image.point(lambda v: 255 * (v / 255) ** 1.4), ["brighter or darker"]),
    "mirror": (ImageOps.mirror, ["mirrored"]),
    "turn": (lambda image: image.rotate(90, expand=True), ["turned"]),
    "crop": (lambda image: image.crop((40, 10, image.width - 20, image.height - 30)), ["cropped"]),
    "tilt": (lambda image: image.rotate(4, Image.Resampling.BICUBIC), ["tilted"]),
}


def corpus_of(images, **options):
    """Of Pillow images or arrays, which count as PNG files, or of files' bytes."""
    files = [
        read_image(each) if type(each) is bytes else ImageFile(picture_of(each), "PNG", 1, 0)
        for each in images
    ]
    columns = run_measurements(measurements(None), Decoded(files, [file.white for file in files]))
    columns["size"] = np.array([len(each) if type(each) is bytes else 0 for each in images])
    pictures = [
        read_picture(each, None) if type(each) is bytes else picture_of(each) for each in images
    ]
    return MemoryCorpus(pictures, columns, CorpusOptions(**options))


def grouped(corpus, threshold=DEFAULT_STRENGTH):
    return group(run_stages(corpus, DUPLICATE_STAGES), corpus.size, threshold)


def sets_of(labels):
    """The rows under each label, as a set of sets."""
    return {frozenset(np.flatnonzero(labels == n).tolist()) for n in set(labels.tolist()) - {-1}}
