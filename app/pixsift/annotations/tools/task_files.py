"""The files that tell CVAT or Label Studio of a task's images, beside the folder that has them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pixsift.annotations.cvat import NOTE_TAG
from pixsift.annotations.editing.edits import sized
from pixsift.annotations.editing.xml_shapes import cvat_box
from pixsift.annotations.label_studio import CHOICES, PLACE, SIZE
from pixsift.annotations.shapes import PERCENT, Shape

# CVAT looks for images only here, and in no folder below it.
IMAGES = "images"
# The key of a task's data in Label Studio, and the attribute of the note in CVAT.
STAMP = "pixsift_stamp"
# Label Studio's controls, called as its own templates call them.
BOX_CONTROL, CLASS_CONTROL = "label", "choice"
LOCAL_FILES = f"/data/local-files/?d={IMAGES}/"

CVAT_STEPS = """\
1. In CVAT, create a project, and paste labels.json into the Raw tab of its labels.
2. In the project's menu choose Import dataset, the format CVAT 1.1, and this zip.
3. Correct the boxes and tags. The tag "pixsift" on each image has the note. Leave it there.
4. Export the task's annotations as CVAT for images 1.1.
"""
LABEL_STUDIO_STEPS = """\
1. Unpack this zip, and start Label Studio so that it may serve the folder:
   LOCAL_FILES_SERVING_ENABLED=true LOCAL_FILES_DOCUMENT_ROOT=/THE/FOLDER label-studio
2. Create a project. Under Labeling Setup choose Custom template, and paste config.xml.
3. Under Settings, Cloud Storage, add Local files as a source, with the path /THE/FOLDER/images.
   Save it, but do not sync it. (Skip this if the task was made with an address for its images.)
