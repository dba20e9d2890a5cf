"""The demo's annotations, as CVAT exports them: a tag or boxes for each image, with some faults."""

from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import cv2
import numpy as np
from PIL import Image

Box = tuple[int, int, int, int]

WRONG_LABELS = {"tissue_12": "retina", "retina_12": "coffee", "galaxy_04": "launch"}
# The crops in which each galaxy has a box. None of them is damaged or copied.
BOXED = tuple(f"galaxy_{number:02}" for number in (*range(9, 19), *range(22, 31), *range(32, 42)))
# A galaxy is a patch that is brighter than this tone, and at least this many pixels each way.
GALAXY_TONE, GALAXY_SIDE = 90, 7
# The crop that gets each faulty box, and how that is made from its first box.
BOX_FAULTS: dict[str, tuple[str, Callable[[int, int, int, int], Box]]] = {
    "repeated": ("galaxy_09", lambda *box: box),
    "outside": ("galaxy_10", lambda left, top, right, bottom: (left, top, 150, bottom)),
    "negative": ("galaxy_13", lambda left, top, right, bottom: (right, top, left, bottom)),
    "too_small": ("galaxy_14", lambda left, top, right, bottom: (left, top, left + 2, top + 2)),
}


def annotations_of(images: Mapping[str, Image.Image]) -> bytes:
    """The class of each path is the first word of its name."""
    top = Element("annotations")
    SubElement(top, "version").text = "1.1"
    for number, (path, image) in enumerate(sorted(images.items())):
        name, size = PurePosixPath(path).stem, map(str, image.size)
        fields = dict(zip(("width", "height"), size, strict=True))
        entry = SubElement(top, "image", {"id": str(number), "name": path} | fields)
        label = WRONG_LABELS.get(name, name.partition("_")[0])
        boxes = _galaxies(image) if name in BOXED else []
        boxes += [make(*boxes[0]) for crop, make in BOX_FAULTS.values() if crop == name]
        for box in boxes:
            corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(str, box), strict=True))
            SubElement(entry, "box", {"label": label, "occluded": "0"} | corners)
        if not boxes:
            SubElement(entry, "tag", label=label)
    indent(top)
    return bytes(tostring(top, "utf-8", xml_declaration=True))


def _galaxies(image: Image.Image) -> list[Box]:
    bright = (np.asarray(image.convert("L")) > GALAXY_TONE).astype(np.uint8)
    patches = cv2.connectedComponentsWithStats(bright)[2][1:, :4].tolist()
    return [(x, y, x + w, y + h) for x, y, w, h in patches if min(w, h) >= GALAXY_SIDE]
