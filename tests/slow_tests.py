"""Which tests are slow. They run with `--all`, or when their file or folder is named.

The others take a few minutes together, and need only Python and the default model.
"""

import pytest

# Each needs a program or a device that a machine may lack.
SLOW_FIXTURES = {"browser", "certificate", "other_disk", "postgres", "redis", "s3_server"}
# How their names start. These run whole commands, other programs or the large models.
SLOW_NAMES = (
    "tests/analysis/embeddings/test_pretrained.py",
    "tests/analysis/embeddings/test_siglip.py",
    "tests/api/test_docs.py::test_the_walk_through",
    "tests/api/test_every_source.py",
    "tests/api/test_schema.py",
    "tests/api/test_search.py::test_after_a_deep_pass",
    "tests/api/test_search.py::test_phrases_find",
    "tests/cli/",
    "tests/db/test_backup.py",
    "tests/pages/",
    "tests/workers/",
)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes seconds, or needs more than Python")


@pytest.hookimpl(tryfirst=True)  # Before `-m slow` looks at the marks.
def pytest_collection_modifyitems(config, items):
    quick, slow = [], []
    for item in items:
        if is_slow(item):
            item.add_marker("slow")
            slow.append(item)
        else:
            quick.append(item)
    if not (config.getoption("all") or config.args_source is pytest.Config.ArgsSource.ARGS):
        config.hook.pytest_deselected(items=slow)
        items[:] = quick


def is_slow(item):
    # A fixture such as `settings` asks for the one that its parameter names.
    params = item.callspec.params.values() if hasattr(item, "callspec") else ()
    needs = {*item.fixturenames, *(each for each in params if isinstance(each, str))}
    is_marked = item.get_closest_marker("slow") is not None
    return is_marked or item.nodeid.startswith(SLOW_NAMES) or bool(needs & SLOW_FIXTURES)
