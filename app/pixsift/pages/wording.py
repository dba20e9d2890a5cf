"""The words that pages use for names in the data."""

from pixsift.analysis.metrics import METRICS
from pixsift.review.results import Results
from pixsift.review.views import Image
from pixsift.services.labels import unlabelled_as

SEVERITIES = {"severe": "Severe", "mild": "Mild", "watch": "Nearly flagged"}
# `blur` is `sharpness` backwards, so it would be a third name for one thing.
MEASUREMENTS = {name: metric for name, metric in METRICS.items() if name != "blur"}
BOX_SIZES = {"small": "Small: under 32²", "medium": "Medium", "large": "Large: 96² or more"}
_METHODS = {"auto": "Automatic", "ght": "GHT"}


def timestamp(milliseconds: int) -> str:
    """Such as 0:07.250 or 1:02:07.000."""
    minutes, rest = divmod(milliseconds, 60_000)
    start = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{start}:{rest / 1000:06.3f}"


def pixels(side: float) -> str:
    """A side of 3.6 is too small, and must not be shown as 4."""
    return f"{side:.3g}" if side < 10 else f"{side:,.0f}"


def labels(image: Image, results: Results) -> str:
    if image.labels or not image.annotated:
        return ", ".join(image.labels) or "not annotated"
    return unlabelled_as(results, results.row_of(image.id))


def method(name: str) -> str:
    return _METHODS.get(name, name.capitalize())
