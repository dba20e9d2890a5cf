"""What a person can choose about a scan. A dataset remembers them for its next one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pixsift.analysis.corpus import CorpusOptions
from pixsift.errors import InvalidInputError

# From one frame in about three hours to every frame of fast video.
LOWEST_RATE, HIGHEST_RATE = 0.0001, 120
# What a correction can say of the images that match its pattern. A class can have any name.
CORRECTIONS = {
    "splits": ("train", "val", "test", "none"),
    "roles": ("mask", "image"),
    "class_names": (),
}
MAX_CORRECTIONS, MAX_PATTERN = 1000, 1000


@dataclass(frozen=True)
class ScanOptions:
    """`sample`, such as "1%" or "500", holds for one scan only. `against` is a dataset's id."""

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
    label_column: str | None = None
    splits: Mapping[str, str] = field(default_factory=dict)
    class_names: Mapping[str, str] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    trust_layout: bool = False
    frame_rate: float = 1.0
    against: int | None = None
    sample: str | None = None

    def __post_init__(self) -> None:
        if not LOWEST_RATE <= self.frame_rate <= HIGHEST_RATE:
            raise InvalidInputError(
                f"{self.frame_rate:g} frames a second cannot be taken from a video. "
                f"Give a rate from {LOWEST_RATE} to {HIGHEST_RATE}."
            )
        for name, known in CORRECTIONS.items():
            _check_corrections(name, getattr(self, name), known)
        if self.sample is not None:
            from pixsift.analysis.sampling import sample_size

            sample_size(self.sample, total=0)  # Refuses what is no size.

    def keeping_corrections(self, earlier: Mapping[str, Any]) -> Self:
        """With the `earlier` corrections of each kind of which these options give none."""
        kinds = (kind for kind in (*CORRECTIONS, "label_column") if not getattr(self, kind))
        return replace(self, **{kind: earlier[kind] for kind in kinds if kind in earlier})

    @property
    def for_corpus(self) -> CorpusOptions:
        return CorpusOptions(self.classes, self.linkage, self.hamming)


def _check_corrections(name: str, said: Mapping[str, str], known: Sequence[str]) -> None:
    if not isinstance(said, Mapping) or len(said) > MAX_CORRECTIONS:
        raise InvalidInputError(f"Give {name} by pattern, and at most {MAX_CORRECTIONS:,}.")
    for pattern, value in said.items():
        for text in (pattern, value):
            if not (isinstance(text, str) and len(text) <= MAX_PATTERN and text.isprintable()):
                raise InvalidInputError(
                    f"{str(text)[:60]!r} in {name} is not text of up to {MAX_PATTERN:,} letters."
                )
        if not pattern or (known and value not in known):
            choices = " or ".join(known) or "a class"
            raise InvalidInputError(f"{pattern}={value} is not a pattern with {choices}.")
