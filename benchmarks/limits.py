"""Halve and double each limit of the rules for copies, and name the moves that no test notices.

python benchmarks/limits.py
"""

import sys
from importlib import import_module
from itertools import product
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1] / "tests"
RULES = "pixsift.analysis.duplicates"
# module: (its tests, its limits)
LIMITS = {
    f"{RULES}.rule": (
        "analysis/duplicates/test_limits.py",
        "MISMATCH _FALL _SHADING _ROUNDING _HINT_OF_PAN _PAN _STRICTER_IF_PANNED _COLOUR "
        "_MUTUAL _DETAILED _DRAWN _SHIFT_PER_CONTRAST",
    ),
    f"{RULES}.lineage": (
        "analysis/duplicates/test_limits.py",
        "_PLAIN _CONTENT _SCENERY _SAME_TONE",
    ),
    f"{RULES}.resolution": ("analysis/duplicates/test_limits.py", "SAME_SIZE _SAME_GAIN _NOISE"),
    f"{RULES}.quantisation": (
        "analysis/duplicates/test_limits.py",
        "_INHERITED _ROUNDED _STRAYS _EDITED",
    ),
    f"{RULES}.comparison": ("analysis/duplicates/test_limits.py", "_INK"),
    f"{RULES}.motion": ("analysis/duplicates/test_motion.py", "_HAZE"),
    "pixsift.decoding.images": ("decoding/test_openings.py", "FAINT_OPENING LATEST_FRAME"),
    "pixsift.review.groups": ("review/test_keeper.py", "PLACEHOLDER_CLASSES TAGGED_SHARE"),
}
# Of these, it is the distance from 1 that is halved and doubled.
RATIOS = ("_FALL", "SAME_SIZE", "_SAME_GAIN")


def passes(tests: str) -> bool:
    return not pytest.main(["-x", "-qq", "--tb=no", "--no-summary", str(TESTS / tests)])


if __name__ == "__main__":
    if not all(map(passes, {tests for tests, _ in LIMITS.values()})):
        sys.exit("The tests fail as the limits are.")
    unnoticed = []
    for path, (tests, names) in LIMITS.items():
        module = import_module(path)
        for name, factor in product(names.split(), (0.5, 2)):
            value, origin = getattr(module, name), int(name in RATIOS)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(module, name, type(value)(origin + (value - origin) * factor))
                unnoticed += [f"{name} times {factor}"] * passes(tests)
    sys.exit(f"No test notices: {', '.join(unnoticed)}" if unnoticed else 0)
