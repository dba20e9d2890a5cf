"""The one image reader, for scoring, thumbnails and the large view."""

import io

import numpy as np
from PIL import Image, ImageOps

from pixsift.errors import UnreadableImageError
from pixsift.picture import WORKING_SIDE, Picture


def read_picture(data: bytes, longest: int | None = WORKING_SIDE) -> Picture:
    """Decode a file's bytes, reduced where that is cheap but to no less than `longest`."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data))
        width, height = image.size
        if longest and (scale := longest / max(width, height)) < 1:
            image.draft("RGB", (max(1, int(width * scale)), max(1, int(height * scale))))
        landscape = image.width > image.height
        ImageOps.exif_transpose(image, in_place=True)
        if landscape != (image.width > image.height):
            width, height = height, width
        return Picture(np.asarray(image.convert("RGB")), width, height)
    except Exception as error:
        raise UnreadableImageError(str(error)) from error
