"""Reading one image for a job, and noting what that shows of its row."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pixsift.db import images
from pixsift.db.images import FIRST_FRAME, ImageRow
from pixsift.decoding import damage
from pixsift.decoding.images import ImageFile
from pixsift.decoding.isolation import Decoder, DecoderLostError
from pixsift.errors import UnreadableImageError
from pixsift.jobs.work import Work
from pixsift.picture import WORKING_SIDE
from pixsift.pipeline import content_history
from pixsift.services.pictures import save_thumbnail, thumbnail_path
from pixsift.sources.hashes import content_hash, frame_hash
from pixsift.sources.source import Source, SourceFile

Change = dict[str, Any]

# A file of this size costs over ten times as much to decode again as its thumbnail does to save.
THUMBNAIL_FROM_BYTES = 400_000
FRAME_FORMAT = "VIDEO"
# A batch with an unreadable file has this empty block, whose version is the decoder's limits.
# Under other limits the file may be readable, so the batch is then measured again.
LIMITS = "limits"


def change_for(work: Work, row: ImageRow) -> Change:
    return {
        "image_id": row.id,
        "batch": work.job.id,
        "error": None,
        "missing": False,
        "size": row.size,
        "content_hash": row.content_hash,
        "changed_in_scan": row.changed_in_scan,
        "earlier": row.earlier,
    }


def set_content(work: Work, row: ImageRow, change: Change, found: bytes) -> None:
    change["content_hash"] = found
    if row.content_hash not in (None, found):
        change |= {"changed_in_scan": work.scan.id, "earlier": content_history.with_present(row)}


@contextmanager
def noting_trouble(work: Work, path: str, change: Change) -> Iterator[None]:
    """Why the file cannot be read goes into its change, and no further."""
    try:
        yield
    except UnreadableImageError as error:
        change["error"] = str(error)
    except OSError as error:
        work.leave_to_others(path, error)
        change |= _not_opened(work.dataset.source, path, error)


@dataclass
class Reader:
    """One job's. A video that has crashed or hung the decoder is not tried for its other frames.

    A file that is identical to an earlier one is not decoded: `twins` gives that one's id.
    """

    work: Work
    decoder: Decoder
    twins: dict[int, int] = field(default_factory=dict)
    _decoded: dict[bytes, int] = field(default_factory=dict)
    _videos: dict[bytes, bytes] = field(default_factory=dict)
    _lost: dict[bytes, DecoderLostError] = field(default_factory=dict)

    def read(self, row: ImageRow, white: float | None, change: Change) -> ImageFile | None:
        path = os.fsdecode(row.path)
        with noting_trouble(self.work, path, change):
            if row.frame >= FIRST_FRAME:
                return self._frame(row, path, change)
            return self._still(row, path, white, change)
        return None

    def _still(
        self, row: ImageRow, path: str, white: float | None, change: Change
    ) -> ImageFile | None:
        data = self.work.dataset.source.read(path)
        set_content(self.work, row, change, content := content_hash(data))
        change["size"] = len(data)
        if content in self._decoded:
            self.twins[row.id] = self._decoded[content]
            return None
        decode = partial(self.decoder.decode, path, longest=WORKING_SIDE, white=white)
        try:
            file = decode(data)
        except UnreadableImageError as error:
            raise UnreadableImageError(damage.diagnose(data, str(error), decode)) from None
        self._decoded[content] = row.id
        if len(data) >= THUMBNAIL_FROM_BYTES:
            self._save_thumbnail(file, change, white or file.white)
        return file

    def _frame(self, row: ImageRow, path: str, change: Change) -> ImageFile | None:
        video, time = self._video(row.path), row.frame - FIRST_FRAME
        # An unreadable frame is known by its slot, so that it is tried again if its video changes.
        change["content_hash"] = frame_hash(video, time)
        if row.path in self._lost:
            raise self._lost[row.path]
        try:
            found = self.decoder.frame_from(
                SourceFile(self.work.dataset.source, path), time, WORKING_SIDE
            )
        except DecoderLostError as error:
            self._lost[row.path] = error
            raise
        if found is None:
            change |= {"missing": True, "batch": None}
            return None
        set_content(self.work, row, change, frame_hash(video, found[0]))
        file = ImageFile(found[1], FRAME_FORMAT, 1, 0.0)
        self._save_thumbnail(file, change, 0.0)
        return file

    def _video(self, path: bytes) -> bytes:
        if path not in self._videos:
            with self.work.workspace.database.read() as connection:
                video = images.video_at(connection, self.work.dataset.id, path)
            assert video and video.content_hash, "frames are wanted only of a video that was cut"
            self._videos[path] = video.content_hash
        return self._videos[path]

    def _save_thumbnail(self, file: ImageFile, change: Change, white: float) -> None:
        workspace, dataset_id = self.work.workspace, self.work.dataset.id
        place = thumbnail_path(workspace, dataset_id, change["content_hash"], white)
        save_thumbnail(place, file.picture)


def _not_opened(source: Source, path: str, error: OSError) -> Change:
    """With no batch, the next scan tries again: a new permission leaves no trace on a file."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        return {"error": (error.strerror or "cannot be opened").lower(), "batch": None}
    if source.follow_links(path)[0]:
        return {"error": "a link to a file that does not exist", "batch": None}
    return {"missing": True, "batch": None}
