"""Settings, all read from PIXSIFT_* environment variables."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pixsift.errors import InvalidInputError
from pixsift.locations import Location, is_url, parse_url, split_locations

# A 200 MP PNG decodes in about ten seconds on one core.
DEFAULT_DECODE_SECONDS = 60
# A server starts a deep pass by itself if it is predicted to take no longer.
DEFAULT_DEEP_SECONDS = 300
# The local disk that fetched objects may take, and how long a request for one is tried.
DEFAULT_CACHE_MEGABYTES, DEFAULT_STORAGE_SECONDS = 10_000, 60
LOG_LEVELS = ("info", "warning", "error")
# Far above any real use, and within what the system's timers and limits take.
LARGEST_NUMBER = 10**7

# Collecting garbage this seldom, in place of every 700 objects, saves a quarter of a start.
OBJECTS_BETWEEN_COLLECTIONS = 50_000
# A container's share of the processors: "QUOTA PERIOD", or "max PERIOD".
CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@dataclass(frozen=True)
class Settings:
    """Each field is read from the variable of its name. Those that may hold a secret never show."""

    home: Path
    database_url: str | None = field(default=None, repr=False)
    data_roots: tuple[Location, ...] | None = None
    token: str | None = field(default=None, repr=False)
    decode_seconds: int = DEFAULT_DECODE_SECONDS
    decode_megabytes: int | None = None
    broker_url: str | None = field(default=None, repr=False)
    log_level: str | None = None
    public_url: str | None = None
    cookie_sign_in: bool = False
    deep_seconds: int = DEFAULT_DEEP_SECONDS
    cache_megabytes: int = DEFAULT_CACHE_MEGABYTES
    storage_seconds: int = DEFAULT_STORAGE_SECONDS

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        def setting(name: str) -> str:
            return environment.get(f"PIXSIFT_{name}", "").strip()

        def number(name: str) -> int | None:
            if not (text := setting(name)):
                return None
            if not (text.isdecimal() and len(text) < 20 and 0 < int(text) <= LARGEST_NUMBER):
                raise InvalidInputError(
                    f"PIXSIFT_{name} must be a whole number from 1 to {LARGEST_NUMBER:,}."
                )
            return int(text)

        if setting("LOG_LEVEL").lower() not in ("", *LOG_LEVELS):
            raise InvalidInputError(f"PIXSIFT_LOG_LEVEL must be one of {', '.join(LOG_LEVELS)}.")
        if setting("COOKIE_SIGN_IN").lower() not in ("", "true", "false"):
            raise InvalidInputError("PIXSIFT_COOKIE_SIGN_IN must be true or false.")
        roots = list(map(_root, split_locations(setting("DATA_ROOTS"))))
        return cls(
            home=_path(setting("HOME") or "~/.pixsift"),
            database_url=setting("DATABASE_URL") or None,
            data_roots=tuple(roots) or None,
            token=setting("TOKEN") or None,
            decode_seconds=number("DECODE_SECONDS") or DEFAULT_DECODE_SECONDS,
            decode_megabytes=number("DECODE_MEGABYTES"),
            broker_url=setting("BROKER_URL") or None,
            log_level=setting("LOG_LEVEL").lower() or None,
            public_url=_origin(setting("PUBLIC_URL")) if setting("PUBLIC_URL") else None,
            cookie_sign_in=setting("COOKIE_SIGN_IN").lower() == "true",
            deep_seconds=0
            if setting("DEEP_SECONDS") == "0"
            else number("DEEP_SECONDS") or DEFAULT_DEEP_SECONDS,
            cache_megabytes=number("CACHE_MEGABYTES") or DEFAULT_CACHE_MEGABYTES,
            storage_seconds=number("STORAGE_SECONDS") or DEFAULT_STORAGE_SECONDS,
        )

    def as_environment(self) -> dict[str, str]:
        """What a worker process needs to share this store."""
        shared = ("home", "database_url", "decode_seconds", "decode_megabytes", "log_level")
        more = ("cache_megabytes", "storage_seconds")
        return {f"PIXSIFT_{n.upper()}": str(getattr(self, n) or "") for n in (*shared, *more)}


def _origin(url: str) -> str:
    """As a browser writes it in the header Origin."""
    found = re.fullmatch(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?/?", url.lower())
    if not found:
        raise InvalidInputError(
            "PIXSIFT_PUBLIC_URL should look like https://HOST or https://HOST:PORT, with no path."
        )
    scheme, host, port = found.groups("")
    return f"{scheme}://{host}{'' if port == (':443' if scheme == 'https' else ':80') else port}"


def _root(text: str) -> Location:
    try:
        return parse_url(text) if is_url(text) else _path(text)
    except InvalidInputError as error:
        raise InvalidInputError(f"In PIXSIFT_DATA_ROOTS: {error}") from None


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser().resolve()
    except RuntimeError as error:
        raise InvalidInputError(f"Cannot use the path {text} in a setting: {error}") from None


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or a container often limits."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = map(int, CPU_QUOTA.read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores
