"""Annotations as columns of a scan's results, so that no rule has to compare boxes."""

import json
import os
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import PurePath

import numpy as np

from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, group
from pixsift.analysis.duplicates.pair_warps import PairWarps
from pixsift.analysis.graphs import components
from pixsift.annotations import Annotations, labels_differ
from pixsift.annotations.text import ADDRESS
from pixsift.arrays import Array, Columns
from pixsift.errors import UnreadableImageError
from pixsift.review.layout import MENTION_COLUMNS, PAIR_COLUMNS
from pixsift.review.results import Rows, split_texts
from pixsift.sources.hashes import content_hash
from pixsift.sources.source import Source

# Boxes are compared with this many earlier ones in a group. Past that, they count as different.
RECENT_VARIANTS = 8
# What img2dataset notes about a download in each sample's JSON. It differs between any two copies.
DOWNLOAD_FIELDS = frozenset(
    {"url", "key", "status", "error_message", "exif", "md5", "sha256", "sha512"}
    | {"width", "height", "original_width", "original_height"}
)


def annotation_rows(annotations: Annotations, arrays: Columns) -> Rows:
    """For each image of the results, its row in the annotations, or -1."""
    places = {path: row for row, path in enumerate(annotations.paths)}
    return np.array([places.get(path, -1) for path in split_texts(arrays["image.path"])], np.intp)


def label_columns(annotations: Annotations, rows: Rows) -> Columns:
    """An image has a place in `label_row` and `label_id` for each of its labels.

    A dataset with neither annotations nor splits gets no columns.
    """
    if not any(
        map(np.any, (annotations.annotated, annotations.split, _with_sidecars(annotations)))
    ):
        return {}
    counts = _spread(np.diff(annotations.label_starts), rows, 0)
    owners = np.repeat(np.arange(len(rows), dtype=np.int32), counts)
    places_in_row = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    return {
        "image.split": _spread(annotations.split, rows, 0),
        "label_row": owners,
        "label_id": annotations.label_ids[annotations.label_starts[rows[owners]] + places_in_row],
    }


def variants(annotations: Annotations, rows: Rows, arrays: Columns, source: Source) -> Array:
    """A number that is the same for copies that are annotated alike, and -1 without annotations.

    Captions, masks and other sidecars count as annotations.
    """
    variant = _spread(np.where(annotations.annotated, _label_sets(annotations), -1), rows, -1)
    if len(annotations.box_classes):
        _tell_boxes_apart(variant, annotations, rows, arrays)
    if (with_sidecars := _with_sidecars(annotations)).any():
        variant[(variant < 0) & _spread(with_sidecars, rows, False)] = variant.max() + 1
        _tell_sidecars_apart(variant, annotations, rows, arrays, source)
    return variant


def link_columns(annotations: Annotations, rows: Rows) -> Columns:
    """Each image's partners, and the files that name it and cannot be rewritten."""
    if not (len(annotations.pairs) or len(annotations.mentions)):
        return {}
    own = _own_rows(annotations, rows)
    pairs = own[annotations.pairs]
    files, named = annotations.mentions.T
    is_here = (own[named] >= 0) | (named < 0)
    columns = (*pairs[(pairs >= 0).all(axis=1)].T, files[is_here], own[named[is_here]])
    names = (*PAIR_COLUMNS, *MENTION_COLUMNS)
    return dict(zip(names, map(np.ascontiguousarray, columns), strict=True))


def _spread(column: Array, rows: Rows, otherwise: int) -> Array:
    return np.append(column, np.array(otherwise, column.dtype))[rows]


