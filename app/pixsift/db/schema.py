"""Bringing a database up to this release's schema."""

import re

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError

from pixsift.db.database import Database, Lock
from pixsift.db.tables import OWNER_ID, SCHEMA_REVISION, accounts, metadata, users
from pixsift.errors import UnavailableError
from pixsift.resources import MIGRATIONS


def is_current(database: Database) -> bool:
    with database.read() as connection:
        return _stored_revision(connection) == SCHEMA_REVISION


def prepare(database: Database) -> None:
    # Every time, since a backup is a file without it.
    if database.is_sqlite:
        database.use_write_ahead_log()
    if not (is_current(database) or (database.is_sqlite and _created(database))):
        _migrate(database)


def _created(database: Database) -> bool:
    """Makes the tables of an empty file. Loading Alembic would add a tenth to a small scan."""
    with database.write() as connection:
        if inspect(connection).get_table_names():
            return False
        metadata.create_all(connection)
        connection.execute(users.insert().values(id=OWNER_ID, name="owner"))
        connection.execute(accounts.insert().values(user_id=OWNER_ID, is_admin=True))
        connection.execute(text("CREATE TABLE alembic_version (version_num TEXT PRIMARY KEY)"))
        connection.execute(
            text("INSERT INTO alembic_version VALUES (:at)"), {"at": SCHEMA_REVISION}
        )
    return True


def _migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    with database.write() as connection:
        Lock.MIGRATION.take(connection)
        stored = _stored_revision(connection) or "0000"
        if not re.fullmatch(r"\d{4}", stored):
            raise UnavailableError(
                f"Another program keeps its tables in {database.place}. "
                "pixsift needs a database of its own."
            )
        if stored > SCHEMA_REVISION:
            raise UnavailableError(
                "A newer pixsift made this database. Upgrade pixsift to open it."
            )
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        try:
            command.upgrade(config, SCHEMA_REVISION)
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise UnavailableError(
                f"Cannot make pixsift's tables in {database.place} ({cause}). "
                "It needs a database of its own, room in it, and the right to create tables."
            ) from error


def _stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision
