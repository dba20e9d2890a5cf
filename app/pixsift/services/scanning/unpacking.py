"""Unpacking uploaded archives, as a step of its own before a scan lists the files."""

from pixsift.db import scans
from pixsift.services.scanning.work import Work
from pixsift.services.uploads import is_waiting, unpack_pending


def unpack_archives(work: Work) -> dict[str, int]:
    """Counts the entries that were skipped."""
    if not is_waiting(work.dataset):
        return {}
    _begin(work, "Unpacking, in MB")
    skipped = unpack_pending(work.dataset, work.report)
    _begin(work, "Listing files")
    return skipped


def _begin(work: Work, step: str) -> None:
    with work.write() as connection:
        scans.begin_step(connection, work.scan.id, step, 0)