def _own_rows(annotations: Annotations, rows: Rows) -> Array:
    """For each row of the annotations its image, with a -1 at the end for the row -1."""
    own = np.full(len(annotations.paths) + 1, -1, np.int32)
    own[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    return own


def _with_sidecars(annotations: Annotations) -> Array:
    """For each row, whether it has a caption, a mask, a partner or another file about it."""
    counts = np.append(0, np.cumsum(annotations.is_sidecar))
    found = (np.diff(counts[annotations.companion_starts]) > 0) | (annotations.captions > 0)
    found[annotations.pairs.ravel()] = True
    return np.asarray(found)


def _tell_sidecars_apart(
    variant: Array, annotations: Annotations, rows: Rows, arrays: Columns, source: Source
) -> None:
    """Copies with different captions, masks, partners or other sidecars are in conflict."""
    unused, targets = int(variant.max()) + 1, defaultdict(set)
    if len(pairs := annotations.pairs):
        content = np.hstack([arrays["image.content"], -1])[_own_rows(annotations, rows)]
        for first, partner in pairs[pairs[:, 0] != pairs[:, 1]].tolist():
            targets[first].add(content[partner])
    numbers: dict[object, int] = {}
    for image in chain.from_iterable(_possible_groups(arrays, variant)):
        row = rows[image]
        name = PurePath(annotations.paths[row]).name
        digests = frozenset(_digest(source, path, name) for path in annotations.sidecars(row))
        key = variant[image], annotations.captions[row], digests, frozenset(targets[row])
        variant[image] = numbers.setdefault(key, unused + len(numbers))


def _digest(source: Source, path: str, image_name: str) -> bytes:
    """Text is alike whatever its line ends, its web addresses and its image's name."""
    try:
        data = source.read(path)
    except (OSError, UnreadableImageError):
        return os.fsencode(path)
    if b'"original_width"' in data and b'"error_message"' in data:
        with suppress(ValueError, AttributeError, RecursionError):
            said = {k: v for k, v in json.loads(data).items() if k not in DOWNLOAD_FIELDS}
            data = json.dumps(said, sort_keys=True).encode()
    if b"\0" not in data:
        text = ADDRESS.sub("", os.fsdecode(data.removeprefix(BOM_UTF8))).replace(image_name, "")
        data = os.fsencode(" ".join(text.replace(f'"{PurePath(image_name).stem}"', '""').split()))
    return content_hash(data)


def _label_sets(annotations: Annotations) -> Array:
    """A number for each distinct set of labels, from the sum of a random 64 bits for each class."""
    bits = np.random.default_rng(0).integers(2**64, size=len(annotations.classes), dtype=np.uint64)
    sums = np.append(np.uint64(0), np.cumsum(bits[annotations.label_ids]))
    return np.unique(np.diff(sums[annotations.label_starts]), return_inverse=True)[1].astype("i4")


def _possible_groups(arrays: Columns, variant: Array) -> Iterable[list[int]]:
    """Annotated images of one variant that could be copies at any threshold."""
    content = arrays["image.content"]
    linked = components(len(arrays["content_hash"]), _pairs(arrays))
    images = np.flatnonzero((variant >= 0) & (content >= 0))
    component = linked[content[images]]
    shared = np.bincount(component)[component] > 1
    found = defaultdict(list)
    for image, number in zip(images[shared].tolist(), component[shared].tolist(), strict=True):
        found[number, variant[image]].append(image)
    return found.values()


def _pairs(arrays: Columns) -> Array:
    return np.array([arrays.get(name, ()) for name in ("pair_first", "pair_second")], np.intp)


def _tell_boxes_apart(
    variant: Array, annotations: Annotations, rows: Rows, arrays: Columns
) -> None:
    """Labels are compared anew, since a crop may have lost the only box of a class.

    Each duplicate group is settled first, from its anchor, so that no look-alike outside it parts
    its members. The anchors are then compared for the wider groups of a lower threshold.
    """
    unused, warps, content = int(variant.max()) + 1, PairWarps(arrays), arrays["image.content"]
    anchor = np.arange(len(arrays["content_hash"]))
    if "pair_first" in arrays:
        grouped = group(arrays, len(anchor), DEFAULT_STRENGTH).anchor
        anchor = np.where(grouped < 0, anchor, grouped)

    def are_alike(one: int, other: int) -> bool:
        warp = warps.between(content[one], content[other])
        return not labels_differ(annotations, rows[one], rows[other], warp)

    for images in _possible_groups(arrays, variant.clip(max=0)):
        groups = defaultdict(list)
        for image in sorted(images, key=lambda at: anchor[content[at]] != content[at]):
            groups[anchor[content[image]]].append(image)
        anchors = [own[0] for own in groups.values()]
        wider, usual = _first_alike(anchors, are_alike), variant[anchors[0]]
        for own in groups.values():
            for image, first in _first_alike(own, are_alike).items():
                model = wider.get(first, first)
                variant[image] = usual if model == anchors[0] else unused + model


def _first_alike(images: list[int], are_alike: Callable[[int, int], bool]) -> dict[int, int]:
    """For each image, an earlier one that is annotated alike, or else itself."""
    found, distinct = {images[0]: images[0]}, images[:1]
    for image in images[1:]:
        earlier = dict.fromkeys([images[0], *distinct[-RECENT_VARIANTS:]])
        found[image] = next((at for at in earlier if are_alike(image, at)), image)
        distinct += [image] * (found[image] == image)
    return found
