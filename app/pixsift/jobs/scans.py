"""Starting, watching and cancelling a dataset's scan."""

from contextlib import suppress
from dataclasses import asdict
from typing import get_args

from sqlalchemy import Connection

from pixsift.db import datasets, jobs, scans
from pixsift.db.blocks import Blocks
from pixsift.db.datasets import Dataset
from pixsift.db.scans import Kind, Scan, Status
from pixsift.errors import NotFoundError
from pixsift.jobs.payloads import ListFiles
from pixsift.jobs.scan_options import ScanOptions
from pixsift.sources.source import Allowed
from pixsift.workspace import Workspace
from pixsift.workspace.reference import reference_now


def start_scan(
    workspace: Workspace,
    dataset_id: int,
    options: ScanOptions | None = None,
    allowed: Allowed = None,
    reread: bool = False,
) -> Scan:
    """Scan with these options or the last ones. No link may lead outside `allowed`, if given.

    A scan that is under way gives way to the new one, which reuses all that it has measured.
    That is also how a cancelled or killed scan resumes. With `reread`, no file is taken to be
    unchanged without a look at its content.
    """
    with workspace.database.write() as connection:
        dataset = datasets.lock(connection, dataset_id)
        stop(connection, dataset, "cancelled")
        chosen = asdict(options or ScanOptions(**dataset.options))
        datasets.revise(connection, dataset_id, options=chosen | {"sample": None})
        scan = scans.add(connection, dataset_id, chosen | roots_option(allowed), "Listing files")
        jobs.add(connection, dataset_id, scan.id, [ListFiles(reread).job()])
    workspace.wake()
    return scan


def scan_again(workspace: Workspace, scan: Scan) -> None:
    """With that scan's options and limits."""
    start_scan(workspace, scan.dataset_id, ScanOptions(**scan.chosen), scan.allowed)


def rescan_followers(workspace: Workspace, dataset_id: int) -> None:
    """Those that a server checked against this dataset when it held other pictures.

    One that a command scanned has no workers, and is shown as out of date until its next scan.
    """
    with workspace.database.read() as connection:
        latest = (
            scans.latest(connection, d.id) for d in datasets.followers(connection, dataset_id)
        )
        done = [s for s in latest if s and s.status == "done" and s.allowed is not None]
        stamp = done and reference_now(connection, dataset_id)[0].stamp
    for scan in done:
        if scan.facts.reference and scan.facts.reference.stamp != stamp:
            with suppress(NotFoundError):
                scan_again(workspace, scan)


def roots_option(allowed: Allowed) -> dict[str, list[str] | None]:
    """As a scan or a task stores it, for `Work.allowed`."""
    return {"allowed": None if allowed is None else [str(root) for root in allowed]}


def cancel_scan(workspace: Workspace, dataset_id: int, kind: Kind = "scan") -> None:
    """What has been measured is kept, and so are the results of the last finished scan."""
    with workspace.database.write() as connection:
        stop(connection, datasets.lock(connection, dataset_id), "cancelled", kind=kind)


def fail_scan(workspace: Workspace, dataset_id: int, error: str) -> None:
    """And the dataset's tasks with it."""
    with workspace.database.write() as connection:
        dataset = datasets.lock(connection, dataset_id)
        for kind in get_args(Kind):
            stop(connection, dataset, "failed", error, kind)


def latest_scan(workspace: Workspace, dataset_id: int, kind: Kind = "scan") -> Scan | None:
    with workspace.database.read() as connection:
        return scans.latest(connection, datasets.get(connection, dataset_id).id, kind)


def stop(
    connection: Connection,
    dataset: Dataset,
    status: Status,
    error: str | None = None,
    kind: Kind = "scan",
) -> None:
    """End a locked dataset's running scan or task, if any, and drop its work in progress."""
    scan = scans.latest(connection, dataset.id, kind, "running")
    if scan:
        scans.end(connection, scan.id, status, error)
    if scan and kind == "scan":
        Blocks(connection, dataset.id, "stage").delete()
        Blocks(connection, dataset.id, "result").delete(keep=[dataset.results_scan_id or 0])
