"""The columns of the manifest, of what is left out, and of the summary of all images."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.analysis.repair import fix_of
from pixsift.arrays import Array
from pixsift.review.actions import DUPLICATE, DUPLICATES
from pixsift.review.flags import SEVERITIES
from pixsift.review.groups import Groups
from pixsift.review.reference import MATCH_NAMES, REFERENCE, reference_matches
from pixsift.review.results import Mask, Results, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.verdict import COPY, TAG_REASON
from pixsift.splits import SPLITS

Table = dict[str, Array | Sequence[str]]
# In place of a path in a dataset that the reader may not see.
NOT_SHARED = "(not shared with you)"


@dataclass(frozen=True)
class _Texts(Sequence[str]):
    """A column that is written out only as it is read, so that a download starts at once."""

    rows: Rows
    write: Callable[[Rows], list[str]]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: Any) -> Any:
        return (
            self.write(self.rows[at]) if isinstance(at, slice) else self.write(self.rows[[at]])[0]
        )


def path_column(snapshot: Snapshot, rows: Rows) -> Sequence[str]:
    return _Texts(rows, partial(paths_of, snapshot))


def manifest_table(snapshot: Snapshot, among: Mask | None = None) -> Table:
    """The images that stay, of all or of those that a filter matched."""
    stays = snapshot.verdict.stays
    rows = np.flatnonzero(stays if among is None else stays & among)
    return {
        "path": path_column(snapshot, rows),
        "width": snapshot.results.column("width")[rows],
        "height": snapshot.results.column("height")[rows],
        "flags": _Texts(rows, partial(_names, _flags(snapshot))),
        "tags": _Texts(rows, partial(_names, snapshot.decisions.tag_masks)),
        **_repairs(snapshot, rows),
        **where_they_apply(snapshot, rows),
    }


def excluded_table(snapshot: Snapshot, among: Mask | None = None) -> Table:
    verdict = snapshot.verdict
    rows = np.flatnonzero(~verdict.stays if among is None else ~verdict.stays & among)
    return {
        "path": path_column(snapshot, rows),
        "reasons": _Texts(rows, partial(_names, verdict.reasons)),
        "decided_by_person": verdict.reviewed[rows] & snapshot.results.readable[rows],
        "keeper_path": _Texts(rows, partial(_keeper_paths, snapshot)),
        **_keeper_timestamps(snapshot, rows),
        **where_they_apply(snapshot, rows),
        **_unreadable_kinds(snapshot.results, rows),
    }


def where_they_apply(snapshot: Snapshot, rows: Rows) -> Table:
    """A frame's timestamp, the split and the labels, each only in a dataset that has any."""
    results = snapshot.results
    table: Table = {}
    if results.has_frames:
        table["timestamp_ms"] = np.ma.masked_less(results.frame_ms[rows], 0)
    if results.has_splits:
        table["split"] = _Texts(rows, partial(_words, SPLITS, results.split))
    if results.has_labels:
        table["label"] = _Texts(rows, partial(_labels, snapshot.labelled))
    return table


def summary_table(snapshot: Snapshot, other: Results | None = None) -> Table:
    """`other` are the results of the dataset that it is checked against, if those may be seen."""
    results = snapshot.results
    unreadable, empty = ~results.readable, np.full(results.size, np.nan, np.float32)

    def values(name: str) -> Array:
        return snapshot.values(name) if snapshot.ran(name) else empty

    def status(rows: Rows) -> list[str]:
        return ["unreadable" if bad else "ok" for bad in unreadable[rows].tolist()]

    every = np.arange(results.size)
    table: Table = {
        "path": results.paths,
        "status": _Texts(every, status),
        "error": _Texts(every, lambda rows: [results.errors.get(row, "") for row in rows.tolist()]),
        "width": np.ma.array(results.column("width"), mask=unreadable),
        "height": np.ma.array(results.column("height"), mask=unreadable),
    }
    table |= {name: values(name) for name in METRICS}
    # A float32 would round the area of a photograph.
    area = results.column("width").astype(np.int64) * results.column("height")
    table["area"] = np.ma.array(area, mask=unreadable)
    for name in filter(CHECKS.__contains__, snapshot.checks):
        flags = snapshot.flags.get(name)
        table[f"{name}_score"] = values(name)
        table[f"is_{name}_issue"] = empty if flags is None else np.ma.array(flags, mask=unreadable)
    is_off = snapshot.modes[DUPLICATES] == "off"
    table["duplicate_group"] = empty if is_off else _numbers(snapshot.groups)
    table["similar_group"] = _numbers(snapshot.similar)
    table["source_group"] = _numbers(snapshot.sources)
    table["severity"] = _Texts(every, partial(_words, SEVERITIES, snapshot.severity))
    table |= where_they_apply(snapshot, every)
    for name, applies, found in (
        ("leakage", results.has_splits, snapshot.leaked),
        ("label_conflict", results.has_labels, snapshot.groups.label_conflict),
    ):
        if applies:
            table[f"is_{name}_issue"] = empty if is_off else np.ma.array(found, mask=unreadable)
    if results.has_class_labels:
        classes = [*results.classes, ""]
        table["suggested_label"] = _Texts(every, partial(_words, classes, snapshot.suggested))
    if len(rows := snapshot.relabelled_rows):
        given = np.where(results.mask_at(rows), results.label, -1)
        table["relabelled_from"] = _Texts(every, partial(_words, [*results.classes, ""], given))
    table |= _unreadable_kinds(results, every) | _references(results, other)
    return table | {name: values(name) for name in results.imported_metrics if name not in table}


