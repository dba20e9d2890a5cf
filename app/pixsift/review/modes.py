"""What an owner can set a check to, and the cases that fall back to review."""

from typing import Literal, get_args

from pixsift.analysis.checks import CHECKS
from pixsift.errors import InvalidInputError
from pixsift.review.actions import DUPLICATES

# auto: under the automatic threshold only confirmed findings are left out, and under a person's
# all. severe: only the severe findings are left out.
Mode = Literal["auto", "exclude", "severe", "review", "off"]
EXCLUDING: tuple[Mode, ...] = ("auto", "exclude", "severe")
DEFAULT_MODES: dict[str, Mode] = {
    **{name: check.default_mode for name, check in CHECKS.items()},
    DUPLICATES: "exclude",
}

# Each fall-back has a mode too: review, until the owner sets it to exclude.
EVALUATION_SPLITS = "evaluation_splits"
# Also the reason for which a training image goes.
LEAK = "leakage"
CLASS_FALLBACKS = {name: f"{name}_pile_up" for name in CHECKS}
FALLBACKS: dict[str, Mode] = dict.fromkeys(
    (EVALUATION_SPLITS, LEAK, *CLASS_FALLBACKS.values()), "review"
)


def require_check(name: str) -> str:
    """Of the things that have a threshold and a mode."""
    if name not in DEFAULT_MODES:
        known = ", ".join(DEFAULT_MODES)
        raise InvalidInputError(f"{name!r} is not a check. Use one of: {known}.")
    return name


def modes_of(name: str) -> tuple[Mode, ...]:
    if name in FALLBACKS:
        return ("exclude", "review")
    if require_check(name) == DUPLICATES:
        return ("exclude", "review", "off")
    return tuple(mode for mode in get_args(Mode) if mode != "auto" or DEFAULT_MODES[name] == mode)
