"""Text files with an image on each line: YOLO's train.txt, Pascal VOC's ImageSets and their kin.

After the name may come a mask or a target, a label, a caption, or boxes. WIDER FACE has its boxes
on the lines below.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pixsift.analysis.boxes.faults import UNKNOWN_CLASS
from pixsift.annotations.export import ABSOLUTE, Document
from pixsift.annotations.lookup import Finder, joined, relative
from pixsift.annotations.names import (
    FILE_NAME_END,
    SPLIT_WORDS,
    folder_of,
    is_name_file,
    is_plain,
    split_named,
    stem_of,
    words_of,
)
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.text import Text, glimpse, joined_lines, lines_of, read_lines, shown
from pixsift.annotations.types import Choice
from pixsift.sources.extensions import SHARD_EXTENSIONS, extension_of
from pixsift.splits import TEST, TRAIN, VAL

EXTENSIONS = frozenset({".txt", ".lst", ".list", ".flist", ".token"})
BEFORE_NAME = re.compile(r"""[\s,;|"'=*]""")
NUMBERS = re.compile(r"[-+\d][-+\d.eE,\s]*")
# Corners and a class number, as Keras YOLO has them.
BOX = re.compile(r"(-?[\d.]+),(-?[\d.]+),(-?[\d.]+),(-?[\d.]+),(\d+)")
LABEL = re.compile(r"([^\W\d]\S*)(?:\s+-?[\d.]+){4}")
# One word, or a few that are not all numbers. More are a caption.
CLASS_NAME = re.compile(r"\S+|(?=.*[^\W\d])\S+( \S+){1,3}")
SAMPLED_LINES = 1000
# A column with one of these titles is about splits, whatever it holds.
CERTAIN_TITLES = ("split", "partition")
NUMBERED = {"0": TRAIN, "1": VAL, "2": TEST}
TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass
class Entry:
    """It takes up `lines[start:end]`. `rest` is what follows a name that starts the line."""

    start: int
    end: int
    names: list[str]
    rest: str


def read(parsed: Parsed, labelled: Parsed, texts: Sequence[str]) -> None:
    """The lists that no data.yaml names. Their splits go to `parsed`, and labels to `labelled`."""
    for path in texts:
        if extension_of(path) in EXTENSIONS:
            with parsed.reading(path):
                if _is_list(parsed, path):
                    entries = read_list(parsed, path, _split_of(path, texts))
                    if "imagesets/" not in path.lower():
                        _add_rests(labelled, path, entries, texts)


def read_list(
    parsed: Parsed, path: str, split: int | None, kind: str = "split list"
) -> list[tuple[int, str]]:
    """Each listed image's row, with the rest of its entry. Without a split, the path tells it."""
    finder, found = Finder(parsed.images, path), []
    for entry in _entries(read_lines(parsed.source, path), finder):
        if rows := parsed.add_row(list(map(finder.file, entry.names))):
            found.append((rows[0], entry.rest))
        elif split != 0 and finder.file(entry.names[0]) is None:
            parsed.orphans.add(f"{path}, line {entry.start + 1}: {entry.names[0]}")
    for row, _ in found if split else ():
        parsed.add_split(row, parsed.choice.split_of(path, split or 0))
    parsed.add_document(path, kind, [row for row, _ in found] if split is None else [])
    return found


def rewrite(first: Document, *others: Document, anchor: bool = False) -> Iterator[bytes]:
    text = Text.of(first.read())
    lines = lines_of(text.text)
    for entry, new in list(_edited(first, lines, anchor)):
        lines[entry.start : entry.end] = [new] + [""] * (entry.end - entry.start - 1)
    for other in others:
        lines += (new for _, new in _edited(other, lines_of(Text.of(other.read()).text), anchor))
    yield text.encode(joined_lines(lines))


def rewrite_for_yolo(*documents: Document) -> Iterator[bytes]:
    """YOLO reads a path from the list's folder only if it starts with "./"."""
    return rewrite(*documents, anchor=True)


