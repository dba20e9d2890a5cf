"""Setting thresholds and modes, one at a time or from a file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pixsift.errors import InvalidInputError, LimitError
from pixsift.review.actions import Change
from pixsift.review.modes import modes_of, require_check
from pixsift.review.paths import folder_rows
from pixsift.review.snapshot import Snapshot
from pixsift.services.deciding import Receipt, Review

# A real file is under a kilobyte.
MAX_FILE_BYTES = 100_000
_EXAMPLE = '{"blurry": {"threshold": 0.3, "mode": "exclude"}}'


@dataclass(frozen=True)
class CheckSettings:
    """By check, or "duplicates". A threshold of None is automatic. Others stay as they are.

    `modes` may also name a fall-back to review. `preferred_folder` is for keepers, and "" is none.
    """

    thresholds: Mapping[str, float | None] = field(default_factory=dict)
    modes: Mapping[str, str] = field(default_factory=dict)
    preferred_folder: str | None = None

    def __post_init__(self) -> None:
        for name, value in self.thresholds.items():
            require_check(name)
            if value is not None and not (type(value) in (int, float) and 0 <= value <= 1):
                raise InvalidInputError(
                    f'The threshold of {name} is {value!r}. Give a number from 0 to 1, or "auto".'
                )
        for name, mode in self.modes.items():
            *others, last = modes_of(name)
            if mode not in (*others, last):
                raise InvalidInputError(
                    f"The mode of {name} is {mode!r}. Use {', '.join(others)} or {last}."
                )


def apply_settings(review: Review, settings: CheckSettings) -> Receipt:
    def decide(snapshot: Snapshot) -> Change | None:
        present, modes = snapshot.decisions.thresholds, snapshot.modes | snapshot.fallbacks
        detail: dict[str, Any] = {
            "thresholds": {k: v for k, v in settings.thresholds.items() if present.get(k) != v},
            "modes": {k: v for k, v in settings.modes.items() if modes[k] != v},
        }
        folder = settings.preferred_folder and settings.preferred_folder.strip("/")
        if folder not in (None, snapshot.decisions.preferred_folder):
            if not (folder_rows(snapshot.results, folder or "") or snapshot.results.facts.sample):
                raise InvalidInputError(
                    f"There is no image in {folder!r}. Give a folder's path within the dataset."
                )
            detail["folder"] = folder
        return Change("settings", detail) if "folder" in detail or any(detail.values()) else None

    return review.record(decide)


def settings_file(snapshot: Snapshot) -> bytes:
    """An automatic threshold is saved as "auto", since another dataset has its own."""
    checks = {
        name: {"threshold": snapshot.decisions.thresholds.get(name, "auto"), "mode": mode}
        for name, mode in snapshot.modes.items()
    }
    lifted = {name: {"mode": mode} for name, mode in snapshot.fallbacks.items() if mode != "review"}
    return json.dumps(checks | lifted, indent=2).encode() + b"\n"


def read_settings_file(data: bytes) -> CheckSettings:
    if len(data) > MAX_FILE_BYTES:
        raise LimitError(f"A thresholds file has at most {MAX_FILE_BYTES:,} bytes.")
    try:
        checks = json.loads(data, object_pairs_hook=_folded_keys)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"The thresholds file is not valid JSON: {error}.") from None
    if not isinstance(checks, dict):
        raise InvalidInputError(f"A thresholds file looks like {_EXAMPLE}.")
    for name, entry in checks.items():
        if not isinstance(entry, dict) or not entry or set(entry) - {"threshold", "mode"}:
            raise InvalidInputError(f"The entry for {name!r} should look like {_EXAMPLE}.")
    thresholds = {k: _folded(v["threshold"]) for k, v in checks.items() if "threshold" in v}
    return CheckSettings(
        {name: None if value == "auto" else value for name, value in thresholds.items()},
        {name: _folded(entry["mode"]) for name, entry in checks.items() if "mode" in entry},
    )


def _folded_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {_folded(key): value for key, value in pairs}
    if len(found) < len(pairs):
        raise ValueError("a name stands twice")
    return found


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value
