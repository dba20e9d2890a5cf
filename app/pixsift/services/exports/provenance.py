"""The record of how an export was made, and making the same one again from it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from pixsift.analysis.repair import Repair
from pixsift.errors import ConflictError, InvalidInputError, PixsiftError
from pixsift.jobs.scan_options import ScanOptions
from pixsift.review.actions import Action, Change
from pixsift.review.filters import ImageFilter
from pixsift.review.layout import layout_doubts
from pixsift.review.modes import LEAK
from pixsift.review.resplit import NewSplits, Resplit
from pixsift.review.results import Mask, Rows, shown
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import Summary, summarise
from pixsift.services.estimates import require_complete
from pixsift.services.exports.box_edits import RecordedEdit, recorded_edits, repeated_edits
from pixsift.services.exports.selection import EVERYTHING, SAME_SPLITS, Export
from pixsift.services.thresholds import CheckSettings
from pixsift.splits import SPLITS

RECORD = "export.json"
# Of each image's SHA-256: enough to tell that a file is another.
HASH_DIGITS = 16
IMAGES_AT_ONCE = 4096
# Twenty million images.
MAX_RECORD_BYTES = 2 * 10**9
IN_RECORD, NOT_IN_RECORD = "In the record", "Not in the record"


class Record(BaseModel):
    """The parts that a repeat needs."""

    form: Literal["links", "copies", "zip", "annotations"] | None
    revision: int
    options: dict[str, Any]
    filter: ImageFilter
    checks: dict[str, dict[str, Any]]
    fallbacks: dict[str, str]
    images: dict[Any, str]  # pydantic's `str` would refuse a name that is not UTF-8
    repairs: dict[Any, Repair] = {}
    resplit: Resplit = SAME_SPLITS
    # Of the images whose split or class is not the dataset's.
    splits: dict[Any, Literal["train", "val", "test"]] = {}
    labels: dict[Any, str] = {}
    boxes: dict[Any, list[RecordedEdit]] = {}

    @property
    def scan_options(self) -> ScanOptions:
        # In another store, the id to check against would be that of another dataset.
        known = {field.name for field in fields(ScanOptions)} - {"against"}
        return ScanOptions(**{name: self.options[name] for name in known & set(self.options)})


def record_chunks(export: Export, form: str | None = None) -> Iterator[bytes]:
    """JSON in ASCII. The images come last, one on each line."""
    require_complete(export.snapshot)
    return _chunks(export, _head(export, form))


def read_record(path: Path) -> Record:
    try:
        if path.stat().st_size > MAX_RECORD_BYTES:
            raise ValueError
        record = Record.model_validate(json.loads(path.read_bytes()))
        _ = record.scan_options, _settings(record), [each.code for each in record.repairs.values()]
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, TypeError, KeyError, RecursionError, ValidationError):
        raise InvalidInputError(f"{path} is not the record of an export ({RECORD}).") from None
    return record


def repeated(export: Export, record: Record) -> Export:
    """The export of exactly the record's images. Nothing is written to the dataset's history.

    Where this store still has the decisions of that time, they are used, and the tables come out
    as they did. Elsewhere, two tags stand for whatever people decided.
    """
    listed, now = _listed(export, record), export.snapshot
    export = replace(export, resplit=record.resplit, recorded=_recorded(export, record, listed))
    method = record.scan_options.method
    then = now.with_log([a for a in now.log if a.revision <= record.revision], method)
    same, rows = replace(export, snapshot=then, wanted=record.filter), np.flatnonzero(listed)
    with suppress(PixsiftError):  # The filter may name an image or a check that is not here.
        is_alike = _checks(summarise(then)) == record.checks and _repairs(same) == record.repairs
        if is_alike and np.array_equal(same.rows, rows) and recorded_edits(same) == record.boxes:
            return same
    settings, known = _settings(record), record.repairs
    codes = [known[name].code if name in known else 0 for name in export.names(rows)]
    changes = [
        Change(
            "settings", {"thresholds": dict(settings.thresholds), "modes": dict(settings.modes)}
        ),
        Change("define_tag", {"tag": IN_RECORD, "effect": "keep"}),
        Change("define_tag", {"tag": NOT_IN_RECORD, "effect": "exclude"}),
        Change("repair", {"accepted": True}, now.results.ids[rows], np.array(codes, np.int64)),
        *repeated_edits(now.with_log([], method), record.boxes),
    ]
    # A tag can move a group's keeper, so more may be needed. Each image gets one at most.
    while (wrong := (made := _after(now, changes, method)).verdict.stays != listed).any():
        for tag, mask in ((IN_RECORD, wrong & listed), (NOT_IN_RECORD, wrong & ~listed)):
            changes.append(Change("tag", {"tag": tag}, now.results.ids[mask]))
    return replace(export, snapshot=made, wanted=EVERYTHING)


def _recorded(export: Export, record: Record, listed: Mask) -> tuple[NewSplits, dict[int, str]]:
    rows, split = np.flatnonzero(listed), export.snapshot.results.split.copy()
    named = list(zip(rows.tolist(), export.names(rows), strict=True))
    for row, name in named:
        split[row] = SPLITS.index(record.splits[name]) if name in record.splits else split[row]
    labels = {row: record.labels[name] for row, name in named if name in record.labels}
    return NewSplits(split), labels


def _changes(export: Export) -> dict[str, Any]:
    """The splits, classes and boxes that are not the dataset's, where there are any."""
    split, found = export.splits.split, {}
    if export.resplit.is_asked:
        rows = np.flatnonzero(export.exported & (split != export.snapshot.results.split))
        found["resplit"] = export.resplit.model_dump(exclude_defaults=True)
        found["splits"] = dict(
            zip(export.names(rows), np.take(SPLITS, split[rows]).tolist(), strict=True)
        )
    if labels := sorted(export.labels.items()):
        names = export.names(np.array([row for row, _ in labels]))
        found["labels"] = {name: label for name, (_, label) in zip(names, labels, strict=True)}
    if boxes := recorded_edits(export):
        found["boxes"] = {path: list(map(vars, own)) for path, own in boxes.items()}
    return found


