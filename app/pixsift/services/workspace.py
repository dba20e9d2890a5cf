"""Everything that a service works with, opened once for each process."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import URL, make_url

from pixsift.db import schema
from pixsift.db.database import Database
from pixsift.review.snapshot import Snapshot
from pixsift.services.home import prepare_home, require_local_disk
from pixsift.services.snapshots import Snapshots
from pixsift.settings import Settings


@dataclass
class Workspace:
    """`wake` tells the workers that there are new jobs. They also poll, so it may do nothing."""

    settings: Settings
    database: Database
    wake: Callable[[], None] = lambda: None
    snapshots: Snapshots = field(default_factory=Snapshots)

    def snapshot(self, dataset_id: int) -> Snapshot:
        """The dataset as it stands now."""
        with self.database.read() as connection:
            return self.snapshots.current(connection, dataset_id)

    def thumbnails_of(self, dataset_id: int) -> Path:
        return self.settings.home / "thumbnails" / str(dataset_id)

    @property
    def uploads(self) -> Path:
        return self.settings.home / "uploads"


@contextmanager
def open_workspace(settings: Settings, durable: bool = True) -> Iterator[Workspace]:
    """Make or upgrade the store, and open it."""
    if not settings.database_url:
        require_local_disk(settings.home)
    prepare_home(settings.home)
    with closing(Database(_database_url(settings), durable)) as database:
        if not schema.is_current(database):
            schema.migrate(database)
        yield Workspace(settings, database)


def _database_url(settings: Settings) -> URL:
    if settings.database_url:
        return make_url(settings.database_url)
    return URL.create("sqlite", database=str(settings.home / "pixsift.db"))
