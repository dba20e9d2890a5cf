"""Edits to Pascal VOC's and CVAT's XML."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import count, zip_longest
from xml.etree.ElementTree import Element, SubElement

from pixsift.annotations import cvat, voc
from pixsift.annotations.editing.edits import FileEdits, numbers, pairs_of, sized
from pixsift.annotations.shapes import NOT_A_SHAPE, PIXELS, POLYGON, Shape
from pixsift.annotations.xml_patch import XmlPatch


def edited_voc(file: FileEdits, row: int, data: bytes) -> bytes:
    patch = XmlPatch(data)
    if (top := voc.annotation_of(patch.top)) is None:
        return data
    file.declare_size(row, top.findtext("size/width"), top.findtext("size/height"))
    for element in top.iterfind("object"):
        name, box = element.find("name"), element.find("bndbox")
        if name is None or box is None:
            continue
        sides = [side for corner in voc.CORNERS for side in box.findall(corner)[:1]]
        try:
            left, upper, right, lower = (float(side.text or "") for side in sides)
        except ValueError:  # The scan has reported it.
            continue
        old = Shape((name.text or "").strip(), (left, upper, right, lower))
        if (new := file.edited(row, old)) is None:
            patch.remove(element)
            continue
        if new.label != old.label:
            patch.set_text(name, new.label)
        for side, number in zip(sides, numbers(new.corners, [s.text for s in sides]), strict=True):
            if number != side.text:
                patch.set_text(side, str(number))
    for shape in file.added(row, PIXELS, is_whole=True):
        patch.append(top, _voc_object(shape))
    return patch.data()


def empty_voc(image: str, size: Sequence[float]) -> bytes:
    patch = XmlPatch(b"\n<annotation>\n</annotation>\n")
    SubElement(holder := Element(""), "filename").text = image.rpartition("/")[2]
    sides = SubElement(holder, "size")
    for tag, number in zip(("width", "height", "depth"), numbers([*size, 3]), strict=True):
        SubElement(sides, tag).text = str(number)
    for child in holder:
        patch.append(patch.top, child)
    return patch.data().lstrip()


def _voc_object(shape: Shape) -> Element:
    """With the fields that the challenge's own code reads."""
    element = Element("object")
    fields = {"name": shape.label, "pose": "Unspecified", "truncated": "0", "difficult": "0"}
    for tag, text in fields.items():
        SubElement(element, tag).text = text
    box = SubElement(element, "bndbox")
    for tag, number in zip(voc.CORNERS, numbers(shape.corners), strict=True):
        SubElement(box, tag).text = str(number)
    return element


def edited_cvat(file: FileEdits, data: bytes) -> bytes:
    editor = _Cvat(file, XmlPatch(data))
    frames = {}
    for frame in cvat.frames_of(editor.patch.top):
        if (row := frame.row(file.finder)) is not None and file.wants(row):
            file.declare_size(row, *frame.size)
            frames[row] = frame
            for member in frame.members:
                editor.edit(row, member)
    for row in file.edits.by_row:
        editor.add(row, frames.get(row))
    editor.settle_tracks()
    return editor.patch.data()


