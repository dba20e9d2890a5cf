"""One XML file with an <image> for each image, as CVAT and dlib write it, or with CVAT's tracks."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from html import escape, unescape
from itertools import count
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

from pixsift.analysis.boxes.faults import UNKNOWN_CLASS
from pixsift.annotations.export import Document
from pixsift.annotations.lookup import Finder
from pixsift.annotations.names import folder_of, split_named, stem_of
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.shapes import NOT_A_SHAPE, Shape, add_shape, ellipse, polygon, rotated
from pixsift.annotations.text import Text, glimpse, read_bytes
from pixsift.annotations.xml_patch import XmlPatch, parse_xml
from pixsift.sources.extensions import extension_of

ATTRIBUTES = r"""(?:[^>"']|"[^"]*"|'[^']*')*?"""
START = rf"""<image\b{ATTRIBUTES}\s(?:name|file)\s*=\s*(?P<quote>["'])(?P<name>.*?)(?P=quote)"""
IMAGE = re.compile(
    rf"[ \t]*{START}{ATTRIBUTES}(?:/>|>.*?</image\s*>)[ \t]*(?:\r\n?|\n)?", re.DOTALL
)
SUBSET = re.compile(r'\ssubset="([^"]*)"')
ID = re.compile(r'(<image\b[^>]*?\sid=")\d+')
# In a task that pixsift made, the tag with its finding. It is no class.
NOTE_TAG = "pixsift"
TAG = re.compile(rf'(<tag\b[^>]*?\slabel=")(?!{NOTE_TAG}")[^"]*')
END = re.compile(r"[ \t]*</images\s*>|</\w+\s*>\s*\Z")
TRACK = re.compile(r"<track\s[^>]*\blabel\s*=")
# What CVAT calls the frames of a video, when it exports them.
FRAME_NAME = re.compile(r"frame_(\d{6,9})")
CORNERS, SIDES = ("xtl", "ytl", "xbr", "ybr"), ("left", "top", "width", "height")


class Member(NamedTuple):
    """A shape or a tag. In a track, the class is the track's."""

    element: Element
    track: Element | None = None

    @property
    def label(self) -> str:
        named = self.element if self.track is None else self.track
        return named.get("label") or named.findtext("label") or "object"

    def shape(self) -> Shape:
        label, tag, fields = self.label, self.element.tag, self.element.attrib
        degrees = float(fields.get("rotation", 0))
        if "xtl" in fields:
            left, top, right, bottom = corners = [float(fields[key]) for key in CORNERS]
            return rotated(Shape(label, corners), degrees, ((left + right) / 2, (top + bottom) / 2))
        if "left" in fields:
            x, y, width, height = (float(fields[key]) for key in SIDES)
            box = Shape(label, (x, y, x + width, y + height))
            runs = [float(run) for run in fields.get("rle", "").split(",") if run]
            return box._replace(kind="mask", outline=runs) if runs else box
        if "rx" in fields:
            return ellipse(label, [*(float(fields[k]) for k in ("cx", "cy", "rx", "ry")), degrees])
        if tag == "polygon" and fields.get("points"):
            return polygon(label, [float(number) for number in re.split("[,;]", fields["points"])])
        return Shape(label)


class Frame(NamedTuple):
    """An <image>, or without `image` what the tracks show in one frame."""

    name: str
    subset: str
    size: tuple[str | None, str | None]
    members: list[Member]
    image: Element | None = None

    def row(self, finder: Finder) -> int | None:
        return finder.find(finder.told_apart(self.name, [self.subset]))


def frames_of(top: Element) -> Iterator[Frame]:
    for image in top.iter("image"):
        name, size = (
            image.get("name") or image.get("file"),
            (image.get("width"), image.get("height")),
        )
        members = [Member(each) for each in image if each.get("label") != NOTE_TAG]
        yield Frame(name or "", image.get("subset", ""), size, members, image)
    tracked: dict[tuple[str, str], list[Member]] = {}
    for track in top.iterfind("track"):
        for each in (each for each in track if each.get("outside") != "1"):
            key = _frame_name(each), track.get("subset", "")
            tracked.setdefault(key, []).append(Member(each, track))
    # The videos of a project may differ in size.
    sizes = {
        (s.findtext("width"), s.findtext("height")) for s in top.iterfind("meta//original_size")
    }
    size = sizes.pop() if len(sizes) == 1 else (None, None)
    yield from (Frame(*key, size, members) for key, members in tracked.items())


def classes_of(top: Element) -> set[str]:
    """Those that the file declares, if any."""
    return {name.text or "" for name in top.iterfind("meta//label/name")}


def pin_around(patch: XmlPatch, track: Element, changed: set[Element]) -> None:
    """CVAT reads only keyframes, so those beside a change must be such for the rest to stay."""
    shapes = list(track)
    for at in (at for at, shape in enumerate(shapes) if shape in changed):
        for shape in shapes[max(0, at - 1) : at + 2]:
            patch.set(shape, "keyframe", "1")


def read(parsed: Parsed, texts: Sequence[str]) -> None:
    for path in texts:
        if extension_of(path) == ".xml":
            with parsed.reading(path):
                start = glimpse(parsed.source, path)
                if re.search(START, start) or ("<annotations" in start and TRACK.search(start)):
                    _add(parsed, path, parse_xml(read_bytes(parsed.source, path)))


def rewrite(first: Document, *others: Document) -> Iterator[bytes]:
    text = Text.of(first.read())
    if TRACK.search(text.text):
        text = Text.of(_with_kept_frames(first))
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


def _with_kept_frames(document: Document) -> bytes:
    """Where an object goes out of view is no box, and stays: without it, the track would go on."""
    patch = XmlPatch(document.read())
    for track in patch.top.iterfind("track"):
        shown, hints = (
            [each for each in track if each.get("outside") != "1"],
            [track.get("subset", "")],
        )
        names = {each: document.finder.told_apart(_frame_name(each), hints) for each in shown}
        gone = {each for each, name in names.items() if document.edit([name]) is None}
        pin_around(patch, track, gone)
        for each in [track] if gone and len(gone) == len(shown) else gone:
            patch.remove(each)
    return patch.data()


def _frame_name(shape: Element) -> str:
    return f"frame_{shape.get('frame', '').zfill(6)}"


def _add(parsed: Parsed, path: str, top: Element) -> None:
    finder, classes = Finder(parsed.images, path), classes_of(top)
    found = [(frame, frame.row(finder)) for frame in frames_of(top)]
    rows = [row for _, row in found if row is not None]
    if not rows and all(frame.image is None for frame, _ in found):
        cause = "its tracks are of frames that are not here. Export from CVAT with the images."
        parsed.problems.add(f"{path}: {cause}")
        return
    parsed.listed_classes |= classes - {NOTE_TAG}
    for frame, row in found:
        if row is None:
            parsed.orphans.add(f"{path}: {frame.name}")
        else:
            _add_frame(parsed, path, row, frame, classes)
    # The frames beside those with a track show nothing.
    paths = parsed.images.paths
    tracked = (paths[row] for frame, row in found if row is not None and frame.image is None)
    beside = (row for f in set(map(folder_of, tracked)) for row in parsed.images.in_folder[f])
    for row in (row for row in beside if FRAME_NAME.fullmatch(stem_of(paths[row]))):
        parsed.annotated[row] = True
        rows.append(row)
    parsed.add_document(path, "cvat", rows)


def _add_frame(parsed: Parsed, path: str, row: int, frame: Frame, classes: set[str]) -> None:
    parsed.annotated[row] = True
    parsed.add_split(row, split_named(frame.subset))
    with suppress(ValueError):  # The image's header has the size too.
        parsed.declare_size(row, *(float(side or "") for side in frame.size))
    for member in frame.members:
        tag = member.element.tag
        try:
            shape = member.shape()
            is_unknown = classes and shape.label not in classes
            add_shape(parsed, row, shape._replace(marks=UNKNOWN_CLASS) if is_unknown else shape)
            if not shape.corners and tag != "tag":
                parsed.add_caption(row, tostring(member.element, "unicode"))
        except NOT_A_SHAPE:
            parsed.problems.add(f"{path}: a <{tag}> of {frame.name} has no valid corners.")
