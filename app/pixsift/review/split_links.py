"""Which images belong in one split, besides those of a source group."""

import time
from collections.abc import Hashable, Iterable

import numpy as np

from pixsift.analysis.graphs import components
from pixsift.arrays import Array
from pixsift.errors import InvalidInputError
from pixsift.review.results import Mask, Results, Rows, shown

# For a pattern on all paths. An ordinary one takes two seconds on a million.
PATTERN_SECONDS = 10

# Pairs of rows that belong in one split.
Links = tuple[Rows, Rows]


def links_by_key(keys: Iterable[Hashable]) -> Links:
    """Each row that has a key, with the first that has the same."""
    first: dict[Hashable, int] = {}
    firsts = np.array([first.setdefault(key, row) if key else -1 for row, key in enumerate(keys)])
    rows = np.flatnonzero(firsts >= 0)
    return rows, firsts[rows]


def pattern_links(results: Results, pattern: str) -> Links:
    """By what its brackets hold, or else by all that it matches. Only the last is remembered."""
    import regex  # Unlike `re`, it can give up on a pattern that would take years.

    last: dict[str, Links] = results.remember("links by pattern", dict)
    if (links := last.get(pattern)) is None:
        deadline = time.monotonic() + PATTERN_SECONDS
        try:
            search = regex.compile(pattern).search
            found = (search(p, timeout=max(0, deadline - time.monotonic())) for p in results.paths)
            links = links_by_key(match and (match.groups() or match[0]) for match in found)
        except (regex.error, RecursionError, OverflowError, ValueError) as error:
            raise InvalidInputError(f"{pattern!r} is no regular expression: {error}.") from None
        except TimeoutError:
            raise InvalidInputError(f"{pattern!r} takes too long. Make it simpler.") from None
        last.clear()
        last[pattern] = links
    if not len(links[0]):
        raise InvalidInputError(f"{pattern!r} matches no path, such as {shown(results.paths[0])}.")
    return links


def video_links(results: Results, longest: int, among: Mask | None = None) -> Links:
    """Each frame with the one before it, in stretches of up to `longest`."""
    rows = np.flatnonzero((results.frame_ms >= 0) & (True if among is None else among))
    paths = results.paths if len(rows) else []
    place = np.arange(len(rows)) - links_by_key(paths[row] for row in rows.tolist())[1]
    following = np.flatnonzero(place % longest)
    return rows[following], rows[following - 1]


def linked_groups(size: int, links: list[Links]) -> Array:
    return components(size, np.concatenate([np.stack(pairs) for pairs in links], axis=1))
