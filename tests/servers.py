"""Fixtures for the web application: called in process, or run as the real command."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from fastapi.testclient import TestClient

from pixsift.server import create_app
from pixsift.services.roots import DataRoots
from pixsift.web.site import Site

TOKEN = "the-owners-token"
PIXSIFT = [sys.executable, "-m", "pixsift"]


@pytest.fixture
def client(workspace, tmp_path):
    """Signed in as the owner. It has no workers: call `stores.run_jobs` to finish a scan."""
    site = Site(workspace, DataRoots.of(workspace.settings, [tmp_path]), TOKEN)
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with TestClient(create_app(site), "http://localhost", headers=headers) as signed_in:
        yield signed_in


def environment(home, **settings):
    """For running the command, with none of the caller's own pixsift settings."""
    outer = {name: value for name, value in os.environ.items() if not name.startswith("PIXSIFT_")}
    chosen = {f"PIXSIFT_{name.upper()}": str(value) for name, value in settings.items() if value}
    return outer | chosen | {"PIXSIFT_HOME": str(home)}


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen
    link: str
    url: str
    token: str


@contextmanager
def running_server(home, *arguments, **settings):
    """`pixsift serve` on a free port."""
    command = [*PIXSIFT, "serve", "--no-browser", "--port", "0", *map(str, arguments)]
    env = environment(home, **settings)
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            links = (re.search(r"(https?://[^/]+)\S*token=(\S+)", line) for line in process.stdout)
            found = next(filter(None, links))
            yield Server(process, found[0], found[1], found[2])
        finally:
            process.send_signal(signal.SIGINT)
