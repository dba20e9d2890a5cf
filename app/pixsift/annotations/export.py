"""The dataset again in its own layout, minus the images that are left out and what is theirs."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from pixsift.annotations.companions import owners_of
from pixsift.annotations.lookup import Finder, Images, relative
from pixsift.annotations.text import BrokenFileError, read_bytes
from pixsift.annotations.types import Annotations
from pixsift.errors import ConflictError, ForbiddenError
from pixsift.sources.folders import Listing
from pixsift.sources.source import Allowed, Source

if TYPE_CHECKING:
    from pixsift.output.sinks import Sink

# For each kind of document, the module and the function that rewrite it.
REWRITERS = {
    "coco": ("coco", "rewrite"),
    "cvat": ("cvat", "rewrite"),
    "list": ("lists", "rewrite"),
    "split list": ("split_lists", "rewrite"),
    "yolo list": ("split_lists", "rewrite_for_yolo"),
    "yolo config": ("yolo_config", "rewrite"),
}
ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")


@dataclass(frozen=True)
class Document:
    """`left_out` are the images and masks that go. All that is `unscanned` goes too."""

    source: Source
    path: str
    documents: Collection[str]
    images: Images
    left_out: Set[str]
    unscanned: Images

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.images, self.path)

    def read(self) -> bytes:
        return read_bytes(self.source, self.path)

    def goes(self, name: str) -> bool:
        """A name that means no image at all was not left out, so it stays."""
        if (file := self.finder.file(name)) is None and self.unscanned.paths:
            return Finder(self.unscanned, self.path).find(name) is not None
        return file in self.left_out

    def repointed(self, name: str) -> str | None:
        """The way from the file to an image that it names by an absolute path.

        /images/a.jpg stays as it is, since its readers put the dataset's folder in front.
        """
        if not ABSOLUTE.match(name) or (file := self.finder.file(name)) is None:
            return None
        is_from_top = f"/{file}".endswith(name.replace("\\", "/"))
        return None if is_from_top else relative(file, self.path)


def write_dataset(
    sink: "Sink",
    source: Source,
    annotations: Annotations,
    kept: Iterable[str],
    allowed: Allowed = None,
    exclude: Sequence[str] = (),
) -> None:
    """Place the `kept` images and every other file, and rewrite those that list images.

    `exclude` are the scan's patterns. An image that was not scanned counts as left out. With
    `allowed`, a document that has become a link to elsewhere is refused.
    """
    paths, images = set(kept), Images(annotations.paths, annotations.masks)
    whole = source.list(allowed)
    listed = (file.path for file in sorted([*whole.files, *whole.videos]))
    scanned = {*annotations.paths, *annotations.masks}
    unscanned = Images([path for path in listed if path not in scanned])
    own = annotations.companions_of(paths)
    left_out = {*annotations.paths, *annotations.companion_paths} - paths - own
    documents = [path for path, kind in annotations.documents.items() if kind in REWRITERS]
    listing = source.list(allowed, exclude=exclude) if exclude else whole
    others = _other_files(source, listing, annotations, unscanned)
    sink.place(
        source, sorted((paths | own | others | set(annotations.masks)) - left_out - set(documents))
    )
    for path in documents:
        if not source.is_within(path, allowed):
            raise ForbiddenError(f"{source}/{path} leads outside the allowed folders. Scan again.")
        document = Document(source, path, documents, images, left_out, unscanned)
        sink.write(path, _rewritten(document, annotations.documents[path]))


def _other_files(
    source: Source, listing: Listing, annotations: Annotations, unscanned: Images
) -> set[str]:
    """Without dead links, which have no times, nor the companions of images not scanned."""
    known = {*annotations.companion_paths, *annotations.documents}
    loose = [file for file in listing.others if file.path not in known]
    theirs = owners_of(source, loose, unscanned) if unscanned.paths else {}
    present = (f.path for f in listing.others if f.ctime_ns or not f.is_link)
    return {path for path in present if path not in theirs}


def _rewritten(document: Document, kind: str) -> Iterator[bytes]:
    module, function = REWRITERS[kind]
    try:
        yield from getattr(import_module(f"{__package__}.{module}"), function)(document)
    except BrokenFileError as error:
        raise ConflictError(
            f"Cannot export {error.message(document.path)} Then scan again."
        ) from error
