"""The files beside shards that count their samples. A loader refuses a count that is wrong."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from pixsift.errors import UnreadableImageError
from pixsift.output.shards.changes import Changes
from pixsift.output.sinks import chunks_of
from pixsift.sources.shards.index import Record, sample_of
from pixsift.sources.shards.recognition import is_parquet
from pixsift.sources.source import Source

FRONT_MATTER = re.compile(rb"((?:\xef\xbb\xbf)?\s*---\r?\n)(.*?\n)(---.*)", re.DOTALL)
# What else a split of `datasets` can be made of, which an export leaves as it is.
OTHER_DATA = (".parquet", ".tar", ".gz", ".zip", ".csv", ".tsv", ".jsonl", ".arrow")
# The words in a file's name by which `datasets` finds a split.
KEYWORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}
# A file in another form than the one expected is copied as it is.
NOT_AS_EXPECTED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OSError,
    UnreadableImageError,
)


def same_series(one: str, other: str) -> bool:
    return re.sub(r"\d+", "", one) == re.sub(r"\d+", "", other)


def side_file(changes: Changes, path: str) -> Iterator[bytes]:
    """img2dataset's table or counts, as if the samples that go had never been asked for."""
    source, gone = changes.source, set(map(sample_of, changes.going))
    left = {sample_of(name) for name, _ in changes.index.sizes()} - gone
    is_damaged = changes.index.is_damaged

    def stays(row: Record) -> bool:
        is_lost = is_damaged and row.get("status") == "success" and row["key"] not in left
        return not (is_lost or row["key"] in gone)

    chunks: Iterable[bytes] = chunks_of(source, path)
    with suppress(*NOT_AS_EXPECTED):
        if (gone or is_damaged) and is_parquet(path):
            from pixsift.output.shards.parquet import filtered

            chunks = [*filtered(source.indexes.window(path), ["key", "status"], stays)]
        elif gone or is_damaged:
            stats = json.loads(source.read(path))
            stats["count"] -= stats["successes"] - len(left)
            stats["successes"] = stats["status_dict"]["success"] = len(left)
            chunks = [json.dumps(stats, indent=4).encode()]
    yield from chunks


def recounted(
    source: Source, loose: Mapping[str, str], sizes: Mapping[str, int]
) -> dict[str, Iterable[bytes]]:
    """Those of the loose files that change, now that the shards have these numbers of samples."""
    made: dict[str, Iterable[bytes]] = {}
    for path, original in loose.items():
        name = path.rpartition("/")[2]
        if rewrite := REWRITERS.get(name):
            folder = path.removesuffix(name)
            files = _Files(
                {p.removeprefix(folder): n for p, n in sizes.items() if p.startswith(folder)},
                [
                    p.removeprefix(folder)
                    for p in loose
                    if p.endswith(OTHER_DATA) and p.startswith(folder)
                ],
            )
            with suppress(*NOT_AS_EXPECTED):
                if new := rewrite(source.read(original), files):
                    made[path] = [new]
    return made


@dataclass(frozen=True)
class _Files:
    """By their paths from a document's folder: the shards' numbers of samples, and other data."""

    sizes: Mapping[str, int]
    others: list[str]

    def count(self, is_part: Callable[[str], object]) -> int | None:
        """None where there is also other data."""
        own = [size for path, size in self.sizes.items() if is_part(path)]
        has_others = any(is_part(p) for p in self.others if not own or is_parquet(p))
        return None if has_others else sum(own)

    def by_patterns(self, patterns: str | list[str]) -> int | None:
        given = [
            p.removeprefix("./") for p in ([patterns] if isinstance(patterns, str) else patterns)
        ]
        forms = [*given, *(pattern.replace("**/", "") for pattern in given)]
        return self.count(lambda path: any(fnmatchcase(path, form) for form in forms))

    def by_name(self, split: str, config: str, is_only: bool) -> int | None:
        """A configuration has a folder of its name, unless it is the default."""
        paths = [*self.sizes, *self.others]
        folder = f"/{config}/" if any(f"/{config}/" in f"/{path}" for path in paths) else "/"
        word = re.compile(rf"(?<![a-zA-Z])({KEYWORDS.get(split, re.escape(split))})(?![a-zA-Z])")
        is_named = not is_only or any(map(word.search, paths))
        return self.count(lambda path: folder in f"/{path}" and (not is_named or word.search(path)))


def _card(data: bytes, files: _Files) -> bytes | None:
    """The YAML at the top of a README. A split that has nothing left is taken out."""
    import yaml

    if not (parts := FRONT_MATTER.fullmatch(data)):
        return None
    try:
        before = deepcopy(card := yaml.safe_load(parts[2]))
    except yaml.YAMLError:
        return None
    known: dict[tuple[str, str], int | None] = {}
    for config in card.get("configs") or ():
        name, given = config.get("config_name", "default"), config.get("data_files")
        if isinstance(given, list) and all(isinstance(each, dict) for each in given):
            known |= {(name, each["split"]): files.by_patterns(each["path"]) for each in given}
            given[:] = [each for each in given if known[name, each["split"]] != 0] or given
        elif given:
            known[name, "train"] = files.by_patterns(given)
    infos = card.get("dataset_info") or []
    for info in infos if isinstance(infos, list) else [infos]:
        _recount(info, info.get("config_name", "default"), files, known)
    text = yaml.safe_dump(card, sort_keys=False, allow_unicode=True)
    return None if card == before else parts[1] + text.encode() + parts[3]


def _recount(
    info: Any, config: str, files: _Files, known: Mapping[tuple[str, str], int | None]
) -> None:
    """The splits are a list in a README, and by name in JSON. timm calls the count num_samples."""
    splits = info.get("splits") or {}
    by_name = splits if isinstance(splits, dict) else {split["name"]: split for split in splits}
    for name, split in list(by_name.items()):
        count = known.get((config, name), files.by_name(name, config, len(by_name) == 1))
        title = "num_samples" if "num_samples" in split else "num_examples"
        if count is None or count == (old := split.get(title, count or 1)):
            continue
        if old and (size := split.get("num_bytes")):  # An estimate, as it was before.
            split["num_bytes"] = int(size * count // old)
            if "dataset_size" in info:
                info["dataset_size"] = int(info["dataset_size"] - size + split["num_bytes"])
        split[title] = count
        if "filenames" in split:
            split["filenames"] = [each for each in split["filenames"] if each in files.sizes]
            split["shard_lengths"] = [files.sizes[each] for each in split["filenames"]]
        if not count:
            splits.pop(name if isinstance(splits, dict) else splits.index(split))


def _in_json(change: Callable[[Any, _Files], object]) -> Callable[[bytes, _Files], bytes | None]:
    def rewrite(data: bytes, files: _Files) -> bytes | None:
        change(document := json.loads(data), files)
        return None if document == json.loads(data) else json.dumps(document, indent=2).encode()

    return rewrite


def _info(info: Any, files: _Files) -> None:
    _recount(info, info.get("config_name") or "default", files, {})


def _infos(infos: Any, files: _Files) -> None:
    for config, info in infos.items():
        _recount(info, config, files, {})


def _sizes(sizes: Any, files: _Files) -> None:
    """OpenCLIP's, by shard."""
    sizes |= {name: files.sizes.get(name, 0) for name in sizes if name.endswith(".tar")}


REWRITERS = {
    "README.md": _card,
    "dataset_info.json": _in_json(_info),
    "_info.json": _in_json(_info),
    "dataset_infos.json": _in_json(_infos),
    "sizes.json": _in_json(_sizes),
}
