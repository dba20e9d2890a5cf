"""List the images that are most like some files, or that best fit a phrase."""

import argparse
import json

from pixsift.cli import arguments
from pixsift.cli.terminal import StatusLine, printable

# Without --top or --at-least.
SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=arguments.folder, metavar="FOLDER", help="images to rank")
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--like", type=arguments.path, action="append", metavar="FILE", help="once or more")
    add("--phrase", metavar="WORDS", help="such as 'a logo'")
    add = parser.add_argument
    add("--top", type=arguments.positive, metavar="N", help=f"at most so many (default: {SHOWN})")
    add("--at-least", type=float, metavar="LIKENESS", help="all that are at least so alike")
    add("--deep", action="store_true", help="first run the deep pass, which judges likeness better")
    add("--json", action="store_true", help="print the images as JSON")
    arguments.add_workers(parser)


def run(options: argparse.Namespace) -> int:
    from pixsift.library.exploring import Query, explored

    top = options.top or (SHOWN if options.at_least is None else None)
    query = Query(options.like or [], options.phrase, top, options.at_least)
    with explored(options.folder, options.deep, options.workers, StatusLine()) as dataset:
        found = dataset.search(query)
    images = [vars(each) | {"path": str(each.path.relative_to(options.folder))} for each in found]
    if options.json:
        print(json.dumps(images, indent=2))
        return 0
    for each in images:
        time = "" if each["timestamp_ms"] is None else f" at {each['timestamp_ms']} ms"
        fate = "" if each["stays"] else "  (left out)"
        print(f"{each['likeness']:6.3f}  {printable(each['path'])}{time}{fate}")
    return 0
