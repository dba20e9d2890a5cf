"""The one filter over images, for the page's URL, the API, bulk tagging and export."""

import zlib
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from pixsift.analysis.checks import CHECKS
from pixsift.errors import InvalidInputError, NotFoundError
from pixsift.review.actions import Action, Ids, behind_undos, place_in
from pixsift.review.flags import SEVERITIES
from pixsift.review.groups import Groups
from pixsift.review.layers import WRONG_LABEL
from pixsift.review.layout import PARTNER
from pixsift.review.modes import FALLBACKS, LEAK
from pixsift.review.paths import in_folder, paths_with
from pixsift.review.reference import REFERENCE, reference_matches
from pixsift.review.results import Mask, Values
from pixsift.review.snapshot import Snapshot
from pixsift.review.verdict import COPY, PLACEHOLDER, TAG_REASON, UNREADABLE, main_reasons
from pixsift.splits import SPLITS

_REASONS = (UNREADABLE, COPY, LEAK, PLACEHOLDER, PARTNER, REFERENCE)
# Far more than the checks, tags or metrics that anyone combines, and longer than any path.
MAX_TERMS, MAX_TEXT = 50, 4096

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Terms = Annotated[
    list[Text],
    Field(max_length=MAX_TERMS),
    BeforeValidator(lambda terms: [terms] if isinstance(terms, str) else terms),
]


class ImageFilter(BaseModel):
    """An image matches when it meets every part that is given."""

    # A misspelt part must not quietly widen a bulk action to the whole dataset.
    model_config = ConfigDict(extra="forbid", frozen=True)

    flagged: Terms = Field([], description="Flagged by one of these checks, or `any` or `none`.")
    tag: Terms = Field([], description="Has one of these tags.")
    range: Terms = Field(
        [], description="`NAME:LOW:HIGH` on a metric or score, ends included. One may be empty."
    )
    outcome: Literal["stays", "goes"] | None = None
    reason: Text | None = Field(None, description="Goes for this reason, as in `excluded.csv`.")
    main_reason: Text | None = Field(None, description="Goes for this reason before any other.")
    severity: Terms = Field(
        [], description="`severe`, `mild` or `watch`: its worst finding, or as `CHECK:severe`."
    )
    label: Terms = Field([], description="Has one of these labels.")
    suggested: Terms = Field([], description="Its label is flagged, with one of these suggested.")
    relabelled: bool | None = Field(None, description="A person gave it another class.")
    split: Terms = Field([], description="In one of `train`, `val`, `test` and `none`.")
    annotated: bool | None = None
    empty: bool | None = Field(
        None, description="Annotated, and without a box or with all removed."
    )
    fault: Terms = Field([], description="A box has one of these open faults, or `any` or `none`.")
    leaked: bool | None = Field(None, description="Its source is in another split too.")
    label_conflict: bool | None = Field(None, description="In a label conflict that is still open.")
    spared: Text | None = Field(None, description="Stays because of this fall-back to review.")
    reviewed: bool | None = Field(None, description="A person's tag settles it.")
    outdated: bool | None = Field(None, description="Its file changed after it was decided.")
    status: Literal["ok", "unreadable", "damaged", "not_read"] | None = None
    duplicate: Literal["keeper", "copy", "held", "none"] | None = Field(
        None, description="Its place in a duplicate group. A held copy differs from its keeper."
    )
    reference: Literal["any", "copy", "flagged", "none"] | None = Field(
        None, description="Its match in the other dataset: a plain copy, or a looser one."
    )
    group: int | None = Field(None, description="In the duplicate group of the image of this id.")
    similar: int | None = Field(None, description="In the similar group of the image of this id.")
    source: int | None = Field(None, description="In the source group of the image of this id.")
    area: Text | None = Field(None, description="Within the corners `X,Y,X,Y,...` on the map.")
    cluster: int | None = Field(None, description="In this cluster of the map.")
    action: int | None = Field(None, description="The action of this id was about it.")
    folder: Text | None = Field(None, description="In this folder or below it.")
    search: Text | None = Field(None, description="Its path holds this text, in any letter case.")


