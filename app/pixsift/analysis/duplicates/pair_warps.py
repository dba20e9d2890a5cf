"""The transform between any two members of a duplicate group."""

from collections import defaultdict

import numpy as np

from pixsift.arrays import Array, Columns


class PairWarps:
    """Each member has a pair with its group's anchor, so two are at most two pairs apart."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._pairs: dict[int, dict[int, int]] = defaultdict(dict)
        ends = (columns[name].tolist() for name in ("pair_first", "pair_second") if name in columns)
        for pair, (first, second) in enumerate(zip(*ends, strict=True)):
            self._pairs[first][second] = self._pairs[second][first] = pair

    def between(self, first: int, second: int) -> Array:
        """From one file to the other, by the strongest way. The identity where there is none."""
        ours, theirs = self._pairs[first], self._pairs[second]
        ways = [[(first, row), (row, second)] for row in ours.keys() & theirs.keys()]
        ways += [[(first, second)]] * (second in ours)
        warp = np.eye(3)
        if first != second and ways:
            for start, end in max(ways, key=self._strength):
                warp = self._warp(start, end) @ warp
        return warp

    def _strength(self, way: list[tuple[int, int]]) -> float:
        return float(min(self._columns["pair_strength"][self._pairs[a][b]] for a, b in way))

    def _warp(self, start: int, end: int) -> Array:
        pair = self._pairs[start][end]
        warp = np.vstack([self._columns["pair_warp"][pair], [0, 0, 1]])
        return warp if self._columns["pair_first"][pair] == start else np.linalg.inv(warp)
