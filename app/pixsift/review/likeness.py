"""Likeness: a metric whose name says what the images are compared with.

`like:12,40` is likeness to those images, `phrase:a logo` to those words, and `file:...` to a file
whose vector is in the name itself. So a search is stored nowhere, and a link to it keeps working.
"""

import base64
from dataclasses import dataclass

import numpy as np

from pixsift.arrays import Array
from pixsift.errors import InvalidInputError

IMAGES, PHRASE, FILE = "like:", "phrase:", "file:"
FILE_MODELS = ("plain", "deep")
MOST_EXAMPLES = 100
# More than the 64 tokens that the phrase model reads.
LONGEST_PHRASE = 300
LONGEST_FILE_NAME = 80


@dataclass(frozen=True)
class Likeness:
    """To one of `image_ids`, `phrase` and `vector`. `model` names the vectors that go with it."""

    title: str
    image_ids: tuple[int, ...] = ()
    phrase: str = ""
    vector: bytes = b""
    model: str | None = None


def is_likeness(name: str) -> bool:
    return name.startswith((IMAGES, PHRASE, FILE))


def parse_likeness(name: str) -> Likeness:
    rest = name.partition(":")[2]
    if name.startswith(PHRASE):
        if not any(map(str.isalnum, rest)) or len(rest) > LONGEST_PHRASE or not rest.isprintable():
            raise InvalidInputError(
                f"A phrase needs a word, and takes one line of up to {LONGEST_PHRASE} characters."
            )
        return Likeness(f"Likeness to “{rest.strip()}”", phrase=rest.strip(), model="phrase")
    try:
        if name.startswith(FILE):
            file, model, text = rest.rsplit(":", 2)
            if model not in FILE_MODELS or not any(vector := base64.urlsafe_b64decode(text)):
                raise ValueError(name)
            return Likeness(f"Likeness to {file}", vector=vector, model=model)
        ids = tuple(map(int, rest.split(",")))
    except ValueError:
        raise InvalidInputError(
            f"{name[:40]!r} is not a likeness. Write like:ID,ID or phrase:WORDS, or pass a file's "
            "metric as it came."
        ) from None
    if len(ids) > MOST_EXAMPLES:
        raise InvalidInputError(f"A search takes up to {MOST_EXAMPLES} example images.")
    return Likeness(f"Likeness to {len(ids)} image{'s' if ids[1:] else ''}", image_ids=ids)


def name_for_file(file: str, model: str, vector: Array) -> str:
    """A byte for each number keeps the name short, and moves a likeness by under 0.002."""
    whole = np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8)
    text = base64.urlsafe_b64encode(whole.tobytes()).decode()
    return f"{FILE}{file[-LONGEST_FILE_NAME:]}:{model}:{text}"
