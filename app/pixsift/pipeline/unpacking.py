"""Unpacking uploaded archives, as a step of its own before a scan lists the files."""

from pixsift.db import scans
from pixsift.jobs.work import Work
from pixsift.services.uploads.unpacking import is_waiting, unpack_pending


def unpack_archives(work: Work) -> dict[str, int]:
    """Counts the entries that these and earlier archives have left out."""
    if work.dataset.origin != "upload":
        return {}
    if is_unpacking := is_waiting(work.dataset):
        _begin(work, "Unpacking")
    skipped = unpack_pending(work.dataset, work.report)
    if is_unpacking:
        _begin(work, "Listing files")
    return skipped


def _begin(work: Work, step: str) -> None:
    with work.write() as connection:
        scans.begin_step(connection, work.scan.id, step, 0)
