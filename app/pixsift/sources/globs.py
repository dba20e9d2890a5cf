"""The patterns of --include and --exclude."""

import fnmatch
import re
from collections.abc import Sequence


class Globs:
    """Shell patterns, each tried on a file's or folder's name and on its relative path."""

    def __init__(self, patterns: Sequence[str]) -> None:
        bare = [pattern.removeprefix("./").strip("/") for pattern in patterns]
        forms = {form for pattern in bare for form in (pattern, pattern.replace("**/", ""))}
        self._pattern = re.compile("|".join(map(fnmatch.translate, forms))) if forms else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def match(self, path: str, name: str) -> bool:
        if self._pattern is None:
            return False
        return bool(self._pattern.match(path) or self._pattern.match(name))
