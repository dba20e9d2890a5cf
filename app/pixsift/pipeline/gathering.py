"""The job after the last batch: line up the measured images for the whole-set steps."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pixsift.analysis.corpus import required
from pixsift.arrays import Array, Columns, rows_among
from pixsift.db import images, scans
from pixsift.db.images import FIRST_FRAME, ImageRow
from pixsift.db.jobs import NewJob
from pixsift.decoding.depth import common_white
from pixsift.errors import InvalidInputError
from pixsift.jobs.payloads import Gather, Plan
from pixsift.jobs.work import Work
from pixsift.pipeline import content_history, labelling
from pixsift.pipeline.corpus import StoredColumns, corpus_options
from pixsift.pipeline.measuring import batch_jobs
from pixsift.pipeline.steps import STEPS, column_versions
from pixsift.review.results import OTHER_CONTENT_SPANS, join_texts, split_texts
from pixsift.sources.hashes import next_is_same_video, time_of
from pixsift.sources.source import MOST_HOPS, Source

HASH_BYTES = 32


def gather(work: Work) -> None:
    job = work.payload(Gather)
    work.dataset.source.require_present()
    with work.workspace.database.read() as connection:
        known = images.by_path(connection, work.dataset.id)
        pieces = [_columns_of(rows) for rows in _images(known, job.ids)]
    columns = _lined_up({name: np.concatenate([p[name] for p in pieces]) for name in pieces[0]})
    if not len(columns["image.id"]):
        raise InvalidInputError(f"The images in {work.dataset.root} have gone. Scan it again.")
    corpus = StoredColumns(work, columns)
    if again := _at_wrong_level(corpus):
        work.hand_over([*again, job.job(waits=True)], "Measuring deep images")
        return
    columns["image.is_link"] = _removable_links(work.dataset.source, columns)
    columns["previous_row"] = _previous_rows(work, corpus)
    columns |= labelling.gathered(work, columns)
    work.save_whole("stage", 0, columns)
    stamps, last = _step_stamps(work, columns), work.published_facts().step_stamps
    reused = [name for name, stamp in stamps.items() if last.get(name) == stamp]
    with work.finish([Plan(0).job()]) as connection:
        facts = replace(work.scan.facts, step_stamps=stamps, reused=reused)
        scans.set_notes(connection, work.scan.id, facts)


def _images(known: Iterable[list[ImageRow]], ids: list[int] | None) -> Iterator[list[ImageRow]]:
    """Where a video has no frame in a slot, that slot and the next give the same one."""
    chosen, last = set(ids or ()), None
    for piece in known:
        rows = []
        for row in piece:
            if not row.is_image or (chosen and row.id not in chosen):
                continue
            if row.frame >= FIRST_FRAME:
                if last == (row.path, row.content_hash):
                    continue
                last = (row.path, row.content_hash)
            rows.append(row)
        yield rows


def _frame_ms(row: ImageRow) -> int:
    return time_of(row.content_hash) if row.frame >= FIRST_FRAME and row.content_hash else -1


def _columns_of(rows: list[ImageRow]) -> Columns:
    readable = [row for row in rows if row.error is None]
    hashes = b"".join(row.content_hash or b"" for row in readable)
    spans = [
        each for row in rows if row.earlier for each in content_history.other_content_spans(row)
    ]
    return {
        "image.id": np.array([row.id for row in rows], np.int64),
        "image.path": join_texts(row.path for row in rows),
        "image.size": np.array([row.size for row in rows], np.int64),
        "image.frame_ms": np.array([_frame_ms(row) for row in rows], np.int64),
        "image.is_link": np.array([row.is_link for row in rows], bool),
        "image.changed_in_scan": np.array(
            [content_history.first_found(row) for row in rows], np.int64
        ),
        OTHER_CONTENT_SPANS: np.array(spans, np.int64).reshape(-1, 3),
        "image.error": join_texts(os.fsencode(row.error) for row in rows if row.error is not None),
        "is_readable": np.array([row.error is None for row in rows], bool),
        "hash": np.frombuffer(hashes, f"S{HASH_BYTES}"),
    }


def _lined_up(found: Columns) -> Columns:
    """Columns for each image, and for the first image of each distinct content."""
    distinct, first, content_of = np.unique(found["hash"], return_index=True, return_inverse=True)
    content = np.full(len(found["image.id"]), -1, np.int32)
    content[found["is_readable"]] = content_of
    firsts = np.flatnonzero(found["is_readable"])[first]
    paths = found["image.path"].tobytes().split(b"\0")
    hashes = distinct.view(np.uint8).reshape(-1, HASH_BYTES)
    return {name: column for name, column in found.items() if name.startswith("image.")} | {
        "image.content": content,
        "content_hash": hashes,
        # Uniform, and the same for a picture wherever it is: 24 bits of its content hash.
        "random": np.asarray(hashes[:, -3:] @ np.array([2**16, 2**8, 1]) / 2**24, np.float32),
        "next_is_same_video": next_is_same_video(hashes),
        "image_id": found["image.id"][firsts],
        "size": found["image.size"][firsts],
        "path": join_texts(paths[row] for row in firsts.tolist()),
    }


def _removable_links(source: Source, columns: Columns) -> Array:
    """Where a picture is there only as links, those nearest to its file count as the file."""
    is_link, content = columns["image.is_link"].copy(), columns["image.content"] + 1
    links, copies = np.bincount(content, is_link)[content], np.bincount(content)[content]
    rows = np.flatnonzero((links == copies) & (copies > 1) & (content > 0))
    if len(rows):
        paths = split_texts(columns["image.path"])
        lengths = np.array([source.follow_links(paths[row])[0] for row in rows.tolist()])
        fewest = np.full(content.max() + 1, MOST_HOPS)
        np.minimum.at(fewest, content[rows], lengths)
        is_link[rows] = lengths > fewest[content[rows]]
    # A link that leads to none of the dataset's own files puts none of them at risk.
    if len(mixed := np.flatnonzero((links > 0) & (links < copies) & (content > 0)).tolist()):
        paths = split_texts(columns["image.path"])
        real = {row: source.follow_links(paths[row])[1] for row in mixed}
        files = {real[row] for row in mixed if not is_link[row]}
        is_link[mixed] &= np.array([real[row] in files for row in mixed])
    return is_link


def _at_wrong_level(corpus: StoredColumns) -> list[NewJob]:
    """Deep images are shown on the range of the whole set, which is only known now."""
    if not corpus.size:
        return []
    wanted = common_white(required(corpus, "own_white"))
    rows = np.flatnonzero(wanted != required(corpus, "white"))
    ids, sizes = (required(corpus, name)[rows].tolist() for name in ("image_id", "size"))
    return list(batch_jobs(ids, sizes, wanted[rows].tolist()))


def _previous_rows(work: Work, corpus: StoredColumns) -> Array:
    """Each content's row in the last results, or -1. At another white level it is new."""
    with work.workspace.database.read() as connection:
        hashes, whites = (work.published(connection, name) for name in ("content_hash", "white"))
    if hashes is None or whites is None or not (len(hashes) and corpus.size):
        return np.full(corpus.size, -1, np.int32)
    rows = rows_among(required(corpus, "content_hash"), hashes)
    return np.where(whites[rows] == required(corpus, "white"), rows, -1).astype(np.int32)


def _step_stamps(work: Work, gathered: Columns) -> dict[str, str]:
    """For each whole-set step, a digest of all that its outputs depend on."""
    made_by, options = column_versions(work.scan.facts.model), corpus_options(work)
    contents, stamps = hashlib.sha256(gathered["content_hash"].tobytes()), {}
    for step in STEPS:
        digest = contents.copy()
        chosen = [getattr(options, name) for name in step.options]
        digest.update(repr((step.version, step.outputs, chosen)).encode())
        for name in step.inputs:
            given = gathered[name].tobytes() if name in gathered else made_by.get(name, "").encode()
            digest.update(b"%d:%b" % (len(given), given))
        stamps[step.name] = digest.hexdigest()
        made_by |= dict.fromkeys(step.outputs, stamps[step.name])
    return stamps
