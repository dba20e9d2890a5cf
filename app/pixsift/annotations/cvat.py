"""One XML file with an <image> for each image, as CVAT and dlib's imglab write it."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape, unescape
from itertools import count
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
ID, TAG = re.compile(r'(<image\b[^>]*?\sid=")\d+'), re.compile(r'(<tag\b[^>]*?\slabel=")[^"]*')
END = re.compile(r"[ \t]*</images\s*>|</\w+\s*>\s*\Z")
CORNERS = ("xtl", "ytl", "xbr", "ybr")


def read(parsed: Parsed, texts: Sequence[str]) -> None:
    for path in texts:
        if extension_of(path) == ".xml":
            with parsed.reading(path):
                if re.search(START, glimpse(parsed.source, path)):
                    _add(parsed, path, parse_xml(read_bytes(parsed.source, path)))


def rewrite(first: Document, *others: Document) -> Iterator[bytes]:
    text = Text.of(first.read())
    edited = IMAGE.sub(_editor(first, text.text), text.text)
    for other in others:
        own = Text.of(other.read()).text
        end = found.start() if (found := END.search(edited)) else len(edited)
        edited = (
            edited[:end] + "".join(map(_editor(other, own), IMAGE.finditer(own))) + edited[end:]
        )
    ids = count()  # Each file numbers its images from 0.
    yield text.encode(ID.sub(lambda id: f"{id[1]}{next(ids)}", edited) if others else edited)


def _editor(document: Document, text: str) -> Callable[[re.Match[str]], str]:
    split_cell = document.split_cells("subset", SUBSET.findall(text))

    def edited(image: re.Match[str]) -> str:
        written, new = unescape(image["name"]), image[0]
        name = document.finder.told_apart(written, SUBSET.findall(new)[:1])
        if (edit := document.edit([name], [written])) is None:
            return ""
        # The tools keep the absolute paths that they wrote, so only a file that has moved changes.
        if written in edit.names and document.file_at(name) != document.finder.file(name):
            start, end = (at - image.start() for at in image.span("name"))
            new = new[:start] + escape(edit.names[written]) + new[end:]
        new = SUBSET.sub(lambda old: f' subset="{split_cell(old[1], edit.split)}"', new, 1)
        if label := edit.label:
            new = TAG.sub(lambda tag: tag[1] + escape(label[1]), new)
        return new

    return edited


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