4. Import tasks.json. Correct each task, and submit it.
5. Export the project as JSON, JSON-MIN or CSV.
"""
LAST_STEP = (
    "\nGive that file to pixsift, on the page Annotation tools or to `pixsift corrections`.\n"
)


class TaskImage(NamedTuple):
    """`boxes` are in pixels of the upright picture, each with a note that may be empty."""

    name: str
    path: str
    size: tuple[int, int]
    note: str
    stamp: str
    labels: list[str]
    boxes: list[tuple[Shape, str]]


@dataclass(frozen=True)
class Scheme:
    """What an annotator can choose from, for boxes and for whole images."""

    box_classes: Sequence[str]
    image_classes: Sequence[str]
    is_single: bool


def cvat_files(images: Iterable[TaskImage], scheme: Scheme) -> dict[str, Iterable[bytes]]:
    kinds = dict.fromkeys(scheme.image_classes, "tag")
    kinds |= {name: "any" if name in kinds else "rectangle" for name in scheme.box_classes}
    text = {"mutable": False, "input_type": "text", "default_value": "", "values": [""]}
    attributes = [{"name": name, **text} for name in ("note", "path", STAMP)]
    labels = [{"name": name, "type": kind, "attributes": []} for name, kind in kinds.items()]
    labels.append({"name": NOTE_TAG, "type": "tag", "attributes": attributes})  # type: ignore[dict-item]
    return {
        "labels.json": [json.dumps(labels, ensure_ascii=False, indent=2).encode()],
        "README.txt": [(CVAT_STEPS + LAST_STEP).encode()],
        "annotations.xml": _cvat_xml(images, kinds),
    }


def _cvat_xml(images: Iterable[TaskImage], kinds: dict[str, str]) -> Iterator[bytes]:
    meta = Element("meta")
    labels = SubElement(_element(meta, "task", id="0", name="pixsift", mode="annotation"), "labels")
    for name, kind in kinds.items():
        _element(labels, "label", name=name, type=kind, attributes="")
    attributes = SubElement(_element(labels, "label", name=NOTE_TAG, type="tag"), "attributes")
    for name in ("note", "path", STAMP):
        fields = {"mutable": "False", "input_type": "text", "default_value": "", "values": ""}
        _element(attributes, "attribute", name=name, **fields)
    yield b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n'
    yield _line(meta)
    for number, image in enumerate(images):
        width, height = map(str, image.size)
        element = Element("image", id=str(number), name=image.name, width=width, height=height)
        element.extend(cvat_box(shape) for shape, _ in image.boxes)
        element.extend(Element("tag", label=name, source="manual") for name in image.labels)
        note = SubElement(element, "tag", label=NOTE_TAG, source="manual")
        for name, text in (("note", image.note), ("path", image.path), (STAMP, image.stamp)):
            SubElement(note, "attribute", name=name).text = text
        yield _line(element)
    yield b"</annotations>\n"


def _element(parent: Element, tag: str, /, **children: str) -> Element:
    element = SubElement(parent, tag)
    for name, text in children.items():
        SubElement(element, name).text = text
    return element


def _line(element: Element) -> bytes:
    indent(element, level=1)
    return f"  {tostring(element, 'unicode')}\n".encode()


def label_studio_files(
    images: Iterable[TaskImage], scheme: Scheme, address: str | None
) -> dict[str, Iterable[bytes]]:
    """`address` is where the folder of images will be served, if not by Label Studio itself."""
    prefix = f"{address.rstrip('/')}/" if address else LOCAL_FILES
    return {
        "config.xml": [_config(scheme)],
        "README.txt": [(LABEL_STUDIO_STEPS + LAST_STEP).encode()],
        "tasks.json": _tasks(images, prefix),
    }


def _config(scheme: Scheme) -> bytes:
    view = Element("View")
    SubElement(view, "Header", value="$path", size="5")
    SubElement(view, "Text", name="finding", value="$note")
    if scheme.box_classes:
        # A rotated box would come back as its bounds.
        fields = {"name": BOX_CONTROL, "toName": "image", "canRotate": "false"}
        control = SubElement(view, "RectangleLabels", fields)
        control.extend(Element("Label", value=name) for name in scheme.box_classes)
    if scheme.image_classes:
        fields = {"name": CLASS_CONTROL, "toName": "image", "showInline": "true"}
        control = SubElement(
            view, "Choices", fields, choice="single" if scheme.is_single else "multiple"
        )
        control.extend(Element("Choice", value=name) for name in scheme.image_classes)
    SubElement(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
    indent(view)
    return f"{tostring(view, 'unicode')}\n".encode()


def _tasks(images: Iterable[TaskImage], prefix: str) -> Iterator[bytes]:
    """The present labels are predictions, so that a task counts as open until it is submitted."""
    yield b"["
    for number, image in enumerate(images):
        data = {"image": prefix + quote(image.name), "path": image.path, "note": image.note}
        prediction = {"model_version": "pixsift", "result": list(_results(image))}
        task = {"data": data | {STAMP: image.stamp}, "predictions": [prediction]}
        yield f"{',' * bool(number)}\n{json.dumps(task, ensure_ascii=False)}".encode()
    yield b"\n]\n"


def _results(image: TaskImage) -> Iterator[dict[str, object]]:
    for number, (shape, note) in enumerate(image.boxes, start=1):
        place = sized([PERCENT * share for share in shape.shares(image.size)])
        value = dict(zip(PLACE, place, strict=True))
        yield {
            "id": f"box{number}",
            "from_name": BOX_CONTROL,
            "to_name": "image",
            "type": "rectanglelabels",
            **dict(zip(SIZE, image.size, strict=True)),
            "image_rotation": 0,
            "value": {**value, "rotation": 0, "rectanglelabels": [shape.label]},
            **({"meta": {"text": [note]}} if note else {}),
        }
    if image.labels:
        fields = {"id": CLASS_CONTROL, "from_name": CLASS_CONTROL, "to_name": "image"}
        yield {**fields, "type": CHOICES, "value": {CHOICES: image.labels}}
