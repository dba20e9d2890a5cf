"""Edits to YOLO's label files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any
from unicodedata import normalize

from pixsift.annotations import yolo
from pixsift.annotations.companions import spread
from pixsift.annotations.editing.edits import Edits, FileEdits, numbers, outline_numbers, sized
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.shapes import POLYGON, SHARES, Shape, corner_points
from pixsift.annotations.text import BrokenFileError, Text, lines_of, read_lines
from pixsift.annotations.types import Choice

# The numbers of a line with a plain box, and of one with a rotated box.
BOX_LINE, ROTATED_LINE = 5, 9


class Lines:
    """Edits the label files of one dataset."""

    def __init__(self, edits: Edits) -> None:
        self._edits = edits

    def edited(self, file: FileEdits, row: int, data: bytes) -> bytes:
        text, scheme = Text.of(data), yolo.scheme_for(self._schemes, file.path)
        has_keypoints, lines = scheme.keypoint_shape is not None, lines_of(text.text)
        own = list(_labels(lines))
        for at, words in own:
            old = yolo.shape_of(words, scheme.names, has_keypoints)
            if (new := file.edited(row, old)) is None:
                lines[at] = ""
            elif new != old:
                values = edited_line(file, row, words, (old, new), scheme.names)
                lines[at] = _respelled(lines[at], words, values)
        whole, end = "".join(lines), "\r\n" if "\r\n" in text.text else "\n"
        if shapes := file.added(row, SHARES):
            examples = [words for _, words in own] or self._examples
            keypoints = scheme.keypoint_shape
            new_lines = (new_line(file, row, s, examples, scheme.names, keypoints) for s in shapes)
            whole += end * (whole[-1:] not in "\r\n")
            whole += "".join(" ".join(map(_word, line)) + end for line in new_lines)
        return text.encode(whole)

    @cached_property
    def _schemes(self) -> dict[str, yolo.Scheme]:
        edits = self._edits
        paths = [p for p, kind in edits.annotations.documents.items() if kind != "yolo list"]
        return yolo.read_schemes(Parsed(edits.source, edits.images, Choice()), paths)

    @cached_property
    def _examples(self) -> list[list[str]]:
        """Some lines from all over the dataset."""
        annotations, found = self._edits.annotations, list[list[str]]()
        starts = annotations.box_starts
        for row in spread((starts[1:] > starts[:-1]).nonzero()[0].tolist(), yolo.SAMPLED_FILES):
            for path in (p for p in annotations.companions(row) if p.lower().endswith(".txt")):
                with suppress(BrokenFileError):
                    found += (words for _, words in _labels(read_lines(self._edits.source, path)))
        return found


def edited_line(
    file: FileEdits,
    row: int,
    words: Sequence[Any],
    shapes: tuple[Shape, Shape],
    names: Mapping[Any, Any],
) -> list[Any]:
    """Keypoints and a confidence stay as they are."""
    old, new = shapes
    first = words[0] if new.label == old.label else _class_number(file, row, new.label, names)
    if new.corners == old.corners and new.outline == old.outline:
        return [first, *words[1:]]
    if old.kind == POLYGON:
        end = 1 + len(old.outline) // 2 * 2
        return [first, *outline_numbers(new.outline, words[1:end]), *words[end:]]
    return [first, *numbers(sized(new.corners, is_centred=True), words[1:]), *words[BOX_LINE:]]


def new_line(
    file: FileEdits,
    row: int,
    shape: Shape,
    examples: Sequence[Sequence[Any]],
    names: Mapping[Any, Any],
    keypoints: tuple[int, int] | None,
) -> list[Any]:
    """Of the same kind as the examples. `keypoints` is the kpt_shape, if there is one."""
    first = _class_number(file, row, shape.label, names)
    line = [first, *numbers(sized(shape.corners, is_centred=True))]
    kinds = {(yolo.shape_of(w, {}, keypoints is not None).kind, len(w)) for w in examples}
    if polygons := {length for kind, length in kinds if kind == POLYGON}:
        if polygons != {ROTATED_LINE}:
            file.refuse(row, "the objects are polygons, and a new box has no outline.")
        return [first, *numbers(corner_points(shape.corners))]
    more = max((length - BOX_LINE for _, length in kinds if length > BOX_LINE + 1), default=0)
    if more % 3 or (keypoints and keypoints[1] == 2):
        file.refuse(row, "each box has keypoints, and none can be marked as missing.")
    return line + [0] * more


def _class_number(file: FileEdits, row: int, label: str, names: Mapping[Any, Any]) -> int:
    known = (int(key) for key, name in names.items() if normalize("NFC", str(name)) == label)
    if (number := next(known, int(label) if label.isdecimal() else None)) is None:
        file.refuse(row, f"the class {label!r} has no number. Add it to the names.")
    return number or 0


def _labels(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    for at, line in enumerate(lines):
        with suppress(ValueError):  # The scan has reported it.
            yolo.parse_label(words := line.partition("#")[0].split(), False)
            yield at, words


def _respelled(line: str, old: list[str], new: list[Any]) -> str:
    """With the spaces, the comment and the end that the line had."""
    if len(new) != len(old):
        end = len(line.partition("#")[0].rstrip())
        return " ".join(map(_word, new)) + line[end:]
    words = map(_word, new)
    return (
        re.sub(r"\S+", lambda _: next(words), line[: (end := len(line.partition("#")[0]))])
        + line[end:]
    )


def _word(value: object) -> str:
    return f"{value:f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