def _head(export: Export, form: str | None) -> dict[str, Any]:
    snapshot, summary = export.snapshot, summarise(export.snapshot)
    return {
        "pixsift": version("pixsift"),
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "made_by": export.who,
        "dataset": {"name": export.dataset.name},
        "revision": snapshot.log[-1].revision if snapshot.log else 0,
        "decided_by": sorted({action.user_name for action in snapshot.log}),
        "form": form,
        "filter": export.wanted.model_dump(exclude_defaults=True),
        "options": export.scan.chosen,
        "checks": _checks(summary),
        "fallbacks": {case.name: case.mode for case in summary.fallbacks}
        | ({LEAK: snapshot.fallbacks[LEAK]} if summary.leaks else {}),
        "counts": {
            "images": summary.images,
            "stay": summary.stays,
            "left_out": summary.reasons,
            "unreadable": {"damaged": summary.damaged, "not_read": summary.not_read},
            "exported": len(export.rows),
        },
        "not_rewritten": export.not_rewritten,
        "layout_doubts": layout_doubts(snapshot.results),
        "repairs": {name: asdict(repair) for name, repair in _repairs(export).items()},
        **_changes(export),
    }


def _repairs(export: Export) -> dict[str, Repair]:
    codes = export.snapshot.decisions.repair
    rows = export.rows.compress(codes[export.rows])
    return dict(zip(export.names(rows), map(Repair.of_code, codes[rows].tolist()), strict=True))


def _checks(summary: Summary) -> dict[str, dict[str, Any]]:
    return {
        check.name: {
            "mode": check.mode,
            "threshold": check.threshold and check.threshold.value,
            "automatic": check.threshold and check.threshold.automatic,
            "flagged": check.flagged,
        }
        for check in summary.checks
    }


def _chunks(export: Export, head: dict[str, Any]) -> Iterator[bytes]:
    yield json.dumps(head, indent=2).removesuffix("\n}").encode() + b',\n  "images": {'
    for start in range(0, len(export.rows), IMAGES_AT_ONCE):
        some = _fingerprints(export, export.rows[start : start + IMAGES_AT_ONCE])
        lines = json.dumps(some, separators=(",\n    ", ": "))[1:-1]
        yield f"{',' if start else ''}\n    {lines}".encode()
    yield b"\n  }\n}\n"


def _fingerprints(export: Export, rows: Rows) -> dict[str, str]:
    results = export.snapshot.results
    starts = results.arrays["content_hash"][results.content[rows], : HASH_DIGITS // 2]
    hashes = starts.tobytes().hex(" ", HASH_DIGITS // 2).split()
    return dict(zip(export.names(rows), hashes, strict=True))


def _listed(export: Export, record: Record) -> Mask:
    results = export.snapshot.results
    rows = np.flatnonzero(results.readable)
    present = _fingerprints(export, rows) if len(rows) else {}
    lost = [name for name, known in record.images.items() if present.get(name) != known]
    # A file that was taken for an image then, and is known as a mask now, follows its image.
    if lost and (lost := sorted(set(lost) - set(export.annotations.masks))):
        raise ConflictError(
            f"The same export cannot be made. Changed, gone or not scanned: {shown(lost[0])} "
            f"({len(lost):,} in all). Put them back, and scan with the record's options."
        )
    listed = np.zeros(results.size, bool)
    listed[rows] = [name in record.images for name in present]
    return listed


def _settings(record: Record) -> CheckSettings:
    checks = record.checks.items()
    return CheckSettings(
        {name: check["threshold"] for name, check in checks},
        {name: check["mode"] for name, check in checks} | record.fallbacks,
    )


def _after(snapshot: Snapshot, changes: list[Change], method: str) -> Snapshot:
    """Its results with only these decisions."""
    seen = {"seen_scan": snapshot.results.scan_id, "user_id": 0, "created_at": 0.0}
    log = [
        Action(**vars(change), id=number, revision=number, user_name=RECORD, **seen)  # type: ignore[arg-type]
        for number, change in enumerate(changes, start=1)
    ]
    return snapshot.with_log(log, method)
