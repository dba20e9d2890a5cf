"""Images and groups as plain records, which the pages render and the API returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from math import isnan
from typing import Any

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.duplicates.changes import describe_change, orientation
from pixsift.analysis.graphs import ranks_within
from pixsift.analysis.metrics import METRICS
from pixsift.analysis.repair import fix_of
from pixsift.arrays import Array
from pixsift.errors import NotFoundError
from pixsift.review.flags import SEVERITIES
from pixsift.review.group_lists import TIERS, Tier, members_to_show, undecided_copies
from pixsift.review.groups import Groups
from pixsift.review.keeper import won_by
from pixsift.review.likeness import is_likeness
from pixsift.review.reference import MATCH_NAMES, reference_matches
from pixsift.review.results import Mask, Rows, shown
from pixsift.review.snapshot import Snapshot
from pixsift.splits import SPLITS


@dataclass(frozen=True)
class Membership:
    """An image's place in its duplicate group. `change` is against the group's anchor."""

    group: int
    keeper_id: int
    is_keeper: bool
    keeper_won_by: str | None  # what the keeper has over this copy
    identical_to_keeper: bool
    held: bool
    labels_differ: bool  # it is held for that
    strength: float
    change: list[str]
    mirror: bool  # mirroring it and then turning it clockwise lays it over the anchor
    quarter_turns: int


@dataclass(frozen=True)
class Image:
    id: int
    path: str
    status: str
    error: str | None
    unreadable: str | None  # `damaged`, or `not_read` for a file that may be sound
    width: int | None
    height: int | None
    bytes: int
    format: str | None
    frames: int | None
    sha256: str | None
    stays: bool
    reasons: list[str]
    flags: list[str]
    tags: list[str]
    reviewed: bool
    outdated: bool
    duplicate_tag_lapsed: bool
    repair: str | None  # the accepted fix, which an export applies
    metrics: dict[str, float]
    scores: dict[str, float]
    duplicate: Membership | None
    similar_group: int | None
    source_group: int | None
    timestamp_ms: int | None  # of a video's frame
    split: str | None
    labels: list[str]
    suggested_label: str | None  # where its label is flagged
    relabelled_from: str | None  # the class in the dataset's files, where a person gave another
    annotated: bool  # a background is, and has no labels
    leaked: bool
    label_conflict: bool
    reference_match: str | None  # how it matches an image of the dataset that it is checked against
    severity: str | None  # the worst of `severities`
    severities: dict[str, str]  # by check
    spared_by: list[str]  # the fall-backs to review that keep it in


@dataclass(frozen=True)
class Group:
    """`number` is as in `issues_summary.csv`, and moves when groups do. Use a member's id."""

    number: int
    size: int
    members: list[Image]


@dataclass(frozen=True)
class DuplicateGroup(Group):
    keeper_id: int
    tier: Tier
    weakest_strength: float
    undecided: int


@dataclass(frozen=True)
class Neighbour:
    image: Image
    similarity: float


def image(snapshot: Snapshot, row: int) -> Image:
    return images(snapshot, np.array([row]))[0]


def images(snapshot: Snapshot, rows: Rows) -> list[Image]:
    """What has many columns is read for all the rows at once, which is several times quicker."""
    wide: dict[str, list[Any]] = {
        "reasons": _holding(snapshot.verdict.reasons, rows),
        "flags": _holding(snapshot.flags, rows),
        "tags": _holding(snapshot.decisions.tag_masks, rows),
        "metrics": _values(snapshot, METRICS | snapshot.results.imported_metrics, rows),
        "scores": _values(snapshot, CHECKS, rows),
        "labels": snapshot.labelled.labels_of(rows),
        "severities": _severities(snapshot, rows),
        "spared_by": _holding(snapshot.verdict.kept_by_fallback, rows),
    }
    return [
        _image(snapshot, row, {name: column[at] for name, column in wide.items()})
        for at, row in enumerate(rows.tolist())
    ]


def ranked_images(snapshot: Snapshot, rows: Rows, sort: str) -> list[Image]:
    """If they are ranked by a likeness, that is among their metrics as `likeness`."""
    found = images(snapshot, rows)
    if is_likeness(sort):
        for each, value in zip(found, snapshot.values(sort)[rows].tolist(), strict=True):
            each.metrics.update({"likeness": value} if not np.isnan(value) else {})
    return found


def unreadable_images(snapshot: Snapshot, most: int) -> dict[str, list[Image]]:
    """The first of each kind that there is."""
    kinds = snapshot.results.unreadable.items()
    return {kind: images(snapshot, np.flatnonzero(of)[:most]) for kind, of in kinds if of.any()}


