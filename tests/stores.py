"""Fixtures for real stores, and scans of them that run inside the test's process."""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from redis import Redis as Client
from sqlalchemy import create_engine

from pixsift.db.tables import OWNER_ID
from pixsift.jobs.scan_options import ScanOptions
from pixsift.jobs.scans import start_scan
from pixsift.output.table_files import csv_chunks
from pixsift.review.export_columns import summary_table
from pixsift.services.datasets import register
from pixsift.services.deciding import Review
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from pixsift_workers.runner import run_next_job

# Below those that the system hands out by itself, which anything may be given at any moment.
PORTS = range(20_000, 32_000)
_claims = ExitStack()
atexit.register(_claims.close)


def free_port():
    """It is given out once, also among parallel runs: holding its UDP twin is the claim."""
    for port in PORTS:
        with suppress(OSError), ExitStack() as claim, socket.socket() as probe:
            claim.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            probe.bind(("127.0.0.1", port))
            _claims.push(claim.pop_all())
            return port
    pytest.fail("No port is free.")


def wait_for(condition, seconds=120):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the condition never came true"
        time.sleep(0.02)
    return value


class Redis:
    """A server of the tests' own, on a free loopback port. It keeps nothing when it stops."""

    PASSWORD = "the-brokers-password"

    def __init__(self):
        if not shutil.which("redis-server"):
            pytest.skip("needs Redis: apt install redis-server, or brew install redis")
        self.port = free_port()
        self.url = f"redis://:{self.PASSWORD}@127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        command = ["redis-server", *options, "--requirepass", self.PASSWORD]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def messages(self):
        """How many wait for a worker."""
        with Client.from_url(self.url) as client:
            return client.llen("pixsift")

    def stop(self):
        self.process.kill()
        self.process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def redis():
    server = Redis()
    server.start()
    yield server
    server.stop()


class Postgres:
    """A server of the tests' own, on a free loopback port."""

    def __init__(self, folder, password=None):
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        self.pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join([*debian, os.environ["PATH"]]))
        if not self.pg_ctl:
            pytest.skip("needs Postgres: apt install postgresql, or brew install postgresql")
        # Postgres refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        self.folder, self.port = folder, free_port()
        Path(folder, "password").write_text(password or "")
        sign_in = f"--auth=scram-sha-256 --pwfile={folder}/password" if password else "--auth=trust"
        self.control("initdb", "-o", f"{sign_in} --username=pixsift --encoding=UTF8 --no-sync")
        with Path(folder, "data", "postgresql.conf").open("a") as options:
            options.write(f"listen_addresses = '127.0.0.1'\nunix_socket_directories = '{folder}'\n")

    def control(self, *words):
        command = [self.pg_ctl, "--silent", "-D", f"{self.folder}/data", *words]
        subprocess.run(command, check=True, user=self.user, cwd=self.folder)

    def start(self):
        self.control("start", "-l", f"{self.folder}/log", "-o", f"-p {self.port}")

    def stop(self):
        self.control("stop", "-m", "immediate")

    def new_database(self, options=""):
        server, name = f"postgresql://pixsift@127.0.0.1:{self.port}", f"t{uuid.uuid4().hex}"
        url = server.replace(":", "+psycopg:", 1) + "/postgres"
        engine = create_engine(url, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name} {options}")
        engine.dispose()
        return f"{server}/{name}"


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        server.start()
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """A test that uses this runs once on each database."""
    on_postgres = request.param == "postgres"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    return Settings(tmp_path / "home", url)


@pytest.fixture
def workspace(settings):
    with open_workspace(settings) as opened:
        yield opened


def run_jobs(workspace):
    while run_next_job(workspace):
        pass


def scan(workspace, folder, **options):
    """Scan the folder, or scan it again, and return the owner's review of it."""
    dataset = register(workspace, folder, "command")
    start_scan(workspace, dataset.id, ScanOptions(**options))
    run_jobs(workspace)
    return Review(workspace, dataset.id, OWNER_ID)


def summary_csv(workspace, dataset_id):
    """The bytes of issues_summary.csv."""
    return b"".join(csv_chunks(summary_table(workspace.snapshot(dataset_id))))
