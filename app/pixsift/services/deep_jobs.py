"""The jobs of a pass: one that chooses the images, many that embed them and their boxes,
and one that judges.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pixsift.analysis.boxes.crops import box_vector, crop_keys, decoded_side
from pixsift.analysis.boxes.identity import short_hashes
from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.arrays import Array
from pixsift.db import datasets, images, layers, scans
from pixsift.db.images import STILL, ImageRow
from pixsift.db.jobs import NewJob
from pixsift.decoding.isolation import Decoder, open_decoder
from pixsift.errors import UnreadableImageError
from pixsift.jobs import tasks
from pixsift.jobs.payloads import Embed
from pixsift.jobs.scans import stop
from pixsift.jobs.work import Work
from pixsift.picture import Picture
from pixsift.review.results import Results
from pixsift.review.snapshot import Snapshot
from pixsift.services.deep_pass import BOX_COST, boxes_to_embed, needs_model, predicted_seconds
from pixsift.services.pictures import scanned_picture
from pixsift.workspace.vectors import BOXES, HASHES, Pass, embedded, save_vectors, version_of

# A small set is shared out evenly, and a large one needs no more rows than this for its jobs.
JOBS_WANTED, FEWEST_IN_A_JOB, MOST_IN_A_JOB = 200, 16, 128
# A JPEG is decoded at no less than this along its longer side, so the shorter fills the model's.
DECODED_SIDE = 400


def advance(work: Work) -> None:
    """The first job and the last. It begins again if the results or the imports have changed."""
    with work.workspace.database.read() as connection:
        snapshot = tasks.snapshot_for(work, connection)
    notes, results = work.scan.noted(Pass), snapshot.results
    if (notes.results_scan, notes.imports) != _inputs(results):
        _plan(work, results, is_first=not notes.results_scan)
        return
    if work.scan.options["embed"] and needs_model(results, work.scan.kind):
        notes = replace(notes, seconds=work.scan.read_at - work.scan.step_started_at)
    if work.scan.kind == "deep" and not _judge(work, snapshot):
        work.hand_over([NewJob(work.scan.kind)])
    else:
        tasks.complete(work, notes)


def embed(work: Work) -> None:
    job = work.payload(Embed)
    with work.workspace.database.read() as connection:
        files = images.with_ids(connection, sorted(set(job.ids)))
    work.dataset.source.prefetch((f.path, f.size, f.inode or 0) for f in files if f.frame == STILL)
    with open_decoder(work.workspace.settings, separate=work.job.deaths > 0) as decoder:
        found = [pair for file in files for pair in _vectors(work, job, file, decoder)]
    with work.finish() as connection:
        if found:
            name, blocks = (
                BOXES if job.corners else work.scan.kind,
                work.blocks(connection, "vectors"),
            )
            hashes, vectors = map(np.stack, zip(*found, strict=True))
            save_vectors(blocks, name, work.job.id, hashes, vectors)


def _vectors(
    work: Work, job: Embed, file: ImageRow, decoder: Decoder
) -> Iterator[tuple[Array, Array]]:
    """The image's vector or those of its boxes, each after the hash that it is kept under."""
    own = [at for at, image_id in enumerate(job.ids) if image_id == file.id]
    corners = np.array([job.corners[at] for at in own], np.float32) if job.corners else None
    side = DECODED_SIDE if corners is None else max(DECODED_SIDE, decoded_side(corners))
    if not (
        file.content_hash and (picture := _picture(work, file, job.whites[own[0]], side, decoder))
    ):
        return
    content = np.frombuffer(file.content_hash, np.uint8)
    if corners is None:
        yield content, MODELS[work.scan.kind].embedder().embed([picture])["embedding"][0]
        return
    keys = crop_keys(short_hashes(content[None]).repeat(len(own)), corners)
    for key, box in zip(keys, corners, strict=True):
        yield key, box_vector(MODELS[BOXES].embedder(), picture, box)


