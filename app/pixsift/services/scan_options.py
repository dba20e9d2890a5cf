"""What a person can choose about a scan. A dataset remembers them for its next one."""

from collections.abc import Sequence
from dataclasses import dataclass

from pixsift.analysis.corpus import CorpusOptions


@dataclass(frozen=True)
class ScanOptions:
    method: str = "auto"
    embeddings: bool = True
    model: str | None = None
    classes: int | None = None
    linkage: str | None = None
    hamming: int = CorpusOptions.hamming
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    @property
    def for_corpus(self) -> CorpusOptions:
        return CorpusOptions(self.classes, self.linkage, self.hamming)
