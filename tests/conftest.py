import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

pytest_plugins = ["stores", "servers", "commands", "proxies", "mislabelled", "slow_tests"]

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_sessionfinish(session):
    """CI installs everything that a test can need, so a skip there is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def real_images(tmp_path_factory):
    """`real_images("special/night")` is that folder of the public samples, unpacked."""
    unpacked = tmp_path_factory.mktemp("real-images")

    def folder(name):
        top = name.split("/")[0]
        archive = SHARED_DATA / f"{top}.tar.gz"
        if not archive.exists():
            pytest.skip(f"needs ../shared/data/{archive.name}: see docs/contributing.md")
        if not (unpacked / top).exists():
            with tarfile.open(archive) as tar:
                tar.extractall(unpacked, filter="data")
        return unpacked / name

    return folder
