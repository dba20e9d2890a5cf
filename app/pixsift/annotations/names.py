"""What the names of files and folders say."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import accumulate

from pixsift.sources.extensions import (
    IMAGE_EXTENSIONS,
    NAMES_EXTENSIONS,
    SHARD_EXTENSIONS,
    extension_of,
)
from pixsift.splits import NO_SPLIT, SPLITS, TEST, TRAIN, VAL

SPLIT_WORDS = (
    dict.fromkeys(("train", "training", "trainset", "trainval", "trn"), TRAIN)
    | dict.fromkeys(("val", "valid", "validation", "validate", "valset", "minival"), VAL)
    | dict.fromkeys(("dev", "eval", "evaluation"), VAL)
    | dict.fromkeys(("test", "testing", "testset", "holdout"), TEST)
)
# Beside a training split, these are the two halves of the test in retrieval.
RETRIEVAL_WORDS = ("query", "gallery", "probe")
IMAGE_WORDS = frozenset(
    {"image", "images", "img", "imgs", "jpegimages", "pngimages", "leftimg8bit", "rgb", "dir"}
    | {"photo", "photos", "pictures", "pics", "frames", "input", "inputs", "jpg", "jpeg", "png"}
)
LABEL_WORDS = frozenset(
    {"label", "labels", "annotation", "annotations", "ann", "anno", "annots", "xml", "xmls"}
    | {"mask", "masks", "gt", "gtfine", "gtcoarse", "groundtruth", "ground", "truth", "seg"}
    | {"segmentation", "segmentations", "segmentationclass", "segmentationobject", "panoptic"}
    | {"segmentationclassaug", "trimap", "trimaps", "matte", "mattes", "pedmasks", "semantic"}
)
# Folders that only hold things.
PLAIN_WORDS = IMAGE_WORDS | frozenset(
    {"data", "dataset", "set", "split", "files", "all", "raw", "original", "originals", "extra"}
    | {"unlabeled", "unlabelled", "unsorted", "pred", "predict", "samples", "resized", "processed"}
    | {"thumbnails", "thumbs", "backup", "copy", "copies", "new", "folder", "downloads", "dcim"}
)
# These only hold things where there are classes below them. Beside "cooked", "raw" is a class.
MAYBE_CLASSES = frozenset({"raw", "original", "originals", "new", "processed"})
NAME_FILES = ("classes.txt", "labels.txt", "_classes.txt")
FILE_NAME_END = re.compile(
    rf"(?<=\S)(?:{'|'.join(map(re.escape, sorted(IMAGE_EXTENSIONS)))})(?![\w./\\-])", re.IGNORECASE
)
LETTERS = re.compile(r"[^\W\d_]+")
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
SEPARATORS = re.compile(r"[\s/_.-]+")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(folder: str) -> list[str]:
    """From the outermost to the folder itself."""
    return list(accumulate(folder.split("/"), "{}/{}".format)) if folder else []


def stem_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def has_image_extension(name: str) -> bool:
    return extension_of(name) in IMAGE_EXTENSIONS


def is_name_file(path: str) -> bool:
    """Whether it is called like a file with a class's name on each line."""
    return path.rpartition("/")[2].lower() in NAME_FILES or extension_of(path) in NAMES_EXTENSIONS


def words_of(name: str) -> list[str]:
    return LETTERS.findall(CAMEL_HUMP.sub(" ", name).lower())


def is_plain(name: str) -> bool:
    words = words_of(name)
    return extension_of(name) in SHARD_EXTENSIONS or (bool(words) and PLAIN_WORDS.issuperset(words))


@lru_cache(maxsize=4096)
def split_named(name: str) -> int:
    """The split in a name such as "Valid" or "instances_train2017". "test-dev" is a test."""
    found = {SPLIT_WORDS[word] for word in words_of(name) if word in SPLIT_WORDS}
    return NO_SPLIT if TRAIN in found and len(found) > 1 else max(found, default=NO_SPLIT)


def split_of_file(path: str) -> int:
    """By the file's name, or else by the nearest folder that is named for a split alone."""
    folders = [name for name in path.split("/")[-2::-1] if not _besides_split(name)]
    return next(filter(None, map(split_named, [stem_of(path), *folders])), NO_SPLIT)


@lru_cache(maxsize=4096)
def pairing_of(folder: str) -> tuple[str, bool]:
    """A key that images/train and labels/train share, and whether the folder is for labels."""
    parts = [part for part in SEPARATORS.split(folder.lower()) if part]
    key = "/".join(part for part in parts if part not in IMAGE_WORDS and part not in LABEL_WORDS)
    return key, not LABEL_WORDS.isdisjoint(parts)


def folder_splits(
    folders: Iterable[str], said: Mapping[str, str] | None = None
) -> dict[str, tuple[int, int]]:
    """For each folder of images in a split: the split, and the depth of the folder naming it.

    That is the innermost one that stands beside another split, or else the outermost. A folder
    whose split a person has `said` counts as named for it, so "train" beside it is a split too.
    """
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    parts_of = {folder: tuple(folder.split("/")) for folder in folders if folder}
    for parts in parts_of.values():
        for depth, name in enumerate(parts):
            children[parts[:depth]].add(name)
    splits = {above: _splits_below(above, names, said or {}) for above, names in children.items()}
    divided = {parent for parent, named in splits.items() if len(set(named.values())) > 1}
    found = {}
    for folder, parts in parts_of.items():
        depths = [depth for depth, name in enumerate(parts) if name in splits[parts[:depth]]]
        real = [depth for depth in depths if parts[:depth] in divided]
        for depth in real[-1:] or depths[:1]:
            found[folder] = (splits[parts[:depth]][parts[depth]], depth)
    return found


def _splits_below(
    parent: tuple[str, ...], names: set[str], said: Mapping[str, str]
) -> dict[str, int]:
    if not (said and any(map(split_named, names))):
        return _splits_among(names)
    given = {name: said.get("/".join((*parent, name)), said.get(name)) for name in names}
    aliases = {name: split if split and split in SPLITS else name for name, split in given.items()}
    found = _splits_among(set(aliases.values()))
    return {name: found[alias] for name, alias in aliases.items() if alias in found}


def _splits_among(siblings: set[str]) -> dict[str, int]:
    """Beside "val", "train" is a split. Beside "bus" it is a class, as "test_tube" always is."""
    named = {name: split for name in siblings if (split := split_named(name))}
    kinds = defaultdict(set)
    for name, split in named.items():
        kinds[_besides_split(name)].add(split)
    halves = {name: TEST for name in siblings if name.lower() in RETRIEVAL_WORDS}
    is_alone = all(is_plain(n) or pairing_of(n)[1] for n in siblings.difference(named, halves))
    found = {
        name: split
        for name, split in named.items()
        if len(kinds[rest := _besides_split(name)]) > 1
        or (not rest and (is_alone or name.lower() not in SPLIT_WORDS))
    }
    return found | (halves if TRAIN in found.values() else {})


def _besides_split(name: str) -> tuple[str, ...]:
    """The rest of a shard's name, as in cc3m-train-0007.tar, never makes it a class."""
    if extension_of(name) in (".tar", ".parquet"):
        return ()
    return tuple(w for w in words_of(name) if w not in SPLIT_WORDS and w not in PLAIN_WORDS)
