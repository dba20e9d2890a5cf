"""Make a small set with defects and copies in it, and open it for review."""

import argparse

from pixsift.cli import serve
from pixsift.settings import Settings

add_arguments = serve.add_server_arguments


def run(options: argparse.Namespace) -> int:
    from pixsift.library.demo import write_demo
    from pixsift.workspace.home import prepare_home, require_local_disk

    settings = Settings.from_environment()
    if not settings.database_url:
        require_local_disk(settings.home)
    prepare_home(settings.home)
    write_demo(settings.home / "demo")
    return serve.serve(settings, settings.home / "demo", options)
