"""Arguments that several commands take."""

import argparse
import os
from pathlib import Path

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
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    try:
        return Path(text).expanduser().absolute()
    except (RuntimeError, OSError) as error:
        raise argparse.ArgumentTypeError(f"cannot find {text}: {error}") from None


def folder(text: str) -> Path:
    """A dataset is known by its folder's real path."""
    return Path(os.path.realpath(path(text)))
