"""A sink that puts members back into their shards, so that the rest of an export knows only files.

What a shard cannot take is refused before any is written.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from pixsift.errors import ConflictError
from pixsift.output.shards import archives, counts
from pixsift.output.shards.changes import Changes
from pixsift.output.sinks import Originals, Sink, by_name, chunks_of, copying
from pixsift.sources.extensions import IMAGE_EXTENSIONS, extension_of
from pixsift.sources.folders import holds_credentials, is_passed_over
from pixsift.sources.shards.index import IMAGES, LIST, Index, Record, sample_of
from pixsift.sources.shards.recognition import side_files
from pixsift.sources.shards.source import ShardedSource
from pixsift.sources.source import Allowed, Source

NO_NEW_SPLITS = (
    "Shards cannot take new splits, since their samples would have to move between them. "
    "Export the manifest, which has the new split of each path."
)


@contextmanager
def packed(
    sink: Sink, source: ShardedSource, scanned: Iterable[str], allowed: Allowed, resplits: bool
) -> Iterator[Sink]:
    """`scanned` are the paths of all images. Without shards among them, this is the same sink."""
    if not (shards := source.shards_among(scanned)):
        yield sink
        return
    if resplits and has_samples(source, shards):
        raise ConflictError(NO_NEW_SPLITS)
    packer = _Packer(source, shards, allowed)
    yield packer
    packer.pass_on(sink)


def has_samples(source: ShardedSource, shards: Iterable[str]) -> bool:
    """Whether any is more than a packed folder."""
    return any(source.indexes.of(shard).has_samples for shard in shards)


class _Packer:
    def __init__(self, source: ShardedSource, shards: Sequence[str], allowed: Allowed) -> None:
        self._source, self._shards, self._allowed = source, dict.fromkeys(shards), allowed
        # By shard and name. The loose files are under "".
        self._giver: Source = source
        self._placed: dict[str, dict[str, str]] = defaultdict(dict)
        self._written: dict[str, dict[str, Iterable[bytes]]] = defaultdict(dict)

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        shard, inner = self._source.indexes.shard_of(name)
        self._written[shard][inner] = chunks

    def place(self, source: Source, paths: Originals) -> None:
        self._giver = source
        for new, old in by_name(paths):
            shard, inner = self._source.indexes.shard_of(new)
            if not shard and source.is_member(old):
                raise ConflictError(
                    f"{old} would have to leave its shard and become {new}. Export the manifest, "
                    "which has the new splits and labels."
                )
            self._placed[shard][inner] = old

    def pass_on(self, sink: Sink) -> None:
        source, loose, made = self._source, self._placed.pop("", {}), self._written.pop("", {})
        sizes: dict[str, int] = {}
        for shard in sorted({*self._shards, *self._placed, *self._written}):
            index = source.indexes.of(shard)
            changes = self._of_samples(shard, index) if index.has_samples else self._of_files(shard)
            # `datasets` refuses a first shard that is empty, and a range of numbers needs the rest.
            is_later = index.format == "tar" and any(counts.same_series(shard, s) for s in sizes)
            if changes.left or (index.has_samples and is_later):
                made[shard], sizes[shard] = _readable(source, shard, _chunks(changes)), changes.left
                made |= self._side_files(changes)
        if has_samples(source, self._shards):
            made |= counts.recounted(source, loose, sizes)
        sink.place(self._giver, {new: old for new, old in loose.items() if new not in made})
        for name, chunks in made.items():
            sink.write(name, chunks)

    def _of_files(self, shard: str) -> Changes:
        """What was never listed, such as a .git folder, stays unless it holds credentials."""
        source, placed, written = self._source, self._placed[shard], self._written[shard]
        kept = {name for name, old in placed.items() if old == f"{shard}/{name}"}
        written |= {n: chunks_of(self._giver, old) for n, old in placed.items() if n not in kept}
        others = (name for name, _ in source.indexes.of(shard).sizes() if name not in kept)
        going = {
            name
            for name in others
            if holds_credentials(name) or not any(map(is_passed_over, name.split("/")))
        }
        return Changes(source, shard, going - written.keys(), written, len(kept) + len(written))

    def _of_samples(self, shard: str, index: Index) -> Changes:
        """A sample goes whole, once all its images do. So does one that damage took them from."""
        placed, written = self._placed[shard], self._written[shard]
        if any(old != f"{shard}/{name}" for name, old in placed.items()):
            raise ConflictError(f"Samples cannot move within {shard}. Export the manifest.")
        names = [name for name, _ in index.sizes()]
        images = [name for name in names if extension_of(name) in IMAGE_EXTENSIONS]
        kept = {sample_of(name) for name in images if name in placed or name in written}
        gone = set(map(sample_of, names if index.is_damaged else images)) - kept
        going = {name for name in names if sample_of(name) in gone or holds_credentials(name)}
        edits = _edits(index, b"".join(written.pop(LIST))) if LIST in written else {}
        count = len(set(map(sample_of, names)))
        left = (count if index.is_damaged else max(count, index.rows)) - len(gone)
        return Changes(self._source, shard, going, written, left, edits)

    def _side_files(self, changes: Changes) -> dict[str, Iterable[bytes]]:
        source, made = self._source, dict[str, Iterable[bytes]]()
        for path in () if source.only else side_files(changes.shard):
            with suppress(OSError):
                if source.version(path) and source.is_within(path, self._allowed):
                    made[path] = counts.side_file(changes, path)
        return made


def _edits(index: Index, rewritten: bytes) -> dict[str, Record]:
    """By sample, the cells in which the export's list differs from the shard's own."""
    before = index.list_bytes().splitlines()
    if not (changed := set(rewritten.splitlines()).difference(before)):
        return {}
    new, edits = dict(map(_keyed, changed)), {}
    for key, old in map(_keyed, before):
        edits[key] = {
            title: cell for title, cell in new.get(key, {}).items() if old.get(title) != cell
        }
    return {key: cells for key, cells in edits.items() if cells}


def _keyed(line: bytes) -> tuple[str, Record]:
    names = (record := json.loads(line)).pop(IMAGES)
    return sample_of(names if isinstance(names, str) else names[0]), record


def _chunks(changes: Changes) -> Iterator[bytes]:
    if changes.index.format == "parquet":
        from pixsift.output.shards.parquet import parquet_chunks

        return parquet_chunks(changes)
    return (archives.zip_chunks if changes.index.format == "zip" else archives.tar_chunks)(changes)


def _readable(source: Source, shard: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Or the output would be blamed."""
    with copying(source, shard):
        yield from chunks
