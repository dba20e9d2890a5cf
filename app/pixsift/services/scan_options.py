"""What a person can choose about a scan. A dataset remembers them for its next one."""

from collections.abc import Sequence
from dataclasses import dataclass

from pixsift.analysis.corpus import CorpusOptions
from pixsift.errors import InvalidInputError

# From one frame in about three hours to every frame of fast video.
LOWEST_RATE, HIGHEST_RATE = 0.0001, 120


@dataclass(frozen=True)
class ScanOptions:
    """`sample`, such as "1%" or "500", holds for one scan only."""

    method: str = "auto"
    embeddings: bool = True
    model: str | None = None
    classes: int | None = None
    linkage: str | None = None
    hamming: int = CorpusOptions.hamming
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    labels: str | None = None
    folders_are_classes: bool | None = None
    frame_rate: float = 1.0
    sample: str | None = None

    def __post_init__(self) -> None:
        if not LOWEST_RATE <= self.frame_rate <= HIGHEST_RATE:
            raise InvalidInputError(
                f"{self.frame_rate:g} frames a second cannot be taken from a video. "
                f"Give a rate from {LOWEST_RATE} to {HIGHEST_RATE}."
            )
        if self.sample is not None:
            from pixsift.analysis.sampling import parse_size

            parse_size(self.sample)

    @property
    def for_corpus(self) -> CorpusOptions:
        return CorpusOptions(self.classes, self.linkage, self.hamming)
