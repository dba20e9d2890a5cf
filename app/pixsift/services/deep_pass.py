"""A pass of a larger model over a scan's results: its predicted time, its start, its state."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread
from typing import Literal

import numpy as np
from sqlalchemy import Connection

from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.db import datasets, scans, workers
from pixsift.db.database import OutageError
from pixsift.db.datasets import Dataset
from pixsift.db.scans import Kind, Scan
from pixsift.errors import PixsiftError
from pixsift.jobs import tasks
from pixsift.jobs.scans import roots_option
from pixsift.review.judged_boxes import crops_of
from pixsift.review.layers import Findings
from pixsift.review.results import Results, Rows
from pixsift.services.roots import DataRoots
from pixsift.settings import usable_cores
from pixsift.sources.source import Allowed
from pixsift.workspace import Workspace
from pixsift.workspace.vectors import BOXES, Pass, still_to_embed

PassKind = Literal["deep", "phrase"]

# One core reads and decodes about this much in a second, and judges about this many images.
BYTES_A_SECOND, JUDGED_A_SECOND = 60e6, 2000
# Loading the model and fitting the classifier.
STARTING_SECONDS = 3
# A pass over fewer images says little about the next one's pace.
TIMED_FROM = 500
WATCH_SECONDS = 1.0
LOADING = "Loading the model"
# The time for a box, in that for an image.
BOX_COST = MODELS[BOXES].gigaflops / MODELS["deep"].gigaflops


@dataclass(frozen=True)
class PassState:
    """`images` are the distinct ones still to embed, and `seconds` the time that a pass would take.

    Both are None while one runs. `megabytes` are those of a model that has yet to be fetched.
    """

    task: Scan | None
    is_current: bool
    images: int | None
    seconds: float | None
    megabytes: int
    findings: Findings | None
    boxes: int = 0  # still to embed


def pass_state(
    workspace: Workspace, dataset_id: int, kind: PassKind = "deep", processes: int = 0
) -> PassState:
    """The prediction is for the connected workers, unless `processes` says how many there are."""
    results, model = workspace.snapshot(dataset_id).results, MODELS[kind]
    state, findings = tasks.task_state(workspace, dataset_id, kind), results.layers.findings
    if state.latest and state.latest.status == "running":
        return PassState(state.latest, False, None, None, 0, findings)
    last = state.finished.noted(Pass) if state.finished else Pass()
    with workspace.database.read() as connection:
        lacking = still_to_embed(connection, dataset_id, results, kind)
        boxes = boxes_to_embed(connection, dataset_id, results, kind)
    if not needs_model(results, kind):
        lacking = lacking[:0]
    rows = results.first_row_of_content[lacking]
    seconds = predicted_seconds(workspace, dataset_id, results, kind, rows, boxes, processes)
    megabytes = 0 if model.is_fetched or not len(lacking) else model.weights.megabytes
    is_current = not (len(lacking) or len(boxes)) and (
        kind != "deep" or bool(findings and (findings.vectors or last.seconds))
    )
    return PassState(
        state.latest, is_current, len(lacking), seconds, megabytes, findings, len(boxes)
    )


def boxes_to_embed(connection: Connection, dataset_id: int, results: Results, kind: str) -> Rows:
    """A box for each crop that has no vector yet, in order of image."""
    if kind != "deep" or not (results.boxes.size and needs_model(results, kind)):
        return np.zeros(0, np.intp)
    lacking = still_to_embed(connection, dataset_id, results, BOXES)
    return np.sort(crops_of(results).first[lacking]) if len(lacking) else lacking


def predicted_seconds(
    workspace: Workspace,
    dataset_id: int,
    results: Results,
    kind: Kind,
    rows: Rows,
    boxes: Rows,
    processes: int = 0,
) -> float:
    """At the pace of the dataset's last pass, or else at that of this machine."""
    with workspace.database.read() as connection:
        done = scans.latest(connection, dataset_id, kind, "done")
        processes = processes or sum(w.processes for w in workers.connected(connection, dataset_id))
    if not workspace.settings.broker_url:
        processes = min(processes, usable_cores())
    last, seconds = (
        done.noted(Pass) if done else Pass(),
        STARTING_SECONDS + (results.size + results.boxes.size) / JUDGED_A_SECOND,
    )
    if not (images := len(rows) + BOX_COST * len(boxes)):
        return seconds
    if last.seconds and last.images >= TIMED_FROM:
        return seconds + images * last.seconds / last.images
    rows = np.append(rows, np.unique(results.boxes.row[boxes]))
    reading = results.arrays["image.size"][rows[results.frame_ms[rows] < 0]].sum() / BYTES_A_SECOND
    return seconds + float(images * MODELS[kind].seconds_an_image + reading) / max(processes, 1)


