import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

pytest_plugins = [
    "stores",
    "servers",
    "commands",
    "proxies",
    "buckets",
    "mislabelled",
    "slow_tests",
    "stand_ins",
]


def pytest_sessionfinish(session):
    """CI installs everything that a test can need, so a skip there is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
