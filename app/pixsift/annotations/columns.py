"""From what the readers found to columns, and to one sentence about them."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.boxes.faults import WRONG_UNITS
from pixsift.analysis.boxes.identity import corner_bits, digests, occurrences
from pixsift.annotations.lookup import Images
from pixsift.annotations.parsed import BOX_FIELDS, CROWD, SHARES_BY_GUESS, Messages, Parsed
from pixsift.annotations.types import Format
from pixsift.splits import SPLITS, TEST, TRAIN, VAL

FORMAT_NAMES: dict[Format, str] = {
    "coco": "COCO JSON",
    "yolo": "YOLO",
    "voc": "Pascal VOC",
    "cvat": "CVAT XML",
    "labelme": "LabelMe",
    "list": "A list of images",
}


def label_columns(parsed: Parsed) -> dict[str, Any]:
    count, classes = len(parsed.images.paths), sorted(parsed.classes)
    rank = np.argsort([parsed.classes[name] for name in classes]).astype(np.int32)
    boxes = np.array(parsed.boxes, np.uint32).reshape(-1, BOX_FIELDS)
    corners = np.array(parsed.corners, np.float32).reshape(-1, 4)
    pairs = np.concatenate([np.array(parsed.labels, np.int64).reshape(-1, 2), boxes[:, :2]])
    base = max(1, len(classes))
    rows, labels = np.divmod(np.unique(pairs[:, 0] * base + rank[pairs[:, 1]]), base)
    order = _distinct(boxes, corners)
    unused = {normalize("NFC", name) for name in parsed.listed_classes if name} - set(classes)
    return {
        "classes": list(map(_as_text, classes)),
        "unused_classes": sorted(map(_as_text, unused)),
        "annotated": np.array(parsed.annotated, np.bool_),
        "label_starts": _starts(rows, count),
        "label_ids": labels.astype(np.int32),
        "box_starts": _starts(boxes[order, 0], count),
        "box_classes": rank[boxes[order, 1]],
        "box_corners": corners[order],
        "box_faults": _read_faults(*boxes[:, 2:4].T)[order],
        "box_outlines": boxes[order, 4],
        "box_is_crowd": boxes[order, 3] & CROWD > 0,
        "declared_size": np.array(parsed.sizes, np.float32).reshape(-1, 2),
    }


def companion_columns(
    pairs: set[tuple[int, str]], sidecars: set[str], count: int
) -> dict[str, Any]:
    ordered = sorted(pairs)
    return {
        "companion_starts": _starts(np.array([row for row, _ in ordered], np.int64), count),
        "companion_paths": [path for _, path in ordered],
        "is_sidecar": np.array([path in sidecars for _, path in ordered], np.bool_),
    }


def caption_column(formats: Sequence[Parsed], count: int) -> NDArray[np.uint64]:
    column = np.zeros(count, np.uint64)
    pairs = np.array(list({pair for parsed in formats for pair in parsed.captions}), np.uint64)
    rows, digests = pairs.reshape(-1, 2).T
    np.add.at(column, rows.astype(np.intp), digests)
    return column


def split_column(
    images: Images, listed: Sequence[bytearray], hinted: Sequence[bytearray], problems: Messages
) -> NDArray[np.int8]:
    """The first of `listed` that has an image decides, then its folder's name, then `hinted`."""
    by_folder = np.zeros(len(images.paths), np.uint8)
    for folder, (named, _) in images.splits.items():
        by_folder[images.in_folder[folder]] = 1 << named
    bits = np.zeros_like(by_folder)
    for given in (*listed, bytearray(by_folder.tobytes()), *hinted):
        bits = np.where(bits, bits, np.frombuffer(given, np.uint8))
    split = np.zeros(len(bits), np.int8)
    in_train, in_several = bits & 1 << TRAIN > 0, bits & bits - 1 > 0
    # Small sets name one folder for both train and val. It would then never be cleaned.
    is_one_set = in_train.any() and in_several[in_train].all()
    for named in (VAL, TEST, TRAIN) if is_one_set else (TRAIN, VAL, TEST):
        split[bits & 1 << named > 0] = named
    if in_several.any():
        problems.add(
            f"{images.paths[in_several.argmax()]}: listed in more than one split, as "
            f"{in_several.sum():,} images are in all. Take each out of all lists but one."
        )
    return split


def _as_text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _distinct(boxes: NDArray[np.uint32], corners: NDArray[np.float32]) -> NDArray[np.intp]:
    """Ordered by row, without the boxes that a second file repeats, as COCO's keypoints do.

    What one file repeats is a fault, and stays.
    """
    rows, labels, files = boxes.T[:3]
    alike = digests(rows, labels, *corner_bits(corners))
    in_file = occurrences(digests(alike, files))[0]
    first = np.flatnonzero(occurrences(digests(alike, in_file))[0] == 0)
    return first[np.argsort(rows[first], kind="stable")]


def _read_faults(files: NDArray[np.uint32], marks: NDArray[np.uint32]) -> NDArray[np.uint16]:
    """Shares are the wrong units in a list that mostly has pixels."""
    is_guess = marks & SHARES_BY_GUESS > 0
    is_rare = (2 * np.bincount(files, is_guess) < np.bincount(files))[files]
    return marks.astype(np.uint16) | (is_guess & is_rare) * np.uint16(WRONG_UNITS)


def _starts(rows: NDArray[Any], count: int) -> NDArray[np.int64]:
    return np.searchsorted(rows, np.arange(count + 1)).astype(np.int64)


def summary(
    format: Format, by_folder: bool, columns: dict[str, Any], masks: int, partners: int
) -> str:
    sources = [
        FORMAT_NAMES.get(format) if columns["annotated"].any() else None,
        "class folders" if by_folder else None,
    ]
    text = " and ".join(filter(None, sources)) or "No labels"
    if any(sources):
        annotated, count = columns["annotated"], columns["annotated"].sum()
        total = max(len(annotated) - partners, count)
        text += f": {count:,} of {total:,} images annotated"
        text += _counted(len(columns["classes"]), "class", "classes")
        text += _counted(len(columns["box_classes"]), "box", "boxes")
    text += _counted(masks, "mask", "masks")
    text += _counted(partners, "image paired with another", "images paired with others")
    sizes = np.bincount(columns["split"], minlength=len(SPLITS))
    splits = [f"{name} {n:,}" for name, n in zip(SPLITS, sizes, strict=True) if name and n]
    return f"{text[0].upper()}{text[1:]}{'; ' if splits else ''}{', '.join(splits)}."


def _counted(count: int, one: str, many: str) -> str:
    return f", {count:,} {one if count == 1 else many}" if count else ""
