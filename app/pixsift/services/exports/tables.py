"""The manifest and the other tables, in any format."""

from collections.abc import Iterator
from itertools import compress
from typing import Literal

import numpy as np

from pixsift.output.table_files import TABLE_FORMATS
from pixsift.review.tables import Table, excluded_table, manifest_table, summary_table
from pixsift.services.estimates import require_complete
from pixsift.services.exports.selection import Export

TableName = Literal["manifest", "excluded", "issues_summary"]


def table_chunks(export: Export, name: TableName, format: str = "csv") -> Iterator[bytes]:
    """A refusal comes before the first chunk. Only the summary may be of a sample."""
    if name != "issues_summary":
        require_complete(export.snapshot)
    return TABLE_FORMATS[format].chunks(_table(export, name, is_list=format == "txt"))


def _table(export: Export, name: TableName, is_list: bool) -> Table:
    snapshot, among = export.snapshot, export.among
    if name == "manifest":
        table, rows = manifest_table(snapshot, among), export.rows
    elif name == "excluded":
        table, rows = (
            excluded_table(snapshot, among),
            np.flatnonzero(among & ~snapshot.verdict.stays),
        )
    else:
        table, rows = summary_table(snapshot), np.flatnonzero(among)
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
