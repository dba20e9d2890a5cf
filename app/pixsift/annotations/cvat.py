"""One XML file with an <image> for each image, as CVAT and dlib's imglab write it."""

import re
from collections.abc import Iterator, Sequence
from html import unescape
from xml.etree.ElementTree import Element, tostring

from pixsift.annotations.export import Document
from pixsift.annotations.lookup import Finder
from pixsift.annotations.names import split_named
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.text import Text, glimpse, read_bytes
from pixsift.annotations.voc import parse_xml
from pixsift.sources.extensions import extension_of

ATTRIBUTES = r"""(?:[^>"']|"[^"]*"|'[^']*')*?"""
START = rf"""<image\b{ATTRIBUTES}\s(?:name|file)\s*=\s*(?P<quote>["'])(?P<name>.*?)(?P=quote)"""
IMAGE = re.compile(
    rf"[ \t]*{START}{ATTRIBUTES}(?:/>|>.*?</image\s*>)[ \t]*(?:\r\n?|\n)?", re.DOTALL
)
SUBSET = re.compile(r'\ssubset="([^"]*)"')
CORNERS = ("xtl", "ytl", "xbr", "ybr")


def read(parsed: Parsed, texts: Sequence[str]) -> None:
    for path in texts:
        if extension_of(path) == ".xml":
            with parsed.reading(path):
                if re.search(START, glimpse(parsed.source, path)):
                    _add(parsed, path, parse_xml(read_bytes(parsed.source, path)))


def rewrite(document: Document) -> Iterator[bytes]:
    text = Text.of(document.read())

    def unless_it_goes(image: re.Match[str]) -> str:
        name = document.finder.told_apart(unescape(image["name"]), SUBSET.findall(image[0])[:1])
        return "" if document.goes(name) else image[0]

    yield text.encode(IMAGE.sub(unless_it_goes, text.text))


def _add(parsed: Parsed, path: str, top: Element) -> None:
    finder, rows = Finder(parsed.images, path), []
    for image in top.iter("image"):
        name = image.get("name") or image.get("file") or ""
        if (row := finder.find(finder.told_apart(name, [image.get("subset", "")]))) is None:
            parsed.orphans.add(f"{path}: {name}")
            continue
        rows.append(row)
        parsed.annotated[row] = True
        parsed.add_split(row, split_named(image.get("subset", "")))
        for shape in image:
            try:
                parsed.set_size(row, float(image.get("width", 0)), float(image.get("height", 0)))
                _add_shape(parsed, row, shape)
            except (ValueError, KeyError):
                parsed.problems.add(f"{path}: a <{shape.tag}> of {name} has no valid corners.")
    parsed.add_document(path, "cvat", rows)


def _add_shape(parsed: Parsed, row: int, shape: Element) -> None:
    label, fields = shape.get("label") or shape.findtext("label") or "object", shape.attrib
    if "xtl" in fields:
        parsed.add_pixel_box(row, label, [float(fields[corner]) for corner in CORNERS])
    elif "left" in fields:
        x, y, width, height = (float(fields[key]) for key in ("left", "top", "width", "height"))
        parsed.add_pixel_box(row, label, (x, y, x + width, y + height))
    elif fields.get("points"):
        numbers = [float(number) for number in re.split("[,;]", fields["points"])]
        xs, ys = numbers[::2], numbers[1::2]
        parsed.add_pixel_box(row, label, (min(xs), min(ys), max(xs), max(ys)))
    else:
        parsed.add_label(row, label)
        if shape.tag != "tag":
            parsed.add_caption(row, tostring(shape, "unicode"))