def _edited(document: Document, lines: list[str], anchor: bool) -> Iterator[tuple[Entry, str]]:
    """Each entry with its text in the export."""
    entries = list(_entries(lines, document.finder))
    rests = [entry.rest for entry in entries if entry.rest]
    split_cell = document.split_cells(
        "partition", rests if _are_splits(document.path, rests) else ()
    )
    for entry in entries:
        if (edit := document.edit(entry.names)) is None:
            yield entry, ""
            continue
        done, text = "", "".join(lines[entry.start : entry.end])
        for name in entry.names:
            new = edit.names.get(name, name)
            new = f"./{new}" if ABSOLUTE.match(name) and not ABSOLUTE.match(new) else new
            before, found, text = text.partition(name)
            done += before + (found and (_anchored(document, name, new) if anchor else new))
        rest = split_cell(entry.rest, edit.split)
        rest = edit.label[1] if edit.label and edit.label[0] == entry.rest else rest
        yield entry, done + (text.replace(entry.rest, rest, 1) if entry.rest else text)


def _anchored(document: Document, name: str, new: str) -> str:
    """No trainer follows a path into another archive, so such a name stays."""
    file = document.file_at(name)
    if file is None or (new.startswith("./") and joined(folder_of(document.target), new) == file):
        return new
    way = relative(file, document.target)
    enters_archive = any(extension_of(step) in SHARD_EXTENSIONS for step in way.split("/"))
    return new if enters_archive and document.contents.source.is_member(file) else f"./{way}"


def _are_splits(path: str, rests: list[str]) -> bool:
    """Whether each name is followed by its split, as CelebA has it."""
    are_words = all(rest.lower() in SPLIT_WORDS for rest in rests)
    return bool(rests) and (are_words or "partition" in words_of(stem_of(path)))


def _split_of(path: str, texts: Sequence[str]) -> int | None:
    """cat_train.txt in ImageSets marks one class's images, and trainval.txt holds two splits."""
    stem = stem_of(path).lower()
    is_partial = "imagesets/" in path.lower() and stem not in SPLIT_WORDS
    beside = (joined(folder_of(path), f"train{extension}") for extension in EXTENSIONS)
    has_parts = stem == "trainval" and any(train in texts for train in beside)
    return 0 if is_partial or has_parts or "partition" in words_of(stem_of(path)) else None


def _is_list(parsed: Parsed, path: str) -> bool:
    """Whether it names images of this dataset, and is about little else."""
    finder, stem = Finder(parsed.images, path), stem_of(path).lower()
    is_expected = "imagesets/" in path.lower() or bool(split_named(stem))
    head = glimpse(parsed.source, path)
    lines = lines_of(head) if is_expected else lines_of(head)[:SAMPLED_LINES]
    entries = list(_entries(lines, finder))
    files = [entry for entry in entries if FILE_NAME_END.search(entry.names[0])]
    found = [entry for entry in entries if finder.file(entry.names[0]) is not None]
    if is_expected and not found and entries and stem in SPLIT_WORDS:
        cause = "no line names an image of this dataset. It is not used."
        parsed.suspect(path, cause, labels=False, splits=True)
    # A name or two among other lines are the examples of a README.
    fewest = max(1, len(entries) / 2, min(3, sum(line[0] not in "#\r\n" for line in lines)))
    if is_expected or len(files) >= fewest:
        return bool(found) or (not entries and is_expected)
    # Without extensions, short numbers and the names of classes are images' names by chance.
    ids = [entry for entry in found if not re.fullmatch(r"\d{1,3}", entry.names[0])]
    return 2 * len(ids) > len(entries) and len(ids) >= fewest and not is_name_file(path)


def _entries(lines: list[str], finder: Finder) -> Iterator[Entry]:
    # Above the first name of a file may stand their count and the titles of columns.
    at = next((at for at, line in enumerate(lines[:3]) if FILE_NAME_END.search(line)), 0)
    while at < len(lines):
        start, line, at = at, lines[at].strip(), at + 1
        names, rest = _file_names(line.lstrip("# "), finder)
        while names and not rest and at < len(lines) and NUMBERS.fullmatch(lines[at].strip()):
            at += 1
        if at > start + 1:
            yield Entry(start, at, names, " ".join(lines[start + 1 : at]))
        elif line and not line.startswith("#"):
            yield Entry(start, at, *((names, rest) if names else _bare_name(line, finder)))


