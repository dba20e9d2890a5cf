"""Make a small set with defects and copies in it, and open it for review."""

import argparse

from pixsift.cli import serve
from pixsift.settings import Settings

add_arguments = serve.add_server_arguments


def run(options: argparse.Namespace) -> int:
    from pixsift.formats.demo import write_demo
    from pixsift.services.home import prepare_home

    settings = Settings.from_environment()
    prepare_home(settings.home)
    write_demo(settings.home / "demo")
    return serve.serve(settings, settings.home / "demo", options)
