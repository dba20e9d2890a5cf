"""What a dataset shares with the one that it is checked against, its reference.

Results name the other pictures by content hash alone. Their paths come from the other dataset's
own results, and so only to those who may see it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixsift.analysis.reference import Match
from pixsift.arrays import Array, rows_among
from pixsift.review.results import Mask, Results, Rows

# The reason for which a plain copy goes, the flag on every match, and the gate on those.
REFERENCE = "reference"
MATCHES = "reference_matches"
MATCH_NAMES = ("", *(match.name.lower() for match in Match if match))


@dataclass(frozen=True)
class Matches:
    """For each image: its Match, how it was changed, and its place in `hashes`."""

    match: Array
    change: Array
    place: Array
    hashes: Array

    @cached_property
    def found(self) -> Mask:
        return np.asarray(self.match > Match.NONE)

    @cached_property
    def plain(self) -> Mask:
        return np.asarray(self.match >= Match.COPY)

    def of_kind(self, kind: str) -> Mask:
        """`any`, `copy`, `flagged` or `none`."""
        kinds = {"any": self.found, "copy": self.plain, "flagged": self.found & ~self.plain}
        return kinds.get(kind, ~self.found)

    def rows_in(self, other: Results, rows: Rows) -> Rows:
        """For some of the images that have a match, its row in the other dataset, or -1."""
        contents = rows_among(self.hashes[self.place[rows]], other.arrays["content_hash"])
        return np.asarray(np.append(other.first_row_of_content, -1)[contents])


def reference_matches(results: Results) -> Matches:
    def spread() -> Matches:
        match, change, place = np.zeros((3, results.content_count), np.int32)
        hashes = np.zeros((0, 32), np.uint8)
        if (found := results.arrays.get(MATCHES)) is not None:
            rows, hashes = found["row"], found["other"]
            match[rows], change[rows], place[rows] = (
                found["match"],
                found["change"],
                range(len(rows)),
            )
        small = (results.spread(each.astype(np.uint8), 0) for each in (match, change))
        return Matches(next(small), next(small), results.spread(place, 0), hashes)

    return results.remember(MATCHES, spread)
