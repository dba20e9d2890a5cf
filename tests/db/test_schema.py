import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from pixsift.db.tables import SCHEMA_REVISION, metadata
from pixsift.errors import UnavailableError
from pixsift.resources import MIGRATIONS
from pixsift.settings import Settings
from pixsift.workspace import open_database, open_workspace


def test_the_migrations_make_exactly_the_models(workspace):
    with workspace.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, metadata) == []


def test_a_new_file_holds_what_the_migrations_would_give_it(tmp_path):
    def contents(home):
        with open_workspace(Settings(home)) as workspace, workspace.database.read() as connection:
            found, tables = inspect(connection), metadata.tables
            rows = {name: connection.execute(tables[name].select()).all() for name in tables}
            columns = {
                (name, each["name"], str(each["type"]), each["nullable"])
                for name in tables
                for each in found.get_columns(name)
            }
            indexes = {(n, *e["column_names"]) for n in tables for e in found.get_indexes(n)}
            counted = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
            return rows, columns, indexes, set(connection.scalars(text(counted)))

    (migrated := tmp_path / "migrated").mkdir()
    database = open_database(Settings(migrated))
    with database.write() as connection:
        connection.execute(text("CREATE TABLE alembic_version (version_num TEXT)"))
    database.close()
    assert contents(tmp_path / "new") == contents(migrated)


def test_the_release_expects_the_last_migration():
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == SCHEMA_REVISION


def test_a_newer_releases_database_is_refused(workspace):
    with workspace.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UnavailableError, match="newer pixsift"), open_workspace(workspace.settings):
        pass


def test_another_programs_database_is_refused_and_left_alone(settings):
    settings.home.mkdir()
    database = open_database(settings)
    with database.write() as connection:
        connection.execute(text("CREATE TABLE images (theirs INTEGER)"))
    with pytest.raises(UnavailableError, match="database of its own"), open_workspace(settings):
        pass
    with database.read() as connection:
        assert not connection.dialect.has_table(connection, "users")
    database.close()


def test_another_programs_migrations_are_not_taken_for_a_newer_release(workspace):
    with workspace.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = 'ae1027a6acf'"))
    with (
        pytest.raises(UnavailableError, match="Another program"),
        open_workspace(workspace.settings),
    ):
        pass
