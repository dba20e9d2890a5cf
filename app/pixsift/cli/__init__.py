"""The pixsift command. Each command imports what it needs only when it runs."""

import argparse
import os
import sys
from collections.abc import Sequence

from pixsift.cli import demo, scan, serve
from pixsift.errors import PixsiftError

EXIT_ERROR, EXIT_INTERRUPTED = 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    # This process only coordinates, and idle BLAS threads would spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        exit_code: int = options.run(options)
    except PixsiftError as error:
        print(f"pixsift: {error}", file=sys.stderr)
        return EXIT_ERROR
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return exit_code


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="pixsift", description="Find the bad and the repeated images in a dataset."
    )
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (scan, serve, demo):
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return top
