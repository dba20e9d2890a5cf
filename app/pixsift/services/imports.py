"""Numbers from a person's own model: metrics, class probabilities, or vectors in place of ours."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.embeddings.embedder import stored
from pixsift.analysis.metrics import METRICS
from pixsift.annotations.lookup import Finder, Images
from pixsift.arrays import Array, Rows
from pixsift.db import datasets, layers
from pixsift.db.blocks import Blocks
from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError, InvalidInputError, LimitError, NotFoundError
from pixsift.review.layers import Import, ImportKind
from pixsift.review.results import Results, shown
from pixsift.services.deep_pass import start_pass
from pixsift.services.estimates import require_complete
from pixsift.workspace import Workspace
from pixsift.workspace.vectors import HASHES, IMPORTED, PROBABILITIES, save_vectors

if TYPE_CHECKING:
    from pixsift.services.import_tables import Numbers

# A metric takes four bytes for every image, in memory.
MAX_METRICS, MAX_NAME, MAX_DIMENSIONS = 20, 60, 4096
NAMED_ROWS = 1000
NUMBERS_IN_A_BLOCK = 2**22
# Probabilities that were rounded to two places add up to a little more than 1.
LARGEST_SUM = 1.1
_STORED_AS = {"vectors": IMPORTED, "probabilities": PROBABILITIES}
# What sorting, the tables and the other imports already call something else.
_TAKEN = re.compile(
    "|".join([*METRICS, *CHECKS, *_STORED_AS, *(f"{name}_score" for name in CHECKS)])
    + r"|path|status|error|width|height|label|split|severity|stays|unreadable|duplicates|typical"
    + r"|uniqueness|is_\w+_issue|\w+_group|suggested_label|relabelled_from|reference_path|\d+"
)
_BEFORE_CLASS = re.compile(r"(p|prob|proba|probability|score)[ _.:-]+", re.IGNORECASE)


def import_numbers(
    workspace: Workspace, dataset_id: int, kind: ImportKind, numbers: "Numbers"
) -> list[Import]:
    """Each replaces an earlier one of its name. Labels and topics are then judged anew."""
    require_complete(snapshot := workspace.snapshot(dataset_id))
    results = snapshot.results
    with workspace.database.read() as connection:
        rows = _matched(datasets.get(connection, dataset_id), results, numbers)
    lost = [shown(path)[:300] for path, row in zip(numbers.paths, rows, strict=True) if row < 0]
    if len(lost) == len(rows):
        raise InvalidInputError(
            f"No row matches a readable image. The table has paths such as {lost[0]!r}, and the "
            f"dataset such as {shown(results.paths[0])!r}."
        )
    record = Import(
        kind,
        kind,
        kind.capitalize(),
        len(rows) - len(lost),
        len(lost),
        lost[:NAMED_ROWS],
        [],
        results.scan_id,
    )
    columns = {title: column[rows >= 0] for title, column in numbers.columns.items()}
    if kind == "metrics":
        return _save_metrics(workspace, dataset_id, results, record, rows[rows >= 0], columns)
    titles, matrix = (_vectors if kind == "vectors" else _probabilities)(results, columns)
    _require(np.isfinite(matrix.sum(axis=1)), results, rows[rows >= 0], "has a missing number")
    if kind == "probabilities":
        is_sound = (matrix >= 0).all(axis=1) & (matrix.sum(axis=1) <= LARGEST_SUM)
        fault = "has numbers that are not probabilities. Apply a softmax to logits"
        _require(is_sound, results, rows[rows >= 0], fault)
    matrix = stored(matrix) if kind == "vectors" else matrix.astype(np.float16)
    _save_matrix(
        workspace, dataset_id, results, replace(record, columns=titles), rows[rows >= 0], matrix
    )
    start_pass(workspace, dataset_id, embed=False)
    return [replace(record, columns=titles)]


def remove_import(workspace: Workspace, dataset_id: int, name: str) -> None:
    if name not in workspace.snapshot(dataset_id).results.layers.imports:
        raise NotFoundError(f"This dataset has no import {name!r}.")
    with workspace.database.write() as connection:
        datasets.lock(connection, dataset_id)
        layers.delete_import(connection, dataset_id, name)
        if kept := _STORED_AS.get(name):
            Blocks(connection, dataset_id, "vectors").delete_named([kept, kept + HASHES])
            layers.delete_findings(connection, dataset_id)
    if kept:
        start_pass(workspace, dataset_id, embed=False)


def described(records: list[Import]) -> str:
    """One file's, in a sentence that names the first rows that match no image."""
    record, names = records[0], ", ".join(each.name for each in records)
    text = f"Imported {names} for {record.matched:,} image{'s' * (record.matched != 1)}."
    if not record.unmatched_count:
        return text
    first, more = record.unmatched[:10], record.unmatched_count - 10
    rest = f" and {more:,} more" if more > 0 else ""
    return f"{text} Rows that match no image: {', '.join(first)}{rest}."


def _matched(dataset: Dataset, results: Results, numbers: "Numbers") -> Rows:
    """The image of each row, or -1. Paths may be from another disk, as in annotation files."""
    files = Images(list(dict.fromkeys(results.paths)))
    finder, root = Finder(files, ""), f"{dataset.top}/"
    keys = zip(results.paths, results.frame_ms.tolist(), strict=True)
    known = {key: row for row, key in enumerate(keys) if results.readable[row]}

    def row_of(path: str, time: int) -> int:
        found = finder.find(finder.padded(path.removeprefix(root)))
        return -1 if found is None else known.get((files.paths[found], time), -1)

    rows = np.array(list(map(row_of, numbers.paths, numbers.times.tolist())), np.intp)
    if (repeats := np.bincount(rows[rows >= 0], minlength=1) > 1).any():
        path = shown(results.paths[repeats.argmax()])
        raise InvalidInputError(f"Several rows are about {path}. Keep one for each image.")
    return rows


def _require(is_sound: Array, results: Results, rows: Rows, fault: str) -> None:
    if not is_sound.all():
        raise InvalidInputError(
            f"The row of {shown(results.paths[rows[is_sound.argmin()]])} {fault}."
        )


def _vectors(_: Results, columns: dict[str, Array]) -> tuple[list[str], Array]:
    """A column of lists, or else one for each dimension. Those are numbered, if any is."""
    lists = [title for title, column in columns.items() if column.ndim == 2]
    if lists[1:]:
        raise InvalidInputError(f"Both {lists[0]!r} and {lists[1]!r} hold lists. Keep one of them.")
    titles = lists or [title for title in columns if title[-1].isdigit()] or list(columns)
    matrix = np.column_stack([columns[title] for title in titles])
    if not 2 <= matrix.shape[1] <= MAX_DIMENSIONS:
        raise InvalidInputError(
            f"A vector has from 2 to {MAX_DIMENSIONS:,} numbers, not {matrix.shape[1]:,}."
        )
    return titles[:NAMED_ROWS], matrix


def _probabilities(results: Results, columns: dict[str, Array]) -> tuple[list[str], Array]:
    """A column for each class, under its name. A list would leave their order to a guess."""
    if not results.has_class_labels:
        raise ConflictError("Probabilities need a dataset with one class for each image.")
    classes = {name.casefold(): name for name in results.classes} | {n: n for n in results.classes}
    found = {}
    for title, column in columns.items():
        spellings = (title, title.casefold(), _BEFORE_CLASS.sub("", title, count=1).casefold())
        if column.ndim == 1 and (name := next(filter(None, map(classes.get, spellings)), None)):
            found[name] = column
    if len(found) < 2:
        raise InvalidInputError(
            "Give a column of probabilities for each class, with the class's name as its title, "
            f"such as: path,{','.join(results.classes[:3])}"
        )
    return list(found), np.column_stack(list(found.values()))


def _save_metrics(
    workspace: Workspace,
    dataset_id: int,
    results: Results,
    record: Import,
    rows: Rows,
    columns: dict[str, Array],
) -> list[Import]:
    titles = [title for title, column in columns.items() if column.ndim == 1]
    names = {_metric_name(title): title for title in titles}
    if not names or len(names) < len(titles):
        raise InvalidInputError("Metrics need columns of single numbers, with titles that differ.")
    if len(names.keys() | results.imported_metrics) > MAX_METRICS:
        raise LimitError(f"A dataset can have {MAX_METRICS} imported metrics. Remove some.")
    records = [
        replace(record, name=name, title=title[:MAX_NAME], columns=[title])
        for name, title in names.items()
    ]
    with workspace.database.write() as connection:
        datasets.lock(connection, dataset_id)
        for each in records:
            values = columns[each.columns[0]]
            # A loss that overflowed is the very worst, but a histogram needs ends.
            finite = values[np.isfinite(values)]
            values = values.clip(finite.min(), finite.max()) if len(finite) else values * np.nan
            layers.save_metric(connection, dataset_id, each, results.ids[rows], values)
    return records


def _metric_name(title: str) -> str:
    name = re.sub(r"\W+", "_", title.casefold()).strip("_")[:MAX_NAME]
    return f"imported_{name}" if not name or _TAKEN.fullmatch(name) else name


def _save_matrix(
    workspace: Workspace,
    dataset_id: int,
    results: Results,
    record: Import,
    rows: Rows,
    matrix: Array,
) -> None:
    name, step = _STORED_AS[record.kind], NUMBERS_IN_A_BLOCK // matrix.shape[1]
    hashes = results.arrays["content_hash"][results.content[rows]]
    with workspace.database.write() as connection:
        datasets.lock(connection, dataset_id)
        blocks = Blocks(connection, dataset_id, "vectors")
        blocks.delete_named([name, name + HASHES])
        for start in range(0, len(rows), step):
            save_vectors(
                blocks, name, start, hashes[start : start + step], matrix[start : start + step]
            )
        layers.delete_findings(connection, dataset_id)
        layers.save_import(connection, dataset_id, record)
