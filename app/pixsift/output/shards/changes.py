"""How a shard differs in an export."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from pixsift.errors import ConflictError
from pixsift.sources.shards.index import Index, Record
from pixsift.sources.shards.source import ShardedSource
from pixsift.sources.shards.window import Window


@dataclass(frozen=True)
class Changes:
    """Members are `going`, or are `written` in place of one or after all. The rest stay.

    `left` counts the samples or files that the export has. `edits` are new cells, by sample.
    """

    source: ShardedSource
    shard: str
    going: Set[str]
    written: dict[str, Iterable[bytes]]
    left: int
    edits: dict[str, Record] = field(default_factory=dict)

    @property
    def index(self) -> Index:
        return self.source.indexes.of(self.shard)

    def window(self) -> Window:
        return self.source.indexes.window(self.shard)

    def refusal(self, cause: str) -> ConflictError:
        return ConflictError(
            f"{self.shard} cannot take a change: {cause}. Undo that, or export the manifest."
        )
