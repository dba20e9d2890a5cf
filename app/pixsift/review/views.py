"""The records of some rows of a snapshot."""

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.duplicates.changes import describe_change, orientation
from pixsift.analysis.metrics import METRICS
from pixsift.arrays import Array
from pixsift.errors import NotFoundError
from pixsift.review.keeper import won_by
from pixsift.review.records import DuplicateGroup, Group, Image, Membership, Neighbour
from pixsift.review.repairs import fix_of
from pixsift.review.results import Mask, Rows, shown
from pixsift.review.severity import SEVERITIES
from pixsift.review.snapshot import Snapshot
from pixsift.review.tiers import TIERS, members_to_show, tier_numbers, undecided_copies
from pixsift.splits import SPLITS

__all__ = [
    "DuplicateGroup",
    "Group",
    "Image",
    "Membership",
    "Neighbour",
    "duplicate_groups",
    "image",
    "images",
    "nearest",
    "similar_groups",
]


def image(snapshot: Snapshot, row: int) -> Image:
    return images(snapshot, np.array([row]))[0]


def images(snapshot: Snapshot, rows: Rows) -> list[Image]:
    """What has many columns is read for all the rows at once, which is several times quicker."""
    wide = zip(
        _holding(snapshot.verdict.reasons, rows),
        _holding(snapshot.flags, rows),
        _holding(snapshot.decisions.marks, rows),
        _values(snapshot, METRICS, rows),
        _values(snapshot, CHECKS, rows),
        snapshot.results.labels_of(rows),
        _severities(snapshot, rows),
        _holding(snapshot.verdict.spared, rows),
        strict=True,
    )
    return [_image(snapshot, row, *more) for row, more in zip(rows.tolist(), wide, strict=True)]


def unreadable_images(snapshot: Snapshot, most: int) -> dict[str, list[Image]]:
    """The first of each kind that there is."""
    kinds = snapshot.results.unreadable.items()
    return {kind: images(snapshot, np.flatnonzero(of)[:most]) for kind, of in kinds if of.any()}


def _image(
    snapshot: Snapshot,
    row: int,
    reasons: list[str],
    flags: list[str],
    tags: list[str],
    metrics: dict[str, float],
    scores: dict[str, float],
    labels: list[str],
    severities: dict[str, str],
    spared_by: list[str],
) -> Image:
    results, verdict = snapshot.results, snapshot.verdict
    content, arrays = int(results.content[row]), results.arrays
    readable = content >= 0
    return Image(
        id=int(results.ids[row]),
        path=shown(results.paths[row]),
        status="ok" if readable else "unreadable",
        error=None if readable else results.errors[row],
        unreadable=next((kind for kind, mask in results.unreadable.items() if mask[row]), None),
        width=int(arrays["width"][content]) if readable else None,
        height=int(arrays["height"][content]) if readable else None,
        bytes=int(arrays["image.size"][row]),
        format=arrays["format"][content].decode() if readable else None,
        frames=int(arrays["frames"][content]) if readable else None,
        sha256=arrays["content_hash"][content].tobytes().hex() if readable else None,
        stays=bool(verdict.stays[row]),
        reasons=reasons,
        flags=flags,
        tags=tags,
        reviewed=bool(verdict.reviewed[row]),
        outdated=bool(verdict.outdated[row]),
        repair=fix_of(int(snapshot.decisions.repair[row])),
        duplicate_tag_lapsed=bool(verdict.lapsed[row]),
        metrics=metrics if readable else {},
        scores=scores if readable else {},
        duplicate=_membership(snapshot, row),
        similar_group=int(snapshot.similar.of_row[row]) + 1 or None,
        timestamp_ms=int(results.frame_ms[row]) if results.frame_ms[row] >= 0 else None,
        split=SPLITS[results.split[row]] or None,
        labels=labels,
        annotated=bool(results.annotated[row]),
        leaked=bool(verdict.leaked[row]),
        label_conflict=bool(verdict.label_conflict[row]),
        severity=SEVERITIES[snapshot.severity[row]] or None,
        severities=severities,
        spared_by=spared_by,
    )


