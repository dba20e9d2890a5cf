"""The dataset again in its own layout, with only the images that stay."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pixsift.errors import ConflictError, ForbiddenError
from pixsift.formats.annotations.lookup import Images
from pixsift.formats.annotations.record import Annotations
from pixsift.formats.annotations.text import BrokenFileError, read_bytes
from pixsift.formats.real_paths import is_inside

if TYPE_CHECKING:
    from pixsift.formats.sinks import Sink


def write_dataset(
    sink: "Sink",
    root: Path,
    annotations: Annotations,
    kept: Iterable[str],
    allowed: Sequence[Path] | None = None,
) -> None:
    """Place the `kept` images and their companions, and rewrite the files that list images.

    Annotations without an image are left out, and so is a document that the scan could not
    read. With `allowed`, a document that has become a link to elsewhere is refused.
    """
    paths = set(kept)
    sink.place(root, sorted(paths | annotations.companions_of(paths)))
    images, stays = Images(annotations.paths), [path in paths for path in annotations.paths]
    for path in annotations.documents:
        if allowed is not None and not is_inside(root / path, allowed):
            raise ForbiddenError(f"{root / path} leads outside the allowed folders. Scan again.")
        sink.write(path, _rewritten(root, path, annotations.documents, images, stays))


def _rewritten(
    root: Path, path: str, documents: dict[str, str], images: Images, stays: list[bool]
) -> Iterator[bytes]:
    from pixsift.formats.annotations import coco, lists, split_lists, yolo_config

    try:
        match kind := documents[path]:
            case "coco":
                yield from coco.rewrite(root, path, images, stays)
            case "list":
                yield from lists.rewrite(root, path, images, stays)
            case "split list" | "yolo list":
                yield from split_lists.rewrite(root, path, images, stays, kind == "yolo list")
            case "yolo config":
                yield from yolo_config.rewrite(root, path, images.folders.union(documents))
            case _:
                yield read_bytes(root, path)
    except BrokenFileError as error:
        raise ConflictError(f"Cannot export {error.message(path)} Then scan again.") from error
