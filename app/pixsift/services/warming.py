"""Working out a dataset's first answers in the background, before anyone asks for them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from threading import Event, Thread

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.analysis.embeddings.vectors import load_faiss
from pixsift.analysis.metrics import METRICS
from pixsift.analysis.sampling import estimate_share
from pixsift.db import datasets
from pixsift.db.database import Database, OutageError
from pixsift.review import views
from pixsift.review.actions import DUPLICATES
from pixsift.review.classes import before_and_after
from pixsift.review.distributions import histogram, method_cuts
from pixsift.review.paths import paths_with, subfolders
from pixsift.review.ranking import worst_contents
from pixsift.review.resplit import USUAL_SHARES, Resplit, resplit
from pixsift.review.snapshot import Snapshot
from pixsift.review.source_groups import links_of
from pixsift.review.summary import summarise
from pixsift.workspace import heap
from pixsift.workspace.snapshots import Snapshots
from pixsift.workspace.vectors import still_to_embed

# How soon a server notices that a scan has finished, perhaps in another process.
WATCH_SECONDS = 1.0


@contextmanager
def kept_warm(database: Database, snapshots: Snapshots) -> Iterator[None]:
    """Load the dataset that was scanned last, now and after each scan, before anyone asks."""
    stop = Event()

    def watch() -> None:
        latest, trims = None, heap.trims_when_idle()
        while not stop.is_set():
            try:
                with suppress(OutageError):  # The next look may find the database back.
                    latest = _warm_latest(database, snapshots, latest, stop)
            except Exception:
                logging.getLogger(__name__).exception("Datasets now load only when first opened.")
                return
            snapshots.pager.release()
            next(trims)
            stop.wait(WATCH_SECONDS)

    thread = Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _warm_latest(
    database: Database, snapshots: Snapshots, warm_scan_id: int | None, stop: Event
) -> int | None:
    with database.read() as connection:
        found = datasets.newest_first(connection)
        latest = max(found, key=lambda dataset: dataset.results_scan_id or 0, default=None)
        if latest is None or latest.results_scan_id in (None, warm_scan_id):
            return warm_scan_id
        snapshot = snapshots.of(connection, latest)
    for _ in chain(_first_answers(snapshot), _passes(database, latest.id, snapshot)):
        if stop.is_set():
            break
        snapshots.pager.release()
    snapshot.results.page_out(snapshots.pager.moved)
    heap.trim()
    return latest.results_scan_id


def _first_answers(snapshot: Snapshot) -> Iterator[object]:
    """What is worked out once for a scan, in the order that a person comes to it."""
    yield summarise(snapshot)
    yield snapshot.results.paths
    if (boxes := snapshot.boxes).size:
        yield boxes.pixels, boxes.scanned.starts, boxes.rows_of(boxes.ids[:1]), snapshot.labelled
    ran = [name for name in CHECKS if snapshot.ran(name)]
    yield from (histogram(snapshot, name) for name in (*ran, DUPLICATES))
    yield from (worst_contents(snapshot.results, name) for name in ran)
    yield snapshot.groups.tiers, snapshot.groups.weakest, snapshot.groups.sizes
    yield views.image(snapshot, 0), snapshot.results.errors, before_and_after(snapshot, 0)
    yield snapshot.sources.sizes, links_of(snapshot.results)
    yield from (histogram(snapshot, name) for name in METRICS if snapshot.ran(name))
    yield subfolders(snapshot.results, "", 1), snapshot.results.row_of(snapshot.results.ids[0])
    yield paths_with(snapshot.results, "")
    yield from (method_cuts(snapshot, name) for name in ran)
    yield resplit(snapshot, Resplit(resplit=USUAL_SHARES), snapshot.verdict.stays)
    yield MODELS["deep"].seconds_an_image
    yield snapshot.lookups.has_vectors(snapshot.lookups.drawn_from.vectors), load_faiss()
    yield estimate_share(1, 2, 3)  # Loads SciPy, for a spot check's first result.


def _passes(database: Database, dataset_id: int, snapshot: Snapshot) -> Iterator[object]:
    for name in MODELS:
        with database.read() as connection:
            lacking = still_to_embed(connection, dataset_id, snapshot.results, name)
        yield lacking
    # A million take seconds to read, and wait in a file. The model loads with the first phrase.
    yield snapshot.lookups.has_vectors("phrase")
