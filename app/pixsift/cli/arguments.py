"""Arguments that several commands take."""

import argparse
from pathlib import Path

from pixsift.errors import InvalidInputError
from pixsift.locations import Location, Url, location_of, real_location
from pixsift.settings import usable_cores


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=positive,
        default=usable_cores(),
        metavar="N",
        help="worker processes (default: the cores that this process may use)",
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def path(text: str) -> Path:
    if isinstance(found := location(text), Url):
        raise argparse.ArgumentTypeError("this must be a path on a disk, and not a URL")
    return found


def location(text: str) -> Location:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    try:
        return location_of(text)
    except InvalidInputError as error:
        raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from None
    except (RuntimeError, OSError) as error:
        raise argparse.ArgumentTypeError(f"cannot find {text}: {error}") from None


def folder(text: str) -> Location:
    """A dataset is known by its URL, or by its folder's real path."""
    return real_location(location(text))
