"""The dataset again in its own layout, minus the images that are left out and what is theirs."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from pixsift.annotations.companions import owners_of
from pixsift.annotations.lookup import SERVED, Finder, Images, relative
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


class Edit(NamedTuple):
    """What an entry is to say: the names that change, its split, and its old and new class."""

    names: dict[str, str]
    split: int = 0
    label: tuple[str, str] | None = None


@dataclass(frozen=True)
class Contents:
    """What an export takes of a dataset. All that is `unscanned` is left out too."""

    source: Source
    annotations: Annotations
    images: Images
    listing: Listing
    files: list[str]  # that are taken as they are
    documents: list[str]  # that are rewritten
    left_out: Set[str]
    unscanned: Images


@dataclass
class Document:
    """A file about many images, as it is rewritten. In the export it lies at `target`."""

    contents: Contents
    path: str
    target: str
    may_move: ClassVar[bool] = False

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.contents.images, self.path)

    @property
    def label_column(self) -> str | None:
        return None

    @property
    def needs_split_column(self) -> bool:
        return False

    def read(self) -> bytes:
        return read_bytes(self.contents.source, self.path)

    def edit(self, names: Sequence[str], written: Sequence[str] = ()) -> Edit | None:
        """For the entry that has these names, or None if it goes.

        They are `written` otherwise where it took other cells to tell which file is meant.
        """
        files = list(map(self.finder.file, names))
        if any(map(self._goes, names, files)):
            return None
        pairs = zip(written or names, files, strict=True)
        return Edit({n: relative(f, self.target) for n, f in pairs if f and is_foreign(n, f)})

    def file_at(self, name: str) -> str | None:
        """Where the image or mask of this name lies in the export."""
        return self.finder.file(name)

    def split_cells(self, title: str, values: Iterable[str]) -> Callable[[str, int], str]:
        """Gives what a column with these values is to say for a split, in place of a value."""
        return lambda value, split: value

    def split_places(self, places: Collection[str]) -> dict[int, list[str]] | None:
        """If splits are new: by split, the folders or lists that take the place of these."""
        return None

    def _goes(self, name: str, file: str | None) -> bool:
        """A name that means no image at all was not left out, so it stays."""
        if file is None and self.contents.unscanned.paths:
            return Finder(self.contents.unscanned, self.path).find(name) is not None
        return file in self.contents.left_out


def is_foreign(name: str, file: str) -> bool:
    """An absolute path, but for /images/a.jpg, whose readers put the dataset's folder in front.

    Label Studio's addresses are no paths, and it needs them to show the images.
    """
    is_path = ABSOLUTE.match(name) and not SERVED.match(name)
    return bool(is_path) and not f"/{file}".endswith(name.replace("\\", "/"))


def contents_of(
    source: Source,
    annotations: Annotations,
    kept: Iterable[str],
    allowed: Allowed = None,
    exclude: Sequence[str] = (),
) -> Contents:
    """`exclude` are the scan's patterns. An image that was not scanned counts as left out.

    With `allowed`, a document that has become a link to elsewhere is refused.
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
    for path in documents:
        if not source.is_within(path, allowed):
            raise ForbiddenError(f"{source}/{path} leads outside the allowed folders. Scan again.")
    files = sorted((paths | own | others | set(annotations.masks)) - left_out - set(documents))
    return Contents(source, annotations, images, listing, files, documents, left_out, unscanned)


def write_dataset(
    sink: "Sink",
    source: Source,
    annotations: Annotations,
    kept: Iterable[str],
    allowed: Allowed = None,
    exclude: Sequence[str] = (),
) -> None:
    """Place the `kept` images and every other file, and rewrite those that list images."""
    contents = contents_of(source, annotations, kept, allowed, exclude)
    sink.place(source, contents.files)
    for path in contents.documents:
        sink.write(path, rewritten([Document(contents, path, path)]))


def rewritten(documents: Sequence[Document]) -> Iterator[bytes]:
    """The first with the entries that it keeps, and then with those that the others keep."""
    first = documents[0]
    module, function = REWRITERS[first.contents.annotations.documents[first.path]]
    try:
        yield from getattr(import_module(f"{__package__}.{module}"), function)(*documents)
    except BrokenFileError as error:
        raise ConflictError(
            f"Cannot export {error.message(first.path)} Then scan again."
        ) from error


def _other_files(
    source: Source, listing: Listing, annotations: Annotations, unscanned: Images
) -> set[str]:
    """Without dead links, which have no times, nor the companions of images not scanned."""
    known = {*annotations.companion_paths, *annotations.documents}
    loose = [file for file in listing.others if file.path not in known]
    theirs = owners_of(source, loose, unscanned) if unscanned.paths else {}
    present = (f.path for f in listing.others if f.ctime_ns or not f.is_link)
    return {path for path in present if path not in theirs}
