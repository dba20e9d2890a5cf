"""Text files with an image on each line: YOLO's train.txt and Pascal VOC's ImageSets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pixsift.formats.annotations.draft import Draft
from pixsift.formats.annotations.lookup import ELSEWHERE, Finder, Images, relative
from pixsift.formats.annotations.names import SPLIT_WORDS, split_named, stem_of
from pixsift.formats.annotations.text import BrokenFileError, read_lines
from pixsift.formats.extensions import extension_of


def read(draft: Draft, texts: Sequence[str]) -> None:
    """The lists that no data.yaml names."""
    for path in texts:
        if extension_of(path) != ".txt":
            continue
        stem, is_image_set = stem_of(path).lower(), "imagesets/" in path.lower()
        if (is_image_set or split_named(stem)) and not draft.images.paired(path):
            # cat_train.txt marks one class's images, and trainval.txt holds two splits.
            is_partial = is_image_set and stem not in SPLIT_WORDS
            has_parts = stem == "trainval" and path[:-12] + "train.txt" in texts
            with draft.reading(path):
                read_list(draft, path, 0 if is_partial or has_parts else split_named(stem))


def read_list(draft: Draft, path: str, split: int, kind: str = "split list") -> None:
    entries = list(_entries(draft.root, path, draft.images))
    if kind == "split list" and entries and all(row is None for *_, row in entries):
        if stem_of(path).lower() in SPLIT_WORDS:
            raise BrokenFileError("no line names an image of this dataset. It is not used.")
        return
    draft.documents[path] = kind
    for number, name, _, row in entries:
        if row is not None:
            draft.add_split(row, split)
        elif split:
            draft.orphans.add(f"{path}, line {number}: {name}")


def rewrite(
    root: Path, path: str, images: Images, stays: Sequence[bool], anchor: bool = False
) -> Iterator[bytes]:
    """With `anchor`, every path starts with "./", which YOLO reads from the list's folder."""
    for _, name, rest, row in _entries(root, path, images):
        if row is not None and stays[row]:
            own = images.paths[row]
            is_foreign = ELSEWHERE.match(name) or "\\" in name or name.count("/") > own.count("/")
            name = f"./{relative(own, path)}" if anchor or is_foreign else name
            yield f"{name}{rest}\n".encode(errors="surrogateescape")


def _entries(root: Path, path: str, images: Images) -> Iterator[tuple[int, str, str, int | None]]:
    """Each line's number, its name, what follows the name, and the image."""
    finder = Finder(images, path)
    for number, line in enumerate(read_lines(root, path), start=1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        for name in dict.fromkeys((line, line.rsplit(maxsplit=1)[0], line.split()[0])):
            if (row := finder.find(name.strip('"'))) is not None:
                yield number, name.strip('"'), line[len(name) :], row
                break
        else:
            yield number, line, "", None