def matches(snapshot: Snapshot, wanted: ImageFilter) -> Mask:
    mask = np.ones(snapshot.results.size, bool)
    for condition in _conditions(snapshot, wanted):
        mask &= condition
    return mask


def match_token(ids: Ids, mask: Mask) -> str:
    """Names exactly this set of ids, so that a bulk action can insist on what a person saw."""
    return f"{np.count_nonzero(mask)}-{zlib.crc32(ids[mask].data):08x}"


def find_tag(snapshot: Snapshot, name: str) -> str | None:
    """The dataset's own spelling of a tag that was typed in any letter case."""
    typed = name.strip().casefold()
    return next((tag for tag in snapshot.decisions.tags if tag.casefold() == typed), None)


def _conditions(snapshot: Snapshot, wanted: ImageFilter) -> Iterator[Mask]:
    results, verdict = snapshot.results, snapshot.verdict
    if wanted.flagged:
        yield np.logical_or.reduce([_flagged(snapshot, name) for name in wanted.flagged])
    if wanted.tag:
        tags = [find_tag(snapshot, name) or name for name in wanted.tag]
        yield np.logical_or.reduce([snapshot.decisions.tagged(tag) for tag in tags])
    for term in wanted.range:
        name, low, high = parse_range(term)
        yield is_in_range(snapshot.values(name), low, high)
    if wanted.outcome:
        yield verdict.stays == (wanted.outcome == "stays")
    if wanted.reason:
        yield _going_for(snapshot, wanted.reason)
    if wanted.main_reason:
        going = _going_for(snapshot, wanted.main_reason)
        yield next(
            (mask for why, mask in main_reasons(verdict) if why == wanted.main_reason), going
        )
    if wanted.severity:
        checks = [name for name in wanted.flagged if name in snapshot.grades]
        yield np.logical_or.reduce([_graded(snapshot, term, checks) for term in wanted.severity])
    yield from _label_conditions(snapshot, wanted)
    if wanted.reviewed is not None:
        yield verdict.reviewed == wanted.reviewed
    if wanted.outdated is not None:
        yield verdict.outdated == wanted.outdated
    if wanted.status:
        statuses = {"ok": results.readable, "unreadable": ~results.readable} | results.unreadable
        yield statuses[wanted.status]
    if wanted.duplicate:
        yield _place_in_group(snapshot, wanted.duplicate)
    if wanted.reference:
        yield reference_matches(results).of_kind(wanted.reference)
    if wanted.group is not None:
        yield _group_of(snapshot.groups, results.row_of(wanted.group))
    if wanted.similar is not None:
        yield _group_of(snapshot.similar, results.row_of(wanted.similar))
    if wanted.source is not None:
        yield _group_of(snapshot.sources, results.row_of(wanted.source))
    if wanted.area:
        yield snapshot.image_map().in_area(wanted.area)
    if wanted.cluster is not None:
        yield snapshot.image_map().in_cluster(wanted.cluster)
    if wanted.action is not None:
        yield np.isin(results.ids, action_of(snapshot, wanted.action).image_ids)
    if wanted.folder:
        yield in_folder(results, wanted.folder)
    if wanted.search:
        yield paths_with(results, wanted.search)


def _label_conditions(snapshot: Snapshot, wanted: ImageFilter) -> Iterator[Mask]:
    results, verdict = snapshot.results, snapshot.verdict
    if wanted.label:
        names = set(wanted.label)
        yield snapshot.labelled.in_classes(
            np.array([name in names for name in results.classes], bool)
        )
    if wanted.suggested:
        places = [results.class_places.get(name, -2) for name in wanted.suggested]
        yield _flagged_by(snapshot, WRONG_LABEL) & np.isin(snapshot.suggested, places)
    if wanted.relabelled is not None:
        yield results.mask_at(snapshot.relabelled_rows) == wanted.relabelled
    if wanted.split:
        yield np.logical_or.reduce([results.split == _split(name) for name in wanted.split])
    if wanted.annotated is not None:
        yield results.annotated == wanted.annotated
    if wanted.empty is not None:
        yield snapshot.boxes.empty_images == wanted.empty
    if wanted.fault:
        yield _with_faults(snapshot, wanted.fault)
    if wanted.leaked is not None:
        yield snapshot.leaked == wanted.leaked
    if wanted.label_conflict is not None:
        yield snapshot.label_conflict == wanted.label_conflict
    if wanted.spared:
        if wanted.spared not in FALLBACKS:
            known = "evaluation_splits, leakage or CHECK_pile_up"
            raise InvalidInputError(f"{wanted.spared!r} is not a fall-back. Use {known}.")
        yield verdict.kept_by_fallback.get(wanted.spared, np.zeros(results.size, bool))


