"""The job that gives each new or changed video a row for every frame to be taken from it."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pixsift.db import images
from pixsift.db.images import FIRST_FRAME, ImageRow, pieces
from pixsift.db.jobs import NewJob
from pixsift.decoding import video
from pixsift.decoding.isolation import Decoder, open_decoder
from pixsift.jobs.payloads import ListFrames
from pixsift.jobs.work import Work
from pixsift.pipeline.reading import LIMITS, Change, change_for, noting_trouble, set_content
from pixsift.sources.hashes import file_hash, is_from
from pixsift.sources.source import SourceFile

# The block whose version says how a job's videos were cut.
CUT = "cut"
# About a second of opening and hashing.
JOB_VIDEOS, JOB_BYTES = 16, 2**29


def jobs_for(work: Work, limits: str) -> list[NewJob]:
    """For the videos that have not been cut at this scan's rate."""
    with work.workspace.database.read() as connection:
        current = work.blocks(connection, "batch").parts_with(
            {CUT: _version(work)}, {LIMITS: limits}
        )
        rows = images.videos(connection, work.dataset.id)
    waiting = [row for row in rows if row.batch not in current]
    return [ListFrames(ids).job(len(ids)) for ids in _grouped(waiting)]


def list_frames(work: Work) -> None:
    with work.workspace.database.read() as connection:
        rows = images.with_ids(connection, work.payload(ListFrames).videos)
    changes = [change_for(work, row) for row in rows]
    with open_decoder(work.workspace.settings, separate=work.job.deaths > 0) as decoder:
        for row, change in zip(rows, changes, strict=True):
            times = _times(work, decoder, row, change)
            _set_frames(work, row, change["content_hash"], times)
    versions = {CUT: _version(work)}
    if any(change["error"] for change in changes):
        versions[LIMITS] = work.scan.facts.limits
    with work.finish() as connection:
        empty = dict.fromkeys(versions, np.zeros(0))
        work.blocks(connection, "batch").save(work.job.id, empty, versions)
        images.change(connection, changes)


def _version(work: Work) -> str:
    return f"{video.VERSION}/{float(work.options.frame_rate)}"


def _grouped(rows: Sequence[ImageRow]) -> Iterator[list[int]]:
    ids, held = [], 0
    for row in rows:
        ids.append(row.id)
        held += row.size
        if len(ids) == JOB_VIDEOS or held >= JOB_BYTES or row is rows[-1]:
            yield ids
            ids, held = [], 0


def _times(work: Work, decoder: Decoder, row: ImageRow, change: Change) -> list[int]:
    """When each slot starts. A video that cannot be read has none, and its change says why."""
    source, path = work.dataset.source, os.fsdecode(row.path)
    with noting_trouble(work, path, change):
        duration = decoder.duration_ms(SourceFile(source, path))
        set_content(work, row, change, file_hash(source, path))
        return video.slot_starts(duration, work.options.frame_rate)
    return []


def _set_frames(work: Work, row: ImageRow, content: bytes | None, times: list[int]) -> None:
    """Frames that are no longer wanted go missing, and keep their measurements for another day."""
    with work.workspace.database.read() as connection:
        known = images.frames_of(connection, work.dataset.id, row.path)
    wanted = {FIRST_FRAME + time for time in times}
    shared: dict[str, Any] = {"size": row.size // max(1, len(times)), "is_link": row.is_link}
    changes = (
        shared
        | {
            "image_id": frame.id,
            "missing": frame.frame not in wanted,
            "batch": frame.batch if is_from(frame.content_hash, content) else None,
        }
        for frame in known
    )
    for piece in pieces(changes):
        with work.write_one_of_many() as connection:
            images.change(connection, piece)
    new = sorted(wanted - {frame.frame for frame in known})
    for piece in pieces(shared | {"path": row.path, "mtime_ns": 0, "frame": n} for n in new):
        with work.write_one_of_many() as connection:
            images.add(connection, work.dataset.id, piece)
