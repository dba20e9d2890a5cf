"""The words that pages use for names in the data."""

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.review.ranking import BY_PATH
from pixsift.review.verdict import COPY, TAG_REASON, UNREADABLE

_TITLES = {BY_PATH: "Path", COPY: "Copy", UNREADABLE: "Unreadable"}
_METHODS = {"auto": "Automatic", "ght": "GHT"}


def title(name: str) -> str:
    """Of a check, a metric, or a reason for leaving an image out."""
    if name.startswith(TAG_REASON):
        return f"Tagged {name.removeprefix(TAG_REASON)}"
    known = CHECKS.get(name) or METRICS.get(name)
    return known.title if known else _TITLES.get(name, name)


def method(name: str) -> str:
    return _METHODS.get(name, name.capitalize())
