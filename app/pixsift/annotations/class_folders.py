"""Folders as classes, and folders that only organise."""

import re
from collections import Counter
from collections.abc import Set

from pixsift.annotations.lookup import Images
from pixsift.annotations.names import MAYBE_CLASSES, folder_of, is_plain

# Dates, batches, cameras, recordings and hashes.
ORGANISING = re.compile(
    r"(19|20)\d\d([-_. ]?\d\d){0,2}([-_. T].*)?|\d\d?[-_.]\d\d?[-_.](19|20)?\d\d"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-_. ]*\d{2,4}"
    r"|(batch|part|shard|chunk|fold|cam|camera|seq|sequence|video|vid|clip|run|session|day|week"
    r"|group|scene|take|roll|upload|export|disk|v)[-_. ]*\d+"
    r"|(?-i:\d{3}[A-Z_]{5})|[0-9a-f-]{16,}",
    re.IGNORECASE,
)
# 00000 and 3f are shards, unless the dataset is laid out in splits.
SHARD = re.compile(r"0\d+|\d[a-f]|[a-f]\d")


def find_classes(images: Images, partners: Set[int], is_certain: bool) -> dict[int, str]:
    """Each row's class, if the user says that folders are classes or they look like it."""
    own = images
    if partners and not is_certain:
        firsts = [path for row, path in enumerate(images.paths) if row not in partners]
        own = Images(firsts, images.masks, images.said)
    classes = _classes(own, is_certain)
    if not is_certain and (not _are_classes(own, classes) or _are_scenes(own, classes)):
        return {}
    return {row: name for folder, name in classes.items() for row in images.in_folder[folder]}


def _classes(images: Images, is_certain: bool) -> dict[str, str]:
    """The outermost name in which folders differ, as torchvision's ImageFolder takes it."""
    names = {}
    # Beside splits that hold nearly all images, another folder holds something else.
    is_divided = sum(len(images.in_folder[f]) for f in images.splits) >= 0.9 * len(images.paths)
    children = Counter(map(folder_of, images.folders if images.splits else ()))
    for folder in images.in_folder:
        parts = folder.split("/") if folder else []
        if not is_certain and (
            "/." in f"/{folder}" or (is_divided and folder not in images.splits)
        ):
            continue
        if folder in images.splits:
            parts = _without_split(parts, images.splits[folder][1], children[folder_of(folder)] > 1)
        last = max((at for at, part in enumerate(parts) if not is_plain(part)), default=-1)
        telling = [
            part
            for at, part in enumerate(parts)
            if not is_plain(part) or (at > last and part.lower() in MAYBE_CLASSES)
        ]
        if telling or (is_certain and parts):
            names[folder] = telling or parts
    while len({parts[0] for parts in names.values()}) == 1:
        if not (deeper := {folder: parts[1:] for folder, parts in names.items() if parts[1:]}):
            break
        names = deeper
    return {folder: parts[0] for folder, parts in names.items()}


def _without_split(parts: list[str], depth: int, has_sibling: bool) -> list[str]:
    """Unpacking often doubles a split's folder. But beside train/bus, train/train is a class."""
    inner = parts[depth + 1 :]
    if inner[:1] == [parts[depth]] and (inner[1:] or not has_sibling):
        inner = inner[1:]
    return inner or parts[:depth]


def _are_scenes(images: Images, classes: dict[str, str]) -> bool:
    """Cities and sequences are each in one split, and have masks or folders for their parts.

    Without those, they may be the classes of a few-shot task.
    """
    splits = {(name, images.splits[f][0]) for f, name in classes.items() if f in images.splits}
    is_apart = len(dict(splits)) == len(splits) and len(set(dict(splits).values())) > 1
    has_parts = all(folder.rpartition("/")[2] != name for folder, name in classes.items())
    return is_apart and (has_parts or 2 * len(images.masks) >= len(images.paths))


def _are_classes(images: Images, classes: dict[str, str]) -> bool:
    names = set(classes.values())
    labelled = sum(len(images.in_folder[folder]) for folder in classes)
    # A test split often comes without labels.
    loose = sum(
        len(rows)
        for folder, rows in images.in_folder.items()
        if folder not in classes and folder not in images.splits
    )
    organising = sum(bool(ORGANISING.fullmatch(name)) for name in names)
    is_sharded = not images.splits and any(map(SHARD.fullmatch, names))
    return (
        2 <= len(names) < labelled
        and labelled >= loose
        and 2 * organising < len(names)
        and not (is_sharded and all(re.fullmatch(r"[0-9a-f]+", name) for name in names))
    )
