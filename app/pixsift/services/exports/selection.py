"""What an export is made from: one revision, a filter, and who asked. And its tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Literal

import numpy as np

from pixsift.db import datasets, scans
from pixsift.db.datasets import Dataset
from pixsift.db.scans import Scan
from pixsift.errors import ConflictError
from pixsift.output.table_files import TABLE_FORMATS
from pixsift.review.box_faults import box_issues_table
from pixsift.review.export_columns import Table, excluded_table, manifest_table, summary_table
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.layout import files_naming, layout_doubts, with_partners
from pixsift.review.resplit import (
    NewSplits,
    Preview,
    Resplit,
    preview,
    resplit,
)
from pixsift.review.results import ANNOTATIONS, Mask, Results, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.split_links import Links, links_by_key
from pixsift.review.wording import REFERENCE_STATES
from pixsift.services.estimates import require_complete
from pixsift.services.references import visible_reference
from pixsift.sources.source import Allowed
from pixsift.splits import SPLITS
from pixsift.workspace import Workspace
from pixsift.workspace.people import Person

if TYPE_CHECKING:
    from pixsift.annotations import Annotations

NAMED_FILES = 20
EVERYTHING = ImageFilter.model_validate({})
SAME_SPLITS = Resplit()
TableName = Literal["manifest", "excluded", "issues_summary", "box_issues"]


@dataclass(frozen=True)
class Export:
    """`scan` is the last that finished. With `allowed`, no file outside those folders is read."""

    workspace: Workspace
    dataset: Dataset
    snapshot: Snapshot
    scan: Scan
    who: str
    wanted: ImageFilter = EVERYTHING
    allowed: Allowed = None
    resplit: Resplit = SAME_SPLITS
    # In a repeat: by row, the splits and the new classes of the record, whatever would be now.
    recorded: tuple[NewSplits, Mapping[int, str]] | None = None
    person: Person | None = None

    @cached_property
    def reference(self) -> Results | None:
        """Of the dataset that it is checked against, if the `person` who asks may see that."""
        seen = visible_reference(self.workspace, self.snapshot, self.person)
        return seen[1].results if seen else None

    @cached_property
    def among(self) -> Mask:
        return with_partners(self.snapshot.results, matches(self.snapshot, self.wanted))

    @cached_property
    def rows(self) -> Rows:
        """The images that are exported."""
        return np.flatnonzero(self.exported)

    @cached_property
    def exported(self) -> Mask:
        return self.among & self.snapshot.verdict.stays

    @cached_property
    def splits(self) -> NewSplits:
        if self.recorded:
            return self.recorded[0]
        if not self.resplit.is_asked:
            return NewSplits(self.snapshot.results.split)
        require_complete(self.snapshot)
        column = self.resplit.group_column
        by_column = self._column_links(column) if column else None
        found = resplit(self.snapshot, self.resplit, self.exported, by_column)
        return replace(found, notes=[*filter(None, [self.snapshot.sources_not_run]), *found.notes])

    @cached_property
    def labels(self) -> dict[int, str]:
        """By row, the classes that people gave exported images in place of those they had."""
        given = self.recorded[1] if self.recorded else self.snapshot.relabelled
        return {row: label for row, label in given.items() if self.exported[row]}

    @cached_property
    def written_labels(self) -> dict[int, str]:
        """Those of `labels` that the dataset's format has a place for."""
        paths = self.snapshot.results.paths
        return {r: n for r, n in self.labels.items() if self.annotations.takes_label(paths[r], n)}

    def preview(self, limit: int | None = None) -> Preview:
        return preview(self.snapshot.labelled, self.splits, self.exported, limit)

    def _column_links(self, title: str) -> Links:
        from pixsift.annotations.lists import column_values

        results, source = self.snapshot.results, self.dataset.source

        def read() -> Links:
            values = column_values(source, self.annotations, title, self.allowed)
            return links_by_key(map(values.get, results.paths))

        return results.remember(("links by column", title), read)

    @property
    def annotations(self) -> "Annotations":
        from pixsift.services.labels import annotations_of

        return annotations_of(self.snapshot.results)

    @cached_property
    def listed_at(self) -> float:
        """Whatever changed after this may not be what the scan saw."""
        from pixsift.services.uploads import unpack_times

        ended = self.scan.finished_at or self.scan.started_at
        return max(
            [self.scan.started_at, *(at for at in unpack_times(self.dataset) if at <= ended)]
        )

    @property
    def shards(self) -> Sequence[str]:
        results, source = self.snapshot.results, self.dataset.source
        return results.remember("shards", lambda: source.shards_among(results.paths))

    def is_frame(self, row: int) -> bool:
        return bool(self.snapshot.results.frame_ms[row] >= 0)

    def names(self, rows: Rows) -> list[str]:
        """Each image's file in an export: its own path, or for a frame one beside its video's."""
        results = self.snapshot.results
        paths, pairs = (
            results.paths,
            zip(rows.tolist(), results.frame_ms[rows].tolist(), strict=True),
        )
        return [paths[row] if ms < 0 else f"{paths[row]}-{ms:09}ms.jpg" for row, ms in pairs]

    def content_hash(self, row: int) -> bytes:
        """Empty for a file that could not be read."""
        results = self.snapshot.results
        content = results.content[row]
        return bytes(results.arrays["content_hash"][content]) if content >= 0 else b""

    @cached_property
    def not_rewritten(self) -> list[str]:
        """The files that are exported as they are, though images that they may name are not."""
        going = ~self.exported | (self.splits.split != self.snapshot.results.split)
        going[list(self.labels)] = True
        return files_naming(self.snapshot.results, going)

    def cautions(self) -> list[str]:
        """What a person should hear before the dataset's files are exported."""
        facts = self.snapshot.results.facts
        layout, said = facts.labels, facts.shard_problems[:NAMED_FILES]
        if doubts := layout_doubts(self.snapshot.results):
            said.append(
                f"No copy or leak is left out, as the labels may have been misread: {doubts[0]}"
            )
        if count := len(self.labels) - len(self.written_labels):
            said.append(
                f"New labels that only the manifest has: {count:,}. They are written into class "
                "folders, and in place of an old label in a list, CVAT's tags or LabelMe's flags."
            )
        if (other := self.snapshot.results.facts.reference) and other.state != "current":
            said.append(REFERENCE_STATES[other.state])
        if files := self.not_rewritten:
            what = "left out or moved" if self.resplit.is_asked or self.labels else "left out"
            more = f" and {len(files) - NAMED_FILES:,} more" if files[NAMED_FILES:] else ""
            said.append(
                f"These files may name images that are {what}, and are copied as they are: "
                f"{', '.join(files[:NAMED_FILES])}{more}."
            )
        if self.snapshot.results.has(ANNOTATIONS) and not layout.folder_count:
            said.append("Scan again to learn which other files name images that are left out.")
        if (count := layout.problem_count) and count > len(doubts):
            first = next((each for each in layout.problems if each not in doubts), "")
            said.append(f"Problems in annotation files: {count:,}. For one: {first}")
        if count := layout.orphan_count:
            said.append(f"Annotations without an image are exported as they are: {count:,}.")
        return said


