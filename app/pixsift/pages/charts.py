"""The geometry of charts. A chart is 1000 wide and 100 high, and the page stretches it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pixsift.review.classes import Balance, before_and_after
from pixsift.review.snapshot import Snapshot

WIDTH, HEIGHT = 1000, 100
# One image among a million still gets a bar that can be seen.
LOWEST_BAR = 5
BAR_SHARE = 0.8
# The share of a chart's width that a method's label takes on a tablet.
LABEL_WIDTH = 0.08
# As many as COCO has, and more than anyone reads down.
CLASS_BARS = 100


@dataclass(frozen=True)
class MethodLabel:
    method: str
    value: float
    line: int


def bars(counts: Sequence[int]) -> str:
    """An SVG path. Heights are logarithmic, so a rare tail shows beside a tall peak."""
    step, peak = WIDTH / len(counts), math.log(max(*counts, 2))
    width = round(step * BAR_SHARE, 1)

    def bar(place: int, count: int) -> str:
        height = LOWEST_BAR + (HEIGHT - LOWEST_BAR) * math.log(count) / peak
        return f"M{place * step + (step - width) / 2:g} {HEIGHT}v-{height:.0f}h{width}V{HEIGHT}z"

    return "".join(bar(place, count) for place, count in enumerate(counts) if count)


def balance(snapshot: Snapshot) -> Balance:
    """The bars of the classes and the splits, before and after cleaning."""
    return before_and_after(snapshot, CLASS_BARS)


def method_labels(cuts: Mapping[str, float]) -> list[MethodLabel]:
    """Each method's label: to the right of its tick, and below those it would run into."""
    placed: list[MethodLabel] = []
    for method, value in sorted(cuts.items(), key=lambda cut: -cut[1]):
        taken = [label.line for label in placed if label.value - value < LABEL_WIDTH]
        placed.append(MethodLabel(method, value, max(taken, default=-1) + 1))
    return placed