def _with_faults(snapshot: Snapshot, names: list[str]) -> Mask:
    boxes = snapshot.boxes.require_current()
    found = boxes.images_of(boxes.with_faults(names) & (boxes.faults > 0))
    return found | ~boxes.images_of(boxes.faults > 0) if "none" in names else found


def _split(name: str) -> int:
    names = ("none", *SPLITS[1:])
    if name not in names:
        raise InvalidInputError(f"{name!r} is not a split. Use one of: {', '.join(names)}.")
    return names.index(name)


def _graded(snapshot: Snapshot, term: str, checks: list[str]) -> Mask:
    """Without a check of its own, a term is about the worst of `checks`, or else of all."""
    check, _, severity = term.rpartition(":")
    if severity not in SEVERITIES[1:]:
        raise InvalidInputError(f"{term!r} is not a severity. Use severe, mild or watch.")
    if check and check not in snapshot.grades:
        return _flagged_by(snapshot, check)
    found = [snapshot.grades[name] for name in ([check] if check else checks)]
    return np.asarray(np.maximum.reduce(found or [snapshot.severity]) == SEVERITIES.index(severity))


def is_in_range(values: Values, low: np.float32, high: np.float32) -> Mask:
    return (values >= low) & (values <= high)


def parse_range(term: str) -> tuple[str, np.float32, np.float32]:
    try:
        name, low, high = term.rsplit(":", 2)
        with np.errstate(over="ignore"):
            return name, np.float32(low or "-inf"), np.float32(high or "inf")
    except ValueError:
        raise InvalidInputError(
            f"{term!r} is not a range. Write NAME:LOW:HIGH, such as brightness:0.1:0.5."
        ) from None


def _flagged(snapshot: Snapshot, name: str) -> Mask:
    if name in ("any", "none"):
        return snapshot.verdict.flagged if name == "any" else ~snapshot.verdict.flagged
    return _flagged_by(snapshot, name)


def _flagged_by(snapshot: Snapshot, name: str) -> Mask:
    if name not in CHECKS:
        raise InvalidInputError(f"{name!r} is not a check. Use one of: {', '.join(CHECKS)}.")
    snapshot.values(name)  # A check that did not run says so, and never looks like no flags.
    return snapshot.flags.get(name, np.zeros(snapshot.results.size, bool))


def _going_for(snapshot: Snapshot, reason: str) -> Mask:
    if reason in CHECKS:
        snapshot.values(reason)
    elif reason not in _REASONS and not reason.startswith(TAG_REASON):
        raise InvalidInputError(
            f"{reason!r} is not a reason. Use {', '.join(_REASONS)}, a check, or {TAG_REASON}NAME."
        )
    return snapshot.verdict.reasons.get(reason, np.zeros(snapshot.results.size, bool))


def _place_in_group(snapshot: Snapshot, place: str) -> Mask:
    grouped, verdict = snapshot.groups.of_row >= 0, snapshot.verdict
    keeper = grouped & ~verdict.copies.is_copy
    return {"keeper": keeper, "copy": verdict.copies.extra, "held": verdict.copies.uncertain}.get(
        place, ~grouped
    )


def action_of(snapshot: Snapshot, action_id: int) -> Action:
    """For an undo, the action that it is about."""
    place = place_in(snapshot.log, action_id)
    if [action.id for action in snapshot.log[place : place + 1]] != [action_id]:
        raise NotFoundError(f"This dataset has no action {action_id}.")
    return behind_undos(snapshot.log, snapshot.log[place])[0]


def _group_of(groups: Groups, row: int) -> Mask:
    return np.asarray((groups.of_row == groups.of_row[row]) & (groups.of_row[row] >= 0))
