"""This process's settings for object storage. A source is made from its location alone."""

from dataclasses import dataclass

from pixsift.settings import DEFAULT_STORAGE_SECONDS, Settings
from pixsift.sources.buckets.cache import Cache


@dataclass(frozen=True)
class Storage:
    """`seconds` is how long a request is tried."""

    cache: Cache | None = None
    seconds: float = DEFAULT_STORAGE_SECONDS


_current = Storage()


def storage() -> Storage:
    return _current


def use_settings(settings: Settings) -> None:
    global _current
    cache = Cache(settings.home / "fetched", settings.cache_megabytes * 10**6)
    _current = Storage(cache, settings.storage_seconds)
