"""Storing what is laid over a dataset's results. Each write revises the dataset."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from pixsift.arrays import Array
from pixsift.db import datasets
from pixsift.db.blocks import Blocks, record_block, record_in
from pixsift.review.layers import Findings, Import, Layers
from pixsift.review.results import Results

# Findings hold for one scan's results, which is their part. Imports last, and are part 0.
FINDINGS, COLUMN, IMPORT, METRIC = "findings", "column.", "import.", "metric."
_BY_IMAGE = np.dtype([("id", np.int64), ("value", np.float32)])


def save_findings(
    connection: Connection,
    dataset_id: int,
    scan_id: int,
    findings: Findings,
    columns: Mapping[str, Array],
) -> None:
    blocks = Blocks(connection, dataset_id, "layer")
    blocks.delete(keep=[0])
    arrays = {COLUMN + name: column for name, column in columns.items()}
    _save(blocks, scan_id, arrays | {FINDINGS: record_block(findings)})


def save_import(connection: Connection, dataset_id: int, record: Import) -> None:
    _save(Blocks(connection, dataset_id, "layer"), 0, {IMPORT + record.name: record_block(record)})


def save_metric(
    connection: Connection, dataset_id: int, record: Import, ids: Array, values: Array
) -> None:
    arrays = {METRIC + record.name: np.rec.fromarrays([ids, values], _BY_IMAGE)}
    Blocks(connection, dataset_id, "layer").save(0, arrays)
    save_import(connection, dataset_id, record)


def delete_import(connection: Connection, dataset_id: int, name: str) -> None:
    Blocks(connection, dataset_id, "layer").delete_named([IMPORT + name, METRIC + name])
    datasets.revise(connection, dataset_id)


def delete_findings(connection: Connection, dataset_id: int) -> None:
    Blocks(connection, dataset_id, "layer").delete(keep=[0])
    datasets.revise(connection, dataset_id)


def laid_over(connection: Connection, dataset_id: int, results: Results) -> Results:
    """The same results, unless the stored layers are other than theirs."""
    blocks = Blocks(connection, dataset_id, "layer")
    stamp = tuple(blocks.index([0, results.scan_id]))
    if stamp == results.layers.stamp:
        return results
    judged_at = next((int(revision) for name, _, revision in stamp if name == FINDINGS), None)
    layers = replace(_loaded(blocks, results), stamp=stamp, judged_at=judged_at)
    return Results(results.scan_id, results.arrays, results.facts, layers)


def _loaded(blocks: Blocks, results: Results) -> Layers:
    lasting, found = blocks.of_part(0), blocks.of_part(results.scan_id)
    imports = {
        name: record_in(block, Import) for name, block in sorted(_starting(lasting, IMPORT).items())
    }
    metrics = {
        name: _by_row(results, block, imports[name].scan)
        for name, block in _starting(lasting, METRIC).items()
    }
    told = found.get(FINDINGS)
    findings = None if told is None else record_in(told, Findings)
    return Layers(_starting(found, COLUMN) | metrics, findings, imports)


def _by_row(results: Results, block: Array, scan_id: int) -> Array:
    """A number is about the picture that the file held when it was imported."""
    rows, column = results.rows_of(block["id"]), np.full(results.size, np.nan, np.float32)
    column[rows[rows >= 0]] = block["value"][rows >= 0]
    column[(results.changed_in_scan > scan_id) | ~results.readable] = np.nan
    return column


def _starting(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def _save(blocks: Blocks, part: int, arrays: Mapping[str, Array]) -> None:
    revision = datasets.revise(blocks.connection, blocks.dataset_id)
    blocks.save(part, arrays, dict.fromkeys(arrays, str(revision)))
