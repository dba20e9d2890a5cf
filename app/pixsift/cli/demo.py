"""Make a small dataset with defects, copies, leaks and wrong labels, and open it for review."""

import argparse

from pixsift.cli import arguments, serve
from pixsift.errors import InvalidInputError
from pixsift.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "only write the dataset to this new folder"
    parser.add_argument("--save", type=arguments.path, metavar="FOLDER", help=meaning)
    serve.add_server_arguments(parser)


def run(options: argparse.Namespace) -> int:
    from pixsift.library.demo import write_demo
    from pixsift.workspace.home import prepare_home, require_local_disk

    if options.save:
        if any(options.save.glob("*")):
            raise InvalidInputError(f"{options.save} is not empty. Name a new folder.")
        write_demo(options.save)
        return 0
    settings = Settings.from_environment()
    if not settings.database_url:
        require_local_disk(settings.home)
    prepare_home(settings.home)
    write_demo(settings.home / "demo")
    return serve.serve(settings, settings.home / "demo", options)