def paths_of(snapshot: Snapshot, rows: Rows) -> list[str]:
    paths = snapshot.results.paths
    return [paths[row] for row in rows.tolist()]


def _flags(snapshot: Snapshot) -> dict[str, Mask]:
    return snapshot.flags | {REFERENCE: reference_matches(snapshot.results).found}


def _references(results: Results, other: Results | None) -> Table:
    if not results.facts.reference:
        return {}
    matches, paths = reference_matches(results), np.full(results.size, "", object)
    rows, times = np.flatnonzero(matches.found), np.full(results.size, -1)
    paths[rows] = NOT_SHARED
    if other:
        theirs = matches.rows_in(other, rows)
        rows, theirs = rows[theirs >= 0], theirs[theirs >= 0]
        paths[rows], times[rows] = [other.paths[at] for at in theirs], other.frame_ms[theirs]
    table: Table = {
        "reference_match": _Texts(
            np.arange(results.size), partial(_words, MATCH_NAMES, matches.match)
        ),
        "reference_path": paths.tolist(),
    }
    if other and other.has_frames:
        table["reference_timestamp_ms"] = np.ma.masked_less(times, 0)
    return table


def _unreadable_kinds(results: Results, rows: Rows) -> Table:
    kinds = _Texts(rows, partial(_names, results.unreadable))
    return {} if results.readable.all() else {"unreadable": kinds}


def _replaced(snapshot: Snapshot, rows: Rows) -> tuple[Rows, Rows]:
    """The places of the rows that go as copies of a keeper that stays, and those keepers."""
    verdict = snapshot.verdict
    as_copy = [verdict.reasons.get(name) for name in (COPY, TAG_REASON + DUPLICATE)]
    copies = np.flatnonzero(
        verdict.copies.is_copy[rows]
        & np.any([mask[rows] for mask in as_copy if mask is not None], axis=0)
    )
    keepers = verdict.copies.keepers[snapshot.groups.of_row[rows[copies]]]
    return copies[verdict.stays[keepers]], keepers[verdict.stays[keepers]]


def _keeper_paths(snapshot: Snapshot, rows: Rows) -> list[str]:
    (copies, keepers), paths = _replaced(snapshot, rows), np.full(len(rows), "", object)
    paths[copies] = paths_of(snapshot, keepers)
    return list(paths)


def _keeper_timestamps(snapshot: Snapshot, rows: Rows) -> Table:
    """A path alone does not name a keeper that is a frame."""
    if not snapshot.results.has_frames:
        return {}
    (copies, keepers), times = _replaced(snapshot, rows), np.full(len(rows), -1)
    times[copies] = snapshot.results.frame_ms[keepers]
    return {"keeper_timestamp_ms": np.ma.masked_less(times, 0)}


def _repairs(snapshot: Snapshot, rows: Rows) -> Table:
    codes = snapshot.decisions.repair
    names = _Texts(rows, lambda some: [fix_of(code) or "" for code in codes[some].tolist()])
    return {"repair": names} if codes.any() else {}


def _labels(results: Results, rows: Rows) -> list[str]:
    """Most images have one label, which is looked up for all of them at once."""
    names = results.remember("class names", lambda: np.array([*results.classes, ""], object))
    joined, several = names[results.label[rows]], results.label_counts[rows] > 1
    joined[several] = list(map(";".join, results.labels_of(rows[several])))
    return list(joined.tolist())


def _words(words: Sequence[str], places: Array, rows: Rows) -> list[str]:
    return [words[at] for at in places[rows].tolist()]


def _numbers(groups: Groups) -> Array:
    return np.ma.array(groups.of_row + 1, mask=groups.of_row < 0)


def _names(masks: Mapping[str, Mask], rows: Rows) -> list[str]:
    """For each row, the names of the masks that hold it, joined by semicolons."""
    joined = [""] * len(rows)
    for name, mask in masks.items():
        for at in np.flatnonzero(mask[rows]).tolist():
            joined[at] = f"{joined[at]};{name}" if joined[at] else name
    return joined
