"""Connections and transactions, the same for SQLite and Postgres."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event

# A writer waits this long for SQLite's one write lock, which is only ever held briefly.
SQLITE_BUSY_SECONDS = 30
# Starlette runs up to 40 requests at once, and each may hold a connection.
POOL = {"pool_size": 8, "max_overflow": 40}


class Database:
    """`durable` waits for the disk at each commit: for decisions, not for work a scan can redo."""

    def __init__(self, url: URL, durable: bool = True) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._durable = durable
        if self.is_sqlite:
            arguments = {"timeout": SQLITE_BUSY_SECONDS, "isolation_level": None}
            self._engine = create_engine(url, connect_args=arguments, **POOL)
            event.listen(self._engine, "connect", self._configure_sqlite)
        else:
            self._engine = create_engine(url, pool_pre_ping=True, **POOL)

    def _configure_sqlite(self, connection: sqlite3.Connection, _record: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment and blocks nobody."""
        with self._engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits at the end. Keep it short: in SQLite it is the only writer."""
        with self._engine.begin() as connection:
            if self.is_sqlite:
                # A deferred transaction that reads and then writes fails without waiting.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def use_write_ahead_log(self) -> None:
        """Let SQLite's readers go on beside its writer. The file remembers this."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        self._engine.dispose()