class _Cvat:
    def __init__(self, file: FileEdits, patch: XmlPatch) -> None:
        self.patch, self._file, self._classes = patch, file, cvat.classes_of(patch.top)
        # By track, the shapes that change, and those that get a class as they are to be.
        self._changed: dict[Element, set[Element]] = defaultdict(set)
        self._hidden: set[Element] = set()
        self._labels: dict[Element, dict[Element, Shape]] = defaultdict(dict)
        ids = [track.get("id", "") for track in patch.top.iterfind("track")]
        self._has_tracks = bool(ids)
        self._unused = count(max(map(int, filter(str.isdecimal, ids)), default=-1) + 1)

    def edit(self, row: int, member: cvat.Member) -> None:
        (element, track), old = member, Shape("")
        with suppress(*NOT_A_SHAPE):  # The scan has reported it.
            old = member.shape()
        if (new := self._file.edited(row, old)) == old:
            return
        if track is not None and new and new.corners != old.corners:
            self._changed[track].add(element)
        if new is None and track is not None:
            self._hide(track, element)
        elif new is None:
            self.patch.remove(element)
        else:
            if new.label != old.label:
                self._relabel(row, member, new)
            if new._replace(label=old.label) != old:
                for name, text in _place_of(new, element).items():
                    self.patch.set(element, name, text)

    def add(self, row: int, frame: cvat.Frame | None) -> None:
        if frame and frame.image is not None:
            is_dlib = "file" in frame.image.attrib
            for shape in self._file.added(row, PIXELS, is_whole=is_dlib):
                self._require_class(row, shape.label)
                self.patch.append(frame.image, _dlib_box(shape) if is_dlib else cvat_box(shape))
        elif self._has_tracks and self._file.has_additions(row):
            self._add_tracks(row, frame.subset if frame else "")

    def settle_tracks(self) -> None:
        for track, said in self._labels.items():
            shown = {each for each in track if each.get("outside") != "1"} - self._hidden
            labels = sorted({shape.label for shape in said.values()})
            if shown == said.keys() and len(labels) == 1:
                self.patch.set(track, "label", labels[0])
            else:
                for label in labels:
                    self._split_off(track, label)
        for track, changed in self._changed.items():
            if all(each in self._hidden or each.get("outside") == "1" for each in track):
                self.patch.remove(track)
            else:
                cvat.pin_around(self.patch, track, changed)

    def _hide(self, track: Element, element: Element) -> None:
        self._changed[track].add(element)
        self._hidden.add(element)
        self.patch.set(element, "outside", "1")

    def _split_off(self, track: Element, label: str) -> None:
        """A track has one class throughout, so the shapes that get another become a new track."""
        own = {each: shape for each, shape in self._labels[track].items() if shape.label == label}
        new = Element("track", track.attrib | {"id": str(next(self._unused)), "label": label})
        for element, following in zip_longest(track, track[1:]):
            if element in own:
                self._hide(track, element)
                new.append(shown := deepcopy(element))
                shown.set("keyframe", "1")
                if own[element][1:] != cvat.Member(element).shape()[1:]:
                    shown.attrib |= _place_of(own[element], element)
                if following is not None and following not in own:
                    new.append(end := deepcopy(shown))
                    end.attrib |= {"frame": following.get("frame", ""), "outside": "1"}
        self.patch.append(self.patch.top, new)

    def _relabel(self, row: int, member: cvat.Member, new: Shape) -> None:
        self._require_class(row, label := new.label)
        if member.track is not None:
            self._labels[member.track][member.element] = new
        elif (child := member.element.find("label")) is not None:
            self.patch.set_text(child, label)
        else:
            self.patch.set(member.element, "label", label)

    def _add_tracks(self, row: int, subset: str) -> None:
        """As CVAT exports a shape of one frame: a track that is out of view in the next."""
        name = self._file.edits.images.paths[row].rpartition("/")[2].partition(".")[0]
        if not (number := cvat.FRAME_NAME.fullmatch(name)) or self._file.finder.find(name) != row:
            return
        top, frame = self.patch.top, int(number[1])
        step = (top.findtext("meta//frame_filter") or "").removeprefix("step=")
        following, last = frame + int(step or 1), top.findtext("meta//stop_frame") or ""
        is_last = last.isdecimal() and following > int(last)
        for shape in self._file.added(row, PIXELS):
            self._require_class(row, shape.label)
            fields = {"id": str(next(self._unused)), "label": shape.label, "source": "manual"}
            track = Element("track", fields | ({"subset": subset} if subset else {}))
            for outside, at in enumerate([frame] if is_last else [frame, following]):
                state = {
                    "frame": str(at),
                    "keyframe": "1",
                    "outside": str(outside),
                    "occluded": "0",
                }
                SubElement(track, "box", state | _place_of(shape) | {"z_order": "0"})
            self.patch.append(top, track)

    def _require_class(self, row: int, label: str) -> None:
        if self._classes and label not in self._classes:
            self._file.refuse(row, f"the labels in <meta> lack {label!r}. Add it to them.")


def cvat_box(shape: Shape) -> Element:
    fields = {"label": shape.label, "source": "manual", "occluded": "0"}
    return Element("box", fields | _place_of(shape) | {"z_order": "0"})


def _dlib_box(shape: Shape) -> Element:
    box = Element("box", _attributes(cvat.SIDES, numbers(sized(shape.corners))))
    SubElement(box, "label").text = shape.label
    return box


def _place_of(shape: Shape, old: Element | None = None) -> dict[str, str]:
    """The attributes that say where it lies."""
    if shape.kind == POLYGON:
        return {"points": ";".join(f"{x:.2f},{y:.2f}" for x, y in pairs_of(shape.outline))}
    if old is not None and "left" in old.attrib:
        written = [old.get(name) for name in cvat.SIDES]
        return _attributes(cvat.SIDES, numbers(sized(shape.corners), written))
    written = [] if old is None else [old.get(name) for name in cvat.CORNERS]
    values = numbers(shape.corners, written)
    return _attributes(cvat.CORNERS, [v if isinstance(v, str) else f"{v:.2f}" for v in values])


def _attributes(names: Sequence[str], values: Sequence[object]) -> dict[str, str]:
    return dict(zip(names, map(str, values), strict=True))
