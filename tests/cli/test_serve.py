import re
import signal
import socket
import sys
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import pytest

from commands import SECONDS, environment_of, one_line, pixsift, started, write_gated_sample
from pixsift.cli.serve import DEFAULT_PORT
from pixsift.settings import Settings
from stores import wait_for


@pytest.fixture
def env(tmp_path):
    """With a display, and a browser that only notes what it was asked to open."""
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    env = environment_of(Settings(tmp_path / "home")) | {"BROWSER": str(browser), "DISPLAY": ":9"}
    return {name: value for name, value in env.items() if name != "SSH_CONNECTION"}


@contextmanager
def serving(env, *arguments):
    with started(env, *arguments) as server:
        wait_for(lambda: "Ctrl+C" in server.output() or server.poll() is not None)
        url, token = re.search(r"(http://[^/]+)\S*token=(\S+)", server.output()).groups()
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=url, headers=headers, timeout=SECONDS, trust_env=False) as api:
            yield server, api


def test_over_ssh_it_takes_a_free_loopback_port_and_prints_the_tunnel(env, tmp_path):
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(socket.create_server(("127.0.0.1", DEFAULT_PORT)))
        server, api = stack.enter_context(serving(env | {"SSH_CONNECTION": "a 1 b 22"}, "serve"))
        port = api.base_url.port
        assert (api.base_url.host, port != DEFAULT_PORT) == ("127.0.0.1", True)
        assert f"ssh -N -L {port}:127.0.0.1:{port} " in server.output()
        assert pixsift(env, "user", "add", "first").stdout.startswith(f"http://127.0.0.1:{port}/")
        assert api.get("/api/v1/datasets", headers={"Host": "localhost:9999"}).status_code == 200
        assert api.get("/api/v1/datasets", headers={"Authorization": ""}).status_code == 401
        server.send_signal(signal.SIGINT)
        assert server.wait(SECONDS) == 130
        assert "Traceback" not in server.output()
    assert not (tmp_path / "opened").exists()


def test_a_busy_port_that_was_asked_for_is_an_error(env):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in one_line(pixsift(env, "serve", "--port", taken.getsockname()[1]))


def test_a_commands_scan_is_there_without_scanning_again(env, tmp_path):
    pixsift(env, "scan", write_gated_sample(tmp_path / "set"), "--no-embeddings")
    with serving(env, "serve", "--port", 0, "--no-browser") as (server, api):
        (dataset,) = api.get("/api/v1/datasets").json()["items"]
        assert (dataset["status"], dataset["image_count"]) == ("ready", 30)
        assert psutil.Process(server.pid).children() == []


def test_the_demo_is_scanned_by_workers_and_opened_without_showing_the_token(env, tmp_path):
    with serving(env, "demo", "--port", 0) as (server, api):
        wait_for(lambda: api.get("/api/v1/datasets/1").json()["status"] != "scanning")
        flagged = api.get("/api/v1/datasets/1/images", params={"flagged": "blurry"}).json()
        assert flagged["total"] > 0
        # The shell makes the file before it writes to it.
        opened = wait_for(lambda: "".join(path.read_text() for path in tmp_path.glob("opened")))
        assert opened.startswith("file://") and "token" not in opened.rpartition("/")[2]
        if sys.platform == "linux":
            loaded = [each.path for each in psutil.Process(server.pid).memory_maps()]
            assert not any("onnxruntime" in path for path in loaded)


def test_the_link_signs_in_with_a_token_in_base64(env):
    with serving(env | {"PIXSIFT_TOKEN": "a+b/c&d=="}, "serve", "--port", 0) as (server, _):
        link = re.search(r"http://\S+", server.output())[0]
        assert httpx.get(link, timeout=SECONDS, trust_env=False).status_code == 303
