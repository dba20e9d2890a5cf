"""The table of findings that ends a scan."""

from collections.abc import Iterator
from pathlib import Path

from pixsift.cli.terminal import printable
from pixsift.db.scans import Scan
from pixsift.review.results import shown
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import CheckSummary, Summary, summarise

ROW = "{:<18}{:<9}{:>10}{:>10}{:>8}{:>10}"


def print_findings(snapshot: Snapshot, scan: Scan, output_dir: Path | None) -> None:
    summary = summarise(snapshot)
    print(_scanned(summary, scan), end="\n\n")
    print(ROW.format("check", "mode", "threshold", "flagged", "share", "left out"))
    for check in summary.checks:
        print(_row(check, summary.images))
    if count := summary.unreadable:
        share = f"{count / summary.images:.1%}"
        print(ROW.format("unreadable", "", "", f"{count:,}", share, f"{count:,}"))
    print(f"\n{summary.stays:,} stay and {summary.goes:,} are left out.")
    for remark in _remarks(summary, scan):
        print(printable(remark))
    if output_dir:
        print(printable(shown(f"The manifest and the report are in {output_dir}")))
    else:
        print("Add --output-dir OUT to write the manifest and the report.")
    print("Review the findings with: pixsift serve")


def _scanned(summary: Summary, scan: Scan) -> str:
    read, removed = scan.notes["read"], scan.notes["removed"]
    seconds = (scan.finished_at or scan.started_at) - scan.started_at
    changes = f" ({read:,} read, {removed:,} removed)" if read != summary.images or removed else ""
    return f"Scanned {summary.images:,} images in {seconds:.1f} s{changes}."


def _row(check: CheckSummary, images: int) -> str:
    if check.threshold is None or check.flagged is None:
        return ROW.format(check.name, check.mode, "", "not run" if check.not_run else "", "", "")
    threshold = f"{'' if check.threshold.automatic else 'set '}{check.threshold.value:.3f}"
    counts = (f"{check.flagged:,}", f"{check.flagged / images:.1%}", f"{check.excluded:,}")
    return ROW.format(check.name, check.mode, threshold, *counts)


def _remarks(summary: Summary, scan: Scan) -> Iterator[str]:
    if summary.held:
        yield f"Copies that differ from their keeper stay until you decide: {summary.held:,}."
    if summary.outdated:
        yield f"Changed since a person decided about them: {summary.outdated:,}."
    if why := next((check.not_run for check in summary.checks if check.not_run), None):
        yield f"Not run: {', '.join(c.name for c in summary.checks if c.not_run)}. {why}"
    if skipped := scan.notes["skipped"]:
        yield f"Skipped: {', '.join(f'{why} ({n:,})' for why, n in list(skipped.items())[:10])}."
    if unlisted := scan.notes["unlisted"]:
        yield f"Folders that could not be opened: {', '.join(unlisted[:10])}."
