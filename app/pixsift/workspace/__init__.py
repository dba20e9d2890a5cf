"""Everything that a service works with, opened once for each process."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, Connection, make_url
from sqlalchemy.exc import ArgumentError

from pixsift.db import schema
from pixsift.db.database import Database, Lock
from pixsift.errors import InvalidInputError
from pixsift.review.snapshot import Snapshot
from pixsift.settings import Settings
from pixsift.sources.buckets.storage import use_settings
from pixsift.workspace.home import DATABASE_NAME, prepare_home, require_local_disk
from pixsift.workspace.people import People
from pixsift.workspace.snapshots import Snapshots


@dataclass
class Workspace:
    """`wake` tells the workers that there are new jobs. They also poll, so it may do nothing."""

    settings: Settings
    database: Database
    wake: Callable[[], None] = lambda: None
    snapshots: Snapshots = field(init=False)
    people: People = field(default_factory=People)

    def __post_init__(self) -> None:
        self.snapshots = Snapshots(self.database, self.settings.home)
        use_settings(self.settings)

    def snapshot(self, dataset_id: int) -> Snapshot:
        """The dataset as it stands now."""
        with self.database.read() as connection:
            return self.snapshots.current(connection, dataset_id)

    @contextmanager
    def changing_people(self) -> Iterator[Connection]:
        """A transaction on accounts, roles or tokens, which holds from the next request on."""
        with self.database.write() as connection:
            Lock.ACCOUNTS.take(connection)
            yield connection
        self.people.forget()

    def thumbnails_of(self, dataset_id: int) -> Path:
        return self.settings.home / "thumbnails" / str(dataset_id)

    @property
    def uploads(self) -> Path:
        return self.settings.home / "uploads"


@contextmanager
def open_workspace(settings: Settings, durable: bool = True) -> Iterator[Workspace]:
    """Make or upgrade the store, and open it."""
    with closing(open_database(settings, durable)) as database:
        prepare_home(settings.home)
        schema.prepare(database)
        yield Workspace(settings, database)


def open_database(settings: Settings, durable: bool = True) -> Database:
    """This makes no connection yet, so it also works during an outage."""
    if settings.database_url:
        return Database(_postgres_url(settings.database_url), durable)
    require_local_disk(settings.home)
    return Database(URL.create("sqlite", database=str(settings.home / DATABASE_NAME)), durable)


def _postgres_url(text: str) -> URL:
    """Its message never repeats the URL, which may hold a password."""
    with suppress(ArgumentError, ValueError):
        url = make_url(text)
        # A bare @ in the password would put the rest of it into the host or the database's name.
        is_whole = "@" not in f"{url.host}{url.database}"
        if url.get_backend_name() in ("postgresql", "postgres") and is_whole:
            # libpq takes a socket's folder as a percent-encoded host, and SQLAlchemy does not.
            return url.set(drivername="postgresql+psycopg", host=url.host and unquote(url.host))
    raise InvalidInputError(
        "PIXSIFT_DATABASE_URL should look like postgresql://USER:PASSWORD@HOST:5432/DATABASE, "
        "with any special characters in the password percent-encoded. Unset it to use SQLite."
    )
