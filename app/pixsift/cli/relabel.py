"""Give images their suggested class, or another. Exports then carry the new labels."""

import argparse

from pixsift.cli.export import filter_of, find_dataset
from pixsift.errors import InvalidInputError
from pixsift.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATASET", help="a scanned folder, or a dataset's number")
    add("--filter", action="append", default=[], metavar="PART=VALUE", help="such as label=cat")
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--suggested", action="store_true", help="give each flagged image its suggested class")
    add("--to", metavar="CLASS", help="give this class to all that the filter matches")


def run(options: argparse.Namespace) -> int:
    from pixsift.db.tables import OWNER_ID
    from pixsift.services.deciding import Review
    from pixsift.services.relabelling import accept_suggestions, relabel
    from pixsift.services.tagging import Selection
    from pixsift.workspace import open_workspace

    if options.to is not None and not options.filter:
        raise InvalidInputError("--to needs a --filter, or every image would get that class.")
    selection = Selection(filter_of(options.filter))
    with open_workspace(Settings.from_environment()) as workspace:
        review = Review(workspace, find_dataset(workspace, options.dataset, None), OWNER_ID)
        if options.suggested:
            receipt = accept_suggestions(review, selection)
        else:
            receipt = relabel(review, selection, options.to)
    print(f"Relabelled: {receipt.image_count:,}. Your files are not changed: export the dataset.")
    return 0
