"""Locks on what has no row of its own to lock. Each lasts until its transaction ends."""

from enum import IntEnum

from sqlalchemy import Connection, func, select


class Lock(IntEnum):
    """Any fixed numbers will do: they name advisory locks in Postgres."""

    REGISTRATION = 0x70697872
    MIGRATION = 0x70697873
    ACCOUNTS = 0x70697875

    def take(self, connection: Connection) -> None:
        """Make others wait who would take it. In SQLite, all other writers already do."""
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(self.value)))
