"""Checking the arguments of Python's functions, and of the commands that share them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pixsift.errors import InvalidInputError
from pixsift.locations import Url, location_of
from pixsift.review.filters import ImageFilter


def require_among(name: str, value: object, known: tuple[object, ...]) -> None:
    if value not in known:
        choices = ", ".join(map(str, known))
        raise InvalidInputError(f"{name} is {value!r}, which is not one of: {choices}.")


def absolute(path: str | os.PathLike[str]) -> Path:
    if isinstance(found := location_of(path), Url):
        raise InvalidInputError(f"{found} is a URL. Here, give a path on a disk.")
    return found


def parsed_filter(name: str, parts: Mapping[str, Any]) -> ImageFilter:
    try:
        return ImageFilter.model_validate(parts)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(f"{name} {first['loc'][0]}: {first['msg']}.") from None
