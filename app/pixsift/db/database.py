"""Connections, transactions, locks and the clock, the same for SQLite and Postgres."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, func, select
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from pixsift.errors import InvalidInputError, UnavailableError

# A writer waits this long for SQLite's one write lock, which is only ever held briefly.
SQLITE_BUSY_SECONDS = 30
# SQLite's own waiting backs off to 100 ms, and so misses the gaps between a scan's writes.
SQLITE_RETRY_SECONDS = 0.002
# What the write-ahead log shrinks back to after a large write.
SQLITE_LOG_BYTES = 64 * 2**20
# Of a new file, whose bytes are mostly large blocks. An existing one keeps its own.
SQLITE_PAGE_BYTES = 16384
# The first with RETURNING.
OLDEST_SQLITE = (3, 35)
# Starlette runs up to 40 requests at once, and each may hold a connection.
POOL = {"pool_size": 8, "max_overflow": 40}
# Postgres takes 100 connections by default, so a worker process keeps only one open.
POSTGRES_WORKER_POOL = POOL | {"pool_size": 1}
# The URL can override these.
POSTGRES_OPTIONS = {
    # Or psycopg gives bytes for text, in a database that was made under the C locale.
    "client_encoding": "utf8",
    # Notice within a minute a server that has gone without a word, whether idle or being sent to.
    "connect_timeout": "10",
    "keepalives_idle": "20",
    "keepalives_interval": "4",
    "tcp_user_timeout": "60000",
}
# A worker that freezes in a transaction gives up its locks after this long.
POSTGRES_FROZEN_SECONDS = 60
POSTGRES_WORKER_SETTINGS = (
    "SELECT set_config('synchronous_commit', 'off', true), "
    f"set_config('idle_in_transaction_session_timeout', '{POSTGRES_FROZEN_SECONDS}s', true)"
)
POSTGRES_DISK_FULL, POSTGRES_PAST_A_LIMIT, POSTGRES_UNTRANSLATABLE = "53100", "54", "22P05"


class OutageError(UnavailableError):
    """The database cannot be used for now. No job and no file is to blame."""


class DiskFullError(OutageError):
    """The outage will last until somebody makes room."""


class Database:
    """`durable` is for decisions. Without it, a power cut may lose work that a scan can redo."""

    def __init__(self, url: URL, durable: bool = True) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._url, self._durable = url, durable
        self._writer = threading.Lock()
        self._engine = self._sqlite_engine() if self.is_sqlite else self._postgres_engine()
        self._engine.update_execution_options(database=self)

    @staticmethod
    def of(connection: Connection) -> "Database":
        database: Database = connection.get_execution_options()["database"]
        return database

    @property
    def place(self) -> str:
        """For messages, so without the password, which can also stand in a URL's query."""
        url = self._url
        if self.is_sqlite:
            return str(url.database)
        return f"{url.host or ''}{f':{url.port}' if url.port else ''}/{url.database or ''}"

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment and blocks nobody."""
        with self._explained(), self._engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits at the end. Keep it short: in SQLite it is the only writer."""
        with self._explained(), self._in_turn(), self._engine.begin() as connection:
            if self.is_sqlite:
                # A deferred transaction that reads and then writes fails without waiting.
                _once_unlocked(connection, "BEGIN IMMEDIATE")
            elif not self._durable:
                connection.exec_driver_sql(POSTGRES_WORKER_SETTINGS)
            yield connection

    def use_write_ahead_log(self) -> None:
        """Let SQLite's readers go on beside its writer. The file remembers this."""
        with self._explained(), self._engine.connect() as connection:
            connection.exec_driver_sql(f"PRAGMA page_size = {SQLITE_PAGE_BYTES}")
            _once_unlocked(connection, "PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """SQLite's writers in one process queue here. Polling, they would slow the one at work."""
        if not self.is_sqlite:
            yield
            return
        if not self._writer.acquire(timeout=SQLITE_BUSY_SECONDS):
            raise self._outage("it is locked")
        try:
            yield
        finally:
            self._writer.release()

    def _sqlite_engine(self) -> Engine:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise UnavailableError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and pixsift needs "
                f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Use a Python from uv or conda."
            )
        arguments = {"timeout": SQLITE_BUSY_SECONDS, "isolation_level": None}
        engine = create_engine(self._url, connect_args=arguments, hide_parameters=True, **POOL)
        event.listen(engine, "connect", self._configure_sqlite)
        return engine

    def _configure_sqlite(self, connection: sqlite3.Connection, _record: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
        connection.execute(f"PRAGMA journal_size_limit = {SQLITE_LOG_BYTES}")
        # Debian's build would overwrite every deleted block with zeros, under the write lock.
        connection.execute("PRAGMA secure_delete = OFF")

    def _postgres_engine(self) -> Engine:
        url = self._url.update_query_dict({**POSTGRES_OPTIONS, **self._url.query})
        pool = POOL if self._durable else POSTGRES_WORKER_POOL
        try:
            engine = create_engine(url, pool_pre_ping=True, hide_parameters=True, **pool)
        except ImportError:
            raise UnavailableError(
                "Postgres needs pixsift's team extra: in its clone, pip install '.[team]'."
            ) from None
        event.listen(engine, "before_cursor_execute", _choose_format, named=True)
        return engine

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except PoolTimeoutError as error:
            raise self._outage("all connections to it are busy") from error
        except DBAPIError as error:
            if problem := self._problem(error):
                raise problem from error
            raise

    def _problem(self, error: DBAPIError) -> Exception | None:
        """None for a mistake in a query, which is pixsift's own."""
        cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
        code = getattr(error.orig, "sqlite_errorname" if self.is_sqlite else "sqlstate", "") or ""
        if code.startswith((POSTGRES_DISK_FULL, "SQLITE_FULL", "SQLITE_IOERR")):
            return DiskFullError(
                f"Cannot write to the database {self.place} ({cause}). Its disk is full or "
                "failing. Make room: a scan then carries on from what it has measured."
            )
        if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            return InvalidInputError(
                f"The database {self.place} is damaged ({cause}). Restore it from a backup, "
                "or move it away to start afresh."
            )
        if code == POSTGRES_UNTRANSLATABLE:
            return InvalidInputError(
                f"The database {self.place} cannot hold this text ({cause}). "
                "Restore it into one that was made with ENCODING 'UTF8'."
            )
        # The drivers count these as operational too, though waiting would not help.
        is_lasting = code == "SQLITE_ERROR" or code.startswith(POSTGRES_PAST_A_LIMIT)
        is_outage = isinstance(error, OperationalError) and not is_lasting
        if is_outage or error.connection_invalidated or error.statement is None:
            return self._outage(cause)
        return None

    def _outage(self, cause: str) -> OutageError:
        advice = "Try again." if self.is_sqlite else "Check it, and PIXSIFT_DATABASE_URL."
        return OutageError(f"Cannot use the database {self.place} ({cause}). {advice}")


def _choose_format(cursor: Any, context: Any, **_: Any) -> None:
    """A query with the option `binary` gets its bytes as they are, and not spelled in hex."""
    if context and context.execution_options.get("binary"):
        from psycopg.pq import Format

        cursor.format = Format.BINARY


def _once_unlocked(connection: Connection, statement: str) -> None:
    driver: Any = connection.connection.driver_connection
    give_up_at = time.monotonic() + SQLITE_BUSY_SECONDS
    driver.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                driver.execute(statement)
                return
            except sqlite3.Error as error:
                is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not is_busy or time.monotonic() > give_up_at:
                    raise OperationalError(statement, None, error) from error
            time.sleep(SQLITE_RETRY_SECONDS)
    finally:
        driver.execute(f"PRAGMA busy_timeout = {SQLITE_BUSY_SECONDS * 1000}")


class Now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, which all machines share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _in_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - julianday('1970-01-01')) * 86400)"


@compiles(Now, "postgresql")
def _in_postgres(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


class Lock(IntEnum):
    """On what has no row of its own, until the transaction ends. The numbers are arbitrary."""

    REGISTRATION = 0x70697872
    MIGRATION = 0x70697873
    ACCOUNTS = 0x70697875

    def take(self, connection: Connection) -> None:
        """Make others wait who would take it. In SQLite, all other writers already do."""
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(self.value)))
