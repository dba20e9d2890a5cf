"""YOLO: a text file for each image, with a box or a polygon on each line."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pixsift.analysis.boxes.faults import MALFORMED, OUTSIDE, UNKNOWN_CLASS, WRONG_UNITS
from pixsift.annotations import split_lists, yolo_config
from pixsift.annotations.names import (
    FILE_NAME_END,
    SPLIT_WORDS,
    folder_of,
    is_name_file,
    pairing_of,
)
from pixsift.annotations.parsed import MAX_CORNERS, Parsed
from pixsift.annotations.shapes import POLYGON, RECTANGLE, SHARES, Shape
from pixsift.annotations.text import (
    MAX_SMALL_BYTES,
    BrokenFileError,
    Text,
    glimpse,
    lines_of,
    read_bytes,
    read_lines,
    shown,
)
from pixsift.sources.extensions import YAML_EXTENSIONS, extension_of

# This many text files tell labels from captions.
SAMPLED_FILES = 50
# Tools let a box hang over the edge. Far past it, the numbers are pixels.
MAX_COORDINATE = 1.5
VISIBLE = 2
# Ultralytics refuses a keypoint that lies further than this from the middle of the image.
KEYPOINT_REACH = 0.51


class Scheme(NamedTuple):
    """What a data.yaml or a file of names says. See `yolo_config.Config`."""

    names: Mapping[Any, str]
    class_count: int | None = None
    keypoint_shape: tuple[int, int] | None = None
    is_config: bool = False


class Label(NamedTuple):
    """A line of a label file. For `marks` and `outline`, see `Parsed.add_box`."""

    number: float
    corners: tuple[float, ...]
    marks: int
    outline: list[float]


def read(parsed: Parsed, texts: Sequence[str], owners: Mapping[str, list[int]]) -> None:
    """`owners` has the images of the files that are named for some, which `texts` leaves out."""
    configs, name_files = _configs(parsed, texts), _name_files(parsed, texts)
    others = set(name_files).union(parsed.documents)
    own = {path: rows for path, rows in owners.items() if extension_of(path) == ".txt"}
    # A folder with an unusual name holds the labels only where no usual one does.
    files = {path: rows for path, rows in own.items() if parsed.images.paired(path)}
    files = files or (own if all(_has_shares(parsed, path) for path in list(own)[:3]) else {})
    paired = list(files)
    files |= {path: [] for path in texts if extension_of(path) == ".txt" and path not in others}
    if not (parsed.is_chosen or _look_like_labels(parsed, paired, bool(configs))):
        _report_other_format(parsed, paired)
        return
    homes = _schemes(parsed, configs, name_files)
    parsed.listed_classes.update(name for each in homes.values() for name in each.names.values())
    # For files of polygons and for files of plain boxes, one of each.
    examples: dict[bool | None, str] = {}
    label_folders = set(map(folder_of, paired))
    for path, rows in files.items():
        if rows:
            with parsed.reading(path):
                examples.setdefault(_add_file(parsed, path, rows, scheme_for(homes, path)), path)
            continue
        is_among_labels = folder_of(path) in label_folders or "/labels/" in f"/{path}".lower()
        if is_among_labels and _first_line_fits(parsed, path) is not False:
            parsed.orphans.add(path)
    if True in examples and False in examples:
        cause = f"it has plain boxes, and {examples[True]} has polygons, which trainers then drop."
        parsed.problems.add(f"{examples[False]}: {cause} Keep to one kind.")


def read_schemes(parsed: Parsed, texts: Sequence[str]) -> dict[str, Scheme]:
    """By folder, for `scheme_for`."""
    return _schemes(parsed, _configs(parsed, texts), _name_files(parsed, texts))


def _name_files(parsed: Parsed, texts: Sequence[str]) -> list[str]:
    return [path for path in texts if is_name_file(path) and _holds_names(parsed, path)]


def _schemes(
    parsed: Parsed, configs: dict[str, Scheme], name_files: list[str]
) -> dict[str, Scheme]:
    homes: dict[str, Scheme] = {}
    for path in name_files:
        parsed.add_document(path, "plain")
        with parsed.reading(path):
            lines = filter(None, map(str.strip, read_lines(parsed.source, path, MAX_SMALL_BYTES)))
            homes[folder_of(path)] = Scheme(dict(enumerate(lines)))
    for folder, scheme in configs.items():
        homes[folder] = scheme._replace(names=scheme.names or scheme_for(homes, f"{folder}/").names)
    return homes


def _configs(parsed: Parsed, texts: Sequence[str]) -> dict[str, Scheme]:
    """By the folder of each data.yaml."""
    found: dict[str, Scheme] = {}
    for path in texts:
        if extension_of(path) in YAML_EXTENSIONS:
            with parsed.reading(path):
                if config := yolo_config.load(parsed.source, path):
                    scheme = config.names(), config.class_count(), config.keypoint_shape()
                    found.setdefault(folder_of(path), Scheme(*scheme, is_config=True))
                    for cause in config.objections():
                        parsed.problems.add(f"{path}: {cause}")
                    parsed.add_document(path, "yolo config")
                    _add_splits(parsed, config, texts)
    return found


def _add_splits(parsed: Parsed, config: yolo_config.Config, texts: Sequence[str]) -> None:
    lists = [path for path in texts if extension_of(path) == ".txt"]
    for key, entries in config.sources(parsed.images.folders.union(lists)).items():
        for name, place in entries.items():
            if place is None:
                parsed.orphans.add(f"{config.path}: {key}: {name}")
            elif place in parsed.images.folders:
                for folder, rows in parsed.images.in_folder.items():
                    for row in rows if f"{folder}/".startswith(f"{place}/") else ():
                        parsed.add_split(row, SPLIT_WORDS[key])
            else:
                with parsed.reading(place):
                    split_lists.read_list(parsed, place, SPLIT_WORDS[key], "yolo list")


def _holds_names(parsed: Parsed, path: str) -> bool:
    """A labels.txt may be a list of images instead."""
    with parsed.reading(path):
        return not FILE_NAME_END.search(glimpse(parsed.source, path))
    return False


def scheme_for(homes: dict[str, Scheme], path: str) -> Scheme:
    while path:
        if (path := folder_of(path)) in homes:
            return homes[path]
    return next(iter(homes.values()), Scheme({}))


def _look_like_labels(parsed: Parsed, paired: list[str], has_config: bool) -> bool:
    sample = paired[:: max(1, len(paired) // SAMPLED_FILES)]
    fits = [fit for path in sample if (fit := _first_line_fits(parsed, path)) is not None]
    if not fits:
        return has_config or any(pairing_of(folder_of(path))[1] for path in sample)
    return 2 * sum(fits) >= len(fits) or (has_config and any(fits))


def _report_other_format(parsed: Parsed, paired: list[str]) -> None:
    """One message stands for a whole folder of labels in a format such as KITTI's."""
    for path in paired:
        if pairing_of(folder_of(path))[1] and _first_line_fits(parsed, path) is False:
            with parsed.reading(path):
                lines = enumerate(read_lines(parsed.source, path, MAX_SMALL_BYTES), start=1)
                number, line = next(pair for pair in lines if pair[1].strip())
                cause = f"{shown(line)} is not a YOLO label, so such files give no labels."
                parsed.problems.add(f"{path}, line {number}: {cause}")
            return


