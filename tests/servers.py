"""Fixtures for the web application: called in process, or run as the real command."""

import copy
import csv
import io
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from fastapi.testclient import TestClient

from pixsift.accounts import tokens, users
from pixsift.server import create_app
from pixsift.services.roots import DataRoots
from pixsift.web.site import Site
from sample_sets import write_sample
from stores import scan

TOKEN = "the-owners-token"
PIXSIFT = [sys.executable, "-m", "pixsift"]


def signed_in(workspace, roots, **options):
    app = create_app(Site(workspace, roots, TOKEN))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return TestClient(app, "http://localhost", headers=headers, **options)


@pytest.fixture
def client(workspace, tmp_path):
    """Signed in as the owner. It has no workers: call `stores.run_jobs` to finish a scan."""
    with signed_in(workspace, DataRoots((tmp_path,), workspace.settings.home, True)) as opened:
        yield opened


class Scanned:
    """A folder that was scanned, by default without embeddings, and its part of the API."""

    def __init__(self, client, folder, embeddings=False):
        self.client, self.folder, self.embeddings = client, folder, embeddings
        self.rescan()

    def rescan(self):
        workspace = self.client.app.state.site.workspace
        self.review = scan(workspace, self.folder, embeddings=self.embeddings)
        self.url = f"/api/v1/datasets/{self.review.dataset_id}"

    def member(self, name, role):
        """The same dataset, as a new user with this role in it."""
        workspace, theirs = self.review.workspace, copy.copy(self)
        theirs.user_id = users.add_account(workspace, name).id
        users.grant(workspace, self.review.dataset_id, theirs.user_id, role)
        theirs.token = tokens.make_token(workspace, theirs.user_id, "tests")[1]
        headers = {"Authorization": f"Bearer {theirs.token}"}
        theirs.client = TestClient(self.client.app, "http://localhost", headers=headers)
        return theirs

    def call(self, method, address, status=200, **options):
        answer = self.client.request(method, self.url + address, **options)
        assert answer.status_code == status, answer.text
        return answer

    def get(self, address, **query):
        return self.call("GET", address, params=query).json()

    def post(self, address, **body):
        return self.call("POST", address, json=body).json()

    def images(self, **query):
        return {image["path"]: image for image in self.get("/images", **query)["items"]}

    def ids(self, *paths):
        images = self.images()
        return [images[path]["id"] for path in paths]

    def table(self, name, **query):
        text = self.call("GET", f"/{name}", params=query).content.decode(errors="surrogateescape")
        return {row["path"]: row for row in csv.DictReader(io.StringIO(text))}


@pytest.fixture
def scanned(client, tmp_path):
    """The folder of `sample_sets.write_sample`."""
    return Scanned(client, write_sample(tmp_path / "sample"))


def environment(home, **settings):
    """For running the command, with none of the caller's own pixsift settings."""
    outer = {name: value for name, value in os.environ.items() if not name.startswith("PIXSIFT_")}
    chosen = {f"PIXSIFT_{name.upper()}": str(value) for name, value in settings.items() if value}
    # A deep pass would change the flags under a test's feet.
    return outer | {"PIXSIFT_DEEP_SECONDS": "0"} | chosen | {"PIXSIFT_HOME": str(home)}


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
