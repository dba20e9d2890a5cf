"""Clients that stop halfway, against a real socket. The limits are shortened, and not measured."""

import gc
import socket
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from browsers import server_without_workers
from pixsift.output.sinks import ZipSink
from pixsift.settings import Settings
from pixsift.web import connections
from pixsift.workspace import open_workspace
from sample_sets import photos, save
from stores import scan, wait_for

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /api/v1/%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("connections")
    save(photos()[0], folder / "set/a.jpg")
    # Far more than the sockets hold.
    with (folder / "set/large.bin").open("wb") as file:
        file.truncate(2**26)
    with (
        open_workspace(Settings(folder / "home")) as workspace,
        server_without_workers(workspace, folder) as running,
    ):
        scan(workspace, folder / "set", embeddings=False)
        yield running


@pytest.fixture
def uncollected():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def line(server, monkeypatch, uncollected):
    """A garbage collection could outlast the time for a header."""
    monkeypatch.setattr(connections, "HEADER_SECONDS", 1)
    monkeypatch.setattr(connections, "STALL_SECONDS", 1.5)
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 60) as opened:
        yield opened


@pytest.mark.parametrize(
    ("sent", "answers"),
    [
        (b"", 0),
        (HEALTH[:-2], 0),
        (HEALTH + HEALTH[:9], 1),
        (POST % b"sessions", 0),
        (POST % b"datasets", 1),
    ],
)
def test_a_request_that_stops_halfway_loses_its_connection(line, sent, answers):
    line.sendall(sent)
    assert line.makefile("rb").read().count(b"HTTP/1.1 ") == answers


def test_a_header_that_trickles_in_gains_no_time(line):
    line.sendall(HEALTH[:-2] + b"Slow: ")
    with pytest.raises(ConnectionError):
        wait_for(lambda: line.sendall(b"a"), 60)


def test_a_connection_stays_open_between_requests(line):
    line.settimeout(2)
    line.sendall(HEALTH)
    with pytest.raises(TimeoutError):
        line.makefile("rb").read()


def is_reading():
    return any(file.path.endswith("large.bin") for file in psutil.Process().open_files())


def is_in_memory():
    return any(type(each) is ZipSink for each in gc.get_objects())


@pytest.mark.parametrize("hangs_up", [True, False])
def test_an_abandoned_zip_is_let_go_without_the_garbage_collector(server, line, hangs_up):
    headers = f"Host: localhost\r\nAuthorization: Bearer {server.token}"
    line.sendall(f"GET /api/v1/datasets/1/zip HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    assert line.recv(12) == b"HTTP/1.1 200"
    wait_for(is_reading)
    if hangs_up:
        line.close()
    wait_for(lambda: not (is_reading() or is_in_memory()), 20)


def test_a_zip_that_is_read_to_its_end_is_whole(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    url = f"{server.url}/api/v1/datasets/1/zip"
    answer = httpx.get(url, headers=headers, timeout=60, trust_env=False)
    assert len(answer.content) > 2**26 and b"PK\5\6" in answer.content[-22:]
