"""The cleaned dataset as a folder or a zip with its tables, and the output folder of a scan."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixsift.errors import InvalidInputError
from pixsift.locations import Location
from pixsift.output.places import check_place, output_at
from pixsift.output.sinks import Tree, ZipSink, unchecked
from pixsift.review.actions import DUPLICATES
from pixsift.review.reference import REFERENCE, reference_matches
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.services.estimates import is_provisional, require_complete
from pixsift.services.exports.files import (
    content_check,
    put_dataset,
    put_images,
    require_same_content,
    require_unchanged,
)
from pixsift.services.exports.provenance import RECORD, record_chunks
from pixsift.services.exports.selection import Export, TableName, table_chunks
from pixsift.services.pictures import Pictures
from pixsift.services.report import report

# In a folder of its own, so that no file of the user's can have the name of a table.
DATASET = "dataset"
# Files appear in the order written, so a manifest means that all the rest is there.
TABLES: tuple[TableName, ...] = ("box_issues", "issues_summary", "excluded", "manifest")
REPORT, TO_REVIEW, AUTO_CLEANED = "report.html", "to_review", "auto_cleaned"
SAMPLE_REPORT, SAMPLE_SUMMARY = "sample_report.html", "sample_issues_summary.csv"


def write_folder(export: Export, folder: Location, copy: bool = False) -> None:
    """It replaces an earlier export there, and nothing else."""
    if folder.resolve() == export.dataset.root:
        raise InvalidInputError(f"{folder} is the dataset itself. Choose another output folder.")
    require_complete(export.snapshot)
    check_place(folder, [DATASET, RECORD, "excluded.csv", "manifest.csv"], export.dataset.root)
    require_unchanged(export)
    with output_at(folder, export.dataset.root, content_check(export)) as output:
        files = put_dataset(output.sink(DATASET, copy), export)
        _require_same_content(export)
        require_unchanged(export)
        for name, chunks in _tables(export, _form(export, folder, copy), files).items():
            output.write(name, chunks)


def _form(export: Export, folder: Location, copy: bool) -> str:
    is_on_disk = isinstance(folder, Path) and isinstance(export.dataset.root, Path)
    return "links" if is_on_disk and not copy else "copies"


def _require_same_content(export: Export) -> None:
    """Objects are hashed as they are copied, so that none is fetched twice."""
    require_same_content(export, only_remade=not isinstance(export.dataset.root, Path))


def zip_chunks(export: Export, with_images: bool = True) -> Iterator[bytes]:
    """A refusal comes before the first chunk, but for a file that changes on the way."""
    require_complete(export.snapshot)
    require_unchanged(export)

    def last_check() -> None:
        require_unchanged(export)
        if with_images:  # Loose stills are hashed as they pass.
            require_same_content(export, only_remade=True)

    archive = ZipSink(export.allowed, last_check, content_check(export))
    files = put_dataset(archive.sink(DATASET), export, with_images)
    for name, chunks in _tables(export, "zip" if with_images else "annotations", files).items():
        archive.write(name, chunks)
    return iter(archive)


def _tables(export: Export, form: str, files: list[str] | None) -> dict[str, Iterator[bytes]]:
    """The manifest is last, so where it is, all the rest is."""
    return {
        RECORD: record_chunks(export, form),
        "excluded.csv": table_chunks(export, "excluded"),
        "manifest.csv": table_chunks(export, "manifest", files=files),
    }


@dataclass(frozen=True)
class Output:
    folder: Location
    auto_cleaned: bool = False
    copy: bool = False

    def check(self, source: Location) -> None:
        """Refuse before a long scan what would be refused after it."""
        names = [*(f"{name}.csv" for name in TABLES), REPORT, RECORD, TO_REVIEW]
        check_place(self.folder, [*names, AUTO_CLEANED] if self.auto_cleaned else names, source)


def write_output(export: Export, output: Output) -> None:
    """Of a sample, only the summary and the report, under names that say so."""
    check = content_check(export) if output.auto_cleaned else unchecked
    with output_at(output.folder, export.dataset.root, check) as folder:
        if not is_provisional(export.snapshot):
            _put_folders(folder, export, output)
        for name, chunks in _files(export, _form(export, output.folder, output.copy)).items():
            folder.write(name, chunks)


def _files(export: Export, form: str) -> dict[str, Iterable[bytes]]:
    snapshot = export.snapshot
    page = [report(snapshot, Pictures(export.workspace, export.dataset, snapshot.results))]
    if is_provisional(snapshot):
        return {SAMPLE_REPORT: page, SAMPLE_SUMMARY: table_chunks(export, "issues_summary")}
    names = TABLES if snapshot.results.boxes.size else TABLES[1:]
    tables = {f"{name}.csv": table_chunks(export, name) for name in names}
    return {REPORT: page, RECORD: record_chunks(export, form), **tables}


def _put_folders(folder: Tree, export: Export, output: Output) -> None:
    folder.sink(TO_REVIEW).place(export.dataset.source, [])
    for name, mask in _to_review(export.snapshot).items():
        put_images(folder.sink(f"{TO_REVIEW}/{name}", output.copy), export, np.flatnonzero(mask))
    if output.auto_cleaned:
        put_dataset(folder.sink(AUTO_CLEANED, output.copy), export)
        require_unchanged(export)
        _require_same_content(export)


def _to_review(snapshot: Snapshot) -> dict[str, Mask]:
    masks = snapshot.flags | {REFERENCE: reference_matches(snapshot.results).found}
    if snapshot.modes[DUPLICATES] != "off":
        masks[DUPLICATES] = snapshot.groups.of_row >= 0
    return {name: mask for name, mask in masks.items() if mask.any()}
