"""A real S3 server on loopback, behind a proxy that counts, delays and breaks requests."""

import http.client
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pytest

from proxies import Handler, listening
from stores import free_port, wait_for

KEY, SECRET = "TESTSACCESSKEY", "the-tests-secret-key"
PRIVATE, PUBLIC = "private", "public"
PROVIDERS = (
    "AWS_",
    "GOOGLE_",
    "GCE_",
    "CLOUDSDK_",
    "STORAGE_",
    "AZURE_",
    "HF_TOKEN",
    "HF_ENDPOINT",
)


def providers_settings(endpoint):
    """Every provider at this address, with keys of its own and no look-up of instance metadata."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "STORAGE_EMULATOR_HOST": endpoint,
        "CLOUDSDK_CONFIG": os.devnull,
        "NO_GCE_CHECK": "true",
        "AZURE_STORAGE_CONNECTION_STRING": f"AccountName=a;AccountKey=a2V5;BlobEndpoint={endpoint}",
        "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
        "HF_ENDPOINT": endpoint,
        "HF_TOKEN": "hf_the_tests_token",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


def point_providers_at(monkeypatch, endpoint):
    for name in [name for name in os.environ if name.startswith(PROVIDERS)]:
        monkeypatch.delenv(name)
    for name, value in providers_settings(endpoint).items():
        monkeypatch.setenv(name, value)


@contextmanager
def seaweed():
    """SeaweedFS with two buckets, of which anyone may read one. Gives its S3 port."""
    users = [
        {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
        | {"actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": [f"Read:{PUBLIC}", f"List:{PUBLIC}"]},
    ]
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": users}))
        options = ports | {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"}
        options |= {"dir": folder, "s3.config": f"{folder}/s3.json", "s3.port.iceberg": 0}
        options |= {f"{part}.localSocket": f"{folder}/{part}.sock" for part in ("filer", "s3")}
        options |= {"volume.max": 100, "master.volumeSizeLimitMB": 1000}
        command = [
            "weed",
            "server",
            "-s3",
            *(f"-{name}={value}" for name, value in options.items()),
        ]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
            try:
                port = ports["s3.port"]
                wait_for(lambda: process.poll() is not None or _make_buckets(port))
                assert process.poll() is None, "SeaweedFS did not start"
                yield port
            finally:
                process.kill()


def _make_buckets(port):
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    def put(path, body=b""):
        request = AWSRequest("PUT", f"http://127.0.0.1:{port}/{path}", data=body)
        S3SigV4Auth(Credentials(KEY, SECRET), "s3", "us-east-1").add_auth(request)
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("PUT", f"/{path}", body, dict(request.headers))
        return connection.getresponse().status

    with suppress(OSError):
        made = all(put(bucket) in (200, 409) for bucket in (PRIVATE, PUBLIC))
        return made and all(put(f"{bucket}/ready", b"yes") == 200 for bucket in (PRIVATE, PUBLIC))
    return False


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    sent: int

    @property
    def is_listing(self):
        return "list-type=" in self.path


class Gateway(Handler):
    """Its server has the `upstream` port, a `delay`, a `log`, and a `fault`.

    That gets each request, and gives None, "cut" to end the answer halfway, "hang", or a status and
    a body to answer with. Until `gathers` requests have been there at once, each waits for more.
    """

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    upstream = None

    def forward(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, unquote(self.path), dict(self.headers), 0)
        with server.lock:
            server.waiting += 1
            server.most_at_once = max(server.most_at_once, server.waiting)
            fault = server.fault(request)
            server.lock.notify_all()
            if not request.is_listing:
                server.lock.wait_for(lambda: server.most_at_once >= server.gathers, 5)
        time.sleep(server.delay)
        with server.lock:
            server.waiting -= 1
        if fault == "hang":
            self.close_connection = True
            return self.rfile.read(1)  # Until the client gives up.
        if isinstance(fault, tuple):
            status, headers, data = fault[0], [], fault[1].encode()
        else:
            status, headers, data = self.fetch(body)
        server.log.append(request._replace(sent=len(data)))
        if self.command != "HEAD" or isinstance(fault, tuple):
            own = ("content-length", "transfer-encoding")
            headers = [each for each in headers if each[0].lower() not in own]
            headers.append(("Content-Length", len(data)))
        self.close_connection = fault == "cut"
        data = b"" if self.command == "HEAD" else data
        return self.answer(status, headers, data[: len(data) // 2] if fault == "cut" else data)

    def fetch(self, body):
        """The Host stays, since it is signed. A bearer token is Google's, and ends here."""
        self.upstream = self.upstream or http.client.HTTPConnection(
            "127.0.0.1", self.server.upstream
        )
        headers = {k: v for k, v in self.headers.items() if not v.startswith("Bearer ")}
        self.upstream.request(self.command, self.path, body or None, headers)
        got = self.upstream.getresponse()
        return got.status, got.getheaders(), got.read()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward


@contextmanager
def gateway(upstream, handler=Gateway, delay=0.0):
    counts = {"waiting": 0, "most_at_once": 0, "gathers": 0, "log": []}
    counts["lock"] = threading.Condition()
    with listening(
        handler, upstream=upstream, delay=delay, fault=lambda _: None, **counts
    ) as server:
        server.socket.listen(1024)
        yield server


def s3_error(status, code):
    """As S3 does, it repeats what it was sent."""
    return status, f"<Error><Code>{code}</Code><Message>{code}: {KEY} {SECRET}</Message></Error>"


class Prefix:
    """A place of one test's own. What is done here passes by the `gateway`."""

    def __init__(self, port, gateway, bucket=PRIVATE, key=None):
        from obstore.store import S3Store

        self.port, self.gateway, self.key = port, gateway, key or uuid.uuid4().hex
        self.bucket, self.url = bucket, f"s3://{bucket}/{self.key}"
        keys = {"access_key_id": KEY, "secret_access_key": SECRET}
        endpoints = dict.fromkeys(("endpoint", "aws_endpoint_url_s3"), f"http://127.0.0.1:{port}")
        options = {"prefix": self.key, "client_options": {"allow_http": True}}
        self.store = S3Store(bucket, **keys, **endpoints, **options)

    def __truediv__(self, name):
        return Prefix(self.port, self.gateway, self.bucket, f"{self.key}/{name}")

    def put(self, files):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda path: self.store.put(path, files[path]), files))
        return self.url

    def upload(self, folder):
        paths = (path for path in folder.rglob("*") if path.is_file())
        return self.put({str(path.relative_to(folder)): path for path in paths})

    def files(self):
        paths = [meta["path"] for meta in self.store.list().collect()]
        return {path: bytes(self.store.get(path).bytes()) for path in paths}

    def fetched(self):
        """The requests for objects' bytes since it was last asked."""
        log, self.gateway.log = self.gateway.log, []
        return [request for request in log if request.method == "GET" and not request.is_listing]


@pytest.fixture(scope="session")
def s3_server():
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS: micromamba install -c conda-forge seaweedfs")
    with seaweed() as port:
        yield port


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """An empty prefix. This process and those that it starts reach it through `bucket.gateway`."""
    with gateway(s3_server) as server:
        point_providers_at(monkeypatch, server.url)
        yield Prefix(s3_server, server)
