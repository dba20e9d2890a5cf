"""First use of the default model. Each case is a new process, with a hub of its own on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pixsift.analysis.embeddings.model import WEIGHTS, fetch_weights

LOCATE_AND_EMBED = """
import json, sys
import numpy as np
from pixsift.analysis.embeddings import hub, model
from pixsift.errors import UnavailableError
from pixsift.picture import Picture
hub.SECONDS_A_MEGABYTE = float(sys.argv[1]) / model.WEIGHTS.megabytes
try:
    file = model.locate_model(None)
    pixels = np.arange(192, dtype=np.uint8).reshape(8, 8, 3)
    vector = model.load_model(file).embed([Picture(pixels, 8, 8)])["embedding"][0].tolist()
    heavy = [name for name in ("onnx", "huggingface_hub.file_download") if name in sys.modules]
    print(json.dumps(vars(file) | {"vector": vector, "heavy": heavy}))
except UnavailableError as error:
    print(json.dumps({"error": str(error)}))
"""


def locate(home, port, download_seconds=60, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {
        "HF_HOME": str(home),
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HUB_ETAG_TIMEOUT": "100000",
        "HF_HUB_DOWNLOAD_TIMEOUT": "100000",
        "NO_PROXY": "127.0.0.1",
        **variables,
    }
    command = [sys.executable, "-c", LOCATE_AND_EMBED, str(download_seconds)]
    done = subprocess.run(command, env=environment, capture_output=True, check=True, timeout=120)
    return json.loads(done.stdout)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        self.send_response(200)
        self.send_header("X-Repo-Commit", WEIGHTS.revision)
        self.send_header("ETag", f'"{WEIGHTS.sha256}"')
        self.send_header("Content-Length", str(len(self.server.weights)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.server.flowing.wait()
        self.wfile.write(self.server.weights)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.weights, server.requests = fetch_weights().read_bytes(), []
        server.flowing = threading.Event()
        server.flowing.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_pinned_model_is_fetched_once_and_later_scans_are_light_and_offline(server, tmp_path):
    first = locate(tmp_path, server.server_port)
    assert {path for path, _ in server.requests} == {
        f"/{WEIGHTS.repository}/resolve/{WEIGHTS.revision}/model.safetensors"
    }
    assert not any("agent/" in agent or "torch/" in agent for _, agent in server.requests)
    assert list(Path(first["path"]).parent.iterdir()) == [Path(first["path"])]
    assert Path(first["path"]).is_relative_to(tmp_path)

    server.requests.clear()
    assert locate(tmp_path, server.server_port) == first | {"heavy": []}
    assert server.requests == []


def test_a_cache_that_cannot_take_the_graph_gives_the_same_vectors(server, tmp_path):
    usual = locate(tmp_path, server.server_port)
    # A file in the folder's place stops even the superuser, whom permissions do not.
    shutil.rmtree(tmp_path / "assets")
    (tmp_path / "assets").touch()
    without = locate(tmp_path, server.server_port)
    assert (without["vector"], without["version"]) == (usual["vector"], usual["version"])


def test_a_cache_that_cannot_take_the_download_names_the_setting(server, tmp_path):
    (tmp_path / "home").touch()
    assert "writable HF_HOME" in locate(tmp_path / "home", server.server_port)["error"]


@pytest.mark.parametrize("listens", [False, True], ids=["refused", "silent"])
def test_without_a_network_the_error_says_how_to_get_the_model(tmp_path, listens):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        if listens:
            nobody.listen()
        error = locate(tmp_path, nobody.getsockname()[1])["error"]
    assert f"hf download {WEIGHTS.repository}" in error
    assert "--model" in error
    assert "--no-embeddings" in error


def test_a_download_that_stalls_is_given_up(server, tmp_path):
    server.flowing.clear()
    assert "no answer" in locate(tmp_path, server.server_port, download_seconds=0.5)["error"]


def test_offline_mode_is_obeyed(server, tmp_path):
    assert "--model" in locate(tmp_path, server.server_port, HF_HUB_OFFLINE="1")["error"]
    assert server.requests == []


def test_weights_other_than_the_pinned_ones_are_refused(server, tmp_path):
    server.weights = server.weights[:-1] + b"x"
    assert "damaged" in locate(tmp_path, server.server_port)["error"]
