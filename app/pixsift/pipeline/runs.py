"""Runs of still frames, offered to the duplicate finder as pairs to compare."""

from pixsift.analysis.corpus import Corpus, Stage, required
from pixsift.analysis.duplicates.stills import still_runs
from pixsift.arrays import Array, Columns
from pixsift.services.videos import next_is_same_video


def _followed(corpus: Corpus) -> Array:
    return next_is_same_video(required(corpus, "content_hash"))


def _link(corpus: Corpus, _part: int) -> Columns:
    return still_runs(required(corpus, "sketch"), _followed(corpus))


STILL_RUNS = Stage("link still frames", lambda corpus: int(_followed(corpus).any()), _link)
