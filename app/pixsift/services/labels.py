"""A dataset's annotations as its last scan read them."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any, cast

from pixsift.annotations import Annotations, Box, Choice, Format, read_annotations, upright_boxes
from pixsift.decoding.images import read_shape
from pixsift.jobs.scan_options import ScanOptions
from pixsift.review.layout import paired
from pixsift.review.results import ANNOTATIONS, Results
from pixsift.review.scan_facts import Folder, Layout
from pixsift.services.pictures import Pictures, as_scanned
from pixsift.sources.folders import Listing
from pixsift.sources.source import FolderSource
from pixsift.splits import SPLITS


@dataclass(frozen=True, kw_only=True)
class Recognised(Layout):
    """How the layout was read. An unannotated image counts only where others are annotated."""

    annotated: int
    unannotated: int
    splits: dict[str, int]


def recognised(results: Results) -> Recognised:
    annotated = int(results.annotated.sum())
    sizes = zip(SPLITS, results.split_sizes, strict=True)
    splits = {name: size for name, size in sizes if name and size}
    unannotated = results.size - annotated if annotated else 0
    layout = replace(
        results.facts.labels, classes=[*compress(results.classes, results.class_sizes)]
    )
    return Recognised(**vars(layout), annotated=annotated, unannotated=unannotated, splits=splits)


def choice_of(options: ScanOptions) -> Choice:
    return Choice(
        cast(Format | None, options.labels),
        options.folders_are_classes,
        options.label_column,
        options.splits,
        options.class_names,
        options.roles,
        options.trust_layout,
    )


def corrected(options: Mapping[str, Any], pattern: str, **said: str | None) -> ScanOptions:
    """A dataset's options with more said about one pattern, or with nothing: without it."""
    last, changes = ScanOptions(**options), dict(options)
    is_removal = all(value is None for value in said.values())
    for name, value in said.items():
        own = {
            key: old for key, old in getattr(last, name).items() if key != pattern or not is_removal
        }
        changes[name] = own if value is None else own | {pattern: value}
    return ScanOptions(**changes)


def example_rows(results: Results, folders: Iterable[Folder]) -> dict[str, int]:
    """By path, the image that shows each folder. For masks, it is the image of one."""
    paths = results.paths
    wanted = (p for each in folders for p in (each.example, *each.goes_with[:1]))
    places = {path: bisect_left(paths, path) for path in wanted}
    return {path: at for path, at in places.items() if paths[at : at + 1] == [path]}


def annotations_of(results: Results) -> Annotations:
    """Its rows are its own: find an image's with `row(path)`."""

    def load() -> Annotations:
        if not results.has(ANNOTATIONS):
            return read_annotations(FolderSource(Path()), Listing([], {}, []))
        return Annotations.from_bytes(results.arrays[ANNOTATIONS].tobytes())

    return results.remember(ANNOTATIONS, load)


def unlabelled_as(results: Results, row: int) -> str:
    """What annotates an image that has no label."""
    layout = results.facts.labels
    if layout.mask_count or layout.has_sidecars or layout.pair_count:
        annotations = annotations_of(results)
        if (place := annotations.row(results.paths[row])) is not None:
            if annotations.masks_of(place):
                return "a mask"
            if not annotations.annotated[place] and paired(results)[row]:
                return "one of a pair"
            if not annotations.annotated[place]:
                return "a caption or another file"
    return "background"


def boxes_of(pictures: Pictures, row: int) -> list[Box]:
    """An image's boxes on the picture as it is shown, which its file's header settles."""
    results, source = pictures.results, pictures.dataset.source
    if not (results.has_boxes and results.readable[row]):
        return []
    annotations, path = annotations_of(results), results.paths[row]
    if (place := annotations.row(path)) is None or not annotations.boxes(place):
        return []
    with as_scanned(source, path, pictures.allowed):
        return upright_boxes(annotations, place, read_shape(source.read(path)))
