"""Open the review pages and the REST API, and scan FOLDER if one is named."""

import argparse
from urllib.parse import urlencode

from pixsift.cli import arguments
from pixsift.locations import Location
from pixsift.settings import Settings

DEFAULT_PORT = 8420


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=arguments.folder, nargs="?", metavar="FOLDER")
    add_server_arguments(parser)


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--host", default="127.0.0.1", metavar="H", help="the address to bind (default: loopback)")
    add("--port", type=int, metavar="P", help=f"default: {DEFAULT_PORT}, or a free one if busy")
    add("--no-browser", action="store_true", help="only print the link")
    add("--quiet", action="store_true", help="print no link, since it holds the token")
    arguments.add_workers(parser)


def run(options: argparse.Namespace) -> int:
    return serve(Settings.from_environment(), options.folder, options)


def serve(settings: Settings, folder: Location | None, options: argparse.Namespace) -> int:
    from pixsift.accounts.tokens import owner_token
    from pixsift.cli.address import announce, host_names, listen, note_port
    from pixsift.jobs.scans import start_scan
    from pixsift.server import create_app
    from pixsift.services.datasets import check_folder, register
    from pixsift.services.deep_pass import short_passes_started
    from pixsift.services.logs import configure_logging
    from pixsift.services.roots import DataRoots
    from pixsift.sources.opening import source_at
    from pixsift.web.connections import server_for
    from pixsift.web.site import Site
    from pixsift.workspace import heap, open_workspace
    from pixsift_workers.choice import workers_for

    heap.share_between_threads()
    configure_logging(settings)
    roots = DataRoots.of(settings, [folder] if folder else [])
    if folder:
        if not folder.is_relative_to(settings.home):
            roots.require(folder)
        check_folder(folder, settings.home)
        source_at(folder).require_images()
    with (
        open_workspace(settings) as workspace,
        listen(options.host, options.port, DEFAULT_PORT) as listener,
        workers_for(workspace, options.workers),
        short_passes_started(workspace, roots),
    ):
        note_port(listener, settings.home)
        page = "/"
        if folder:
            dataset = register(workspace, folder, "command")
            start_scan(workspace, dataset.id, allowed=roots.for_dataset(dataset))
            page = f"/datasets/{dataset.id}"
        site = Site(workspace, roots, owner_token(settings), host_names(options.host, listener))
        server = server_for(create_app(site))
        if not options.quiet:
            signing_in = f"{page}?{urlencode({'token': site.token})}"
            announce(listener, signing_in, settings, not options.no_browser)
        server.run([listener])
    return 0