def missing_model(workspace: Workspace, dataset_id: int) -> str | None:
    """Why the last deep pass could not get its model, if that is how it ended."""
    task = tasks.task_state(workspace, dataset_id, "deep").latest
    return task.error if task and (task.status, task.step) == ("failed", LOADING) else None


def needs_model(results: Results, kind: str) -> bool:
    return kind != "deep" or "vectors" not in results.layers.imports


def start_pass(
    workspace: Workspace,
    dataset_id: int,
    kind: PassKind = "deep",
    allowed: Allowed = None,
    *,
    embed: bool = True,
    within: int | None = None,
) -> Scan:
    """One that is under way goes on. Without `embed`, it only judges by what is stored.

    With `within`, it gives up on newer results that would take more seconds than that.
    """
    workspace.snapshot(dataset_id)
    latest = tasks.task_state(workspace, dataset_id, kind).latest
    if latest and latest.status == "running" and (latest.options["embed"] or not embed):
        return latest
    options = roots_option(allowed) | {"embed": embed, "within": within}
    return tasks.start_task(workspace, dataset_id, kind, LOADING, options)


@contextmanager
def short_passes_started(workspace: Workspace, roots: DataRoots) -> Iterator[None]:
    """For a server: after the last scan, and after each that ends from now on."""
    stop = Event()

    def watch() -> None:
        seen = None
        while not stop.wait(WATCH_SECONDS):
            try:
                with suppress(OutageError):
                    seen = _start_new(workspace, roots, seen)
            except Exception:
                logging.getLogger(__name__).exception("Deep passes now start only when asked for.")
                return

    thread = Thread(target=watch, daemon=True)
    if workspace.settings.deep_seconds:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        if thread.is_alive():
            thread.join()


def start_if_short(workspace: Workspace, roots: DataRoots, dataset: Dataset) -> None:
    """Once for a scan's results, so that a pass which a person cancelled stays so."""
    limit, results = workspace.settings.deep_seconds, workspace.snapshot(dataset.id).results
    with workspace.database.read() as connection:
        latest = scans.latest(connection, dataset.id, "deep")
    if (latest and latest.id > results.scan_id) or results.facts.sample:
        return
    allowed, state = roots.for_dataset(dataset), pass_state(workspace, dataset.id)
    wanted = dataset.options.get("embeddings", True) or state.images == state.boxes == 0
    if wanted and results.content_count and (state.seconds or 0) <= limit:
        start_pass(workspace, dataset.id, "deep", allowed, within=limit)
    elif results.layers.can_judge:
        start_pass(workspace, dataset.id, "deep", allowed, embed=False)


def _start_new(workspace: Workspace, roots: DataRoots, seen: set[int] | None) -> set[int]:
    with workspace.database.read() as connection:
        found = {
            d.results_scan_id: d for d in datasets.newest_first(connection) if d.results_scan_id
        }
    for scan_id in sorted(found)[-1:] if seen is None else found.keys() - seen:
        # The dataset may be gone by now, or lie outside what this server may read.
        with suppress(PixsiftError):
            start_if_short(workspace, roots, found[scan_id])
    return set(found)
