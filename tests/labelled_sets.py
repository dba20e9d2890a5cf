"""Small annotated datasets, written from a dictionary."""

import io
import json
from functools import cache

import numpy as np
from PIL import Image

from pixsift.annotations import Choice, read_annotations
from pixsift.sources.folders import list_folder
from pixsift.sources.source import FolderSource

COCO = {
    "info": {"description": "é", "version": 1.10},
    "images": [
        {"id": 7, "file_name": "a.jpg", "width": 40, "height": 20, "extra": [1]},
        {"id": 8, "file_name": "b.jpg", "width": 40, "height": 20},
        {"id": 9, "file_name": "gone.jpg", "width": 40, "height": 20},
    ],
    "annotations": [
        {"id": 1, "image_id": 7, "category_id": 3, "bbox": [10, 5, 10, 10], "iscrowd": 0},
        {"id": 2, "image_id": 9, "category_id": 3, "bbox": [0, 0, 1, 1]},
    ],
    "categories": [{"id": 3, "name": "cat"}],
}
VOC = """<annotation><filename>other.jpg</filename>
<size><width>40</width><height>20</height></size><object><name>cat</name>
<bndbox><xmin>10</xmin><ymin>5</ymin><xmax>20</xmax><ymax>15</ymax></bndbox>
</object></annotation>"""
YOLO = "0 0.375 0.5 0.25 0.5\n"
# The box of each of the three.
BOX = ("cat", 0.25, 0.25, 0.5, 0.75)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


@cache
def photograph():
    from skimage.data import astronaut

    return png(astronaut()[100:120, 200:240])


def mask():
    return png(np.pad(np.ones((10, 20), np.uint8), ((5, 5), (10, 10))))


def written(root, images, files=None):
    """`images` is their paths with spaces between. A dictionary is written as JSON."""
    for name, content in (dict.fromkeys(images.split(), photograph()) | (files or {})).items():
        text = json.dumps(content, indent=1) if isinstance(content, dict) else content
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def read(root, images="", files=None, **choice):
    return read_annotations(
        FolderSource(written(root, images, files)), list_folder(root), Choice(**choice)
    )
