"""The pixsift command. Each command imports what it needs only when it runs."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from pixsift.cli import (
    corrections,
    demo,
    export,
    map,
    relabel,
    scan,
    search,
    serve,
    task,
    user,
    validate,
    worker,
)
from pixsift.cli.terminal import printable
from pixsift.errors import PixsiftError
from pixsift.settings import OBJECTS_BETWEEN_COLLECTIONS

EXIT_ERROR, EXIT_USAGE = 1, 2
# What a shell reports for a command that a signal has ended.
EXIT_SIGNALLED = 128


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_USAGE, f"pixsift: {printable(message)}. See {self.prog} --help.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    # This process only coordinates, and idle BLAS threads would spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Nothing is worth collecting on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(EXIT_SIGNALLED + number))
    try:
        exit_code: int = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        _drop_output()
        return EXIT_SIGNALLED + signal.SIGPIPE
    except (PixsiftError, OSError) as error:
        print(f"pixsift: {printable(str(error))}", file=sys.stderr)
        if isinstance(error, OSError):
            _drop_output()
        return EXIT_ERROR
    except KeyboardInterrupt:
        return EXIT_SIGNALLED + signal.SIGINT
    return exit_code


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="pixsift", description="Find the bad and the repeated images in a dataset.")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    deciding = (relabel, task, corrections)
    for module in (scan, serve, demo, search, map, *deciding, export, validate, worker, user):
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return top


def _drop_output() -> None:
    """Python would try again to write it on the way out, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