def duplicate_groups(snapshot: Snapshot, rows: Rows, members: int) -> list[DuplicateGroup]:
    """The group of each row, with its first few members."""
    groups, tiers, undecided = snapshot.groups, tier_numbers(snapshot), undecided_copies(snapshot)
    if (groups.of_row[rows] < 0).any():
        raise NotFoundError("That image is not in a duplicate group, or no longer is.")
    return [
        DuplicateGroup(
            number=number + 1,
            size=int(groups.sizes[number]),
            members=images(snapshot, members_to_show(snapshot, groups, number, members)),
            keeper_id=int(snapshot.results.ids[snapshot.verdict.keepers[number]]),
            tier=TIERS[tiers[number]],
            weakest_strength=float(groups.weakest[number]),
            undecided=int(undecided[groups.members(number)].sum()),
        )
        for number in groups.of_row[rows].tolist()
    ]


def similar_groups(snapshot: Snapshot, rows: Rows, members: int) -> list[Group]:
    groups = snapshot.similar
    return [
        Group(
            number=number + 1,
            size=int(groups.sizes[number]),
            members=images(snapshot, members_to_show(snapshot, groups, number, members)),
        )
        for number in groups.of_row[rows].tolist()
    ]


def nearest(snapshot: Snapshot, row: int) -> list[Neighbour] | None:
    """The nearest other pictures by embedding, or None when the scan made no embeddings."""
    results, content = snapshot.results, snapshot.results.content[row]
    if not results.has("nearest"):
        return None
    found = (results.arrays[name][content] for name in ("nearest", "nearest_similarity"))
    return [
        Neighbour(image(snapshot, int(results.first_row_of_content[other])), float(similarity))
        for other, similarity in zip(*found, strict=True)
        if other >= 0 and content >= 0
    ]


def _holding(masks: Mapping[str, Mask], rows: Rows) -> list[list[str]]:
    """For each row, the names of the masks that hold it."""
    return [list(compress(masks, line)) for line in _lines(masks.values(), rows)]


def _values(snapshot: Snapshot, names: Iterable[str], rows: Rows) -> list[dict[str, float]]:
    columns = {name: snapshot.values(name) for name in names if snapshot.ran(name)}
    return [dict(zip(columns, line, strict=True)) for line in _lines(columns.values(), rows)]


def _severities(snapshot: Snapshot, rows: Rows) -> list[dict[str, str]]:
    return [
        {name: SEVERITIES[int(at)] for name, at in zip(snapshot.grades, line, strict=True) if at}
        for line in _lines(snapshot.grades.values(), rows)
    ]


def _lines(columns: Iterable[Array], rows: Rows) -> list[list[float]]:
    cells = [column[rows] for column in columns]
    lines: list[list[float]] = np.reshape(cells, (len(cells), len(rows))).T.tolist()
    return lines


def _membership(snapshot: Snapshot, row: int) -> Membership | None:
    results, groups = snapshot.results, snapshot.groups
    number, code = int(groups.of_row[row]), int(groups.change[row])
    if number < 0:
        return None
    keeper = snapshot.verdict.keepers[number]
    mirror, quarter_turns = orientation(code)
    return Membership(
        group=number + 1,
        keeper_id=int(results.ids[keeper]),
        is_keeper=bool(keeper == row),
        keeper_won_by=None
        if keeper == row
        else won_by(groups, snapshot.verdict.drawbacks, keeper, row),
        identical_to_keeper=bool(results.content[keeper] == results.content[row]),
        held=bool(snapshot.verdict.held[row]),
        labels_differ=bool(snapshot.verdict.disputed[row]),
        strength=float(groups.strength[row]),
        change=describe_change(code),
        mirror=mirror,
        quarter_turns=quarter_turns,
    )
