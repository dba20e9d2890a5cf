"""Gates for pipelines: conditions such as `blurry>2%` under which a dataset fails."""

import re
from dataclasses import dataclass
from fractions import Fraction

from pixsift.analysis.boxes.faults import FAULTS
from pixsift.errors import InvalidInputError
from pixsift.review.box_faults import NO_BOXES, NOT_CHECKED
from pixsift.review.layout import layout_doubts
from pixsift.review.modes import DEFAULT_MODES
from pixsift.review.reference import REFERENCE
from pixsift.review.results import Results
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import Summary, summarise
from pixsift.review.wording import leak_figure
from pixsift.services.estimates import require_complete
from pixsift.unreadable import DAMAGED, NOT_READ

LEAKAGE, CONFLICTS, UNREADABLE = "leakage", "label_conflicts", "unreadable"
REMAINING, REFERENCE_COPIES = "remaining_leakage", "reference_copies"
NAMES = (*DEFAULT_MODES, UNREADABLE, DAMAGED, NOT_READ, LEAKAGE, REMAINING, CONFLICTS)
BOX_ISSUES, PROBLEMS = "box_issues", "annotation_problems"
BOX_GATES = (BOX_ISSUES, *(f"box_{name}" for name in FAULTS))
NAMES += (REFERENCE, REFERENCE_COPIES, PROBLEMS, *BOX_GATES)
# As the tables spell them.
_OTHER_NAMES = {"label_conflict": CONFLICTS, "duplicate": "duplicates"}
_NEEDS_SPLITS = "It needs splits, and duplicates not set to off."
_FORM = re.compile(r"([a-z_-]+)\s*(?:>\s*(?:(\d{1,12})|(\d{0,3}\.?\d{1,9})\s*%))?", re.ASCII)


@dataclass(frozen=True)
class Gate:
    """It fails above `limit`, a count of images or of boxes, or a percentage of them all."""

    text: str
    name: str
    limit: Fraction
    is_percent: bool

    def allows(self, count: int, total: int) -> bool:
        return (Fraction(100 * count, total) if self.is_percent else count) <= self.limit


@dataclass(frozen=True)
class Outcome:
    """`count` is None where the check did not run."""

    gate: str
    passed: bool
    count: int | None
    message: str


def parse_gate(text: str) -> Gate:
    found = _FORM.fullmatch(text.strip().lower())
    if not found or Fraction(found[3] or 0) >= 100:
        raise InvalidInputError(
            f"{text!r} is not a gate. Write NAME, NAME>COUNT or NAME>PERCENT% with under 100%, "
            "in quotes, such as 'blurry>2%'."
        )
    name = found[1].replace("-", "_")
    if (name := _OTHER_NAMES.get(name, name)) not in NAMES:
        raise InvalidInputError(f"There is no gate on {name!r}. Use one of: {', '.join(NAMES)}.")
    return Gate(text.strip(), name, Fraction(found[2] or found[3] or 0), bool(found[3]))


def judge(snapshot: Snapshot, gates: list[Gate]) -> list[Outcome]:
    if not gates:
        return []
    require_complete(snapshot)
    summary = summarise(snapshot)
    return [_outcome(gate, summary, snapshot.results) for gate in gates]


def _outcome(gate: Gate, summary: Summary, results: Results) -> Outcome:
    if why := _why_unknown(gate.name, results):
        return Outcome(gate.text, False, None, f"{gate.name} cannot be judged. {why}")
    if gate.name in (LEAKAGE, REMAINING) and summary.leakage is not None:
        return _leak_outcome(gate, summary)
    total, noun = summary.images, "images"
    if gate.name == PROBLEMS:
        layout = results.facts.labels
        problems = layout.problem_count
        message = " ".join([f"Problems in annotation files: {problems:,}.", *layout.problems[:1]])
        return Outcome(gate.text, gate.allows(problems, total), problems, message)
    if gate.name in BOX_GATES:
        count, why_not = _box_count(gate.name, summary, results)
        total, noun = summary.boxes.boxes if summary.boxes else 0, "boxes"
    else:
        count, why_not = _count(gate.name, summary)
    if count is None:
        return Outcome(gate.text, False, None, f"{gate.name} did not run. {why_not}")
    message = f"{count:,} of {total:,} {noun} ({count / total:.2%})."
    return Outcome(gate.text, gate.allows(count, total), count, message)


def _why_unknown(name: str, results: Results) -> str:
    if name in (LEAKAGE, REMAINING, CONFLICTS, *BOX_GATES) and (doubts := layout_doubts(results)):
        return f"The labels or splits may have been misread: {doubts[0]}"
    # Nobody can count the images that a damaged shard has lost.
    is_about_reading = name in (UNREADABLE, DAMAGED, NOT_READ)
    return " ".join(results.facts.shard_problems[:1]) if is_about_reading else ""


def _leak_outcome(gate: Gate, summary: Summary) -> Outcome:
    """A percentage is of each evaluation split, and a count is of both together."""
    parts = [
        (leak.leaked, leak.images) if gate.name == LEAKAGE else (leak.remaining, leak.images_after)
        for leak in summary.leaks
    ]
    count = sum(leaked for leaked, _ in parts)
    worst = max((Fraction(100 * leaked, images or 1) for leaked, images in parts), default=0)
    passed = (worst if gate.is_percent else count) <= gate.limit
    message = " ".join(map(leak_figure, summary.leaks)) or "There is no val or test split."
    if passed and gate.name == LEAKAGE and not gate.limit and summary.leakage:
        passed, message = False, f"{message} But val and test share a source."
    return Outcome(gate.text, passed, count, message)


def _box_count(name: str, summary: Summary, results: Results) -> tuple[int | None, str]:
    """And why there is none."""
    if not (boxes := summary.boxes):
        return None, NOT_CHECKED if results.has_boxes else NO_BOXES
    if name == "box_wrong_class" and boxes.wrong_class_not_run:
        return None, boxes.wrong_class_not_run
    if name == BOX_ISSUES:
        return boxes.faulty, ""
    return boxes.faults.get(name.removeprefix("box_"), 0), ""


def _count(name: str, summary: Summary) -> tuple[int | None, str]:
    """And why there is none."""
    counts: dict[str, tuple[int | None, str]] = {
        UNREADABLE: (summary.unreadable, ""),
        DAMAGED: (summary.damaged, ""),
        NOT_READ: (summary.not_read, ""),
        **dict.fromkeys((LEAKAGE, REMAINING), (None, _NEEDS_SPLITS)),
        CONFLICTS: (summary.label_conflicts, "It needs labels, and duplicates not set to off."),
    }
    found = summary.reference
    numbers = (found.matches, found.copies) if found and found.state == "current" else (None, None)
    for gate, number in zip((REFERENCE, REFERENCE_COPIES), numbers, strict=True):
        counts[gate] = number, "It needs --against, and the other dataset as it is now."
    counts |= {
        check.name: (check.flagged, check.not_run or "It is off.") for check in summary.checks
    }
    return counts.get(name, (None, "It needs images with one class each."))
