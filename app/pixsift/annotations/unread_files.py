"""The images that files which no reader understood are about: by name, by id or by position."""

import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from io import BytesIO

from pixsift.annotations.lookup import Finder, Images, folded, grouped
from pixsift.annotations.names import (
    folder_of,
    folders_above,
    split_named,
    stem_of,
    words_of,
)
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.text import ADDRESS, MB, BrokenFileError, read_bytes
from pixsift.sources.extensions import (
    IMAGE_EXTENSIONS,
    LIST_EXTENSIONS,
    TEXT_EXTENSIONS,
    extension_of,
)
from pixsift.sources.folders import ListedFile

# Files that hold data, unlike a README, a script, a log or an archive.
DATA_EXTENSIONS = LIST_EXTENSIONS | {
    *(".json", ".xml", ".yaml", ".yml", ".txt", ".odgt", ".manifest", ".geojson", ".xlsx", ".xls"),
    *(".ods", ".mat", ".pkl", ".pickle", ".npz", ".h5", ".hdf5", ".db", ".sqlite", ".arrow"),
    *(".feather", ".npy", ".tfrecord", ".record"),
}
ZIPPED = frozenset({".xlsx", ".ods", ".npz"})
# They may be compressed, so finding no name in one proves nothing.
OPAQUE = frozenset({".mat", ".h5", ".hdf5", ".parquet", ".feather", ".gz", ".7z", ".rar"})
# Bytes searched in one file and in all, which takes a few seconds.
MAX_FILE_BYTES, MAX_BYTES = 16 * MB, 64 * MB
TOKEN = re.compile(r"[\w./\\+()-]{3,}")
ENDING = re.compile(rf".*\.(?:{'|'.join(sorted((e[1:] for e in IMAGE_EXTENSIONS), reverse=True))})")
SPLIT_WORD = re.compile(r"\b(train(ing)?|val(id|idation)?|test)\b", re.IGNORECASE)
# A file that names this share of the images is about them, and no mere example.
TELLING_SHARE = 0.1
# Rows of numbers may be about images if they are half as many. A legend is seldom this long.
FEWEST_ROWS, MANY_ROWS = 4, 200
NUMBER = re.compile(r"-?\d[\d.e-]*")
CELL = re.compile(r"[\w./\\-]+")
VECTOR = re.compile(r".NUMPY.*?'shape': \((\d+),\)", re.DOTALL)
PROSE = re.compile(r"read.?me|licen[cs]e|attribution|credits", re.IGNORECASE)
FOR_LABELS = re.compile(r"label|anno|^gt$|ground.?truth")
ADVICE = "Export its labels as COCO, YOLO, Pascal VOC or CSV."
# In place of rows: it may name any image.
ANY = -1


def find_named_images(parsed: Parsed, files: Sequence[ListedFile]) -> dict[str, list[int]]:
    """By file, the rows of the images that it names."""
    found, left, names = {}, MAX_BYTES, _Names(parsed.images)
    for file in sorted(files, key=lambda f: (extension_of(f.path) not in DATA_EXTENSIONS, f.size)):
        extension, size = extension_of(file.path), min(file.size, MAX_FILE_BYTES, left)
        text, left = _text(parsed, file.path, size) if size else "", left - size
        rows = names.in_text(file.path, text)
        is_data = extension in DATA_EXTENSIONS and not PROSE.match(stem_of(file.path))
        if is_data and not text.lstrip("{ \n").startswith('"pixsift"'):
            if len(rows) >= max(1, TELLING_SHARE * len(parsed.images.paths)):
                _suspect_by_names(parsed, file.path, text, len(rows))
            elif _follows_images(parsed, file.path, text, names.sizes_around(file.path)):
                rows.add(ANY)
        if extension in OPAQUE or (size < file.size and (rows or is_data)):
            rows.add(ANY)
        if rows:
            found[file.path] = sorted(rows)
    return found


def _suspect_by_names(parsed: Parsed, path: str, text: str, named: int) -> None:
    splits = {split_named(word) for word, *_ in SPLIT_WORD.findall(text)}
    has_splits = len(splits) > 1 or bool(split_named(stem_of(path)))
    # A crawler's log has little but an address for each name, and an index has only the names.
    rest, addresses = ADDRESS.subn("", text)
    says_more = len(CELL.findall(rest)) >= 2 * named
    cause = f"it names images of this dataset in a format that is not read. {ADVICE}"
    parsed.suspect(path, cause, says_more or addresses < named, has_splits, says_more)


