"""Draw the dataset's map, and print each image's place and cluster as CSV."""

import argparse
import sys

from pixsift.cli import arguments
from pixsift.cli.terminal import StatusLine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=arguments.folder, metavar="FOLDER", help="images to lay out")
    add("--deep", action="store_true", help="first run the deep pass, which maps by content")
    arguments.add_workers(parser)


def run(options: argparse.Namespace) -> int:
    from pixsift.library.exploring import explored
    from pixsift.output.table_files import csv_chunks
    from pixsift.services.image_map import points_table

    with explored(options.folder, options.deep, options.workers, StatusLine()) as dataset:
        snapshot = dataset.mapped()
        table = points_table(snapshot, snapshot.results.readable)
    sys.stdout.buffer.writelines(csv_chunks(table))
    return 0
