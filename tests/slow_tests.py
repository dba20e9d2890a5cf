"""Which tests are slow. They run with `--all`, or when their file or folder is named."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes seconds, or needs more than Python")


def pytest_collection_modifyitems(config, items):
    if config.getoption("all") or config.args_source is pytest.Config.ArgsSource.ARGS:
        return
    config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
    items[:] = [item for item in items if not is_slow(item)]


def is_slow(item):
    return item.get_closest_marker("slow") is not None
