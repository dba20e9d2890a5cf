"""Every format's reading of a dataset, and which of them to believe."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module

import numpy as np

from pixsift.annotations import split_lists
from pixsift.annotations.draft import Draft
from pixsift.annotations.lookup import Images
from pixsift.annotations.record import Choice, Format
from pixsift.sources.extensions import LIST_EXTENSIONS, YAML_EXTENSIONS, extension_of
from pixsift.sources.source import Source

# Each format's module, which is loaded only for a dataset that has files with these extensions.
READERS: dict[Format, tuple[str, Set[str]]] = {
    "coco": ("coco", {".json"}),
    "yolo": ("yolo", YAML_EXTENSIONS | {".txt"}),
    "cvat": ("cvat", {".xml"}),
    "voc": ("voc", {".xml"}),
    "list": ("lists", LIST_EXTENSIONS | {".json"}),
}


@dataclass(frozen=True)
class Sources:
    """`lines` holds the splits of the text files with an image on each line."""

    drafts: dict[Format, Draft]
    lines: Draft
    choice: Choice

    @cached_property
    def every(self) -> list[Draft]:
        return [*self.drafts.values(), self.lines]

    @property
    def used(self) -> list[Draft]:
        return [] if self.choice.format == "none" else self.every

    def trusted(self) -> list[Draft]:
        """Those whose troubles count. A person's choice of a format rules the others out."""
        if (chosen := self.choice.format) is None:
            return self.every
        return [self.drafts[chosen], self.lines] if chosen in self.drafts else []

    def likeliest(self) -> Format:
        """The one that annotates the most. A list, often a by-product, needs twice as many."""
        if self.choice.format or self.choice.label_column:
            return self.choice.format or "list"

        def weight(name: Format) -> tuple[int, bool, bool]:
            draft = self.drafts[name]
            count = draft.annotated.count(1)
            count = count if name == "list" else max(0, 2 * count - 1)
            return count, bool(draft.boxes), any(draft.splits) or any(draft.named_splits)

        best = max(self.drafts, key=weight)
        return best if any(weight(best)) or any(self.drafts[best].hinted_splits) else "none"

    def splits(self, format: Format) -> tuple[list[bytearray], list[bytearray]]:
        """What beats a folder's name, and what counts only where that says nothing."""
        main = self.drafts.get(format)
        if self.choice.format:
            has_own = main and any(map(any, (main.splits, main.named_splits, main.hinted_splits)))
            drafts = [main] if main and has_own and format != "voc" else self.trusted()
        else:
            drafts = list(dict.fromkeys([*([main] if main else []), self.lines, *self.every]))
        listed, hinted = [], []
        for draft in drafts:
            is_labelling = draft is main and (any(draft.annotated) or draft.is_chosen)
            if draft is self.drafts["list"] and not is_labelling and _is_one_split(draft):
                # One test.csv beside the real annotations says little, and nothing if it has most.
                listed.append(draft.splits)
                is_part = 2 * draft.named_splits.count(0) >= len(draft.named_splits)
                hinted += [draft.named_splits] if is_part else []
            else:
                listed += [draft.splits, draft.named_splits]
                hinted.append(draft.hinted_splits)
        return listed, hinted


def read_sources(
    source: Source,
    images: Images,
    paths: list[str],
    owners: Mapping[str, list[int]],
    choice: Choice,
) -> Sources:
    """`owners` has the images of those files among `paths` that are named for some."""
    drafts, present = {}, set(map(extension_of, paths))
    loose = [path for path in paths if path not in owners]
    for name, (module, extensions) in READERS.items():
        draft = drafts[name] = Draft(source, images, choice, name)
        if present & extensions:
            read = import_module(f"{__package__}.{module}").read
            if name == "yolo":
                read(draft, loose, owners)
            else:
                read(draft, [*loose, *owners] if name == "voc" else loose)
        loose = [path for path in loose if path not in draft.documents and path not in draft.failed]
    lines = Draft(source, images, choice)
    split_lists.read(lines, drafts["list"], loose)
    return Sources(drafts, lines, choice)


def _is_one_split(draft: Draft) -> bool:
    bits = np.frombuffer(draft.named_splits + draft.hinted_splits, np.uint8)
    return int(np.bitwise_or.reduce(bits)).bit_count() <= 1
