"""Gates for pipelines: conditions such as `blurry>2%` under which a dataset fails."""

import re
from dataclasses import dataclass
from fractions import Fraction

from pixsift.errors import InvalidInputError
from pixsift.review.modes import DEFAULT_MODES
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import Summary, summarise
from pixsift.services.estimates import require_complete
from pixsift.unreadable import DAMAGED, NOT_READ

LEAKAGE, CONFLICTS, UNREADABLE = "leakage", "label_conflicts", "unreadable"
NAMES = (*DEFAULT_MODES, UNREADABLE, DAMAGED, NOT_READ, LEAKAGE, CONFLICTS)
# As the tables spell them.
_OTHER_NAMES = {"label_conflict": CONFLICTS, "duplicate": "duplicates"}
_FORM = re.compile(r"([a-z_-]+)\s*(?:>\s*(?:(\d{1,12})|(\d{0,3}\.?\d{1,9})\s*%))?", re.ASCII)


@dataclass(frozen=True)
class Gate:
    """It fails above `limit`, which is a count of images or a percentage of all."""

    text: str
    name: str
    limit: Fraction
    is_percent: bool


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
    return [_outcome(gate, summary) for gate in gates]


def _outcome(gate: Gate, summary: Summary) -> Outcome:
    count, why_not = _count(gate.name, summary)
    if count is None:
        return Outcome(gate.text, False, None, f"{gate.name} did not run. {why_not}")
    value = Fraction(100 * count, summary.images) if gate.is_percent else count
    message = f"{count:,} of {summary.images:,} images ({count / summary.images:.2%})."
    return Outcome(gate.text, value <= gate.limit, count, message)


def _count(name: str, summary: Summary) -> tuple[int | None, str]:
    """And why there is none."""
    counts: dict[str, tuple[int | None, str]] = {
        UNREADABLE: (summary.unreadable, ""),
        DAMAGED: (summary.damaged, ""),
        NOT_READ: (summary.not_read, ""),
        LEAKAGE: (summary.leakage, "It needs splits, and duplicates not set to off."),
        CONFLICTS: (summary.label_conflicts, "It needs labels, and duplicates not set to off."),
    }
    counts |= {
        check.name: (check.flagged, check.not_run or "It is off.") for check in summary.checks
    }
    return counts.get(name, (None, "It needs images with one class each."))
