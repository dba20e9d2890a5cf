"""Which folder of images a path means, where several hold an image of the same name."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from pixsift.annotations.names import IMAGE_WORDS, LABEL_WORDS, split_named

# Comparing a path with this many folders is cheap. Among more, its rarest words pick these.
SHORTLIST = 16
WORD = re.compile(r"[^\W\d_]+|\d+")
# "trainannot" is near "train", but "masks" is not near "men".
SHORTEST_PREFIX = 3


class Nearness:
    """A word that two paths share counts for more, the fewer folders have it."""

    def __init__(self, folders: Collection[str]) -> None:
        self._count = len(folders)
        self._with_word: dict[str, list[str]] = defaultdict(list)
        for folder in folders:
            for word in _words(folder):
                self._with_word[word].append(folder)
        self.nearest = lru_cache(maxsize=1024)(self._nearest)
        self.shortlist = lru_cache(maxsize=1024)(self._shortlist)

    def _nearest(self, path: str, folders: tuple[str, ...]) -> list[str]:
        """All that are equally near. A folder of another split is never meant."""
        split = split_named(path)
        scores = {
            folder: self._score(path, folder)
            for folder in folders
            if not split or split_named(folder) in (0, split)
        }
        best = max(scores.values(), default=None)
        return [folder for folder, score in scores.items() if score == best]

    def _shortlist(self, path: str) -> list[str]:
        found: list[str] = []
        for folders in sorted((self._with_word.get(w, []) for w in sorted(_words(path))), key=len):
            if len(found) + len(folders) <= SHORTLIST:
                found += folders
        return list(dict.fromkeys(found))

    def _score(self, path: str, folder: str) -> tuple[bool, float, int]:
        shared = sorted(_words(path) & _words(folder))
        weight = sum(math.log(1 + self._count / len(self._with_word[word])) for word in shared)
        own, other = set(path.lower().split("/")), set(folder.lower().split("/"))
        starts = (b for b in other - own if any(a.startswith(b) for a in own - other))
        prefix = max((len(name) for name in starts if len(name) >= SHORTEST_PREFIX), default=0)
        return path == folder, round(weight, 9), prefix


@lru_cache(maxsize=4096)
def _words(path: str) -> frozenset[str]:
    """Each name counts whole too, so that seq_1_2 is nearer to itself than to seq_2_1."""
    lower = path.lower()
    names = [name for name in lower.split("/") if name]
    kept = [name for name in names if name not in IMAGE_WORDS and name not in LABEL_WORDS]
    chains = ["/".join(kept[start:end]) for end in range(len(kept) + 1) for start in range(end)]
    return frozenset([*WORD.findall(lower), *names, *chains])
