"""COCO JSON. Only the fields that are needed become objects, so outlines cost no memory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress, count
from typing import Any

import msgspec

from pixsift.analysis.boxes.faults import UNKNOWN_CLASS
from pixsift.annotations.export import Document
from pixsift.annotations.lenient_json import parse, restored, standard
from pixsift.annotations.lookup import Finder
from pixsift.annotations.names import split_of_file, stem_of
from pixsift.annotations.parsed import CROWD, Parsed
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
# A file's fields. One that is a list of objects has been taken apart.
Fields = dict[str, msgspec.Raw | list[msgspec.Raw]]

HAS_IMAGES = re.compile(rb'"images"\s*:\s*\[\s*[{\]]', re.IGNORECASE)
HAS_FIELDS = re.compile(rb'"(file_name|coco_url|image_id|categories)"\s*:', re.IGNORECASE)
IS_ARRAY = re.compile(rb"[^\w{]*\[")
HAS_LINES = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
USUAL_NAME = re.compile(r"coco|instances|annotation", re.IGNORECASE)
ENTRIES_AT_ONCE = 2000
# The keys that hold an id, each with the list that it is from.
REFERENCES = {"image_id": "images", "category_id": "categories", "license": "licenses"}
REFERENCES |= {"video_id": "videos", "track_id": "tracks"}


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
    file_name: Any = None


class _Numbered(_Reference, gc=False):
    id: Any = None
    name: Any = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id | None = None
    category_id: Id | None = None
    bbox: Any = None
    iscrowd: Any = None
    caption: object = None
    segments_info: tuple["_Segment", ...] | None = None


class _Segment(msgspec.Struct, gc=False):
    category_id: Id | None = None
    bbox: Any = None
    iscrowd: Any = None


class _Category(msgspec.Struct):
    id: Id
    name: str | int | None = None


class Header(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category] | None = None

    def names(self) -> dict[str, str]:
        """Of the classes, by the key of each id."""
        return {
            key_of(each.id): _text("" if each.name is None else each.name).strip()
            for each in self.categories or []
        }


class _File(Header):
    annotations: list[_Annotation] | None = None


def read(parsed: Parsed, texts: Sequence[str]) -> None:
    for path in texts:
        if extension_of(path) == ".json":
            with parsed.reading(path):
                if file := _load(parsed.source, path):
                    _add(parsed, path, file)


def rewrite(first: Document, *others: Document) -> Iterator[bytes]:
    """What stays keeps its bytes, so a wrong guess at their encoding does no harm."""
    data = first.read()
    own = "" if data.isascii() else Text.of(data).encoding
    fields, is_changed = _edited(first, data)
    if not (is_changed or others):
        yield data
        return
    del data
    for other in others:
        _merge(fields, _edited(other, other.read())[0])
    for chunk in _chunks(fields):
        yield chunk.decode().encode(own, "backslashreplace") if own in LEGACY_ENCODINGS else chunk


def _edited(document: Document, data: bytes) -> tuple[Fields, bool]:
    """Any list whose entries have an image_id is about images."""
    whole = parse(standard(data), dict[str, msgspec.Raw])
    images = parse(whole.get("images", b""), list[_Image])
    keeps = [document.edit([image.name]) is not None for image in images]
    if all(keeps) and not document.may_move:
        return {}, False
    staying = {key_of(image.id) for image in compress(images, keeps)}
    gone = {key_of(image.id) for image in images} - staying
    fields: Fields = dict(whole)
    is_changed = not all(keeps)
    for name, value in whole.items():
        with suppress(BrokenFileError):
            references = parse(value, list[_Reference])
            kept = (
                keeps if name == "images" else [key_of(r.image_id) not in gone for r in references]
            )
            fields[name] = entries = list(compress(parse(value, list[msgspec.Raw]), kept))
            for at, each in enumerate(compress(references, kept) if document.may_move else ()):
                if isinstance(each.file_name, str) and (new := _moved(document, each.file_name)):
                    entries[at], is_changed = _with(entries[at], file_name=new), True
    return fields, is_changed


def _moved(document: Document, written: str) -> str | None:
    """An image's or a panoptic mask's new name. An absolute one stays unless its file moves."""
    name = _text(written)
    has_moved = document.file_at(name) != document.finder.file(name)
    return edit.names.get(name) if has_moved and (edit := document.edit([name])) else None


def _merge(fields: Fields, more: Fields) -> None:
    """Ids that are taken get new ones, and classes go by their names."""
    ids = {name: _new_ids(name, fields.get(name), more.get(name)) for name in more}

    def renumbered(entry: dict[str, Any]) -> dict[str, Any]:
        for key, name in REFERENCES.items():
            if key in entry:
                entry[key] = ids.get(name, {}).get(key_of(entry[key]), entry[key])
        for segment in entry.get("segments_info") or ():
            renumbered(segment)
        return entry

    for name, entries in more.items():
        own = fields.setdefault(name, [] if isinstance(entries, list) else entries)
        if not isinstance(entries, list):
            continue
        if not isinstance(own, list):
            own = fields[name] = []
        added = [renumbered(parse(entry, dict[str, Any])) for entry in entries]
        for entry in (entry for entry in added if "id" in entry):
            entry["id"] = ids[name].get(key_of(entry["id"]), entry["id"])
        if not any(name == "images" or "image_id" in entry for entry in added):
            known = [parse(entry, dict[str, Any]) for entry in own]
            taken = {key_of(entry.get("id", str(entry))) for entry in known}
            added = [entry for entry in added if key_of(entry.get("id", str(entry))) not in taken]
        own += (msgspec.Raw(msgspec.json.encode(entry)) for entry in added)


def _new_ids(name: str, own: object, added: object) -> dict[str, Id]:
    """For those of `added` that change. A class, a licence or a video that both have stays one."""
    if not (isinstance(own, list) and isinstance(added, list)):
        return {}
    ours, theirs = ([parse(entry, _Numbered) for entry in each] for each in (own, added))
    by_name = {} if name == "images" else {str(e.name): e.id for e in ours if e.name is not None}
    taken = {key_of(entry.id) for entry in ours}
    numbers = (key_of(entry.id) for entry in (*ours, *theirs))
    unused = count(max((int(key) for key in numbers if key.isdecimal()), default=0) + 1)
    ids: dict[str, Id] = {}
    for entry in (entry for entry in theirs if entry.id is not None):
        if entry.image_id is None and (same := by_name.get(str(entry.name))) is not None:
            ids[key_of(entry.id)] = same
        elif key_of(entry.id) in taken:
            ids[key_of(entry.id)] = str(next(unused)) if isinstance(entry.id, str) else next(unused)
    return ids


def _with(entry: msgspec.Raw, **values: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(parse(entry, dict[str, msgspec.Raw]) | values))


def _chunks(fields: Fields) -> Iterator[bytes]:
    for position, (name, value) in enumerate(fields.items()):
        yield (b",\n" if position else b"{") + restored(msgspec.json.encode(name)) + b": "
        yield from _array(value) if isinstance(value, list) else [restored(bytes(value))]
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


def key_of(id: Id | None) -> str:
    """7, "7" and the 7.0 that pandas writes are one id."""
    return str(int(id) if isinstance(id, float) and id.is_integer() else id)


def _add(parsed: Parsed, path: str, file: _File) -> None:
    rows, names = _add_images(parsed, path, file), file.names()
    parsed.listed_classes.update(names.values())
    for position, entry in enumerate(file.annotations or []):
        row = rows.get(key_of(entry.image_id), -1)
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
    _report_incomplete(parsed, path, file.annotations or [])
    parsed.add_document(path, "coco", [row for row in rows.values() if row is not None])


def _report_incomplete(parsed: Parsed, path: str, entries: list[_Annotation]) -> None:
    """Without any bbox, a file gives its images classes or captions."""
    if not any(entry.bbox for entry in entries):
        return
    for at, entry in enumerate(entries):
        if bool(entry.bbox) == (entry.category_id is None):
            lacking = "category_id" if entry.bbox else "bbox"
            parsed.problems.add(f"{path}: annotations[{at}] has no {lacking}. Give it one.")


def _add_images(parsed: Parsed, path: str, file: _File) -> dict[str, int | None]:
    finder = Finder(parsed.images, path)
    rows: dict[str, int | None] = {}
    for image in file.images:
        if key_of(image.id) in rows:
            parsed.problems.add(f"{path}: two images have the id {shown(image.id)}. Renumber them.")
        row = rows[key_of(image.id)] = finder.find(image.name)
        if row is None:
            parsed.orphans.add(f"{path}: {image.name}")
            continue
        parsed.annotated[row] |= file.annotations is not None
        with suppress(ValueError, TypeError, OverflowError):  # The image's header has it too.
            parsed.declare_size(row, float(image.width), float(image.height))
    if rows and all(row is None for row in rows.values()):
        cause = "none of its images is in this dataset, or several have each name."
        parsed.suspect(path, cause, True, bool(split_of_file(path)))
    return rows


def _add_object(
    parsed: Parsed, row: int, names: dict[str, str], part: _Annotation | _Segment
) -> None:
    if part.category_id is None:  # A caption.
        return
    name = names.get(key := key_of(part.category_id)) or key
    if part.bbox:
        left, top, width, height = map(float, part.bbox)
        marks = CROWD if part.iscrowd in (1, "1") else 0
        marks |= UNKNOWN_CLASS if names and key not in names else 0
        parsed.add_pixel_box(row, name, (left, top, left + width, top + height), marks)
    else:
        parsed.add_label(row, name)
