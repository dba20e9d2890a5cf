"""Label Studio's regions and choices, which lie in the cells of its JSON, JSON-MIN and CSV."""

from collections.abc import Collection, Iterator
from typing import Any

from pixsift.annotations.json_patch import Pointer
from pixsift.annotations.shapes import PERCENT, Shape, ellipse, polygon, rotated

# The columns that it adds to those of a task, as `column_key` spells them.
BOOKKEEPING = ("annotator", "annotationid", "createdat", "updatedat", "leadtime", "agreement")
# "completions" is what versions before 1.0 wrote.
SUBMITTED, UNSUBMITTED = ("annotations", "completions"), ("predictions", "drafts")
SIZE, PLACE = ("original_width", "original_height"), ("x", "y", "width", "height")
CHOICES = "choices"


def ignored_columns(columns: Collection[str]) -> set[str]:
    """A model's guesses and unfinished work are no labels, where the file has people's too."""
    is_full = any(column in columns for column in SUBMITTED)
    return set(UNSUBMITTED if is_full else BOOKKEEPING if "annotationid" in columns else ())


def is_submitted(annotation: object) -> bool:
    if not (isinstance(annotation, dict) and isinstance(annotation.get("result"), list)):
        return False
    return not (annotation.get("was_cancelled") or annotation.get("skipped"))


def regions(annotation: dict[str, Any]) -> Iterator[tuple[Pointer, dict[str, Any]]]:
    """The value of each result, with the image's size in it as JSON-MIN has it."""
    for at, result in enumerate(annotation["result"] if is_submitted(annotation) else ()):
        if "value" in result:  # A relation has none.
            size = {key: result[key] for key in SIZE if key in result}
            yield ("result", at, "value"), result["value"] | size


def class_key(region: dict[str, Any]) -> str | None:
    """Choices about one region have its place too, and are no class."""
    is_placed = "x" in region or "points" in region
    keys = (key for key in region if key.endswith("labels") or (key == CHOICES and not is_placed))
    return next(keys, None)


def size_of(region: dict[str, Any]) -> tuple[float, float] | None:
    width, height = (float(region.get(key) or 0) for key in SIZE)
    return (width, height) if width > 0 and height > 0 else None


def shapes_of(region: dict[str, Any], unnamed: str) -> list[Shape]:
    """One for each of its classes."""
    if (key := class_key(region)) is None:
        return []
    names, shape = region[key], _shape(region, unnamed)
    names = [names] if isinstance(names, str) else names
    return [shape._replace(label=str(name)) for name in names] or [shape] * bool(shape.corners)


def _shape(region: dict[str, Any], label: str) -> Shape:
    size, degrees = size_of(region) or (1, 1), float(region.get("rotation") or 0)
    if "radiusX" in region:
        numbers = [float(region[key]) for key in ("x", "y", "radiusX", "radiusY")]
        return ellipse(label, [*numbers, degrees], PERCENT, size)
    if "height" in region:
        x, y, width, height = (float(region[key]) for key in PLACE)
        return rotated(Shape(label, (x, y, x + width, y + height), PERCENT), degrees, (x, y), size)
    if "points" in region:
        return polygon(label, [float(n) for x, y in region["points"] for n in (x, y)], PERCENT)
    return Shape(label)
