"""Which kind of worker a command's scans run on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pixsift.workspace import Workspace
from pixsift_workers.broker import waking_through
from pixsift_workers.local import local_workers


@contextmanager
def workers_for(
    workspace: Workspace, count: int, dataset_id: int | None = None
) -> Iterator[Callable[[], None]]:
    """Celery's with a broker, or else local ones. Gives a function that raises if they gave up."""
    if url := workspace.settings.broker_url:
        with waking_through(url, workspace):
            yield lambda: None
    else:
        with local_workers(workspace, count, dataset_id) as check:
            yield check
