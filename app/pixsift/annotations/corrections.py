"""An owner's word on which files are masks, and on splits and classes."""

from collections.abc import Iterator, Mapping

from pixsift.annotations.draft import Messages
from pixsift.annotations.lookup import Images
from pixsift.annotations.names import folders_above
from pixsift.sources.folders import Globs

TOP, NO_CLASS = ".", "-"


def corrected(images: Images, said: Mapping[str, str]) -> dict[int, str]:
    """By row, what was said of it. Where several patterns match, the longest wins."""
    patterns = sorted(said, key=lambda pattern: (len(pattern), pattern))
    return {row: said[pattern] for pattern in patterns for row in _matching(images, pattern)}


def report_unused(images: Images, patterns: set[str], problems: Messages) -> None:
    for pattern in sorted(patterns):
        if next(_matching(images, pattern), None) is None:
            problems.add(f"The correction for {pattern!r} matches no image. Change or remove it.")


def _matching(images: Images, pattern: str) -> Iterator[int]:
    """A pattern is a folder's or file's path, or as for --include. "." is the top folder alone."""
    globs, plain = Globs([pattern]), pattern.replace("\\", "/").removeprefix("./").strip("/")

    def matches(path: str) -> bool:
        return path == plain or globs.match(path, path.rpartition("/")[2])

    for folder, rows in images.in_folder.items():
        if any(map(matches, folders_above(folder))) if folder else pattern == TOP:
            yield from rows
        else:
            yield from (row for row in rows if matches(images.paths[row]))
