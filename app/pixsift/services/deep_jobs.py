"""The jobs of a pass: one that chooses the images, many that embed them, and one that judges."""

import os
import zlib
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.db import datasets, images, layers, scans
from pixsift.db.images import ImageRow
from pixsift.db.jobs import NewJob
from pixsift.decoding.isolation import Decoder, open_decoder
from pixsift.errors import UnreadableImageError
from pixsift.jobs import tasks
from pixsift.jobs.payloads import Embed
from pixsift.jobs.scans import stop
from pixsift.jobs.work import Work
from pixsift.picture import Picture
from pixsift.review.results import Results, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.services.deep_pass import needs_model, predicted_seconds
from pixsift.services.pictures import scanned_picture
from pixsift.workspace.vectors import HASHES, Pass, embedded, save_vectors, version_of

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
    job, name = work.payload(Embed), work.scan.kind
    whites = dict(zip(job.ids, job.whites, strict=True))
    with work.workspace.database.read() as connection:
        files = images.with_ids(connection, job.ids)
    embedder, hashes, vectors = MODELS[name].embedder(), [], []
    with open_decoder(work.workspace.settings, separate=work.job.deaths > 0) as decoder:
        for file in files:
            if file.content_hash and (picture := _picture(work, file, whites[file.id], decoder)):
                hashes.append(np.frombuffer(file.content_hash, np.uint8))
                vectors.append(embedder.embed([picture])["embedding"][0])
    with work.finish() as connection:
        if hashes:
            blocks = work.blocks(connection, "vectors")
            save_vectors(blocks, name, work.job.id, np.stack(hashes), np.stack(vectors))


def _inputs(results: Results) -> tuple[int, str]:
    names = (layers.IMPORT + "vectors", layers.IMPORT + "probabilities")
    stamps = [each for each in results.layers.stamp if each[0] in names]
    return results.scan_id, f"{zlib.crc32(repr(stamps).encode()):x}"


def _plan(work: Work, results: Results, is_first: bool) -> None:
    name, rows = work.scan.kind, np.zeros(0, np.intp)
    if work.scan.options["embed"] and needs_model(results, name):
        with work.workspace.database.read() as connection:
            rows = results.first_row_of_content[
                ~embedded(connection, work.dataset.id, results, name)
            ]
    if len(rows):
        # Fetched and built by one worker, before the others ask for it.
        MODELS[name].embedder()
    limit = work.scan.options["within"]
    if (
        limit
        and not is_first
        and predicted_seconds(work.workspace, work.dataset.id, results, name, rows) > limit
    ):
        with work.write() as connection:
            stop(connection, work.dataset, "cancelled", kind=name)
        return
    following = [*_batches(results, np.sort(rows)), NewJob(name, waits=True)]
    with work.finish(following, "Embedding images") as connection:
        work.blocks(connection, "vectors").delete_named([name, name + HASHES], version_of(name))
        scans.set_notes(connection, work.scan.id, Pass(*_inputs(results), len(rows)))


def _batches(results: Results, rows: Rows) -> list[NewJob]:
    size = min(max(len(rows) // JOBS_WANTED, FEWEST_IN_A_JOB), MOST_IN_A_JOB)
    parts = (rows[start : start + size] for start in range(0, len(rows), size))
    whites = results.column("white") if len(rows) else rows
    jobs = (
        Embed(results.ids[part].tolist(), whites[part].tolist()).job(len(part)) for part in parts
    )
    return [replace(job, yields=True) for job in jobs]


def _picture(work: Work, file: ImageRow, white: float, decoder: Decoder) -> Picture | None:
    """None for a file that has changed or gone since the scan."""
    path, database = os.fsdecode(file.path), work.workspace.database
    if file.error or not file.content_hash or not work.dataset.source.is_within(path, work.allowed):
        return None
    with suppress(UnreadableImageError):
        try:
            scanned = path, file.content_hash, white
            return scanned_picture(database, work.dataset, *scanned, DECODED_SIDE, decoder)
        except OSError as error:
            work.leave_to_others(path, error)
    return None


def _judge(work: Work, snapshot: Snapshot) -> bool:
    """False if the results or the imports changed meanwhile, so that nothing was saved."""
    from pixsift.services.judging import judge

    work.begin("Judging labels and topics")
    findings, columns = judge(work.workspace, work.dataset, snapshot, work.scan.options["embed"])
    with work.write() as connection:
        now = layers.laid_over(connection, work.dataset.id, snapshot.results)
        scan_id = datasets.get(connection, work.dataset.id).results_scan_id
        if is_same := (scan_id, _inputs(now)[1]) == _inputs(snapshot.results):
            layers.save_findings(connection, work.dataset.id, now.scan_id, findings, columns)
    return is_same
