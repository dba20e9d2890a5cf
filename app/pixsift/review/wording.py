"""The words for names in the data, which the pages, the report and the command share."""

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.review.layout import PARTNER
from pixsift.review.modes import CLASS_FALLBACKS, EVALUATION_SPLITS
from pixsift.review.ranking import BY_PATH
from pixsift.review.summary import Fallback, Summary
from pixsift.review.verdict import COPY, LEAK, PLACEHOLDER, TAG_REASON

_TITLES = {
    BY_PATH: "Path",
    COPY: "Copy",
    LEAK: "Leaked copy",
    PLACEHOLDER: "Placeholder image",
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
SCORES = "Scores run from 0 (worst) to 1 (best)."
NAMED_CLASSES = 3


def title(name: str) -> str:
    """Of a check, a metric, a setting, or a reason for leaving an image out."""
    if name.startswith(TAG_REASON):
        return f"Tagged {name.removeprefix(TAG_REASON)}"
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


def leakage(summary: Summary) -> str:
    """All the counts of leaks in one sentence, so that a reader sees how they relate."""
    if not summary.leakage:
        return "No image has a copy in another split."
    sides = {leak.split: leak.leaked for leak in summary.leaks}
    sides = {"train": summary.leakage - sum(sides.values())} | sides
    where = " and ".join(f"{count:,} in {split}" for split, count in sides.items() if count)
    return (
        f"{summary.leakage:,} images have a copy in another split (a leak): {where}. "
        f"Left out for that: {summary.reasons.get(LEAK, 0):,}."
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
