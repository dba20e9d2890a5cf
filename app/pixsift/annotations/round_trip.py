"""A changed dataset, read as a scan would read it before any of it is written."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from pixsift.annotations.export import Contents
from pixsift.annotations.placement import Placement
from pixsift.annotations.recognition import read_annotations
from pixsift.annotations.types import Annotations, Choice
from pixsift.sources.extensions import MEDIA_EXTENSIONS, extension_of
from pixsift.sources.folders import ListedFile, Listing
from pixsift.sources.source import Allowed, Source, Version
from pixsift.splits import SPLITS


@dataclass(frozen=True)
class Rearranged:
    """By path in the export: the originals that lie there, and the files that are made.

    `targets` has the paths in the export of each placement's image and companions.
    """

    placed: dict[str, str]
    written: dict[str, bytes]
    targets: dict[Placement, dict[str, str]]


def first_difference(
    contents: Contents, export: Rearranged, choice: Choice, split_values: Mapping[str, str]
) -> str:
    """In words, or "" if each image has its split, and else is annotated as it was.

    Recognition goes by counts, which change. So it is enough that the export is read rightly
    once its format is named.
    """
    before = contents.annotations
    plain = replace(choice, splits={}, class_names={}, roles={})
    if choice.class_names or choice.roles:  # Corrections change no file, so they are not exported.
        listing = contents.listing
        pictured = replace(listing, files=sorted([*listing.files, *listing.videos]))
        before = read_annotations(contents.source, pictured, plain)
    named = replace(
        plain,
        format=None if before.format == "none" else before.format,
        folders_are_classes=before.folders_are_classes,
        splits={**choice.splits, **split_values},
    )
    source = _Moved(contents.source, export.written, export.placed, contents.listing)
    for each in (plain, named):
        after = read_annotations(source, source.list(), each)
        if not (difference := _difference(before, after, export)):
            return ""
    return difference


def _difference(before: Annotations, after: Annotations, export: Rearranged) -> str:
    moved = {new for files in export.targets.values() for new in files.values()}
    read = moved.intersection(after.companion_paths)
    for (path, split, label), files in export.targets.items():
        if (old := before.row(path)) is None:
            continue
        if (new := after.row(files[path])) is None:
            return f"{path} would be taken for a mask"
        if after.split[new] != split:
            return f"{path} would not be found in {SPLITS[split] or 'no split'}"
        if after.labels(new) != ([label] if label else before.labels(old)):
            return f"{path} would not have the label {label or 'that it has'}"
        if sorted(after.boxes(new)) != sorted(before.boxes(old)):
            return f"{path} would have other boxes"
        if not label and after.captions[new] != before.captions[old]:
            return f"{path} would have other captions"
        if read.intersection(after.companions(new)) != read.intersection(files.values()) - {
            files[path]
        }:
            return f"{path} would have other masks or label files"
    return ""


@dataclass(frozen=True, eq=False)
class EditedSource(Source):
    """The `original`, with these files in the place of its own or beside them."""

    original: Source
    files: Mapping[str, bytes]

    def __str__(self) -> str:
        return str(self.original)

    def list(
        self, allowed: Allowed = None, include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> Listing:
        listing = self.original.list(allowed, include, exclude)
        others = {file.path: file for file in listing.others}
        others |= {p: ListedFile(p, len(data), 0, False) for p, data in self.files.items()}
        return replace(listing, others=sorted(others.values()))

    def version(self, path: str) -> Version:
        return self.original.version(self._original_path(path))

    def require_present(self) -> None:
        self.original.require_present()

    def is_member(self, path: str) -> bool:
        return path not in self.files and self.original.is_member(self._original_path(path))

    def local_path(self, path: str = "") -> Path | None:
        return None if path in self.files else self.original.local_path(self._original_path(path))

    def _open(self, path: str) -> tuple[IO[bytes], int]:
        if (data := self.files.get(path)) is None:
            return self.original._open(self._original_path(path))
        return io.BytesIO(data), len(data)

    def _original_path(self, path: str) -> str:
        return path


@dataclass(frozen=True, eq=False)
class _Moved(EditedSource):
    """It has only the `placed` originals. Videos are listed as images, as a scan has them read."""

    placed: Mapping[str, str]
    listing: Listing

    def list(
        self, allowed: Allowed = None, include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> Listing:
        old = self.listing
        sizes = {file.path: file.size for file in (*old.files, *old.videos, *old.others)}
        found = {new: sizes.get(path, 0) for new, path in self.placed.items()}
        found |= {path: len(data) for path, data in self.files.items()}
        listing = Listing([], {}, [])
        for path, size in sorted(found.items()):
            files = listing.files if extension_of(path) in MEDIA_EXTENSIONS else listing.others
            files.append(ListedFile(path, size, 0, False))
        return listing

    def _original_path(self, path: str) -> str:
        return self.placed.get(path, path)
