"""Ending a scan at its listing, where all is as the scan before it found it."""

from typing import Any

from pixsift.db import images, scans
from pixsift.jobs.scans import stop
from pixsift.jobs.work import Work

NOTHING_DONE = {"read": 0, "removed": 0, "compared": 0, "reread": False}


def is_unchanged(work: Work, notes: dict[str, Any]) -> bool:
    """The notes hold a digest of every file's path and status, and the versions of all code.

    They cannot tell where a link leads, or what a folder holds that cannot be opened.
    """
    is_in_doubt = notes["has_links"] or notes["has_unlisted"] or notes["reread"]
    if is_in_doubt or not work.dataset.results_signature:
        return False
    with work.workspace.database.read() as connection:
        last = scans.before(connection, work.scan)
        return (
            last is not None
            and (last.status, last.options) == ("done", work.scan.options)
            and last.notes | NOTHING_DONE == notes | NOTHING_DONE
            and not images.any_to_try_again(connection, work.dataset.id)
        )


def finish(work: Work, notes: dict[str, Any]) -> None:
    with work.finish() as connection:
        scans.set_notes(connection, work.scan.id, notes | NOTHING_DONE)
        stop(connection, work.dataset, "done")
