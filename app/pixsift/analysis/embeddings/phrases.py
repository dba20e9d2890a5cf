"""A phrase as a vector, which lies near the phrase model's vectors of the images that fit it."""

import string
from dataclasses import replace
from functools import cache, lru_cache
from threading import Lock
from typing import Any

import numpy as np

from pixsift.analysis.embeddings import hub, siglip
from pixsift.analysis.embeddings.embedder import open_session
from pixsift.analysis.embeddings.likeness import mean_direction
from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.analysis.embeddings.vectors import Vectors

_TEXT_MODEL = replace(MODELS["phrase"], version="siglip-base-text-1", build=siglip.text_graph)
_TOKENIZER = replace(
    _TEXT_MODEL.weights,
    name="spiece.model",
    sha256="1e5036bed065526c3c212dfbe288752391797c4bb1a284aa18c9a0b23fcaf8ec",
    megabytes=1,
)
END_OF_TEXT = 1
# Some images lie near every phrase, so a share of what vague ones have in common is taken off.
# On labelled photographs, 0.3 ranked better than both 0 and 0.6.
VAGUE, VAGUE_SHARE = ("a photo", "an image", "an object", "a thing", "a picture of something"), 0.3
# The model was trained on text in lower case, without it.
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_loading = Lock()


def phrase_vector(phrase: str) -> Vectors:
    vague = np.mean([text_features(each) for each in VAGUE], axis=0)
    return mean_direction((text_features(phrase) - VAGUE_SHARE * vague)[None])


@lru_cache(maxsize=256)
def text_features(phrase: str) -> Vectors:
    """The model's own, at length 1."""
    with _loading:
        tokenizer, session = _loaded()
    tokens = np.full((1, siglip.TOKENS), END_OF_TEXT, np.int64)
    words = tokenizer.encode(phrase.lower().translate(_NO_PUNCTUATION))[: siglip.TOKENS - 1]
    tokens[0, : len(words)] = words
    return mean_direction(session.run(None, {"tokens": tokens})[0])


@cache
def _loaded() -> tuple[Any, Any]:
    from sentencepiece import SentencePieceProcessor

    pieces = hub.fetch(_TOKENIZER, _TEXT_MODEL.title).read_bytes()
    return SentencePieceProcessor(model_proto=pieces), _TEXT_MODEL.opened(open_session)
