"""The thumbnail cache. A thumbnail is named by its file's content, so it is never out of date."""

import uuid
from contextlib import suppress
from pathlib import Path

from pixsift.decoding import images, video
from pixsift.decoding.previews import thumbnail
from pixsift.picture import Picture
from pixsift.workspace import Workspace

# Another reader may show the same file otherwise.
READER = f"{images.VERSION}.{video.VERSION}"


def place(workspace: Workspace, dataset_id: int, content_hash: bytes, white: float) -> Path:
    name = content_hash.hex()
    return workspace.thumbnails_of(dataset_id) / name[:2] / f"{name[2:32]}-{white:g}-{READER}.jpg"


def make(path: Path, picture: Picture) -> bytes:
    data = thumbnail(picture)
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError:
        # Only a cache: on a full disk the thumbnail is made again next time.
        with suppress(OSError):
            partial.unlink()
    return data
