"""A corpus held in memory, and a way to run stages on it without a database or workers."""

from dataclasses import dataclass, field

import numpy as np

from pixsift.analysis.corpus import CorpusOptions, joined
from pixsift.picture import WORKING_SIDE, Picture


@dataclass
class MemoryCorpus:
    """`MemoryCorpus(pictures=[...], columns={"embedding": ...})`; either may be left out."""

    pictures: list = field(default_factory=list)
    columns: dict = field(default_factory=dict)
    options: CorpusOptions = field(default_factory=CorpusOptions)
    kept: dict = field(default_factory=dict)
    reference: object = None
    decoded: list = field(default_factory=list)  # each row that was asked for, with its side

    @property
    def size(self):
        return len(self.pictures) or len(next(iter(self.columns.values())))

    def column(self, name):
        return self.columns.get(name)

    def previous(self, name):
        return self.kept.get(name)

    def picture(self, row, longest=WORKING_SIDE):
        self.decoded.append((row, longest))
        return self.pictures[row]


def picture_of(pixels):
    """A picture of RGB pixels: an array or a Pillow image."""
    pixels = np.ascontiguousarray(pixels)
    return Picture(pixels, width=pixels.shape[1], height=pixels.shape[0])


def run_stages(corpus, stages):
    """Add each stage's output to the corpus's columns, and return all of the columns.

    Parts run last to first, since workers promise no order.
    """
    made = {}
    for stage in stages:
        parts = [stage.run(corpus, part) for part in reversed(range(stage.parts(corpus)))][::-1]
        for name in parts[0] if parts else ():
            made.setdefault(name, []).extend(part[name] for part in parts)
            corpus.columns[name] = joined(made[name])
    return corpus.columns
