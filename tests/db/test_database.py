from urllib.parse import quote

import pytest

from pixsift.errors import InvalidInputError, UnavailableError
from pixsift.services.datasets import register
from pixsift.settings import Settings
from pixsift.workspace import open_workspace


def stored_name(tmp_path, url):
    (tmp_path / "日本").mkdir()
    with open_workspace(Settings(tmp_path / "home", url)) as workspace:
        return register(workspace, tmp_path / "日本", "command").name


def test_a_postgres_that_was_set_up_without_a_locale_holds_any_text(postgres, tmp_path):
    url = postgres.new_database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    assert stored_name(tmp_path, url) == "日本"


def test_a_postgres_that_cannot_hold_a_text_says_why(postgres, tmp_path):
    url = postgres.new_database("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(InvalidInputError, match="ENCODING 'UTF8'"):
        stored_name(tmp_path, url)


def test_a_sockets_folder_can_be_written_as_libpq_takes_it(postgres, tmp_path):
    url = postgres.new_database().replace("127.0.0.1", quote(postgres.folder, safe=""))
    assert stored_name(tmp_path, url) == "日本"


def test_an_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(UnavailableError, match=r"3\.35 or later"):
        stored_name(tmp_path, None)
