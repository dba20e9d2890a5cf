"""What could not be unpacked. It is told until it is put right, or an owner dismisses it."""

import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pixsift.db.datasets import Dataset
from pixsift.review.results import shown
from pixsift.services.uploads.stage import KEPT, PROBLEMS, record_of, records, save_record

# Every page reads them. The rest are only counted.
MAX_NAMED = 1000


@dataclass(frozen=True)
class ArchiveProblem:
    archive: str
    flaw: str  # what is wrong with it as a whole, if anything
    left_out: dict[str, str]  # why, by the path that the file would have
    unnamed: dict[str, int]  # how many more there are, by reason

    @property
    def count(self) -> int:
        return len(self.left_out) + sum(self.unnamed.values())

    @property
    def sentence(self) -> str:
        first = next((f"{path} ({why})" for path, why in self.left_out.items()), "")
        files = first and f"{self.count:,} left out, such as {first}"
        return (
            f"{self.archive} was not unpacked whole: {'; '.join(filter(None, [self.flaw, files]))}."
        )


def archive_problems(dataset: Dataset) -> list[ArchiveProblem]:
    """With names as they are shown."""
    return [
        replace(
            problem,
            archive=shown(problem.archive),
            left_out={shown(path): why for path, why in problem.left_out.items()},
        )
        for problem in (_stored(dataset.folder) if dataset.origin == "upload" else [])
    ]


def note_problem(root: Path, archive: str, flaw: str, left_out: dict[str, str]) -> None:
    """In place of what an earlier archive at this path had."""
    pairs = list(left_out.items())
    unnamed = Counter(why for _, why in pairs[MAX_NAMED:])
    _save(root, ArchiveProblem(archive, flaw, dict(pairs[:MAX_NAMED]), dict(unnamed)))


def still_skipped(root: Path) -> dict[str, int]:
    """Forget the files that have arrived in another way, and count the rest by reason."""
    counts: Counter[str] = Counter()
    for problem in _stored(root):
        noted_at = record_of(root, PROBLEMS, problem.archive).stat().st_mtime_ns
        left = {p: why for p, why in problem.left_out.items() if not _is_newer(root, p, noted_at)}
        if left != problem.left_out:
            _save(root, replace(problem, left_out=left))
        counts += Counter(f"in an archive: {why}" for why in left.values())
        counts += {f"in an archive: {why}": count for why, count in problem.unnamed.items()}
        if problem.flaw:
            counts[f"{problem.archive}: {problem.flaw}"] += 1
    return dict(counts)


def dismiss_problems(dataset: Dataset) -> None:
    """The archives that were kept for them go too."""
    for folder in (PROBLEMS, KEPT):
        shutil.rmtree(dataset.folder / folder, ignore_errors=True)


def _stored(root: Path) -> list[ArchiveProblem]:
    return [ArchiveProblem(**record) for record in records(root, PROBLEMS)]


def _save(root: Path, problem: ArchiveProblem) -> None:
    if problem.flaw or problem.count:
        save_record(root, PROBLEMS, problem.archive, problem)
    else:
        record_of(root, PROBLEMS, problem.archive).unlink(missing_ok=True)
        with suppress(OSError):
            (root / KEPT / problem.archive).unlink()


def _is_newer(root: Path, path: str, than_ns: int) -> bool:
    """An entry that was left out may have any name."""
    with suppress(OSError, ValueError):
        is_inside = (root / path).resolve().is_relative_to(root.resolve())
        return is_inside and (root / path).is_file() and (root / path).stat().st_ctime_ns > than_ns
    return False
