"""Write images with their labels and findings as a task for CVAT or Label Studio."""

import argparse

from pixsift.cli import arguments
from pixsift.cli.export import filter_of, find_dataset
from pixsift.cli.terminal import printable
from pixsift.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATASET", help="a scanned folder, or a dataset's number")
    add("out", metavar="OUT", type=arguments.path, help="a new zip")
    add("--tool", type=str.lower, choices=("cvat", "label-studio"), required=True)
    add("--filter", action="append", default=[], metavar="PART=VALUE", help="such as fault=any")
    add("--image-url", metavar="URL", help="where Label Studio will find the folder of images")


def run(options: argparse.Namespace) -> int:
    from pixsift.library.running import local_user
    from pixsift.output.writing import write_new_file
    from pixsift.review.wording import counted
    from pixsift.services.exports import export_of
    from pixsift.services.tools.tasks import task_chunks, task_size
    from pixsift.workspace import open_workspace

    wanted = filter_of(options.filter)
    with open_workspace(Settings.from_environment()) as workspace:
        dataset_id = find_dataset(workspace, options.dataset, None)
        export = export_of(workspace, dataset_id, local_user(), wanted)
        write_new_file(options.out, task_chunks(export, options.tool, options.image_url))
    count = counted(task_size(export), "image")
    print(printable(f"Wrote {options.out}: {count}. Its README.txt has the steps in the tool."))
    return 0