def _first_line_fits(parsed: Parsed, path: str) -> bool | None:
    """None for an empty file."""
    try:
        for line in read_lines(parsed.source, path, MAX_SMALL_BYTES):
            if text := line.partition("#")[0].strip():
                return len(list(map(float, text.replace(",", " ").replace(";", " ").split()))) >= 5
    except (ValueError, BrokenFileError):
        return False
    return None


def _has_shares(parsed: Parsed, path: str) -> bool:
    try:
        lines = read_lines(parsed.source, path, MAX_SMALL_BYTES)[:1]
        labels = [parse_label(line.split(), False) for line in lines]
    except (ValueError, BrokenFileError):
        return False
    return not any(label.marks & (WRONG_UNITS | UNKNOWN_CLASS) for label in labels)


def _add_file(parsed: Parsed, path: str, rows: list[int], scheme: Scheme) -> bool | None:
    """Whether the file has polygons. None if it has no boxes either, or has keypoints."""
    parsed.companions.extend((row, path) for row in rows)
    text = Text.of(read_bytes(parsed.source, path, MAX_SMALL_BYTES))
    if scheme.is_config and text.encoding != "utf-8":
        parsed.problems.add(f"{path}: Ultralytics reads only UTF-8. Save it as that.")
    for row in rows:
        parsed.annotated[row] = True
    labels = _labels_in(parsed, path, lines_of(text.text), scheme)
    has_outlines = any(label.outline and not label.marks & MALFORMED for label in labels)
    for number, corners, marks, outline in labels:
        marks |= MALFORMED if has_outlines and not outline else 0
        for row in rows:
            parsed.add_box(row, scheme.names.get(number) or str(number), corners, marks, outline)
    return has_outlines if labels and scheme.keypoint_shape is None else None