def _image(snapshot: Snapshot, row: int, wide: dict[str, Any]) -> Image:
    results, verdict = snapshot.results, snapshot.verdict
    content, arrays = int(results.content[row]), results.arrays
    readable, suggested = content >= 0, snapshot.suggested[row]
    is_relabelled = snapshot.decisions.label[row] not in (-1, results.label[row])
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
        reviewed=bool(verdict.reviewed[row]),
        outdated=bool(verdict.outdated[row]),
        repair=fix_of(int(snapshot.decisions.repair[row])),
        duplicate_tag_lapsed=bool(verdict.ignored_duplicate_tag[row]),
        duplicate=_membership(snapshot, row),
        similar_group=int(snapshot.similar.of_row[row]) + 1 or None,
        source_group=int(snapshot.sources.of_row[row]) + 1 or None,
        timestamp_ms=int(results.frame_ms[row]) if results.frame_ms[row] >= 0 else None,
        split=SPLITS[results.split[row]] or None,
        suggested_label=results.classes[suggested] if suggested >= 0 else None,
        relabelled_from=results.classes[results.label[row]] if is_relabelled else None,
        annotated=bool(results.annotated[row]),
        leaked=bool(snapshot.leaked[row]),
        label_conflict=bool(snapshot.label_conflict[row]),
        reference_match=MATCH_NAMES[reference_matches(results).match[row]] or None,
        severity=SEVERITIES[snapshot.severity[row]] or None,
        **wide,
    )


def duplicate_groups(snapshot: Snapshot, rows: Rows, members: int) -> list[DuplicateGroup]:
    """The group of each row, with its first few members."""
    groups, tiers, undecided = snapshot.groups, snapshot.groups.tiers, undecided_copies(snapshot)
    if (groups.of_row[rows] < 0).any():
        raise NotFoundError("That image is not in a duplicate group, or no longer is.")
    return [
        DuplicateGroup(
            number=number + 1,
            size=int(groups.sizes[number]),
            members=images(snapshot, members_to_show(snapshot, groups, number, members)),
            keeper_id=int(snapshot.results.ids[snapshot.verdict.copies.keepers[number]]),
            tier=TIERS[tiers[number]],
            weakest_strength=float(groups.weakest[number]),
            undecided=int(undecided[groups.members(number)].sum()),
        )
        for number in groups.of_row[rows].tolist()
    ]


def groups_of(snapshot: Snapshot, groups: Groups, rows: Rows, members: int) -> list[Group]:
    """The group of each row, with a few members from each split that it lies in."""

    def some(number: int) -> Rows:
        every = members_to_show(snapshot, groups, number, int(groups.sizes[number]))
        turns = ranks_within(snapshot.results.split[every], np.arange(len(every)))
        return every[np.argsort(turns, kind="stable")[:members]]

    return [
        Group(number + 1, int(groups.sizes[number]), images(snapshot, some(number)))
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
    lines = zip(_lines(columns.values(), rows), snapshot.results.readable[rows], strict=True)
    return [
        {name: at for name, at in zip(columns, line, strict=True) if readable and not isnan(at)}
        for line, readable in lines
    ]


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
    keeper = snapshot.verdict.copies.keepers[number]
    mirror, quarter_turns = orientation(code)
    return Membership(
        group=number + 1,
        keeper_id=int(results.ids[keeper]),
        is_keeper=bool(keeper == row),
        keeper_won_by=None
        if keeper == row
        else won_by(groups, snapshot.verdict.copies.drawbacks, keeper, row),
        identical_to_keeper=bool(results.content[keeper] == results.content[row]),
        held=bool(snapshot.verdict.copies.uncertain[row]),
        labels_differ=bool(snapshot.verdict.copies.other_labels[row]),
        strength=float(groups.strength[row]),
        change=describe_change(code),
        mirror=mirror,
        quarter_turns=quarter_turns,
    )


@dataclass(frozen=True)
class Overlay:
    """Mirroring the copy and then turning it clockwise lays it over the keeper."""

    mirror: bool
    quarter_turns: int
    changes: list[str]


def overlay(copy: Membership, keeper: Membership) -> Overlay:
    """From how each of the two relates to their group's anchor."""
    if copy.identical_to_keeper:
        return Overlay(False, 0, [])
    # Onto the anchor, and back along the keeper's way. Seen in a mirror, a turn runs backwards.
    turns = (copy.quarter_turns - keeper.quarter_turns) * (-1 if keeper.mirror else 1) % 4
    mirror = copy.mirror != keeper.mirror
    # A change that both have may be the anchor's own, so it says nothing about these two.
    others = (set(copy.change) ^ set(keeper.change)) - {"mirrored", "turned"}
    return Overlay(mirror, turns, ["mirrored"] * mirror + ["turned"] * bool(turns) + sorted(others))
