"""Class folders of drawn pictures, all different, which a model tells apart most of the time."""

import numpy as np
from PIL import Image, ImageDraw

from sample_sets import save

CLASSES = ("red", "green", "blue")
SIDE, SHAPES, TINT = 64, 30, 60


def drawing(rng, name):
    """Shapes of any colour, leaning a little towards the class's."""
    image = Image.new("RGB", (SIDE, SIDE), "gray")
    lean = TINT * (np.array(CLASSES) == name) + rng.normal(0, TINT / 4, 3)
    for _ in range(SHAPES):
        corner = rng.integers(-8, SIDE, 2)
        colour = np.clip(rng.integers(0, 256, 3) + lean, 0, 255).astype(int)
        box = [*corner, *(corner + rng.integers(6, 28, 2))]
        ImageDraw.Draw(image).ellipse(box, tuple(colour))
    return image


def write_classes(folder, each=40):
    """train/CLASS/00.jpg onwards, and as many in test/CLASS."""
    rng = np.random.default_rng(0)
    for split in ("train", "test"):
        for name in CLASSES:
            for number in range(each):
                save(drawing(rng, name), folder / split / name / f"{number:02}.jpg")
    return folder