def export_of(
    workspace: Workspace,
    dataset_id: int,
    who: str,
    wanted: ImageFilter = EVERYTHING,
    allowed: Allowed = None,
) -> Export:
    """The dataset as it stands. Later decisions do not reach into an export under way."""
    with workspace.database.read() as connection:
        dataset = datasets.get(connection, dataset_id)
        snapshot = workspace.snapshots.of(connection, dataset)
        scan = scans.latest(connection, dataset_id, status="done")
        scan = scan or scans.get(connection, snapshot.results.scan_id)
    if scan is None:
        raise ConflictError(f"No scan of {dataset.name} has finished yet.")
    return Export(workspace, dataset, snapshot, scan, who, wanted, allowed)


def table_chunks(
    export: Export,
    name: TableName,
    format: str = "csv",
    files: list[str] | None = None,
    full_paths: bool = False,
) -> Iterator[bytes]:
    """A refusal comes before the first chunk. Only the summary may be of a sample.

    `files` are where the manifest's images lie in an export that has moved some.
    """
    if name != "issues_summary":
        require_complete(export.snapshot)
    table = _chosen_table(export, name, is_list=format == "txt")
    if full_paths:
        top = f"{export.dataset.top}".rstrip("/")
        own = table.keys() & {"path", "keeper_path"}
        table |= {key: [path and f"{top}/{path}" for path in table[key][:]] for key in own}
    return TABLE_FORMATS[format].chunks(table | {"file": files} if files else table)


def _chosen_table(export: Export, name: TableName, is_list: bool) -> Table:
    snapshot, among = export.snapshot, export.among
    if name == "box_issues":
        table = box_issues_table(snapshot, among)
        return {"path": list(dict.fromkeys(table["path"][:]))} if is_list else table
    if name == "manifest":
        table, rows = manifest_table(snapshot, among), export.rows
        if export.resplit.is_asked:
            table["split"] = np.array(SPLITS, object)[export.splits.split[rows]]
        if export.recorded and snapshot.results.has_labels:
            scanned = zip(rows.tolist(), snapshot.results.labels_of(rows), strict=True)
            table["label"] = [export.labels.get(row) or ";".join(own) for row, own in scanned]
    elif name == "excluded":
        table, rows = (
            excluded_table(snapshot, among),
            np.flatnonzero(among & ~snapshot.verdict.stays),
        )
    else:
        table, rows = summary_table(snapshot, export.reference), np.flatnonzero(among)
        if not among.all():
            table = {
                key: column[rows]
                if isinstance(column, np.ndarray)
                else list(compress(column[:], among))
                for key, column in table.items()
            }
    if snapshot.results.has_frames and (is_list or name == "manifest"):
        # A video's path alone does not tell its frames apart.
        table["path" if is_list else "file"] = export.names(rows)
    return table
