"""Pascal VOC: an XML file for each image. Its ImageSets are split lists."""

from collections.abc import Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element

from pixsift.annotations.lookup import Finder
from pixsift.annotations.names import LABEL_WORDS, folder_of, pairing_of, stem_of
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.text import (
    MAX_SMALL_BYTES,
    BrokenFileError,
    read_bytes,
    shown,
)
from pixsift.annotations.xml_patch import parse_xml
from pixsift.sources.extensions import extension_of

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(parsed: Parsed, texts: Sequence[str]) -> None:
    for path in texts:
        if extension_of(path) == ".xml":
            rows = parsed.images.paired(path)
            is_named = pairing_of(folder_of(path))[1] or stem_of(path).lower() in LABEL_WORDS
            is_expected = bool(rows) or parsed.is_chosen or is_named
            with parsed.reading(path):
                if (top := _load(parsed, path, is_expected)) is not None:
                    _add(parsed, path, top, rows or _named_rows(parsed, path, top))


def _load(parsed: Parsed, path: str, is_expected: bool) -> Element | None:
    try:
        top = parse_xml(read_bytes(parsed.source, path, MAX_SMALL_BYTES))
    except BrokenFileError:
        if is_expected:
            raise
        return None
    return annotation_of(top)


def annotation_of(top: Element) -> Element | None:
    """With plain tags. None for XML about something else."""
    for element in top.iter():
        element.tag = element.tag.rpartition("}")[2].lower()  # Without its namespace.
    return top if top.tag == "annotation" else None


def _named_rows(parsed: Parsed, path: str, top: Element) -> list[int]:
    """Files are often renamed together, so <filename> counts only after the file's own name."""
    finder = Finder(parsed.images, path)
    with_folder = f"{folder_of(path).rpartition('/')[2]}/{stem_of(path)}".lstrip("/")
    for name in (with_folder, stem_of(path), _text(top, "filename")):
        row = finder.find(name)
        if row is not None and not parsed.annotated[row]:
            return [row]
    return []


def _add(parsed: Parsed, path: str, top: Element, rows: list[int]) -> None:
    if not rows:
        parsed.orphans.add(path)
    has_boxes = top.find("object/bndbox") is not None
    for row in rows:
        parsed.companions.append((row, path))
        parsed.annotated[row] = True
        with suppress(ValueError):  # The image's header has the size too.
            width, height = (float(_text(top, f"size/{side}")) for side in ("width", "height"))
            parsed.declare_size(row, width, height)
        for position, element in enumerate(top.iterfind("object"), start=1):
            try:
                _add_object(parsed, row, element, position)
                if has_boxes and element.find("bndbox") is element.find("polygon") is None:
                    raise BrokenFileError(f"object {position} has no <bndbox>. Give it one.")
            except BrokenFileError as error:
                parsed.problems.add(error.message(path))
                parsed.partly_read.add(path)
            if element.find("polygon") is not None:
                parsed.partly_read.add(path)


def _add_object(parsed: Parsed, row: int, element: Element, position: int) -> None:
    if not (name := _text(element, "name")):
        raise BrokenFileError(f"object {position} has no <name>. Give it one.")
    if (box := element.find("bndbox")) is None:
        return parsed.add_label(row, name)
    try:
        return parsed.add_pixel_box(row, name, [float(_text(box, corner)) for corner in CORNERS])
    except ValueError:
        values = shown(" ".join(_text(box, corner) for corner in CORNERS))
        raise BrokenFileError(f"the box of object {position} is not 4 numbers: {values}.") from None


def _text(element: Element, name: str) -> str:
    return (element.findtext(name) or "").strip()