def _file_names(line: str, finder: Finder) -> tuple[list[str], str]:
    """A name may hold spaces, so the longest that means a file is taken."""
    names: list[str] = []
    start, rest = 0, ""
    for end in FILE_NAME_END.finditer(line):
        piece = line[start : end.end()]
        starts = [0, *(found.end() for found in BEFORE_NAME.finditer(piece))]
        tried = [piece[at:] for at in starts[-8:] if not BEFORE_NAME.match(piece, at)]
        name = tried[-1]
        if tried[1:]:
            fitting = (each for each in tried if finder.is_whole_name(each))
            name = next(fitting, name)
        is_first = not names and name == piece.lstrip("\"'")
        rest = line[end.end() :].strip("\"',;| \t\r\n") if is_first or (names and rest) else ""
        names.append(name)
        start = end.end()
    return names, rest


def _bare_name(line: str, finder: Finder) -> tuple[list[str], str]:
    for name in dict.fromkeys((line, line.rsplit(maxsplit=1)[0], line.split()[0])):
        if finder.find(name.strip('"')) is not None:
            return [name.strip('"')], line[len(name) :].strip()
    return [line], ""


def _add_rests(
    parsed: Parsed, path: str, entries: list[tuple[int, str]], texts: Sequence[str]
) -> None:
    rests = [(row, rest) for row, rest in entries if rest]
    if _are_splits(path, [rest for _, rest in rests]):
        add_split_values(parsed, path, "partition", rests)
        return
    beside = joined(folder_of(path), "_classes.txt")
    names = [line.strip() for line in read_lines(parsed.source, beside)] if beside in texts else []
    # A word with only numbers after it is a label with its box.
    words = [found[1] if (found := LABEL.fullmatch(rest)) else rest for _, rest in rests]
    are_labels = 2 * len(set(words)) <= len(words) and all(map(CLASS_NAME.fullmatch, set(words)))
    for (row, rest), word in zip(rests, words, strict=True):
        if not _add_boxes(parsed, row, rest.split(), names):
            parsed.add_caption(row, rest)
            if are_labels:
                parsed.possible_labels[row] = [word]


def _add_boxes(parsed: Parsed, row: int, words: list[str], names: list[str]) -> bool:
    boxes = [BOX.fullmatch(word) for word in words]
    try:
        for *corners, number in (box.groups() for box in boxes if box):
            is_named = int(number) < len(names)
            label = names[int(number)] if is_named else number
            marks = UNKNOWN_CLASS if names and not is_named else 0
            parsed.add_pixel_box(row, label, list(map(float, corners)), marks)
    except ValueError:
        return False
    return all(boxes)


def add_split_values(
    parsed: Parsed, path: str, title: str, cells: Sequence[tuple[int, str]]
) -> bool:
    """Whether the column proved to hold splits. Values that are not understood raise a doubt."""
    counts = Counter(value for _, value in cells if value)
    splits = split_values(title, counts, parsed.choice)
    if title not in CERTAIN_TITLES and not any(splits.values()):
        return False
    parsed.split_values.update(counts)
    for row, value in cells:
        parsed.add_split(row, splits.get(value, 0))
    unknown = [v for v in counts if not (splits[v] or v in parsed.choice.splits or is_plain(v))]
    if unknown:
        parsed.add_doubt(
            f"{path}: it is not clear which split {', '.join(map(shown, unknown[:5]))} stands for. "
            "Say train, val, test or none, on the Labels page or with --split."
        )
    return bool(counts)


def split_values(title: str, counts: Counter[str], choice: Choice) -> dict[str, int]:
    return {v: choice.split_of(v, split) for v, split in _usual_meanings(title, counts).items()}


def _usual_meanings(title: str, counts: Counter[str]) -> dict[str, int]:
    """CelebA numbers its splits, the largest first. fastai has a column is_valid."""
    numbers = {value: value.removesuffix(".0") for value in counts}
    if set(numbers.values()) == set(NUMBERED) and numbers[counts.most_common(1)[0][0]] == "0":
        return {value: NUMBERED[number] for value, number in numbers.items()}
    if (named := split_named(title.removeprefix("is"))) and all(
        v.lower() in TRUTHS for v in counts
    ):
        other = TEST if named == TRAIN else TRAIN
        return {value: named if TRUTHS[value.lower()] else other for value in counts}
    return {value: split_named(value) for value in counts}
