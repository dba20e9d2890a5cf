"""COCO JSON. Only the fields that are needed become objects, so outlines cost no memory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import msgspec

from pixsift.annotations.export import Document
from pixsift.annotations.lenient_json import parse, restored, standard
from pixsift.annotations.lookup import Finder
from pixsift.annotations.names import split_of_file, stem_of
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.text import (
    LEGACY_ENCODINGS,
    BrokenFileError,
    Text,
    read_bytes,
    shown,
)
from pixsift.sources.extensions import extension_of
from pixsift.sources.source import Source

Id = int | float | str

HAS_IMAGES = re.compile(rb'"images"\s*:\s*\[\s*[{\]]', re.IGNORECASE)
HAS_FIELDS = re.compile(rb'"(file_name|coco_url|image_id|categories)"\s*:', re.IGNORECASE)
IS_ARRAY = re.compile(rb"[^\w{]*\[")
HAS_LINES = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
USUAL_NAME = re.compile(r"coco|instances|annotation", re.IGNORECASE)
ENTRIES_AT_ONCE = 2000


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str | None = None
    coco_url: str | None = None
    width: Any = None
    height: Any = None

    @property
    def name(self) -> str:
        return _text(self.file_name or self.coco_url or "")


class _Reference(msgspec.Struct, gc=False):
    image_id: Id | None = None


class _Annotation(_Reference, gc=False):
    category_id: Id | None = None
    bbox: Any = None
    caption: object = None
    segments_info: tuple["_Segment", ...] | None = None


class _Segment(msgspec.Struct, gc=False):
    category_id: Id | None = None
    bbox: Any = None


class _Category(msgspec.Struct):
    id: Id
    name: str | int | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation] | None = None
    categories: list[_Category] | None = None


def read(parsed: Parsed, texts: Sequence[str]) -> None:
    for path in texts:
        if extension_of(path) == ".json":
            with parsed.reading(path):
                if file := _load(parsed.source, path):
                    _add(parsed, path, file)


def rewrite(document: Document) -> Iterator[bytes]:
    """What stays keeps its bytes, so a wrong guess at their encoding does no harm."""
    data = document.read()
    own = "" if data.isascii() else Text.of(data).encoding
    fields = parse(standard(data), dict[str, msgspec.Raw])
    images = parse(fields.get("images", b""), list[_Image])
    keeps = {"images": [not document.goes(image.name) for image in images]}
    if all(keeps["images"]):
        yield data
        return
    del data
    staying = {_key(image.id) for image in compress(images, keeps["images"])}
    gone = {_key(image.id) for image in images} - staying
    for name in fields.keys() - keeps.keys():
        with suppress(BrokenFileError):  # Any list whose entries have an image_id is about images.
            references = parse(fields[name], list[_Reference])
            keeps[name] = [_key(entry.image_id) not in gone for entry in references]
    for chunk in _chunks(fields, keeps):
        yield chunk.decode().encode(own, "backslashreplace") if own in LEGACY_ENCODINGS else chunk


def _chunks(fields: dict[str, msgspec.Raw], keeps: dict[str, list[bool]]) -> Iterator[bytes]:
    for position, (name, value) in enumerate(fields.items()):
        yield (b",\n" if position else b"{") + restored(msgspec.json.encode(name)) + b": "
        if name in keeps:
            yield from _array(list(compress(parse(value, list[msgspec.Raw]), keeps[name])))
        else:
            yield restored(bytes(value))
    yield b"}\n"


def _array(entries: list[msgspec.Raw]) -> Iterator[bytes]:
    yield b"["
    for start in range(0, len(entries), ENTRIES_AT_ONCE):
        yield b",\n" * bool(start) + restored(b",\n".join(entries[start : start + ENTRIES_AT_ONCE]))
    yield b"]"


def _text(value: object) -> str:
    return restored(text.encode()).decode() if "e299" in (text := str(value)) else text


def _load(source: Source, path: str) -> _File | None:
    if IS_ARRAY.match(read_bytes(source, path, head=100)):
        return None
    data = standard(read_bytes(source, path))
    if HAS_IMAGES.search(data) and HAS_FIELDS.search(data) and not HAS_LINES.match(data):
        parse(data, dict[str, msgspec.Raw])  # What an export would refuse is reported now.
        return parse(data, _File)
    if USUAL_NAME.search(stem_of(path)) and not HAS_LINES.match(data):
        parse(data, msgspec.Raw)
    return None


def _key(id: Id | None) -> str:
    """7, "7" and the 7.0 that pandas writes are one id."""
    return str(int(id) if isinstance(id, float) and id.is_integer() else id)


def _add(parsed: Parsed, path: str, file: _File) -> None:
    rows = _add_images(parsed, path, file)
    names = {
        _key(each.id): _text("" if each.name is None else each.name).strip()
        for each in file.categories or []
    }
    for position, entry in enumerate(file.annotations or []):
        row = rows.get(_key(entry.image_id), -1)
        if row == -1:
            parsed.orphans.add(f"{path}: annotations[{position}] has an unknown image_id")
        elif row is not None:
            if entry.caption:
                parsed.add_caption(row, str(entry.caption))
            for part in entry.segments_info or (entry,):
                try:
                    _add_object(parsed, row, names, part)
                except (ValueError, TypeError, OverflowError):
                    cause = f"the bbox of annotations[{position}] is not 4 numbers."
                    parsed.problems.add(f"{path}: {cause}")
    parsed.add_document(path, "coco", [row for row in rows.values() if row is not None])


def _add_images(parsed: Parsed, path: str, file: _File) -> dict[str, int | None]:
    finder = Finder(parsed.images, path)
    rows: dict[str, int | None] = {}
    for image in file.images:
        if _key(image.id) in rows:
            parsed.problems.add(f"{path}: two images have the id {shown(image.id)}. Renumber them.")
        row = rows[_key(image.id)] = finder.find(image.name)
        if row is None:
            parsed.orphans.add(f"{path}: {image.name}")
            continue
        parsed.annotated[row] |= file.annotations is not None
        with suppress(ValueError, TypeError, OverflowError):  # The image's header has it too.
            parsed.set_size(row, float(image.width), float(image.height))
    if rows and all(row is None for row in rows.values()):
        cause = "none of its images is in this dataset, or several have each name."
        parsed.suspect(path, cause, True, bool(split_of_file(path)))
    return rows


def _add_object(
    parsed: Parsed, row: int, names: dict[str, str], part: _Annotation | _Segment
) -> None:
    if part.category_id is None:  # A caption.
        return
    name = names.get(key := _key(part.category_id)) or key
    if part.bbox:
        left, top, width, height = map(float, part.bbox)
        parsed.add_pixel_box(row, name, (left, top, left + width, top + height))
    else:
        parsed.add_label(row, name)
