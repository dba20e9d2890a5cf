"""Every format's reading of a dataset, which of them to believe, and what stays in doubt."""

import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from pixsift.annotations import split_lists
from pixsift.annotations.lookup import Images
from pixsift.annotations.parsed import Messages, Parsed, merged
from pixsift.annotations.text import (
    LEGACY_ENCODINGS,
    BrokenFileError,
    Text,
    read_bytes,
    shown,
)
from pixsift.annotations.types import Choice, Format
from pixsift.sources.extensions import LIST_EXTENSIONS, YAML_EXTENSIONS, extension_of
from pixsift.sources.source import Source

# Each format's module, which is loaded only for a dataset that has files with these extensions.
READERS: dict[Format, tuple[str, Set[str]]] = {
    "coco": ("coco", {".json"}),
    "yolo": ("yolo", YAML_EXTENSIONS | {".txt"}),
    "cvat": ("cvat", {".xml"}),
    "voc": ("voc", {".xml"}),
    "labelme": ("labelme", {".json"}),
    "list": ("lists", LIST_EXTENSIONS | {".json"}),
}
# With this share of the images in a split, a file that was not understood is not needed for it.
SPLIT_SHARE = 0.9
NOT_ASCII = re.compile(r"\w{0,30}[^\0-\x7f]+\w*")


@dataclass(frozen=True)
class Formats:
    """`lines` holds the splits of the text files with an image on each line."""

    by_format: dict[Format, Parsed]
    lines: Parsed
    choice: Choice

    @cached_property
    def every(self) -> list[Parsed]:
        return [*self.by_format.values(), self.lines]

    @property
    def used(self) -> list[Parsed]:
        return [] if self.choice.format == "none" else self.every

    def trusted(self) -> list[Parsed]:
        """Those whose troubles count. A person's choice of a format rules the others out."""
        if (chosen := self.choice.format) is None:
            return self.every
        return [self.by_format[chosen], self.lines] if chosen in self.by_format else []

    def likeliest(self) -> Format:
        """The one that annotates the most. A list, often a by-product, needs twice as many."""
        if self.choice.format or self.choice.label_column:
            return self.choice.format or "list"

        def weight(name: Format) -> tuple[int, bool, bool]:
            parsed = self.by_format[name]
            count = parsed.annotated.count(1)
            count = count if name == "list" else max(0, 2 * count - 1)
            return count, bool(parsed.boxes), any(parsed.splits) or any(parsed.named_splits)

        best = max(self.by_format, key=weight)
        return best if any(weight(best)) or any(self.by_format[best].hinted_splits) else "none"

    def splits(self, format: Format) -> tuple[list[bytearray], list[bytearray]]:
        """What beats a folder's name, and what counts only where that says nothing."""
        main = self.by_format.get(format)
        if self.choice.format:
            has_own = main and any(map(any, (main.splits, main.named_splits, main.hinted_splits)))
            asked = [main] if main and has_own and format != "voc" else self.trusted()
        else:
            asked = list(dict.fromkeys([*([main] if main else []), self.lines, *self.every]))
        listed, hinted = [], []
        for parsed in asked:
            is_labelling = parsed is main and (any(parsed.annotated) or parsed.is_chosen)
            if parsed is self.by_format["list"] and not is_labelling and _is_one_split(parsed):
                # One test.csv beside the real annotations says little, and nothing if it has most.
                listed.append(parsed.splits)
                is_part = 2 * parsed.named_splits.count(0) >= len(parsed.named_splits)
                hinted += [parsed.named_splits] if is_part else []
            else:
                listed += [parsed.splits, parsed.named_splits]
                hinted.append(parsed.hinted_splits)
        return listed, hinted


def read_formats(
    source: Source,
    images: Images,
    paths: list[str],
    owners: Mapping[str, list[int]],
    choice: Choice,
) -> Formats:
    """`owners` has the images of those files among `paths` that are named for some."""
    by_format, present = {}, set(map(extension_of, paths))
    loose = [path for path in paths if path not in owners]
    for name, (module, extensions) in READERS.items():
        parsed = by_format[name] = Parsed(source, images, choice, name)
        if present & extensions:
            read = import_module(f"{__package__}.{module}").read
            if name == "yolo":
                read(parsed, loose, owners)
            else:
                read(parsed, [*loose, *owners] if name in ("voc", "labelme") else loose)
        loose = [
            path for path in loose if path not in parsed.documents and path not in parsed.failed
        ]
    lines = Parsed(source, images, choice)
    split_lists.read(lines, by_format["list"], loose)
    return Formats(by_format, lines, choice)


def _is_one_split(parsed: Parsed) -> bool:
    bits = np.frombuffer(parsed.named_splits + parsed.hinted_splits, np.uint8)
    return int(np.bitwise_or.reduce(bits)).bit_count() <= 1


def find_doubts(
    formats: Formats, rest: Parsed, columns: dict[str, Any], by_folder: bool, problems: Messages
) -> list[str]:
    """A file that was not understood counts only where nothing else gives what it may hold."""
    trusted = formats.trusted() + ([] if formats.choice.format else [rest])
    doubts = merged(parsed.doubts for parsed in trusted)
    described = np.diff(np.append(0, np.cumsum(columns["is_sidecar"]))[columns["companion_starts"]])
    known = (described > 0) | (columns["captions"] > 0) | (columns["annotated"] & (not by_folder))
    lacks_labels = 2 * known.sum() < len(known)
    lacks_splits = np.count_nonzero(columns["split"]) < SPLIT_SHARE * len(known)
    for parsed in trusted:
        for path, cause, of_labels, of_splits, beyond_classes in parsed.suspicions:
            needs_labels = lacks_labels and (beyond_classes or not by_folder)
            if (of_labels and needs_labels) or (of_splits and lacks_splits):
                problems.add(f"{path}: {cause}")
                doubts.add(f"{path}: {cause}")
    return [] if formats.choice.trust_layout else doubts.first


def report_encodings(
    source: Source,
    files: Iterable[str],
    columns: dict[str, Any],
    lost: list[str],
    problems: Messages,
) -> None:
    """Says so where a class, or a name that means no image, may have been given wrong letters."""
    odd = [at for at, name in enumerate(columns["classes"]) if not name.isascii()]
    if not odd and all(map(str.isascii, lost)):
        return
    labels, firsts = np.unique(columns["label_ids"], return_index=True)
    rows = columns["label_starts"].searchsorted(firsts[np.isin(labels, odd)], side="right") - 1
    starts, paths = columns["companion_starts"], columns["companion_paths"]
    own = (path for row in rows for path in paths[starts[row] : starts[row + 1]])
    for path in dict.fromkeys([*files, *own]):
        with suppress(BrokenFileError, UnicodeError, StopIteration):
            text = Text.of(data := read_bytes(source, path))
            if text.encoding in LEGACY_ENCODINGS:
                data.decode("cp932" if text.encoding == "cp1252" else "cp1252")  # Or it is clear.
                word = next(NOT_ASCII.finditer(text.text))[0]
                problems.add(
                    f"{path}: it is not UTF-8, and fits both Shift-JIS and Windows-1252. It was "
                    f"read as having {shown(word)}. If that is wrong, save it as UTF-8."
                )