def _labels_in(parsed: Parsed, path: str, lines: list[str], scheme: Scheme) -> list[Label]:
    names, count, keypoints, is_config = scheme
    labels = []
    for number, line in enumerate(lines, start=1):
        if not (words := line.partition("#")[0].split()):
            if is_config and "#" in line:
                cause = "Ultralytics refuses a label file with a comment. Take it out."
                parsed.problems.add(f"{path}, line {number}: {cause}")
            continue
        try:
            label = parse_label(words, keypoints is not None)
        except ValueError:
            cause = f"{shown(line)} is not a class number and a box or polygon. Repair the line."
            parsed.problems.add(f"{path}, line {number}: {cause}")
            parsed.partly_read.add(path)
            continue
        marks = label.marks | (_keypoint_faults(label.outline, *keypoints) if keypoints else 0)
        has_keypoints = 0 < len(label.outline) < len(words) - 1
        if "#" in line or (has_keypoints and is_config and not keypoints):
            marks |= MALFORMED
        if label.number not in names if names else count and label.number >= count:
            marks |= UNKNOWN_CLASS
            cause = f"class {label.number} has no name. Add it to the names."
            parsed.problems.add(f"{path}, line {number}: {cause}")
        if marks & WRONG_UNITS:
            cause = "the numbers are not shares of the image's size. Divide them by it."
            parsed.problems.add(f"{path}, line {number}: {cause}")
            parsed.partly_read.add(path)
        labels.append(label if marks == label.marks else label._replace(marks=marks))
    return labels


def parse_label(words: Sequence[Any], has_keypoints: bool) -> Label:
    """A number left over after a box or a polygon is a confidence, which trainers refuse."""
    number, *values = map(float, words)
    if len(values) < 4 or not abs(number) + sum(map(abs, values)) < MAX_CORNERS / 4:  # Or NaN.
        raise ValueError("no class and box")
    marks = 0 if number.is_integer() and number >= 0 else UNKNOWN_CLASS
    if has_keypoints or len(values) < 6 or _end_in_keypoints(values):
        marks |= MALFORMED if len(values) == 5 else 0
        outline = values[4:] if len(values) > 5 else []
        x, y, width, height = values = values[:4]
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    else:
        marks |= MALFORMED if len(values) % 2 else 0
        xs, ys, outline = values[:-1:2], values[1::2], values
        corners = (min(xs), min(ys), max(xs), max(ys))
    marks |= WRONG_UNITS if max(values) > MAX_COORDINATE else 0
    return Label(int(number) if number.is_integer() else number, corners, marks, outline)


def shape_of(words: Sequence[Any], names: Mapping[Any, Any], has_keypoints: bool) -> Shape:
    """In JSON, the keys of `names` are texts."""
    number, corners, marks, outline = parse_label(words, has_keypoints)
    name = names.get(number) or names.get(str(number))
    marks |= UNKNOWN_CLASS if names and name is None else 0
    kind = POLYGON if len(outline) == len(words) - 1 else RECTANGLE
    return Shape(str(number if name is None else name), corners, SHARES, kind, outline, marks)


def _keypoint_faults(values: list[float], points: int, each: int) -> int:
    if not points:
        return 0
    if len(values) != points * each or (each == 3 and min(values[2::3]) < 0):
        return MALFORMED
    furthest = max(abs(value - 0.5) for value in values[::each] + values[1::each])
    return OUTSIDE if furthest > KEYPOINT_REACH else 0


def _end_in_keypoints(values: list[float]) -> bool:
    """After the box, each point has x, y and a visibility, which is 2 for one that shows."""
    return len(values) % 3 == 1 and (len(values) % 2 == 1 or VISIBLE in values[6::3])
