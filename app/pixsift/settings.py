"""Settings, all read from PIXSIFT_* environment variables."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pixsift.errors import InvalidInputError

# A 200 MP PNG decodes in about ten seconds on one core.
DEFAULT_DECODE_SECONDS = 60


@dataclass(frozen=True)
class Settings:
    home: Path
    database_url: str | None = None
    data_roots: tuple[Path, ...] | None = None
    token: str | None = None
    decode_seconds: int = DEFAULT_DECODE_SECONDS

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        def setting(name: str) -> str | None:
            return environment.get(f"PIXSIFT_{name}", "").strip() or None

        roots = [_path(root) for root in (setting("DATA_ROOTS") or "").split(os.pathsep) if root]
        seconds = setting("DECODE_SECONDS") or str(DEFAULT_DECODE_SECONDS)
        if not seconds.isdecimal() or int(seconds) < 1:
            raise InvalidInputError("PIXSIFT_DECODE_SECONDS must be a whole number above 0.")
        return cls(
            home=_path(setting("HOME") or "~/.pixsift"),
            database_url=setting("DATABASE_URL"),
            data_roots=tuple(roots) or None,
            token=setting("TOKEN"),
            decode_seconds=int(seconds),
        )

    def as_environment(self) -> dict[str, str]:
        """What a worker process needs to share this store."""
        return {
            "PIXSIFT_HOME": str(self.home),
            "PIXSIFT_DATABASE_URL": self.database_url or "",
            "PIXSIFT_DECODE_SECONDS": str(self.decode_seconds),
        }


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def usable_cores() -> int:
    """The cores that this process may use, which a cluster's scheduler often limits."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
