"""What an export of CVAT or Label Studio says of each image."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pixsift.annotations import cvat, label_studio
from pixsift.annotations.cell_boxes import entries_in
from pixsift.annotations.list_columns import LABEL_COLUMNS, nested, text_of
from pixsift.annotations.names import FILE_NAME_END
from pixsift.annotations.parsed import MAX_SIDE
from pixsift.annotations.shapes import NOT_A_SHAPE, Shape
from pixsift.annotations.sheets import Record, column_key, sheet_of
from pixsift.annotations.text import MB, BrokenFileError, Text, whole_lines
from pixsift.annotations.tools.task_files import STAMP
from pixsift.annotations.xml_patch import parse_xml
from pixsift.errors import InvalidInputError, LimitError
from pixsift.sources.extensions import extension_of
from pixsift.sources.marker import is_litter

# Some five million boxes.
MAX_BYTES = 1000 * MB
WANTED = "Export from CVAT as CVAT for images 1.1, or from Label Studio as JSON, JSON-MIN or CSV."
CVAT, LABEL_STUDIO = "CVAT", "Label Studio"
NO_TASKS = re.compile(rb"\s*\[\s*]\s*")
# How the files that people may take for the right one begin.
OTHER_FORMATS = {
    "COCO JSON": re.compile(r'\{.*"(image_id|categories|file_name)"\s*:', re.DOTALL),
    "LabelMe JSON": re.compile(r'\{.*"shapes"\s*:', re.DOTALL),
    "Pascal VOC": re.compile(r"(<\?.*?\?>\s*)?<annotation[\s>]"),
    "a labelling config": re.compile(r"<View[\s>]"),
}


class Corrected(NamedTuple):
    """`stamp` is empty unless the image came in a task that pixsift made.

    Of several about one image, that with the highest `rank` counts.
    """

    name: str
    stamp: str
    size: tuple[float, float] | None
    shapes: list[Shape]
    hint: str = ""
    rank: tuple[bool, str] = (False, "")


def file_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LimitError(f"{path} is larger than 1 GB. Export it without the images.")
        return path.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from None


def read_corrected(data: bytes) -> tuple[str, list[Corrected]]:
    """The tool, and the images that someone has annotated in it."""
    data = _unzipped(data) if data.startswith(b"PK") else data
    start = Text.of(whole_lines(data[:MB]) if data[MB:] else data).text.lstrip()
    if not start:
        raise InvalidInputError(f"The file is empty. {WANTED}")
    for name, pattern in OTHER_FORMATS.items():
        if pattern.match(start):
            raise InvalidInputError(f"The file is {name}. {WANTED}")
    try:
        if start.startswith("<"):
            return CVAT, list(_from_cvat(data))
        return LABEL_STUDIO, _from_label_studio(data, is_json=start[0] in "[{")
    except BrokenFileError as error:
        raise InvalidInputError(error.message("The file")) from error


def _unzipped(data: bytes) -> bytes:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        files = [e for e in archive.infolist() if not any(map(is_litter, e.filename.split("/")))]
        found = [e for e in files if e.filename.rpartition("/")[2] == "annotations.xml"]
        found = found or [e for e in files if extension_of(e.filename) in (".xml", ".json", ".csv")]
        if len(found) != 1:
            raise InvalidInputError(f"The zip has no annotations.xml, or several. {WANTED}")
        if found[0].file_size > MAX_BYTES:
            raise LimitError(
                f"The annotations exceed {MAX_BYTES // MB:,} MB. Export them in parts."
            )
        return archive.read(found[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InvalidInputError("The zip is damaged or cut short. Download it again.") from error


def _from_cvat(data: bytes) -> Iterator[Corrected]:
    top = parse_xml(data)
    if top.tag != "annotations" or (top.find("image") is None and top.find("track") is None):
        raise InvalidInputError(f"The file is XML, but lists no images as CVAT does. {WANTED}")
    for frame in cvat.frames_of(top):
        if frame.image is None:
            raise InvalidInputError(f"The file has tracks, which name no images. {WANTED}")
        stamp = frame.image.findtext(f"tag/attribute[@name='{STAMP}']") or ""
        try:
            width, height = (float(side or 0) for side in frame.size)
            shapes = [member.shape() for member in frame.members]
        except NOT_A_SHAPE:
            raise BrokenFileError(f"{frame.name} has a shape without valid corners.") from None
        size = (width, height) if width and height else None
        yield Corrected(frame.name, stamp.strip(), size, _finite(frame.name, shapes), frame.subset)


def _from_label_studio(data: bytes, is_json: bool) -> list[Corrected]:
    sheet = sheet_of("export.json" if is_json else "export.csv", data)
    found, is_own = list[Corrected](), False
    for record in sheet.records():
        is_own |= not record.fields.keys().isdisjoint(
            {*label_studio.SUBMITTED, *label_studio.UNSUBMITTED, "annotationid"}
        )
        try:
            if record.fault and (is_own or is_json):
                raise BrokenFileError(record.fault)
            if is_own and not is_json and len(record.fields) < len(sheet.titles):
                raise BrokenFileError("it is cut short. Export again.")
            found += _annotations_of(record) if is_own else ()
        except (BrokenFileError, *NOT_A_SHAPE) as error:
            cause = getattr(error, "cause", "a region has no valid place.")
            raise InvalidInputError(f"The file, {sheet.unit} {record.start + 1}: {cause}") from None
    # Exported before anything was submitted, it has only the titles, or an empty list.
    if not (is_own or "annotationid" in sheet.titles or NO_TASKS.fullmatch(data)):
        raise InvalidInputError(f"The file is no export of CVAT or Label Studio. {WANTED}")
    if not found:
        raise InvalidInputError("No task in the file has been submitted. Submit some, then export.")
    # A spreadsheet may have lost the column. Label Studio also omits it when no task has a label.
    has_column = not {*LABEL_COLUMNS, *label_studio.SUBMITTED}.isdisjoint(sheet.titles)
    if not (is_json or has_column or any(each.shapes for each in found)):
        raise InvalidInputError(
            "The CSV has no column of labels. Export it again, or as JSON if you removed them all."
        )
    return found


def _annotations_of(record: Record) -> Iterator[Corrected]:
    fields = record.fields
    if (column := next((c for c in label_studio.SUBMITTED if c in fields), None)) is not None:
        for each in filter(label_studio.is_submitted, nested(fields[column]) or ()):
            rank = bool(each.get("ground_truth")), text_of(each.get("updated_at"))
            yield _corrected(fields, [value for _, value in label_studio.regions(each)], rank)
    elif text_of(fields.get("annotationid")):
        regions = []
        for key, cell in ((key, nested(cell)) for key, cell in fields.items()):
            if isinstance(cell, list | dict):
                regions += [e.value for e in entries_in(cell) or () if e.form == "region"]
            elif key in LABEL_COLUMNS and text_of(cell)[:1] in ("[", "{"):
                raise BrokenFileError("its regions are cut short. Export again.")
            elif key in LABEL_COLUMNS and text_of(cell):  # One choice is written as its text.
                regions.append({label_studio.CHOICES: [text_of(cell)]})
        yield _corrected(fields, regions, (False, text_of(fields.get("updatedat"))))


def _corrected(fields: dict[str, Any], regions: list[Any], rank: tuple[bool, str]) -> Corrected:
    # An upload's own name has lost the folder by which its prefix is known.
    columns = sorted(fields, key=lambda column: column == "fileupload")
    texts = [text_of(fields.get(column)) for column in ("image", *columns)]
    if (name := next(filter(FILE_NAME_END.search, texts), texts[0])) == "":
        raise BrokenFileError("it names no image.")
    size = next(filter(None, map(label_studio.size_of, regions)), None)
    shapes = [shape for region in regions for shape in label_studio.shapes_of(region, "")]
    stamp = text_of(fields.get(column_key(STAMP)))
    return Corrected(name, stamp, size, _finite(name, shapes), rank=rank)


def _finite(name: str, shapes: list[Shape]) -> list[Shape]:
    if not all(abs(corner) < MAX_SIDE for shape in shapes for corner in shape.corners):
        raise BrokenFileError(f"{name} has a shape whose corners are not numbers.")
    return shapes
