"""The output folder of a scan: tables, the report, and folders of links or copies."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixsift.output.folder import OutputFolder, check_output
from pixsift.review.actions import DUPLICATES
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.services.estimates import is_provisional
from pixsift.services.exports.files import (
    put_dataset,
    put_images,
    require_same_content,
    require_unchanged,
)
from pixsift.services.exports.record import RECORD, record_chunks
from pixsift.services.exports.selection import Export
from pixsift.services.exports.tables import TableName, table_chunks
from pixsift.services.pictures import Pictures
from pixsift.services.report import report

# Files appear in the order written, so a manifest means that all the rest is there.
TABLES: tuple[TableName, ...] = ("issues_summary", "excluded", "manifest")
REPORT, TO_REVIEW, AUTO_CLEANED = "report.html", "to_review", "auto_cleaned"
SAMPLE_REPORT, SAMPLE_SUMMARY = "sample_report.html", "sample_issues_summary.csv"


@dataclass(frozen=True)
class Output:
    folder: Path
    auto_cleaned: bool = False
    copy: bool = False

    def check(self, source: Path) -> None:
        """Refuse before a long scan what would be refused after it."""
        names = [*(f"{name}.csv" for name in TABLES), REPORT, RECORD, TO_REVIEW]
        check_output(self.folder, [*names, AUTO_CLEANED] if self.auto_cleaned else names, source)


def write_output(export: Export, output: Output) -> None:
    """Of a sample, only the summary and the report, under names that say so."""
    with OutputFolder(output.folder, export.dataset.root) as folder:
        if not is_provisional(export.snapshot):
            _put_folders(folder, export, output)
        for name, chunks in _files(export, "copies" if output.copy else "links").items():
            folder.write(name, chunks)


def _files(export: Export, form: str) -> dict[str, Iterable[bytes]]:
    snapshot = export.snapshot
    page = [report(snapshot, Pictures(export.workspace, export.dataset, snapshot.results))]
    if is_provisional(snapshot):
        return {SAMPLE_REPORT: page, SAMPLE_SUMMARY: table_chunks(export, "issues_summary")}
    tables = {f"{name}.csv": table_chunks(export, name) for name in TABLES}
    return {REPORT: page, RECORD: record_chunks(export, form), **tables}


def _put_folders(folder: OutputFolder, export: Export, output: Output) -> None:
    folder.sink(TO_REVIEW).place(export.dataset.source, [])
    for name, mask in _to_review(export.snapshot).items():
        put_images(folder.sink(f"{TO_REVIEW}/{name}", output.copy), export, np.flatnonzero(mask))
    if output.auto_cleaned:
        put_dataset(folder.sink(AUTO_CLEANED, output.copy), export)
        require_unchanged(export)
        require_same_content(export)


def _to_review(snapshot: Snapshot) -> dict[str, Mask]:
    masks = dict(snapshot.flags)
    if snapshot.modes[DUPLICATES] != "off":
        masks[DUPLICATES] = snapshot.groups.of_row >= 0
    return {name: mask for name, mask in masks.items() if mask.any()}
