"""What `pixsift.scan` returns."""

import html
import os
import sys
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from pixsift.annotations.tools.corrected import file_bytes
from pixsift.db.tables import OWNER_ID
from pixsift.errors import UnavailableError
from pixsift.library.arguments import absolute, parsed_filter, require_among
from pixsift.locations import Location, location_of
from pixsift.output.places import write_new
from pixsift.review.box_faults import box_issues_table
from pixsift.review.export_columns import Table, paths_of, summary_table
from pixsift.review.resplit import Preview, Resplit
from pixsift.review.summary import Summary, summarise
from pixsift.services.deciding import Review
from pixsift.services.estimates import Estimate, estimate, require_complete
from pixsift.services.exports import Export, export_of, write_folder
from pixsift.services.gates import Outcome, judge, parse_gate
from pixsift.services.pictures import Pictures
from pixsift.services.relabelling import relabel_paths
from pixsift.services.report import report
from pixsift.services.tools import corrections
from pixsift.services.tools.tasks import Tool, task_chunks
from pixsift.services.vector_files import vector_table

if TYPE_CHECKING:
    import pandas  # type: ignore[import-untyped, import-not-found, unused-ignore]


class ScanResult:
    """A dataset as it stood when the scan ended. Later decisions do not change it."""

    def __init__(self, export: Export) -> None:
        self._export, self._snapshot = export, export.snapshot
        self.folder: Location = export.dataset.root
        self._top = export.dataset.top
        self.dataset_id: int = export.dataset.id

    @cached_property
    def summary(self) -> Summary:
        return summarise(self._snapshot)

    @property
    def estimate(self) -> Estimate | None:
        """What a sample says of the whole dataset. None after a full scan."""
        return estimate(self._snapshot)

    @property
    def kept_paths(self) -> list[Location]:
        """The image files that stay, as absolute paths or as URLs."""
        return self._files(stays=True)

    @property
    def excluded_paths(self) -> list[Location]:
        """The image files that are left out. Never a video for the sake of some frames."""
        return self._files(stays=False)

    @property
    def kept_frames(self) -> list[tuple[Location, int]]:
        """The video frames that stay: the video, and milliseconds from its start."""
        require_complete(self._snapshot)
        results = self._snapshot.results
        rows = np.flatnonzero(self._snapshot.verdict.stays & (results.frame_ms >= 0)).tolist()
        return [(self._top / results.paths[row], int(results.frame_ms[row])) for row in rows]

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each image: the columns of issues_summary.csv, and `stays`."""
        table = summary_table(self._snapshot, self._export.reference)
        return _data_frame(table | {"stays": self._snapshot.verdict.stays})

    def box_issues(self) -> "pandas.DataFrame":
        """A row for each fault of a box: the columns of box_issues.csv."""
        require_complete(self._snapshot)
        return _data_frame(box_issues_table(self._snapshot))

    def gates(self, *fail_on: str) -> list[Outcome]:
        """Whether each gate `passed`. They are written as for --fail-on, such as "blurry>2%"."""
        return judge(self._snapshot, list(map(parse_gate, fail_on)))

    def preview_splits(
        self, resplit: str, *, group_by: str | None = None, group_column: str | None = None
    ) -> Preview:
        """Each class by split, as `export` would have them."""
        return self._resplit(resplit, group_by, group_column).preview()

    def export(
        self,
        folder: str | os.PathLike[str],
        *,
        copy: bool = False,
        resplit: str | None = None,
        group_by: str | None = None,
        group_column: str | None = None,
    ) -> None:
        """Write the dataset without what is left out, as `pixsift export` does to a folder."""
        export = self._resplit(resplit, group_by, group_column)
        write_folder(export, location_of(folder), copy)
        for sentence in (*export.cautions(), *export.splits.notes):
            warnings.warn(sentence, stacklevel=2)

    def _resplit(self, resplit: str | None, group_by: str | None, column: str | None) -> Export:
        wanted = Resplit(resplit=resplit, group_by=group_by, group_column=column)
        return replace(self._export, resplit=wanted)

    def vectors(self) -> tuple[list[str], np.ndarray]:
        """Paths, and a unit vector for each: the imported ones, or the deep ones, or the scan's."""
        table = vector_table(self._export.workspace, self.dataset_id, self._snapshot.results)
        return table["path"].tolist(), table["vector"].astype(np.float32)

    def relabel(self, labels: Mapping[str, str]) -> "ScanResult":
        """Give the images at these paths new classes, and return the dataset as it then stands."""
        relabel_paths(self._review(), labels)
        return ScanResult(self._now())

    def write_task(
        self,
        file: str | os.PathLike[str],
        tool: Tool,
        *,
        filter: Mapping[str, Any] | None = None,
        image_url: str | None = None,
    ) -> None:
        """A zip for "cvat" or "label-studio", with a filter such as {"fault": "any"}."""
        require_among("tool", tool, get_args(Tool))
        export = replace(self._export, wanted=parsed_filter("The filter's", filter or {}))
        write_new(location_of(file), task_chunks(export, tool, image_url), export.dataset.root)

    def preview_corrections(
        self, file: str | os.PathLike[str], *, stale: corrections.Stale = "refuse"
    ) -> corrections.Preview:
        """What the tool's corrected export would change in the dataset as it stands now."""
        require_among("stale", stale, get_args(corrections.Stale))
        data = file_bytes(absolute(file))
        return corrections.preview_corrections(self._now(), data, stale, sys.maxsize)

    def take_corrections(
        self,
        file: str | os.PathLike[str],
        *,
        stale: corrections.Stale = "refuse",
        seen: str | None = None,
    ) -> "ScanResult":
        """As one action. With a preview's `seen`, it refuses to change anything else."""
        require_among("stale", stale, get_args(corrections.Stale))
        data = file_bytes(absolute(file))
        corrections.take_corrections(self._review(), self._now(), data, stale, seen)
        return ScanResult(self._now())

    def _review(self) -> Review:
        return Review(self._export.workspace, self.dataset_id, OWNER_ID)

    def _now(self) -> Export:
        return export_of(self._export.workspace, self.dataset_id, self._export.who)

    def report(self) -> str:
        """One HTML page that needs no other file."""
        export = self._export
        pictures = Pictures(export.workspace, export.dataset, self._snapshot.results)
        return report(self._snapshot, pictures).decode()

    def __repr__(self) -> str:
        summary, part = self.summary, "a sample of " if self.estimate else ""
        counts = f"{summary.images:,} images, {summary.stays:,} stay, {summary.goes:,} left out"
        return f"<ScanResult of {part}{str(self.folder)!r}: {counts}>"

    def _repr_html_(self) -> str:
        """In a frame without rights, so neither page can restyle or reach the other."""
        # In such a frame, a bare "#part" would lead to the notebook's own address.
        page = self.report().replace('href="#', 'href="about:srcdoc#')
        return (
            f'<iframe sandbox title="pixsift report" srcdoc="{html.escape(page)}" '
            'width="100%" height="720" style="border:0"></iframe>'
        )

    def _files(self, stays: bool) -> list[Location]:
        require_complete(self._snapshot)
        chosen = (self._snapshot.verdict.stays == stays) & (self._snapshot.results.frame_ms < 0)
        return [self._top / path for path in paths_of(self._snapshot, np.flatnonzero(chosen))]


def _data_frame(table: Table) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError:
        raise UnavailableError("A data frame needs pandas. Run `pip install pandas`.") from None
    return pandas.DataFrame({name: _series(pandas, column) for name, column in table.items()})


def _series(pandas: Any, column: Any) -> Any:
    if not isinstance(column, np.ndarray) or column.dtype.kind in "OU":
        # pandas' own string type cannot hold a name that is not UTF-8.
        return pandas.Series(column[:], dtype=object)
    series = pandas.Series(pandas.array(np.ma.getdata(column)) if np.ma.isMA(column) else column)
    return series.mask(np.ma.getmaskarray(column)) if np.ma.isMA(column) else series