def _inputs(results: Results) -> tuple[int, str]:
    names = (layers.IMPORT + "vectors", layers.IMPORT + "probabilities")
    stamps = [each for each in results.layers.stamp if each[0] in names]
    return results.scan_id, f"{zlib.crc32(repr(stamps).encode()):x}"


def _plan(work: Work, results: Results, is_first: bool) -> None:
    name, (rows, boxes) = work.scan.kind, np.zeros((2, 0), np.intp)
    if work.scan.options["embed"] and needs_model(results, name):
        with work.workspace.database.read() as connection:
            rows = results.first_row_of_content[
                ~embedded(connection, work.dataset.id, results, name)
            ]
            boxes = boxes_to_embed(connection, work.dataset.id, results, name)
    for model, needed in ((name, rows), (BOXES, boxes)):
        if len(needed):
            # Fetched and built by one worker, before the others ask for it.
            MODELS[model].embedder()
    limit = work.scan.options["within"]
    if (
        limit
        and not is_first
        and predicted_seconds(work.workspace, work.dataset.id, results, name, rows, boxes) > limit
    ):
        with work.write() as connection:
            stop(connection, work.dataset, "cancelled", kind=name)
        return
    corners = results.boxes.corners[boxes].clip(0, 1)
    following = [
        *_batches(results, np.sort(rows)),
        *_batches(results, results.boxes.row[boxes], corners),
    ]
    step = "Embedding images and boxes" if len(boxes) else "Embedding images"
    with work.finish([*following, NewJob(name, waits=True)], step) as connection:
        for model in (name, BOXES):
            outdated = [model, model + HASHES], version_of(model)
            work.blocks(connection, "vectors").delete_named(*outdated)
        count = len(rows) + round(BOX_COST * len(boxes))
        scans.set_notes(connection, work.scan.id, Pass(*_inputs(results), count))


def _batches(results: Results, rows: Array, corners: Array | None = None) -> Iterator[NewJob]:
    size = min(max(len(rows) // JOBS_WANTED, FEWEST_IN_A_JOB), MOST_IN_A_JOB)
    for part in (slice(start, start + size) for start in range(0, len(rows), size)):
        ids, whites = results.ids[rows[part]].tolist(), results.column("white")[rows[part]].tolist()
        job = Embed(ids, whites, None if corners is None else corners[part].tolist()).job(len(ids))
        yield replace(job, yields=True)


def _picture(
    work: Work, file: ImageRow, white: float, side: int, decoder: Decoder
) -> Picture | None:
    """None for a file that has changed or gone since the scan."""
    path, database = os.fsdecode(file.path), work.workspace.database
    if file.error or not file.content_hash or not work.dataset.source.is_within(path, work.allowed):
        return None
    with suppress(UnreadableImageError):
        try:
            scanned = path, file.content_hash, white
            return scanned_picture(database, work.dataset, *scanned, side, decoder)
        except OSError as error:
            work.leave_to_others(path, error)
    return None


def _judge(work: Work, snapshot: Snapshot) -> bool:
    """False if the results or the imports changed meanwhile, so that nothing was saved."""
    from pixsift.services.judging import judge, judge_boxes

    work.begin("Judging labels and topics")
    findings, columns = judge(work.workspace, work.dataset, snapshot, work.scan.options["embed"])
    why_not, of_boxes = judge_boxes(
        work.workspace, work.dataset, snapshot, work.scan.options["embed"]
    )
    findings, columns = replace(findings, boxes_not_run=why_not), columns | of_boxes
    with work.write() as connection:
        now = layers.laid_over(connection, work.dataset.id, snapshot.results)
        scan_id = datasets.get(connection, work.dataset.id).results_scan_id
        if is_same := (scan_id, _inputs(now)[1]) == _inputs(snapshot.results):
            layers.save_findings(connection, work.dataset.id, now.scan_id, findings, columns)
    return is_same
