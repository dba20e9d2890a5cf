"""What is wrong with a dataset, worst first, in sentences for someone who has two minutes."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pixsift.analysis.boxes.faults import FAULTS
from pixsift.analysis.checks import CHECKS
from pixsift.review import box_faults, views, wording
from pixsift.review.actions import DUPLICATES
from pixsift.review.classes import Tally, before_and_after
from pixsift.review.group_lists import duplicate_page, members_to_show
from pixsift.review.layers import WRONG_LABEL
from pixsift.review.layout import layout_doubts
from pixsift.review.leaks import leak_pairs, shared_by_val_and_test, training_side
from pixsift.review.modes import LEAK
from pixsift.review.reference import REFERENCE, reference_matches
from pixsift.review.results import Mask, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import Summary
from pixsift.review.verdict import COPY, PLACEHOLDER
from pixsift.review.wording import counted, listed, share, title
from pixsift.splits import SPLITS, TEST, VAL

# A finding weighs the share of images that it concerns, times its harm: it makes a model's scores
# wrong, it teaches the model something wrong, it only wastes data, or it may be no fault at all.
FALSE_SCORES, FALSE_LESSONS, WASTE, CURIOUS = 10, 4, 1, 0.001
# What is left of that weight once nothing needs a person.
SETTLED = 0.25
# From this weight, as with a leak of 1% or a tenth of the images wasted, a finding is serious.
SERIOUS = 0.1
# One line of pictures.
PAIRS, SINGLES = 3, 6
NAMED_CLASSES = 3
# By kind: its harm, what such an image may do, and what that costs.
_KINDS_OF_FLAG = {
    "defects": (WASTE, "be of poor quality", "A model learns little from a ruined image."),
    "wrong-labels": (FALSE_LESSONS, "have a wrong label", "A model learns wrong labels too."),
    "off-topic": (WASTE, "be off topic", "They teach a model nothing about its task."),
    "unusual": (CURIOUS, "not belong", "Often nothing: they only differ from the rest."),
}

Shown = tuple[views.Image, str]


@dataclass(frozen=True)
class Finding:
    """`examples` are single images or pairs, each image with its caption.

    `outlines` has the corners of a box to draw on each example, if the finding is about boxes.
    """

    name: str
    title: str
    cost: str
    done: str
    to_do: str | None
    weight: float
    examples: Sequence[Sequence[Shown]] = ()
    outlines: Sequence[Sequence[float]] = ()

    @property
    def is_serious(self) -> bool:
        return bool(self.to_do) and self.weight >= SERIOUS


def findings(snapshot: Snapshot, summary: Summary) -> list[Finding]:
    found = [each for find in _FINDERS for each in find(snapshot, summary)]
    return sorted(found, key=lambda each: -each.weight * (1 if each.to_do else SETTLED))


def _damaged_shards(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    if problems := snapshot.results.facts.shard_problems:
        yield Finding(
            "shards",
            "Some shards were not read whole.",
            " ".join(problems),
            "All that could be read of them was scanned.",
            "Fetch or write them again, and scan again.",
            math.inf,
        )


def _misread_layout(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    layout = snapshot.results.facts.labels
    if doubts := layout_doubts(snapshot.results):
        yield Finding(
            "layout",
            "The labels or splits may have been misread.",
            f"What this report says of them may be wrong. {doubts[0]}",
            "No copy was left out, as the wrong one might have been chosen.",
            "Correct how the dataset is read, or confirm it, on the page Labels.",
            math.inf,
        )
    elif count := layout.problem_count:
        yield Finding(
            "annotations",
            f"The annotation files have {counted(count, 'problem')}.",
            f"Training may fail on them, or miss those labels. The first: {layout.problems[0]}",
            "Nothing was changed.",
            "Mend those files, and scan again.",
            FALSE_LESSONS * min(1, count / summary.images),
        )


def _leaks(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    if not (leaked := [leak for leak in reversed(summary.leaks) if leak.leaked]):
        return
    side, copies = training_side(snapshot, NAMED_CLASSES), summary.reasons.get(LEAK, 0)
    before = listed(f"{share(leak.share)} of {leak.split}" for leak in leaked)
    counts = listed(f"{leak.leaked:,} of {leak.images:,} {leak.split} images" for leak in leaked)
    after = listed(f"{share(leak.share_after)} of {leak.split}" for leak in leaked)
    remains, to_do = any(leak.remaining for leak in leaked), None
    if remains and side.images:
        has_classes = side.classes and len(snapshot.results.classes) > 1
        hit = f" The classes hit hardest: {_losses(side.classes)}." if has_classes else ""
        to_do = (
            "Choose one of two remedies, on the page Leaks and splits. Split anew, which loses no "
            f"image but changes val and test. Or leave out {side.images:,} of the "
            f"{side.training_images:,} training images, those of the same sources.{hit}"
        )
    elif remains:
        to_do = f"Look again at the {counted(side.kept, 'training image')} that a person kept."
    rows = np.flatnonzero(snapshot.still_leaked if remains else snapshot.sources.trained_on)
    rows = rows[np.unique(snapshot.sources.of_row[rows], return_index=True)[1]]
    yield Finding(
        "leaks",
        f"{before} {'has' if len(leaked) == 1 else 'have'} leaked from training.",
        f"For {counts}, training has a copy, a variant or a neighbouring frame. A model can get "
        "them right from memory, so its scores look better than it is.",
        (f"Left out of training for that: {counted(copies, 'image')}. " if copies else "")
        + ("Only plain copies are left out unasked. " if remains and side.mode == "review" else "")
        + (f"After cleaning, the leak is {after}." if remains else "No leak is left."),
        to_do,
        FALSE_SCORES * max(leak.share for leak in leaked),
        [
            [(image, _place(image)) for image in (pair.image, pair.training)]
            for pair in leak_pairs(snapshot, _spread(rows, PAIRS))
        ],
    )


def _shared_by_evaluation(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    if count := shared_by_val_and_test(snapshot):
        sources, results = snapshot.sources, snapshot.results
        shared = sources.has_split[VAL] & sources.has_split[TEST]
        groups = map(sources.members, _spread(np.flatnonzero(shared), PAIRS))
        pairs = (
            rows[[np.argmax(results.split[rows] == s) for s in (TEST, VAL)]] for rows in groups
        )
        yield Finding(
            "val-and-test",
            wording.shared_sources(count),
            "A model that is tuned on val then scores a little too well on test.",
            "Nothing was changed.",
            "Split anew to keep each source in one split, or accept it.",
            WASTE * min(1, count / results.split_sizes[TEST]),
            _captioned(snapshot, pairs, _place),
        )


def _copies_in_evaluation(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    results, groups = snapshot.results, snapshot.groups
    for split in (TEST, VAL) if snapshot.finds_leaks else ():
        name, inside = SPLITS[split], results.split == split
        before, after = (
            (np.bincount(groups.numbers[mask[groups.rows]], minlength=groups.count) - 1).clip(0)
            for mask in (inside, inside & snapshot.verdict.stays)
        )
        if count := int(before.sum()):
            repeated = map(groups.members, _spread(np.flatnonzero(before), PAIRS))
            left, size = int(after.sum()), results.split_sizes[split]
            yield Finding(
                f"copies-in-{name}",
                f"{count:,} of the {size:,} {name} images {_is(count)} a copy of another one.",
                f"Those pictures count more than once in every score on {name}.",
                f"Left out: {count - left:,}."
                if left < count
                else "They stay, so that scores remain comparable with earlier ones.",
                f"Decide whether to leave out the {counted(left, 'copy', 'copies')} in {name}, on "
                "the page Duplicates."
                if left
                else None,
                FALSE_LESSONS * count / size,
                _captioned(snapshot, (rows[inside[rows]][:2] for rows in repeated), _place),
            )


def _label_conflicts(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    if count := summary.label_conflicts:
        yield Finding(
            "conflicts",
            f"{count:,} images are copies of each other with different labels.",
            "At least one label of each such picture is wrong, and a model is taught both.",
            "One copy of each side stays.",
            f"Pick the right label for {counted(int(snapshot.open_conflicts.sum()), 'picture')}, "
            "on the page Duplicates.",
            FALSE_LESSONS * count / summary.images,
            _captioned(snapshot, _conflicting_pairs(snapshot), _labels),
        )


def _copies(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    check, verdict = next(c for c in summary.checks if c.name == DUPLICATES), snapshot.verdict
    if not check.flagged:
        return
    groups, extra = snapshot.groups, verdict.copies.extra
    first = duplicate_page(snapshot, groups.any_member(extra), PAIRS, None).rows
    pairs = (members_to_show(snapshot, groups, number, 2) for number in groups.of_row[first])
    left_out = _count(extra & ~verdict.stays)
    waiting = _count(extra & verdict.stays & ~verdict.decided & ~snapshot.results.in_evaluation)
    has_fillers = PLACEHOLDER in summary.reasons
    yield Finding(
        COPY,
        f"{_of_all(check.flagged, summary)} {_is(check.flagged)} a copy or near copy of another.",
        "Copies make the dataset look larger than it is, and give their pictures extra weight."
        + (" Some are placeholders for missing images." if has_fillers else ""),
        f"Left out: {left_out:,}." if left_out else "None was left out.",
        f"Compare {counted(waiting, 'possible copy', 'possible copies')} with the original, on the "
        "page Duplicates. A detail may differ."
        if waiting
        else None,
        WASTE * check.flagged / summary.images,
        _captioned(snapshot, pairs, _place),
    )


def _flags(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    """Each image counts once, under the first check that flags it."""
    untold = np.ones(snapshot.results.size, bool)
    for kind in _KINDS_OF_FLAG:
        own = {}
        for check, flags in snapshot.flags.items():
            if _kind_of(snapshot, check) == kind and (new := flags & untold).any():
                own[check], untold = new, untold & ~new
        if own:
            yield _flagged(snapshot, summary, kind, own)


def _kind_of(snapshot: Snapshot, check: str) -> str:
    if check == WRONG_LABEL:
        return "wrong-labels"
    # The scan's own embedding finds odd looks. Only deep vectors tell of another subject.
    if check == "outlier" and (found := snapshot.results.layers.findings) and found.vectors:
        return "off-topic"
    return "defects" if CHECKS[check].default_mode == "auto" else "unusual"


def _flagged(snapshot: Snapshot, summary: Summary, kind: str, flags: dict[str, Mask]) -> Finding:
    (harm, what, cost), verdict = _KINDS_OF_FLAG[kind], snapshot.verdict
    flagged = reduce(np.logical_or, flags.values())
    count, left_out = _count(flagged), _count(flagged & ~verdict.stays)
    waiting = _count(flagged & verdict.stays & ~verdict.decided)
    checks = sorted(flags, key=lambda check: -_count(flags[check]))
    parts = ", ".join(f"{_count(flags[check]):,} {title(check).lower()}" for check in checks)
    to_do = f"Look at the {counted(waiting, 'image')} that {'stays' if waiting == 1 else 'stay'}."
    # Where a defect is common, in the set or in a class, it is probably the subject.
    common = [c.name for c in summary.checks if c.is_common and c.name in flags]
    usual = [flags[check] for check in common]
    usual += [each.images for check, each in snapshot.common_flags.items() if check in flags]
    normal = _count(reduce(np.logical_or, usual) & flagged & verdict.stays) if usual else 0
    if normal:
        where = "dataset" if common else "class"
        to_do += f" {normal:,} look like many others of their {where}, so that may be normal."
    each = max(1, SINGLES // len(checks))
    examples = [
        [(image, f"{title(check)}, {_fate(image)}")]
        for check in checks[:SINGLES]
        for image in views.images(snapshot, _typical(snapshot, check, flags[check], each))
    ]
    return Finding(
        kind,
        f"{_of_all(count, summary)} may {what}"
        + (f": {parts}." if kind in ("defects", "unusual") else "."),
        cost,
        f"Left out: {left_out:,}." if left_out else "None was left out.",
        to_do if waiting and harm > CURIOUS else None,
        (harm * (count - normal) + CURIOUS * normal) / summary.images,
        examples,
    )


def _faulty_boxes(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    if not ((found := summary.boxes) and found.faulty):
        return
    boxes, chosen = snapshot.boxes, box_faults.examples(snapshot, found, SINGLES)
    rows = np.array([row for row, _ in chosen], np.intp)
    images = views.images(snapshot, boxes.image_row[rows].astype(np.intp))
    # One box can make a trainer pass over its whole image, but an odd one may well be right.
    unusual = sum(found.faults.get(name, 0) for name in ("odd_size", "odd_shape"))
    yield Finding(
        "boxes",
        wording.faulty_boxes(found),
        "A trainer skips the images of some such boxes, and learns the wrong thing from others.",
        "Nothing was changed. No image is left out for its boxes.",
        "Remove, clip or relabel them on the page Boxes, or correct "
        f"{counted(found.images, 'image')} in your annotation tool. box_issues.csv lists them.",
        (FALSE_LESSONS * max(0, found.faulty - unusual) + CURIOUS * unusual) / found.boxes,
        [
            [(image, f"{FAULTS[name].title}: {snapshot.results.classes[boxes.label[row]]}")]
            for image, (row, name) in zip(images, chosen, strict=True)
        ],
        boxes.corners(rows).tolist(),
    )


def _unreadable(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    if count := summary.unreadable:
        sound = f"{summary.not_read:,} of them may be fine in another program. "
        yield Finding(
            "unreadable",
            f"{_of_all(count, summary)} could not be read.",
            "A training run may stop at such a file.",
            "All were left out.",
            f"{sound}They are listed below." if summary.not_read else None,
            FALSE_LESSONS * count / summary.images,
        )


def _in_other_dataset(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    """A report is passed around, so it shows nothing of the other dataset."""
    if (found := summary.reference) and found.matches:
        rows = np.flatnonzero(reference_matches(snapshot.results).found)
        yield Finding(
            REFERENCE,
            f"{_of_all(found.matches, summary)} {_is(found.matches)} a copy or a variant of an "
            "image in the dataset that this one was checked against.",
            "They add little to that dataset. If it is a test set, a model that is trained on them "
            "scores too well on it.",
            f"Left out as plain copies: {found.excluded:,}.",
            f"Decide about {counted(found.waiting, 'image')}, on the page Another dataset."
            if found.waiting
            else None,
            FALSE_LESSONS * found.matches / summary.images,
            _captioned(snapshot, _spread(rows, SINGLES)[:, None], _fate),
        )


def _thinned_classes(snapshot: Snapshot, summary: Summary) -> Iterator[Finding]:
    balance = before_and_after(snapshot, NAMED_CLASSES)
    if count := balance.gutted_count:
        yield Finding(
            "thinned",
            f"Cleaning takes half or more of {counted(count, 'class', 'classes')}, or of what "
            "training has of them.",
            f"A model may no longer learn them: {_losses(balance.classes[:count])}.",
            "Their images were left out for the reasons in this report.",
            "Look at what they lose before you export, or collect more images.",
            FALSE_LESSONS * count / balance.class_count,
        )


_FINDERS = (
    _damaged_shards,
    _misread_layout,
    _leaks,
    _shared_by_evaluation,
    _copies_in_evaluation,
    _in_other_dataset,
    _label_conflicts,
    _copies,
    _faulty_boxes,
    _flags,
    _unreadable,
    _thinned_classes,
)


def _conflicting_pairs(snapshot: Snapshot) -> Iterator[Rows]:
    groups, copies = snapshot.groups, snapshot.verdict.copies
    for number in _spread(np.flatnonzero(snapshot.open_conflicts), PAIRS):
        rows = groups.members(number)
        yield np.array([copies.keepers[number], rows[copies.other_labels[rows]][0]])


def _typical(snapshot: Snapshot, check: str, flags: Mask, count: int) -> Rows:
    """From the worst flag to the mildest, since the worst alone would mislead."""
    rows = np.flatnonzero(flags)
    rows = rows[np.unique(snapshot.results.content[rows], return_index=True)[1]]
    return _spread(rows[np.argsort(snapshot.values(check)[rows])], count)


def _spread(items: Rows, count: int) -> Rows:
    return items[:: max(1, len(items) // count)][:count]


def _captioned(
    snapshot: Snapshot, sets: Iterable[Rows], caption: Callable[[views.Image], str]
) -> list[list[Shown]]:
    return [[(image, caption(image)) for image in views.images(snapshot, rows)] for rows in sets]


def _fate(image: views.Image) -> str:
    return "stays" if image.stays else "left out"


def _place(image: views.Image) -> str:
    return ", ".join(filter(None, (image.split, _fate(image))))


def _labels(image: views.Image) -> str:
    return ", ".join(image.labels) or "no label"


def _losses(classes: Iterable[Tally]) -> str:
    return listed(f"{each.name} (from {each.before:,} to {each.after:,})" for each in classes)


def _of_all(count: int, summary: Summary) -> str:
    return f"{counted(count, 'image')} ({share(count / summary.images)})"


def _is(count: int) -> str:
    return "is" if count == 1 else "are each"


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