def _follows_images(parsed: Parsed, path: str, text: str, sizes: set[int]) -> bool:
    """Whether it may go by position or by ids: an entry for each, or many rows of numbers."""
    entries = [e.strip("[], \r") for e in text.strip().split("\n" if "\n" in text.strip() else ",")]
    count, cells, stem = len(entries), CELL.findall(text[:10_000]), stem_of(path).lower()
    extension, vector = extension_of(path), VECTOR.match(text)
    is_numeric = 4 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= max(4, len(cells))
    is_long = count >= max(FEWEST_ROWS, min(MANY_ROWS, max(sizes, default=0) / 2))
    is_binary, has_header = extension not in TEXT_EXTENSIONS, extension in LIST_EXTENSIONS
    follows = is_binary or bool(sizes & {count, count - has_header}) or (is_numeric and is_long)
    words = set(words_of(stem_of(path)))
    of_splits = bool(words & {"split", "splits"}) or len({*map(split_named, words)} - {0}) > 1
    if of_splits or (follows and FOR_LABELS.search(stem)):
        cause = f"it is called like a file of {'splits' if of_splits else 'labels'}"
        more = "label" not in stem
        parsed.suspect(path, f"{cause}, but is not read.", not of_splits, of_splits, more)
    elif (int(vector[1]) if vector else count if 2 * len(set(entries)) <= count else 0) in sizes:
        parsed.suspect(path, f"it has a value for each image, but no names. {ADVICE}", True, False)
    return follows


def _text(parsed: Parsed, path: str, size: int) -> str:
    """Names in a binary file are plain too, in UTF-8 or with the zeros of UTF-16 between."""
    data = b""
    with suppress(
        BrokenFileError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError
    ):
        data = read_bytes(parsed.source, path, head=size)
        if extension_of(path) in ZIPPED:
            archive, data = zipfile.ZipFile(BytesIO(data)), b""
            for entry in archive.infolist():
                data += archive.open(entry).read(MAX_FILE_BYTES - len(data))
    return data.replace(b"\0\0\0\0", b" ").replace(b"\0", b"").decode(errors="replace")


class _Names:
    def __init__(self, images: Images) -> None:
        self._images = images

    @cached_property
    def _by_last_word(self) -> dict[str, list[int]]:
        """A token ends at a space, so a name with spaces is known by its last word."""
        return grouped([folded(stem_of(path)).rpartition(" ")[2] for path in self._images.paths])

    def sizes_around(self, path: str) -> set[int]:
        """How many images are below the nearest folder that has any, in all and in each split."""
        above = ["", *folders_above(folder_of(path))]
        return next((self._sizes[each] for each in above[::-1] if each in self._sizes), set())

    @cached_property
    def _sizes(self) -> dict[str, set[int]]:
        counts: dict[str, Counter[int | None]] = defaultdict(Counter)
        for folder, rows in self._images.in_folder.items():
            split = self._images.splits.get(folder, (0, 0))[0]
            for above in {"", *folders_above(folder)}:
                counts[above].update({None: len(rows), split: len(rows)})
        return {
            folder: {n for n in own.values() if n >= FEWEST_ROWS} for folder, own in counts.items()
        }

    def in_text(self, path: str, text: str) -> set[int]:
        finder, rows = Finder(self._images, path), set()
        for token in set(TOKEN.findall(text.replace("\\/", "/"))):
            if token[-1].isdigit() and token.replace(".", "", 1).isdigit() and "." in token:
                continue
            file = ENDING.match(token.lower())
            name = token[: file.end()] if file else token
            last = folded(name.replace("\\", "/").rpartition("/")[2])
            stem = stem_of(last) if file else last
            if not (alike := self._by_last_word.get(stem)):
                continue
            if file or _is_id(stem):
                row = finder.find(name)
                rows.add(row if row is not None else alike[0] if not alike[1:] else ANY)
            elif "/" in name and (row := finder.find(name)) is not None:
                rows.add(row)
        return rows


def _is_id(stem: str) -> bool:
    """Without an extension or a folder, a word or a plain number is in a file by chance."""
    return len(stem) >= 5 and not stem.isalpha() and (not stem.isdigit() or stem[0] == "0")
