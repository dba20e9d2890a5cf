"""YOLO: a text file for each image, with a box or a polygon on each line."""

from collections.abc import Mapping, Sequence
from typing import Any

from pixsift.annotations import split_lists, yolo_config
from pixsift.annotations.names import (
    FILE_NAME_END,
    SPLIT_WORDS,
    folder_of,
    is_name_file,
    pairing_of,
)
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.text import (
    MAX_SMALL_BYTES,
    BrokenFileError,
    glimpse,
    read_lines,
    shown,
)
from pixsift.sources.extensions import YAML_EXTENSIONS, extension_of

# This many text files tell labels from captions.
SAMPLED_FILES = 50
# Tools let a box hang over the edge. Far past it, the numbers are pixels.
MAX_COORDINATE = 1.5
VISIBLE = 2

# The classes' names, and whether lines end in keypoints.
Names = tuple[dict[int, str], bool]


class _LineError(ValueError):
    """It says more than that the line is no label."""


def read(parsed: Parsed, texts: Sequence[str], owners: Mapping[str, list[int]]) -> None:
    """`owners` has the images of the files that are named for some, which `texts` leaves out."""
    configs = _configs(parsed, texts)
    name_files = [path for path in texts if is_name_file(path) and _holds_names(parsed, path)]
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
    homes: dict[str, Names] = {}
    for path in name_files:
        parsed.add_document(path, "plain")
        with parsed.reading(path):
            lines = filter(None, map(str.strip, read_lines(parsed.source, path, MAX_SMALL_BYTES)))
            homes[folder_of(path)] = (dict(enumerate(lines)), False)
    for folder, (names, has_keypoints) in configs.items():
        homes[folder] = (names or _nearest(homes, f"{folder}/")[0], has_keypoints)
    label_folders = set(map(folder_of, paired))
    for path, rows in files.items():
        if rows:
            with parsed.reading(path):
                _add_file(parsed, path, rows, *_nearest(homes, path))
            continue
        is_among_labels = folder_of(path) in label_folders or "/labels/" in f"/{path}".lower()
        if is_among_labels and _first_line_fits(parsed, path) is not False:
            parsed.orphans.add(path)


def _configs(parsed: Parsed, texts: Sequence[str]) -> dict[str, Names]:
    """By the folder of each data.yaml."""
    found: dict[str, Names] = {}
    for path in texts:
        if extension_of(path) in YAML_EXTENSIONS:
            with parsed.reading(path):
                if config := yolo_config.load(parsed.source, path):
                    found.setdefault(
                        folder_of(path), (config.names(), "kpt_shape" in config.fields)
                    )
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


def _nearest(homes: dict[str, Names], path: str) -> Names:
    while path:
        if (path := folder_of(path)) in homes:
            return homes[path]
    return next(iter(homes.values()), ({}, False))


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
        for line in read_lines(parsed.source, path, MAX_SMALL_BYTES)[:1]:
            parse_label(line.split(), False)
    except (ValueError, BrokenFileError):
        return False
    return True


def _add_file(
    parsed: Parsed, path: str, rows: list[int], names: dict[int, str], has_keypoints: bool
) -> None:
    parsed.companions.extend((row, path) for row in rows)
    lines = read_lines(parsed.source, path, MAX_SMALL_BYTES)
    for row in rows:
        parsed.annotated[row] = True
    for number, line in enumerate(lines, start=1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            label, corners = parse_label(words, has_keypoints)
            for row in rows:
                parsed.add_box(row, names.get(label) or str(label), corners)
            if names and label not in names:
                cause = f"class {label} has no name. Add it to the names."
                parsed.problems.add(f"{path}, line {number}: {cause}")
        except ValueError as error:
            fault = "is not a class number and a box or polygon. Repair the line."
            cause = str(error) if isinstance(error, _LineError) else f"{shown(line)} {fault}"
            parsed.problems.add(f"{path}, line {number}: {cause}")
            parsed.partly_read.add(path)


def parse_label(words: Sequence[Any], has_keypoints: bool) -> tuple[int, tuple[float, ...]]:
    """A number left over after a box or a polygon is a confidence."""
    label, *values = map(float, words)
    if not label.is_integer() or label < 0 or len(values) < 4:
        raise ValueError("no class and box")
    if has_keypoints or len(values) < 6 or _end_in_keypoints(values):
        x, y, width, height = values = values[:4]
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    else:
        xs, ys = values[:-1:2], values[1::2]
        corners = (min(xs), min(ys), max(xs), max(ys))
    if max(values) > MAX_COORDINATE:
        raise _LineError("the numbers are not shares of the image's size. Divide them by it.")
    return int(label), corners


def _end_in_keypoints(values: list[float]) -> bool:
    """After the box, each point has x, y and a visibility, which is 2 for one that shows."""
    return len(values) % 3 == 1 and (len(values) % 2 == 1 or VISIBLE in values[6::3])
