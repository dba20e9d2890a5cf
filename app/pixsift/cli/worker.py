"""Run scans for a team, on a machine that sees the images and the database."""

import argparse
import socket

from pixsift.cli import arguments
from pixsift.errors import InvalidInputError, UnavailableError
from pixsift.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_workers(parser)
    parser.add_argument(
        "--check", action="store_true", help="only ask whether this machine's worker is connected"
    )


def run(options: argparse.Namespace) -> int:
    from pixsift.services.logs import configure_logging
    from pixsift_workers.broker import check_broker

    settings = Settings.from_environment()
    if not settings.broker_url:
        raise InvalidInputError(
            "pixsift worker needs PIXSIFT_BROKER_URL, such as redis://HOST:6379/0. "
            "Without a broker, pixsift scan and pixsift serve start workers of their own."
        )
    check_broker(settings.broker_url)
    if options.check:
        return _check(settings)
    configure_logging(settings, "info")

    from pixsift_workers.celery_worker import run_worker

    return run_worker(settings, settings.broker_url, options.workers)


def _check(settings: Settings) -> int:
    from pixsift.services.operations import connected_workers
    from pixsift.workspace import open_workspace

    with open_workspace(settings) as workspace:
        found = [each for each in connected_workers(workspace) if each.kind == "celery"]
    if not any(each.name.startswith(f"{socket.gethostname()}:") for each in found):
        raise UnavailableError("No worker of this machine is connected. See its log.")
    return 0
