"""The words for names in the data, which the pages, the report and the command share."""

from collections.abc import Iterable

from pixsift.analysis.boxes.faults import FAULTS
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.review.box_faults import BoxSummary
from pixsift.review.layout import PARTNER
from pixsift.review.leaks import Leak
from pixsift.review.likeness import is_likeness, parse_likeness
from pixsift.review.modes import CLASS_FALLBACKS, EVALUATION_SPLITS, LEAK
from pixsift.review.ranking import BY_PATH
from pixsift.review.reference import REFERENCE
from pixsift.review.summary import Fallback, ReferenceSummary
from pixsift.review.verdict import COPY, PLACEHOLDER, TAG_REASON

_TITLES = {
    BY_PATH: "Path",
    COPY: "Copy",
    LEAK: "Leaks into val or test",
    PLACEHOLDER: "Placeholder image",
    REFERENCE: "In the other dataset",
    PARTNER: "Its pair is left out",
    EVALUATION_SPLITS: "Val and test",
    **{
        name: f"{CHECKS[check].title} where common in a class"
        for check, name in CLASS_FALLBACKS.items()
    },
}
# Each mode's title, and what it does.
MODES = {
    "auto": ("Auto", "Clear cases are left out, and the rest stay until you decide."),
    "exclude": ("Exclude", "Every flagged image is left out."),
    "severe": ("Only severe", "Severe cases are left out, and the rest stay until you decide."),
    "review": ("Review", "Flagged images stay until you decide."),
    "off": ("Off", "Nothing is flagged."),
}
LAYOUT_IN_DOUBT = "All copies stay for now, as the labels or splits may have been misread"
MATCHES = {
    "identical": "Identical files",
    "copy": "A plain copy",
    "changed": "A changed copy",
    "variant": "A variant, or a frame of the same scene",
    "unverified": "They look alike, but a file could not be read to compare them",
}
REFERENCE_STATES = {
    "outdated": "The other dataset has changed since the check. Scan this one again to catch up.",
    "removed": "The other dataset was removed, so no image is left out for it.",
}
SCORES = "Scores run from 0 (worst) to 1 (best)."
NAMED_CLASSES = 3


def title(name: str) -> str:
    """Of a check, a metric, a setting, or a reason for leaving an image out."""
    if name.startswith(TAG_REASON):
        return f"Tagged {name.removeprefix(TAG_REASON)}"
    if is_likeness(name):
        return parse_likeness(name).title
    known = CHECKS.get(name) or METRICS.get(name)
    return known.title if known else _TITLES.get(name, name.replace("_", " ").capitalize())


def has_other_title(name: str) -> bool:
    """Whether a person could not guess the name from the title."""
    return title(name).lower() != name.replace("_", " ")


def name_and_title(name: str) -> str:
    """For the command, whose options take the name: "light (overexposed)"."""
    return f"{name} ({title(name).lower()})" if has_other_title(name) else name


def counted(number: int, noun: str = "", plural: str = "") -> str:
    """Such as "48,213", "1 image" or "2 copies"."""
    word = noun if number == 1 else plural or (noun and f"{noun}s")
    return f"{number:,} {word}".strip()


def share(value: float) -> str:
    """One image in a million is not 0%."""
    return "<0.1%" if 0 < value < 0.001 else f"{value:.1%}".replace(".0%", "%")


def listed(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def leak_figure(leak: Leak) -> str:
    if not leak.leaked:
        return f"No {leak.split} image has its source in training."
    return (
        f"{share(leak.share)} of {leak.split} has its source in training "
        f"({leak.leaked:,} of {leak.images:,}), and {share(leak.share_after)} after cleaning "
        f"({leak.remaining:,} of {leak.images_after:,})."
    )


def shared_sources(count: int) -> str:
    return (
        f"Val and test have {counted(count, 'picture or scene', 'pictures or scenes')} in common."
    )


def faulty_boxes(found: BoxSummary) -> str:
    if not found.faulty:
        return "No box has a fault."
    parts = ", ".join(f"{FAULTS[name].title.lower()} ({n:,})" for name, n in found.faults.items())
    return (
        f"{found.faulty:,} of {counted(found.boxes, 'box', 'boxes')} "
        f"({share(found.faulty / found.boxes)}) {'has' if found.faulty == 1 else 'have'} a fault: "
        f"{parts}."
    )


def in_other_dataset(found: ReferenceSummary) -> str:
    if not found.matches:
        return "No image is in the other dataset."
    return (
        f"In the other dataset: {counted(found.matches, 'image')}. Left out as plain copies: "
        f"{found.excluded:,}. Staying until you decide: {found.waiting:,}."
    )


def common_in_classes(fallback: Fallback) -> str:
    """Such as "Dark is unusually common in night (40 of 50 images)"."""
    named, more = fallback.pile_ups[:NAMED_CLASSES], len(fallback.pile_ups) - NAMED_CLASSES
    classes = ", ".join(f"{c.label} ({c.flagged:,} of {c.images:,} images)" for c in named)
    rest = f" and {more:,} more" if more > 0 else ""
    return f"{title(named[0].check)} is unusually common in {classes}{rest}"


def why_staying(fallback: Fallback) -> str:
    if fallback.pile_ups:
        return f"{common_in_classes(fallback)}, so it is probably normal there."
    return "Val and test stay whole: without their hard images, a model would look too good."
