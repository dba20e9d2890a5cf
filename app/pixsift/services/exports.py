"""The output folder of a scan: tables, the report, and folders of links or copies."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixsift.db.datasets import Dataset
from pixsift.formats.output import OutputFolder, check_output
from pixsift.formats.tables import csv_chunks
from pixsift.review.actions import DUPLICATES
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.review.tables import excluded_table, manifest_table, paths_of, summary_table
from pixsift.services.pictures import Pictures
from pixsift.services.report import report
from pixsift.services.workspace import Workspace

TABLES = {
    "issues_summary.csv": summary_table,
    "excluded.csv": excluded_table,
    "manifest.csv": manifest_table,
}
REPORT, TO_REVIEW, AUTO_CLEANED = "report.html", "to_review", "auto_cleaned"


@dataclass(frozen=True)
class Output:
    folder: Path
    auto_cleaned: bool = False
    copy: bool = False

    def check(self, source: Path) -> None:
        """Refuse before a long scan what would be refused after it."""
        names = [*TABLES, REPORT, TO_REVIEW, *([AUTO_CLEANED] if self.auto_cleaned else [])]
        check_output(self.folder, names, source)


def write_output(workspace: Workspace, dataset: Dataset, output: Output) -> None:
    snapshot = workspace.snapshot(dataset.id)
    mirrors = {f"{TO_REVIEW}/{name}": mask for name, mask in _to_review(snapshot).items()}
    if output.auto_cleaned:
        mirrors[AUTO_CLEANED] = snapshot.verdict.stays
    with OutputFolder(output.folder, dataset.root) as folder:
        folder.write(REPORT, [report(snapshot, Pictures(workspace, dataset, snapshot.results))])
        # Files appear in the order written, so a manifest means that all the rest is there.
        for name, table in TABLES.items():
            folder.write(name, csv_chunks(table(snapshot)))
        folder.mirror(TO_REVIEW, dataset.root, [], output.copy)
        for name, mask in mirrors.items():
            paths = paths_of(snapshot, np.flatnonzero(mask))
            folder.mirror(name, dataset.root, paths, output.copy)


def _to_review(snapshot: Snapshot) -> dict[str, Mask]:
    masks = dict(snapshot.flags)
    if snapshot.modes[DUPLICATES] != "off":
        masks[DUPLICATES] = snapshot.groups.of_row >= 0
    return {name: mask for name, mask in masks.items() if mask.any()}
