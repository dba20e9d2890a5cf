"""The readable images that Ultralytics would pass over, refuse or rewrite.

The rules are those of `check_image` and `IMG_FORMATS` in its `data/utils.py`, version 8.4.
"""

from collections.abc import Iterator

import numpy as np

from pixsift.arrays import Array, Columns
from pixsift.review.results import shown, split_texts

REFUSED_FORMATS, SMALLEST_SIDE = (b"GIF", b"ICO", b"PPM"), 10


def image_problems(arrays: Columns, ends_oddly: Array) -> Iterator[str]:
    """One for each cause. `ends_oddly` is by content, as `ImageFile` has it."""
    is_jpeg = arrays["format"] == b"JPEG"
    causes = {
        "skips a GIF, ICO or PPM file": np.isin(arrays["format"], REFUSED_FORMATS),
        f"skips an image with a side under {SMALLEST_SIDE} pixels": (
            np.minimum(arrays["width"], arrays["height"]) < SMALLEST_SIDE
        ),
        "skips a PNG without its end marker": ends_oddly & ~is_jpeg,
        "compresses a JPEG again, in place, if data follows its end marker": ends_oddly & is_jpeg,
    }
    for cause, contents in causes.items():
        if len(rows := np.flatnonzero(np.append(contents, False)[arrays["image.content"]])):
            first = shown(split_texts(arrays["image.path"])[rows[0]])
            others = f" {len(rows):,} images are like this." * (len(rows) > 1)
            yield f"{first}: Ultralytics {cause}.{others}"
